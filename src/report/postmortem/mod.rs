//! A post-mortem draft from the journals of an incident's runs. It states what they show, and what
//! they do not.

mod appendix;
mod approvals;
mod course;
mod follow_ups;
mod impact;
mod records;
mod story;
mod summary;
mod unknowns;

use self::course::Course;
use super::inert;
use super::layout::{Section, section_markdown};
use super::pictures::{self, Chart};
use crate::incidents::{Run, Story};
use crate::journal::{Event, JournalEntry, RunState};
use crate::model::cluster::Source;
use crate::model::finding::Diagnosis;
use crate::model::incident::Incident;
use crate::model::time::Timestamp;
use crate::model::words::{code, listed};

const MAX_CHARTS: usize = 3;

pub struct Recorded<'a> {
    pub state: RunState,
    pub entries: &'a [JournalEntry],
}

impl<'a> Recorded<'a> {
    /// Also those that a later one replaced in the run's state.
    fn diagnoses(&self, wanted: &str) -> impl Iterator<Item = (Timestamp, &'a Diagnosis)> {
        self.entries
            .iter()
            .filter_map(move |entry| match &entry.event {
                Event::Diagnosed { group, diagnosis } if group == wanted => {
                    Some((entry.at, diagnosis))
                }
                _ => None,
            })
    }
}

pub struct Draft {
    pub markdown: String,
    pub charts: Vec<Chart>,
}

impl Draft {
    pub fn html(&self) -> String {
        pictures::html_page_with(&self.markdown, self.charts.clone())
    }
}

pub fn recorded(runs: &[Run]) -> Vec<Recorded<'_>> {
    let recorded = runs.iter().map(|run| Recorded {
        state: run.state.clone(),
        entries: &run.entries,
    });
    recorded.collect()
}

pub fn draft_of(story: &Story) -> Draft {
    let mut draft = draft(&recorded(&story.runs), Some(&story.incident));
    if !story.missing.is_empty() {
        let runs = listed(story.missing.iter().map(|(run, _)| code(run)));
        let warning = format!(
            "\n\n> **This leaves out runs that are gone or that you may not view, so it may miss a relapse or a change: {runs}.**\n"
        );
        draft.markdown = draft.markdown.replacen('\n', &warning, 1);
    }
    draft
}

/// The runs are in the order in which they began.
pub fn draft(runs: &[Recorded], incident: Option<&Incident>) -> Draft {
    let courses = course::of(runs);
    let story = story::lines(runs, &courses, incident);
    let mut sections = Vec::from_iter(incident.map(summary::of_incident));
    let mut charts = Vec::new();
    for course in &courses {
        sections.push(summary::of_group(course, incident));
        let chart = course.chart(&story).filter(|_| charts.len() < MAX_CHARTS);
        sections.extend(chart.as_ref().map(|chart| Section {
            verbatim: Some(chart.text.clone()),
            footnotes: Vec::from_iter(story::legend(&story)),
            ..Section::new("chart", &format!("Lag of {}", code(course.group)))
        }));
        charts.extend(chart);
    }
    sections.push(story::section(&story));
    sections.extend(courses.iter().filter_map(records::section));
    sections.extend(approvals::section(runs));
    sections.extend(follow_ups::section(runs, &courses, incident));
    sections.push(unknowns::section(runs, &courses));
    sections.push(bullets(
        "For the team to write",
        [
            "Root cause",
            "Effect on users",
            "What went well, and what did not",
        ]
        .map(String::from),
    ));
    sections.extend([appendix::runs(runs), appendix::events(runs, &courses)]);

    let mut blocks = vec![format!("# {}\n", inert(&title(&courses, incident)))];
    let is_rehearsal = |run: &Recorded| run.state.start.source == Source::Rehearsal;
    if runs.iter().any(is_rehearsal) {
        let warning = "> **This holds a rehearsal, whose cluster and clock were simulated.**\n";
        blocks.push(warning.into());
    }
    blocks.extend(sections.iter().map(section_markdown));
    Draft {
        markdown: blocks.join("\n"),
        charts,
    }
}

fn title(courses: &[Course], incident: Option<&Incident>) -> String {
    match incident {
        Some(incident) => format!("Post-mortem draft: {}", incident.subject.phrase()),
        None if courses.is_empty() => "Post-mortem draft".into(),
        None => {
            let groups = courses.iter().map(|course| code(course.group));
            format!("Post-mortem draft: {}", listed(groups))
        }
    }
}

/// Each sentence once.
fn bullets(title: &str, sentences: impl IntoIterator<Item = String>) -> Section {
    let mut lines: Vec<String> = Vec::new();
    for sentence in sentences {
        let line = format!("- {}", inert(&sentence));
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    Section {
        markdown: vec![lines.join("\n")],
        ..Section::new("list", title)
    }
}
