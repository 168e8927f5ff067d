//! What `serve` says above a run's report, or in place of one.

use super::error::NotStarted;
use super::incident::RunSummary;
use super::rules::Subject;
use crate::delivery::Message;
use crate::model::time::{Timestamp, between, roughly, utc};
use crate::model::words::{code, number};
use crate::report::inert;

pub fn update(before: &RunSummary, now: &RunSummary, report: Message) -> Message {
    let change = format!(
        "**Update.** This was {} at {}, and is now {}.",
        outcome(before),
        utc(before.at),
        outcome(now)
    );
    above(report, "Update", &change)
}

pub fn closing(
    subject: &Subject,
    resolved: bool,
    before: &RunSummary,
    after: &RunSummary,
    report: Message,
) -> Message {
    let caution = match after.verdict.as_deref() {
        Some("healthy") => "",
        Some(_) => " The group does not look healthy yet.",
        None => " Whether the group has recovered is not known.",
    };
    let row = |name: &str, cell: fn(&RunSummary) -> String| {
        format!("| {name} | {} | {} |\n", cell(before), cell(after))
    };
    let table = [
        "| | Before | After |\n|---|---|---|\n".into(),
        row("Verdict", outcome),
        row("Total lag", lag),
        row("Time", |seen| utc(seen.at)),
        row("Run", |seen| seen.run.as_ref().map_or("none".into(), code)),
    ];
    let (group, lasted) = (code(&subject.group), roughly(between(before.at, after.at)));
    let (word, end) = match resolved {
        true => ("Resolved", "has ended"),
        false => (
            "Closed",
            "is silenced, or has ended with no word from its sender",
        ),
    };
    let summary = format!(
        "**{word}.** The alert on {group} {end}, {lasted} after the first diagnosis.{caution}"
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

/// An alert must not pass in silence because its run could not begin.
pub fn unstarted(subject: &Subject, cause: &NotStarted, at: Timestamp) -> Message {
    let title = format!("No diagnosis of {}", code(&subject.group));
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
