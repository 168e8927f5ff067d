//! Turns a journal, and the place where it is kept, into a report. Nothing else goes in: no clock,
//! no cluster, no file.

pub mod audit;
mod backups;
pub mod broker_stop;
mod commands;
pub mod disks;
mod first_screen;
mod groups;
pub mod health;
pub mod incident;
mod inert;
mod json;
pub mod layout;
mod long_change;
mod message;
pub mod next;
pub mod people;
pub mod pictures;
mod plans;
pub mod postmortem;
pub mod recovery;
pub mod shell;
mod standing;
mod timeline;
pub mod title;
mod topic;

use std::borrow::Cow;

use serde::Serialize;

pub use first_screen::{FirstScreen, certainty, facts_of_group, of as first_screen};
pub use inert::inert;
pub use json::{json, packed_json};
pub use layout::{Section, section_markdown};
pub use message::message;
pub use standing::{can_be_undone, lagbook_line, outcome, resume_line};
pub use timeline::describe_event;

use crate::journal::{Event, RunState};
use crate::model::evidence::Evidence;
use crate::model::finding::name_of;
use crate::model::section::StepSection;
use crate::model::time::Timestamp;
use crate::model::words::code;

#[derive(Clone, Debug)]
pub struct Report {
    /// Plain text with code spans.
    pub title: String,
    pub status: &'static str,
    pub verdict: Option<String>,
    pub markdown: String,
}

/// What the templates see as `report`.
#[derive(Serialize)]
pub struct View {
    #[serde(flatten)]
    pub first_screen: FirstScreen,
    pub sections: Vec<Section>,
    /// The journal's length and last hash.
    pub seal: String,
}

/// The report of a run that has stopped, or was cut off.
pub fn render(state: &RunState) -> Report {
    build(state, false)
}

/// The report so far of a run that is known to be under way.
pub fn render_so_far(state: &RunState) -> Report {
    build(state, state.stop.is_none())
}

/// A terminal keeps its last lines in view, so the first screen comes last. What only the record
/// needs is left out, and so is a plan that was read when it was approved.
pub fn render_for_terminal(state: &RunState) -> String {
    if state.start.template.is_some() {
        return render(state).markdown;
    }
    let findings = state
        .diagnoses
        .values()
        .map(|diagnosis| diagnosis.findings.len())
        .sum::<usize>();
    let mut sections = sections(&unseen(state));
    sections.retain(|section| {
        !matches!(section.key, "backup" | "timeline") && (section.key != "findings" || findings > 1)
    });
    let whole = code(lagbook_line(state, "report", &[]));
    layout::terminal_markdown(&View {
        first_screen: first_screen::of(state, false),
        sections,
        seal: format!("The whole report: {whole}"),
    })
}

/// The run without what a person has read and replied to, and the note that the first screen
/// repeats.
fn unseen(state: &RunState) -> Cow<'_, RunState> {
    let ending = state.stop.as_ref().and_then(|stop| stop.reason.as_ref());
    let is_repeated =
        |event: &Event| matches!(event, Event::Noted { markdown } if Some(markdown) == ending);
    let has_repeat = state.timeline.iter().any(|(_, event)| is_repeated(event));
    if !has_repeat && state.seen == (0, 0) && !state.plans.iter().any(plans::is_known) {
        return Cow::Borrowed(state);
    }
    let mut rest = state.clone();
    let (sections_seen, events_seen) = state.seen;
    rest.sections.drain(..sections_seen);
    rest.timeline.drain(..events_seen);
    rest.timeline.retain(|(_, event)| !is_repeated(event));
    rest.plans.retain(|plan| !plans::is_known(plan));
    Cow::Owned(rest)
}

fn build(state: &RunState, under_way: bool) -> Report {
    let view = view(state, under_way);
    Report {
        title: view.first_screen.title.clone(),
        status: if under_way {
            "running"
        } else {
            state.cause().status()
        },
        verdict: state
            .ranked()
            .first()
            .map(|(_, diagnosis, _)| name_of(diagnosis.verdict)),
        markdown: layout::report_markdown(state, view),
    }
}

/// The report in its parts, for a front that lays them out itself.
pub fn view(state: &RunState, under_way: bool) -> View {
    View {
        first_screen: first_screen::of(state, under_way),
        sections: sections(state),
        seal: format!(
            "Run {}: {} journal events, ending in {}.",
            code(&state.start.run),
            state.events,
            code(&state.head)
        ),
    }
}

fn sections(state: &RunState) -> Vec<Section> {
    let pending = state.stop.as_ref().and_then(|stop| stop.plan.as_ref());
    let sections = [
        groups::sections(state),
        step_sections(&state.sections),
        notes(&state.timeline).into_iter().collect(),
        state
            .plans
            .iter()
            .map(|plan| plans::section(plan, plans::ROWS_IN_REPORT, pending == Some(&plan.plan.id)))
            .collect(),
        backups::sections(state),
        vec![timeline::section(state)],
    ];
    (sections.into_iter().flatten())
        .map(|section| commands::complete_section(state, section))
        .collect()
}

/// The whole report as a web page.
pub fn html(state: &RunState) -> String {
    html_of(state, &render(state))
}

pub fn html_of(state: &RunState, report: &Report) -> String {
    pictures::html_page_with(&report.markdown, charts(state))
}

pub fn charts(state: &RunState) -> Vec<pictures::Chart> {
    let charted = groups::detailed(state).into_iter();
    let chart = |it: &Evidence| pictures::Chart::of(it, state.diagnoses.get(&it.group));
    charted.filter_map(chart).collect()
}

/// The plan, after the preview that led to it if there was one, and where its backups are.
pub fn plan_for_approval(state: &RunState, id: &str) -> String {
    let Some(index) = state.plans.iter().position(|plan| plan.plan.id == id) else {
        return String::new();
    };
    let (plan, before) = (&state.plans[index], state.plans[..index].last());
    let preview = before
        .filter(|before| {
            !before.is_authorized()
                && before.plan.follows.is_none()
                && plan.plan.moves().next().is_none()
        })
        .map(|preview| {
            let section = plans::section(preview, plans::ROWS_IN_REPORT, false);
            Section {
                title: "Preview, not for approval".into(),
                warnings: Vec::new(),
                footnotes: Vec::new(),
                ..section
            }
        });
    let mut section = plans::section(plan, plans::ROWS_FOR_APPROVAL, true);
    let backup = plan
        .plan
        .offsets()
        .filter(|_| plan.plan.bounds.is_none())
        .find_map(|action| state.backup_of(&action.group));
    section
        .footnotes
        .extend(backup.map(|stored| format!("The backup is in {}.", backups::path(state, stored))));
    preview
        .into_iter()
        .chain([section])
        .map(|section| section_markdown(&commands::complete_section(state, section)))
        .collect::<Vec<_>>()
        .join("\n")
}

/// What the steps have shown and noted since a person last replied, which a question is likely to
/// be about.
pub fn since_last_reply(state: &RunState) -> String {
    let (sections_seen, events_seen) = state.seen;
    let sections = step_sections(&state.sections[sections_seen..])
        .into_iter()
        .chain(notes(&state.timeline[events_seen..]));
    sections
        .map(|section| section_markdown(&commands::complete_section(state, section)) + "\n")
        .collect()
}

/// Sections in a row with one title share a heading.
fn step_sections(sections: &[(String, StepSection)]) -> Vec<Section> {
    let runs = sections.chunk_by(|(_, one), (_, next)| one.title == next.title);
    runs.flat_map(|run| {
        run.iter().enumerate().map(|(index, (_, section))| Section {
            continues: index > 0,
            ..step_section(section)
        })
    })
    .collect()
}

fn step_section(section: &StepSection) -> Section {
    Section {
        sentences: section.sentences.clone(),
        table: section.table.clone(),
        verbatim: section.verbatim.clone(),
        ..Section::new("exhibits", &section.title)
    }
}

fn notes(events: &[(Timestamp, Event)]) -> Option<Section> {
    let notes = events.iter().filter_map(|(_, event)| match event {
        Event::Noted { markdown } => Some(markdown.trim().to_owned()),
        _ => None,
    });
    let markdown: Vec<String> = notes.collect();
    (!markdown.is_empty()).then(|| Section {
        markdown,
        ..Section::new("notes", "Notes")
    })
}

/// "Like this."
pub fn sentence(text: &str) -> String {
    let text = text.trim();
    let mut letters = text.chars();
    let first: String = letters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .collect();
    let stop = if text.is_empty() || text.ends_with(['.', '?', '!']) {
        ""
    } else {
        "."
    };
    format!("{first}{}{stop}", letters.as_str())
}
