//! Where a run stands, what it changed, and the commands that go on from there.

use super::{commands, long_change, sentence};
use crate::changes::app::lines;
use crate::changes::offsets::totals;
use crate::changes::{Progress, kind_of};
use crate::journal::{Cause, Change, Outcome, PlanState, RunState};
use crate::model::plan::Move;
use crate::model::time::utc;
use crate::model::words::{code, command_line, counted};

/// Why a run did not finish.
pub fn outcome(state: &RunState) -> String {
    let stop = state.stop.as_ref();
    let step = stop
        .and_then(|stop| stop.step.as_ref())
        .or(state.current_step.as_ref());
    let place = step.map_or_else(String::new, |step| format!(" at {}", code(step)));
    let what = match stop.map(|stop| stop.cause) {
        None => return format!("The journal ends{place}: the run was cut off, or is still going."),
        Some(Cause::Declined) => "Declined",
        Some(Cause::Refused) => "Refused",
        Some(Cause::Interrupted) => "Interrupted",
        Some(Cause::UnderWay) => "Still under way",
        Some(_) => "Failed",
    };
    let why = stop.and_then(|stop| stop.reason.as_ref());
    let why = why.map_or_else(String::new, |why| format!(": {why}"));
    let outcome = commands::complete(state, &sentence(&format!("{what}{place}{why}")));
    match reason_for_declining(state) {
        Some(reason) => format!("{outcome} Reason: {}", sentence(reason)),
        None => outcome,
    }
}

/// It is no part of the stop's own reason, which runbooks can pass to programs.
pub(super) fn reason_for_declining(state: &RunState) -> Option<&str> {
    let is_given = state.cause() == Cause::Declined && state.operator != state.start.operator;
    state.operator.reason.as_deref().filter(|_| is_given)
}

pub(super) fn alerts(state: &RunState) -> Vec<String> {
    let mut alerts = Vec::new();
    for (plan, (index, command)) in state
        .plans
        .iter()
        .flat_map(|plan| plan.in_effect().map(move |found| (plan, found)))
    {
        let effect = command
            .effect
            .clone()
            .unwrap_or_else(|| format!("{} is still in effect", code(command_line(&command.run))));
        let doubt = if plan.outcome(index, 0) == Some(&Outcome::Applied) {
            ""
        } else {
            "Possibly: "
        };
        let inverse = code(command_line(command.inverse.as_deref().unwrap_or_default()));
        let way_back = match plan.inverses.get(&index).and_then(Outcome::cause) {
            Some(cause)
                if state
                    .stop
                    .as_ref()
                    .is_some_and(|stop| stop.reason.as_deref() == Some(cause)) =>
            {
                "Taking it back did not succeed. Check, and run it by hand.".into()
            }
            Some(cause) => {
                format!("Taking it back did not succeed: {cause}. Check, and run it by hand.")
            }
            None => format!("{inverse} has not run."),
        };
        alerts.push(format!("{doubt}{} {way_back}", sentence(&effect)));
    }
    alerts.extend(state.plans.iter().filter_map(|plan| stopped(state, plan)));
    alerts.extend(state.undone_by.as_ref().map(|run| {
        format!(
            "Run {} began to undo this one; its report says how that ended.",
            code(run)
        )
    }));
    alerts
}

/// For a plan with bounds whose consumers may not be running.
fn stopped(state: &RunState, plan: &PlanState) -> Option<String> {
    let group = &plan.plan.bounds.as_ref()?.downtime.group;
    let consumers = format!("consumers of {}", code(group));
    if plan.plan.stop().is_none() {
        let since = plan.stopped?;
        let mut samples = state
            .evidence
            .get(group)
            .into_iter()
            .flat_map(|it| &it.samples);
        let is_back = samples.any(|it| it.at > Some(since) && !it.has_no_members());
        let when = match state.is_over() {
            true => "",
            false => " once this run is over",
        };
        return (!is_back).then(|| format!("The {consumers} are stopped. Start them again{when}."));
    }
    let start = lines(&plan.stop_in_effect()?.inverse);
    Some(match (plan.restart(), plan.stopped) {
        (None, Some(_)) => format!("The {consumers} are stopped: {start} has not run."),
        (None, None) => format!("Whether the {consumers} run is unknown: {start} has not run."),
        (Some(_), _) => format!(
            "Whether the {consumers} run again is unknown. Check, and if they do not, resume the \
             run or run {start}."
        ),
    })
}

pub(super) fn run_line(state: &RunState, under_way: bool) -> String {
    let start = &state.start;
    let status = match state.cause() {
        _ if under_way => "under way",
        Cause::Declined => "declined",
        Cause::UnderWay => "under way",
        cause => cause.status(),
    };
    let undoes = start
        .undoes
        .as_ref()
        .map_or_else(String::new, |run| format!(", undoing {}", code(run)));
    let reason = start
        .operator
        .reason
        .as_ref()
        .map_or_else(String::new, |reason| format!(". Reason: {reason}"));
    format!(
        "{} of {} by {}{undoes}, {status}{reason}",
        code(&start.run),
        code(&start.runbook),
        code(&start.operator.name)
    )
}

pub(super) fn changes(state: &RunState) -> String {
    let touched = state
        .plans
        .iter()
        .flat_map(Progress::of_each)
        .filter(|progress| !progress.touched().is_empty());
    let told = touched
        .take(4)
        .map(|progress| sentence(&kind_of(progress.action()).summary(progress)));
    let told = told.collect::<Vec<_>>().join(" ");
    match state.change() {
        Change::None => {
            let planned = state
                .plans
                .last()
                .filter(|plan| plan.plan.moves().any(Move::changes))
                .filter(|plan| plan.plan.offsets().any(|it| it.purpose.is_move()))
                .map(|plan| {
                    let moved: Vec<&Move> = plan.plan.moves().filter(|row| row.changes()).collect();
                    format!(
                        " Plan {} would move {}: {}.",
                        code(&plan.plan.id),
                        counted(moved.len(), "partition"),
                        totals(&moved)
                    )
                });
            format!("nothing. {told}{}", planned.unwrap_or_default()).replace("  ", " ")
        }
        Change::Applied => format!("applied and read back. {told}"),
        Change::Partial => format!("only in part. {told}"),
        Change::UnderWay => {
            let last =
                long_change::of(state).map(|it| format!(" As of {}, {}.", utc(it.at), it.summary));
            format!("under way. {told}{}", last.unwrap_or_default())
        }
        Change::Unknown => format!("unknown. {told}"),
    }
}

/// The command that goes on with a run that is not over, unquoted.
pub fn resume_line(state: &RunState) -> Option<String> {
    if state.is_over() || state.undone_by.is_some() {
        return None;
    }
    let stop = state
        .stop
        .as_ref()
        .filter(|stop| stop.cause == Cause::Waiting);
    let reply = match stop.map(|stop| (&stop.plan, &stop.step)) {
        Some((Some(plan), _)) => vec!["--approve".to_owned(), plan.clone()],
        Some((None, Some(step))) => {
            let reply = state.suggested_reply();
            let reply = reply.unwrap_or_else(|| format!("{step}=VALUE"));
            vec!["--answer".to_owned(), reply]
        }
        _ => Vec::new(),
    };
    Some(lagbook_line(state, "resume", &reply))
}

/// A command about this run that works from any folder.
pub fn lagbook_line(state: &RunState, verb: &str, flags: &[String]) -> String {
    let words = ["lagbook", verb, &state.start.run]
        .into_iter()
        .chain(flags.iter().map(String::as_str));
    command_line(
        &words
            .chain(state.place.flags.iter().map(String::as_str))
            .collect::<Vec<_>>(),
    )
}

fn on_host(state: &RunState, line: &str) -> String {
    match state.start.server {
        Some(_) => code(line),
        None => format!(
            "{} on the host {}",
            code(line),
            code(&state.start.operator.host)
        ),
    }
}

/// What the run itself needs next, which comes before any advice about the lag.
pub(super) fn next_step(state: &RunState, under_way: bool) -> Option<String> {
    let stop = state.stop.as_ref();
    let resume = resume_line(state)
        .filter(|_| !under_way)
        .map(|line| on_host(state, &line));
    let asked = stop
        .and_then(|stop| stop.reason.as_deref())
        .map(sentence)
        .unwrap_or_default();
    let give_up = if !state.plans.iter().any(PlanState::needs_revert) {
        ""
    } else {
        " With `--decline` it gives up, and takes its commands back."
    };
    let waiting_plan = stop.and_then(|stop| state.plan(stop.plan.as_ref()?));
    Some(
        match (state.cause(), state.change(), resume, waiting_plan) {
            (Cause::Waiting, _, Some(resume), Some(plan)) => {
                format!(
                    "{asked} Read the plan below, and approve it by {} with {resume}.{give_up}",
                    utc(plan.plan.expires)
                )
            }
            (Cause::Waiting, _, Some(resume), None) => {
                format!("{asked} Then run {resume}.{give_up}")
            }
            (_, Change::UnderWay | Change::Unknown, Some(resume), _)
                if state.plans.last()?.plan.admin().next().is_some() =>
            {
                format!("Follow the change to its end with {resume}.")
            }
            (_, Change::Unknown, Some(resume), _) => {
                format!("Keep the consumers stopped, and settle the write with {resume}.")
            }
            (_, Change::Partial, Some(_), _) if has_diverged(state) => format!(
                "This plan cannot go on. See how things stand, then start a new run for what is left{}.",
                if can_be_undone(state) {
                    ", or undo it"
                } else {
                    ""
                }
            ),
            (_, Change::Partial, Some(resume), _) => {
                format!("Fix the cause and finish the plan with {resume}, or undo it.")
            }
            (_, _, Some(resume), _)
                if state.owes_restart() && state.cause() != Cause::Interrupted =>
            {
                format!("Fix the cause, and start the consumers with {resume}.")
            }
            (Cause::Interrupted, _, Some(resume), _) => format!("Go on with {resume}.{give_up}"),
            (Cause::Failed, ..) if stop.is_some_and(|stop| stop.is_final) => return None,
            (Cause::Failed, _, Some(resume), _) => {
                format!("Fix the cause, then start again or go on with {resume}.")
            }
            (Cause::Finished, Change::None, ..)
                if state.diagnoses.is_empty() && state.plans.last()?.plan.changes() > 0 =>
            {
                let how = if state.start.runbook == "reset-offsets" {
                    " To apply such a plan, run again with `--execute`."
                } else {
                    ""
                };
                format!("Nothing was executed.{how}")
            }
            (Cause::Finished, Change::Applied, ..)
                if !state.is_diagnosed_since_write && leaves_group_stopped(state) =>
            {
                "Start the consumers.".into()
            }
            _ => return None,
        },
    )
}

/// Such a write is never sent again.
fn has_diverged(state: &RunState) -> bool {
    let mut outcomes = state.plans.iter().flat_map(PlanState::outcomes);
    outcomes.any(|it| matches!(it, Outcome::Diverged(_)))
}

fn leaves_group_stopped(state: &RunState) -> bool {
    let restarted = state.plans.iter().any(|plan| !plan.inverses.is_empty());
    let has_members = |group: &str| {
        state
            .evidence
            .get(group)
            .and_then(|evidence| evidence.latest())
            .is_some_and(|sample| !sample.has_no_members())
    };
    !restarted
        && state
            .plans
            .iter()
            .filter(|plan| plan.is_begun())
            .flat_map(|plan| plan.plan.offsets())
            .any(|action| !has_members(&action.group) && !action.purpose.is_deletion())
}

pub(super) fn undo(state: &RunState) -> Option<String> {
    can_be_undone(state).then(|| on_host(state, &lagbook_line(state, "undo", &[])))
}

pub fn can_be_undone(state: &RunState) -> bool {
    let is_reversible = |progress: Progress| {
        // A run that is not over takes its own commands back.
        let is_left_to_the_run = !state.is_over()
            && (progress.state.stop_in_effect().is_some()
                || (progress.state.in_effect()).any(|(index, _)| index == progress.index));
        let has_landed = !progress.touched().is_empty() && !progress.is_reverted();
        has_landed && !is_left_to_the_run && progress.stays().is_none()
    };
    state.undone_by.is_none()
        && state
            .plans
            .iter()
            .flat_map(Progress::of_each)
            .any(is_reversible)
}
