//! What happened, in order: only news, decisions and changes.

use std::collections::BTreeMap;

use super::Recorded;
use super::course::Course;
use crate::changes::{Progress, kind_of};
use crate::journal::{Cause, Event, Outcome, RunState};
use crate::model::finding::name_of;
use crate::model::incident::Incident;
use crate::model::section::Table;
use crate::model::time::Timestamp;
use crate::model::words::code;
use crate::report::layout::Section;
use crate::report::{describe_event, incident, sentence};

const MARKS: &str = "123456789ABCDEFGHJKLMNPQRSTUVWXYZ";

pub struct Line {
    pub at: Timestamp,
    text: String,
    is_action: bool,
    /// What stands for it in a chart.
    pub mark: Option<char>,
}

impl Line {
    fn news(at: Timestamp, text: String) -> Self {
        Self {
            at,
            text,
            is_action: false,
            mark: None,
        }
    }

    fn action(at: Timestamp, text: String) -> Self {
        Self {
            is_action: true,
            ..Self::news(at, text)
        }
    }
}

pub fn lines(runs: &[Recorded], courses: &[Course], incident: Option<&Incident>) -> Vec<Line> {
    let mut lines: Vec<_> = courses.iter().flat_map(of_group).collect();
    let own = incident.into_iter().flat_map(incident::events);
    lines.extend(own.map(|(at, text)| Line::news(at, text)));
    lines.extend(runs.iter().flat_map(|run| of_run(&run.state)));
    lines.sort_by_key(|line| line.at);
    let actions = lines.iter_mut().filter(|line| line.is_action);
    for (line, mark) in actions.zip(MARKS.chars()) {
        line.mark = Some(mark);
    }
    lines
}

pub fn legend(lines: &[Line]) -> Option<String> {
    let has_marks = lines.iter().any(|line| line.mark.is_some());
    has_marks.then(|| "The marks are those of the actions in the timeline.".into())
}

pub fn section(lines: &[Line]) -> Section {
    let day = |line: Option<&Line>| line.map(|it| it.at.date_naive());
    let only_day = day(lines.first()).filter(|&first| Some(first) == day(lines.last()));
    let form = if only_day.is_some() { "%T" } else { "%F %T" };
    let row = |line: &Line| {
        let mark = line.mark.map(String::from).unwrap_or_default();
        vec![line.at.format(form).to_string(), mark, sentence(&line.text)]
    };
    let title = only_day.map_or("Timeline".into(), |day| format!("Timeline of {day}"));
    Section {
        table: Some(Table::new(
            &["UTC", "Mark", "What happened"],
            lines.iter().map(row),
        )),
        ..Section::new("timeline", &title)
    }
}

/// A triage that finds the same as the one before is no news.
fn of_group(course: &Course) -> Vec<Line> {
    let group = code(course.group);
    let starts = course.outages().into_iter().filter_map(|it| it.began);
    let began = starts.map(|(at, is_bound)| {
        Line::news(
            at,
            match is_bound {
                true => format!("The trouble with {group} had begun by now"),
                false => format!("By inference, the trouble with {group} began about now"),
            },
        )
    });
    let mut diagnoses = course.diagnoses.clone();
    diagnoses.dedup_by_key(|(_, it)| (it.verdict, it.verdict.is_trouble().then(|| it.cause())));
    let found = diagnoses.into_iter().map(|(at, diagnosis)| {
        let summary = diagnosis.headline().map_or("", |it| &it.summary);
        let verdict = code(name_of(diagnosis.verdict));
        Line::news(at, format!("Verdict on {group}: {verdict}. {summary}"))
    });
    began.chain(found).collect()
}

fn of_run(run: &RunState) -> Vec<Line> {
    let (start, mut lines) = (&run.start, Vec::new());
    if run.plans.iter().any(|it| it.plan.changes() > 0) {
        let what = start.undoes.as_ref().map_or_else(
            || code(&start.runbook),
            |undone| format!("an undo of run {}", code(undone)),
        );
        let reason = (start.operator.reason.as_ref()).map(|it| format!(". Reason: {it}"));
        let by = code(&start.operator.name);
        let text = format!("{by} started {what}{}", reason.unwrap_or_default());
        lines.push(Line::news(run.started, text));
    }
    let writes = run.timeline.iter().enumerate();
    let last_writes: BTreeMap<_, _> = writes
        .filter_map(|(place, (_, event))| Some((written(event)?, place)))
        .collect();
    for (place, &(at, ref event)) in run.timeline.iter().enumerate() {
        if let Some((plan, action)) = written(event).filter(|it| last_writes[it] == place) {
            // A stop that held has its own line.
            let state = run.plan(plan).filter(|it| it.stopped.is_none());
            let progress = state.and_then(|it| Progress::of_each(it).nth(action));
            lines.extend(progress.map(|it| Line::action(at, kind_of(it.action()).summary(it))));
        }
        match event {
            Event::ConsumersStopped { group, .. } => {
                let text = format!("The consumers of {} had stopped", code(group));
                lines.push(Line::action(at, text));
            }
            Event::RestartRead { outcome, group, .. } if *outcome == Outcome::Applied => {
                let text = format!("Started the consumers of {} again", code(group));
                lines.push(Line::action(at, text));
            }
            Event::Answered {
                by,
                answer,
                question,
                ..
            } => {
                let answer = answer.as_str().map_or(answer.to_string(), str::to_owned);
                let asked = question.rsplit(". ").find(|it| it.contains('?'));
                let asked = asked.unwrap_or(question).trim();
                let text = format!("{} answered {} to: {asked}", code(by), code(answer));
                lines.push(Line::news(at, text));
            }
            _ if is_news(run, event) => {
                lines.extend(describe_event(event).map(|text| Line::news(at, text)));
            }
            _ => {}
        }
    }
    lines
}

fn written(event: &Event) -> Option<(&str, usize)> {
    match event {
        Event::WriteBegun { plan, action, .. } | Event::WriteRead { plan, action, .. } => {
            Some((plan, *action))
        }
        _ => None,
    }
}

fn is_news(run: &RunState, event: &Event) -> bool {
    match event {
        Event::Stopped(stop) => {
            !run.plans.is_empty()
                && !matches!(
                    stop.cause,
                    Cause::Finished | Cause::Waiting | Cause::Declined
                )
        }
        Event::Approved { .. }
        | Event::Endorsed { .. }
        | Event::Declined { .. }
        | Event::NoteAdded { .. }
        | Event::RestartRead { .. }
        | Event::CleanUpFailed(_) => true,
        _ => false,
    }
}
