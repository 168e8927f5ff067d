//! What `serve` says above a run's report, or in place of one.

use super::entry::{PendingNote, RunSummary};
use super::mention::Mentions;
use super::queue::Task;
use super::rules::Subject;
use crate::delivery::Message;
use crate::model::incident::Incident;
use crate::model::time::{Timestamp, between, roughly, utc};
use crate::model::words::{code, number};
use crate::report::{incident, inert};
use crate::serve::error::NotStarted;
use crate::store::OutboxId;

/// They end the first screen, so that a short note loses them before it loses the verdict.
pub fn with_alerts(report: Message, mentions: &Mentions) -> Message {
    match mentions.paragraph() {
        Some(paragraph) => ending_the_first_screen(report, &paragraph),
        None => report,
    }
}

fn ending_the_first_screen(report: Message, paragraph: &str) -> Message {
    let markdown = match report.markdown.split_once("\n## ") {
        Some((screen, rest)) => format!("{}\n\n{paragraph}\n\n## {rest}", screen.trim_end()),
        None => format!("{paragraph}\n\n{}", report.markdown),
    };
    Message { markdown, ..report }
}

pub fn update(before: &RunSummary, now: &RunSummary, report: Message) -> Message {
    let (was, is, at) = (outcome(before), outcome(now), utc(before.at));
    let change = match was == is {
        true => format!("**Update.** This is still {is}, with other findings than at {at}."),
        false => format!("**Update.** This was {was} at {at}, and is now {is}."),
    };
    above(report, "Update", &change)
}

pub fn closing(
    subject: &Subject,
    resolved: bool,
    before: &RunSummary,
    after: &RunSummary,
    report: Message,
) -> Message {
    let noun = if subject.group.is_some() {
        "group"
    } else if subject.is_about_connectors() {
        "connector"
    } else {
        "cluster"
    };
    let caution = match after.verdict.as_deref() {
        Some("healthy") => String::new(),
        None | Some("unknown") => format!(" Whether the {noun} has recovered is not known."),
        Some(_) => format!(" The {noun} does not look healthy yet."),
    };
    let row = |name: &str, cell: fn(&RunSummary) -> String| {
        format!("| {name} | {} | {} |\n", cell(before), cell(after))
    };
    let table = [
        "| | Before | After |\n|---|---|---|\n".into(),
        row("Verdict", outcome),
        subject
            .group
            .as_ref()
            .map_or_else(String::new, |_| row("Total lag", lag)),
        row("Time", |seen| utc(seen.at)),
        row("Run", |seen| seen.run.as_ref().map_or("none".into(), code)),
    ];
    let (name, lasted) = (subject.name(), roughly(between(before.at, after.at)));
    let (word, end) = match resolved {
        true => ("Resolved", "has ended"),
        false => (
            "Closed",
            "is silenced, or has ended with no word from its sender",
        ),
    };
    let summary = format!(
        "**{word}.** The alert on {name} {end}, {lasted} after the first diagnosis.{caution}"
    );
    // A notification may show the title alone.
    let heading = if caution.is_empty() {
        word.into()
    } else {
        format!("{word}, but not seen healthy")
    };
    above(
        report,
        &heading,
        &format!("{summary}\n\n{}", table.concat().trim_end()),
    )
}

/// For the groups that one fault of the cluster blocks: one note when it opens, one when its alerts
/// have ended, and one when it closes.
pub fn shared(fault: &Incident, task: &Task, report: &Message) -> PendingNote {
    let is_firing = task
        .alerts
        .as_ref()
        .is_some_and(|it| it.any_fires_in(fault));
    let summary = |word: &str, sentence: &str| {
        let markdown = incident::summary(fault);
        let message = Message {
            title: incident::title(fault),
            markdown,
            ..report.clone()
        };
        above(message, word, sentence)
    };
    let (standing, message) = match (fault.is_open(), is_firing) {
        (true, true) => {
            let line = format!(
                "Other groups that this fault blocks get no note of their own. {} lists them.",
                code(format!("lagbook report {}", fault.id))
            );
            let report = with_alerts(report.clone(), &task.mentions);
            ("firing", ending_the_first_screen(report, &line))
        }
        (true, false) => (
            "ended",
            summary(
                "Resolved, but not seen healthy",
                "**Resolved.** The alerts have ended, but the recovery has not been seen.",
            ),
        ),
        (false, _) => (
            "closed",
            summary("Resolved", "**Resolved.** The incident is closed."),
        ),
    };
    PendingNote {
        outbox: OutboxId::Incident(fault.id.clone()),
        message,
        once: Some(format!("{standing} after turn {}", fault.turns.len())),
    }
}

/// An alert must not pass in silence because its run could not begin.
pub fn unstarted(subject: &Subject, cause: &NotStarted, at: Timestamp) -> Message {
    let title = format!("No diagnosis of {}", subject.name());
    Message {
        run: String::new(),
        markdown: format!(
            "# {title}\n\nAt {} lagbook could not start the runbook: {}\n",
            utc(at),
            inert(&cause.to_string())
        ),
        title,
        status: cause.status().into(),
        change: "none".into(),
        verdict: None,
        at,
        location: String::new(),
        incident: None,
        needs_a_ticket: true,
    }
}

fn above(report: Message, kind: &str, markdown: &str) -> Message {
    Message {
        title: format!("{kind}: {}", report.title),
        markdown: format!("{markdown}\n\n{}", report.markdown),
        ..report
    }
}

fn outcome(seen: &RunSummary) -> String {
    match (&seen.verdict, seen.status.as_str()) {
        (Some(verdict), "finished") => code(verdict),
        (Some(verdict), status) => format!("{} (run {status})", code(verdict)),
        (None, status) => format!("unknown (run {status})"),
    }
}

fn lag(seen: &RunSummary) -> String {
    let bound = if seen.lag_is_partial { "at least " } else { "" };
    seen.lag
        .map_or("unknown".into(), |lag| format!("{bound}{}", number(lag)))
}
