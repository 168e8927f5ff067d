//! Who did what, and when.

use super::layout::Section;
use super::people;
use super::sentence;
use crate::changes::{Progress, kind_of};
use crate::journal::{Cause, Event, Operator, Outcome, RunState, Stop};
use crate::model::section::Table;
use crate::model::words::{code, counted, listed};

/// A long loop's steps are left out past this many lines; what people and writes did never is.
const MAX_STEP_LINES: usize = 40;

pub(super) fn section(state: &RunState) -> Section {
    let mut lines = vec![(
        state.started,
        format!("Started by {}.", operator(&state.start.operator)),
    )];
    let mut step_lines = 0;
    let mut repeated = None;
    for (at, event) in &state.timeline {
        match event {
            Event::StepRepeated { step, .. } => repeated = Some(step),
            // The line about its attempt stands for it.
            Event::StepStarted { step, .. } if repeated.take() == Some(step) => continue,
            _ => {}
        }
        let turn = describe_turn(event);
        let is_step = turn.is_some()
            || matches!(event, Event::StepStarted { .. } | Event::StepSkipped { .. });
        step_lines += usize::from(is_step);
        if !is_step || step_lines <= MAX_STEP_LINES {
            let text = turn.or_else(|| describe_in(state, event));
            lines.extend(text.map(|text| (*at, sentence(&text))));
        }
    }
    let form = if state.updated.date_naive() == state.started.date_naive() {
        "%H:%M:%S"
    } else {
        "%Y-%m-%d %H:%M:%S"
    };
    let left_out = step_lines
        .checked_sub(MAX_STEP_LINES)
        .filter(|&count| count > 0);
    Section {
        table: Some(Table::new(
            &["UTC", "What happened"],
            lines
                .into_iter()
                .map(|(at, text)| vec![at.format(form).to_string(), text]),
        )),
        footnotes: left_out
            .map(|count| format!("The journal has {}.", counted(count, "more step")))
            .into_iter()
            .collect(),
        ..Section::new("timeline", "Timeline")
    }
}

/// The way that the walk took through a block or an `until`.
fn describe_turn(event: &Event) -> Option<String> {
    match event {
        Event::StepRepeated { step, attempt } => Some(format!(
            "Step {}, attempt {attempt}; the report shows only this one",
            code(step)
        )),
        Event::Branched {
            step,
            condition,
            holds,
            skipped,
        } => {
            let answer = if *holds { "holds" } else { "does not hold" };
            let mut text = format!("Block {}: {} {answer}", code(step), code(condition));
            if !skipped.is_empty() {
                text += &format!(". Skipped {}", listed(skipped.iter().map(code)));
            }
            Some(text)
        }
        _ => None,
    }
}

/// Like [`describe_event`], and a write that went as planned is one line that says what it did.
pub(super) fn describe_in(run: &RunState, event: &Event) -> Option<String> {
    let (Event::WriteBegun { plan, action, .. } | Event::WriteRead { plan, action, .. }) = event
    else {
        return describe_event(event);
    };
    let progress = run
        .plan(plan)
        .and_then(|it| Progress::of_each(it).nth(*action));
    let Some(progress) = progress.filter(|it| it.is_applied()) else {
        return describe_event(event);
    };
    match event {
        Event::WriteRead { outcome, .. } if *outcome != Outcome::Applied => describe_event(event),
        // A stop that held has its own event.
        Event::WriteRead { items, .. } if progress.state.stopped.is_none() => {
            let is_last = progress
                .action()
                .items()
                .last()
                .is_some_and(|it| items.contains(it));
            is_last.then(|| kind_of(progress.action()).summary(progress))
        }
        _ => None,
    }
}

/// `None` for an event that another section shows.
pub fn describe_event(event: &Event) -> Option<String> {
    Some(match event {
        Event::Resumed(who) => format!("Resumed by {}", operator(who)),
        Event::StepStarted {
            step,
            title: Some(title),
            ..
        } => format!("Step {}: {title}", code(step)),
        Event::StepStarted { step, .. } => format!("Step {}", code(step)),
        Event::StepSkipped { step } => format!("Skipped {}", code(step)),
        Event::StepRetried { step, reason } => {
            format!("Trying {} again, since {reason}", code(step))
        }
        Event::NoteAdded { by, text } => format!("Note from {}: {text}", code(&by.name)),
        Event::Answered {
            question,
            by,
            answer,
            ..
        } => {
            let answer = answer
                .as_str()
                .map_or_else(|| answer.to_string(), str::to_owned);
            format!("{} answered {} to: {question}", code(by), code(answer))
        }
        Event::Approved { plan, by, identity } => {
            format!(
                "{} approved plan {}",
                people::named(by, *identity),
                code(plan)
            )
        }
        Event::Endorsed { plan, by, identity } => format!(
            "{} gave plan {} the first of two approvals",
            people::named(by, *identity),
            code(plan)
        ),
        Event::Declined { plan, by } => format!("{} declined plan {}", code(by), code(plan)),
        Event::ConsumersStopped { group, .. } => {
            format!("The consumers of {} have stopped", code(group))
        }
        Event::WithinBounds { plan, bounds } => format!(
            "The exact plan {} lies within the bounds of plan {}",
            code(plan),
            code(bounds)
        ),
        Event::RestartBegun { group, .. } => {
            format!("Began to start the consumers of {} again", code(group))
        }
        Event::RestartRead { group, outcome, .. } => match outcome.cause() {
            None => format!("Started the consumers of {} again", code(group)),
            Some(cause) => format!(
                "The consumers of {} may not have started: {cause}",
                code(group)
            ),
        },
        Event::WriteBegun { plan, items, .. } => {
            format!(
                "Began {} of plan {}",
                counted(items.len(), "write"),
                code(plan)
            )
        }
        Event::WriteRead { items, outcome, .. } => {
            format!("{} {}", counted(items.len(), "write"), ended(outcome))
        }
        Event::InverseBegun { plan, .. } => format!("Began the inverse of plan {}", code(plan)),
        Event::InverseRead { outcome, .. } => format!("The inverse {}", ended(outcome)),
        Event::CleanUpFailed(stop) => format!("While cleaning up: {}", stopped(stop)),
        Event::Stopped(stop) => stopped(stop),
        Event::UndoneBy { run } => format!("Run {} began to undo this one", code(run)),
        _ => return None,
    })
}

fn operator(who: &Operator) -> String {
    let mut text = code(&who.name);
    if who.login.is_some() {
        text = format!("{} through `serve`", people::operator(who));
    } else if who.account != who.name {
        text += &format!(" (account {})", code(&who.account));
    }
    text += &format!(" on {}", code(&who.host));
    text.extend(
        who.principal
            .as_ref()
            .map(|principal| format!(" as Kafka principal {}", code(principal))),
    );
    text += &format!(", with lagbook {}", who.version);
    text.extend(
        who.reason
            .as_ref()
            .map(|reason| format!(". Reason: {reason}")),
    );
    text
}

fn ended(outcome: &Outcome) -> String {
    match outcome {
        Outcome::Applied => "ended as planned".into(),
        Outcome::Unchanged(cause) => format!("did not land: {cause}"),
        Outcome::Diverged(cause) => format!("did not end as planned: {cause}"),
        Outcome::UnderWay(headway) => format!("under way: {}", headway.summary),
        Outcome::Unknown(cause) => format!("may have landed: {cause}"),
    }
}

fn stopped(stop: &Stop) -> String {
    match (stop.cause, &stop.reason) {
        (Cause::Waiting, _) => "waiting for a person".into(),
        (Cause::UnderWay, _) => "stopped following the change, which goes on".into(),
        (Cause::Declined, _) => "declined".into(),
        (cause, Some(reason)) => format!("{}: {reason}", cause.status()),
        (cause, None) => cause.status().into(),
    }
}
