//! Goes on with a run.

use super::begin::Begun;
use super::outcome::{self, Outcome};
use super::stage::Destination;
use super::{Error, Options, library};
use crate::context::Replies;
use crate::delivery::Outbox;
use crate::engine::Gate;
use crate::incidents;
use crate::journal::{Cause, Event, Operator, RunState};
use crate::model::words::code;
use crate::store::Journal;

pub enum Resumed {
    /// A run that is over only has its report shown and delivered again.
    Over(Box<Outcome>),
    Begun(Box<Begun>),
}

pub fn resume(options: &Options, name: &str) -> Result<Outcome, Error> {
    Ok(match begin_again(options, name)? {
        Resumed::Over(outcome) => *outcome,
        Resumed::Begun(begun) => begun.run(),
    })
}

pub fn begin_again(options: &Options, name: &str) -> Result<Resumed, Error> {
    let run = options.store.find(name)?;
    let mut journal = Journal::open(&run)?;
    let start = journal.state().start.clone();
    if options.login.is_some() {
        check_unchanged(&options.replies, journal.state())?;
    }
    let is_over = journal.state().is_over();
    let conclude = |run, journal| {
        let outcome = outcome::conclude(run, journal, None, &*options.person, options.hold_reports);
        Resumed::Over(Box::new(outcome))
    };
    if is_over && options.routes.is_empty() {
        return Ok(conclude(run, journal));
    }
    let destination = Destination::resolve(options, Some(&start))?;
    if !options.routes.is_empty() {
        options.routes.check(&destination.setup.destinations)?;
        Outbox::of(&run).add_routes(&options.routes, &destination.setup.destinations)?;
    }
    if is_over {
        incidents::keep_tickets(&run.store, journal.state(), &options.routes.tickets)?;
        return Ok(conclude(run, journal));
    }
    let runbook = library::from_sources(&start.sources)?;
    let operator = options.operator(Some(&destination.setup));
    // What lies around a run that was copied somewhere is not ours to write to.
    if options.store.holds(&run) {
        destination.clerk(options, &run).attend(&mut journal);
    }
    let (world, gate) = destination
        .stage(options, &run)?
        .split(options, destination, run, &start);
    check_replies(options, journal.state(), &gate, &operator)?;
    journal.append(world.clock.now(), Event::Resumed(operator))?;
    let begun = Begun::new(runbook, world, gate, journal);
    Ok(Resumed::Begun(Box::new(begun)))
}

/// A page may be old, and a button pressed twice. So a reply counts only for what the run waits for
/// now that its journal is locked.
fn check_unchanged(replies: &Replies, state: &RunState) -> Result<(), Error> {
    let waiting = state.waiting();
    let waits_for_plan = |id| waiting.is_some_and(|it| it.plan.as_ref() == Some(id));
    let asks = |step| waiting.is_some_and(|it| it.plan.is_none() && it.step.as_ref() == Some(step));
    let fits = !state.is_over()
        && (replies.approve.iter().chain(&replies.seen_plan)).all(waits_for_plan)
        && replies.answers.keys().all(asks);
    match fits {
        true => Ok(()),
        false => Err(Error::Refused(
            "the run does not wait for that; nothing was done. Look at it again".into(),
        )),
    }
}

/// A reply that does not fit leaves the run as it is, so that a slip of the finger costs nothing.
fn check_replies(
    options: &Options,
    state: &RunState,
    gate: &Gate,
    operator: &Operator,
) -> Result<(), Error> {
    let replies = &options.replies;
    let waiting = state
        .stop
        .as_ref()
        .filter(|stop| stop.cause == Cause::Waiting);
    if let Some(id) = &replies.approve {
        let Some(plan) = state.plan(id) else {
            let pending = waiting
                .and_then(|stop| stop.plan.as_ref())
                .map_or("no plan".into(), |plan| format!("plan {}", code(plan)));
            return Err(Error::Refused(format!(
                "{} is not a plan of this run, which waits for {pending}; nothing was done",
                code(id)
            )));
        };
        if let Some(objection) = gate
            .objection(state, plan, operator)
            .filter(|_| plan.approved.is_none())
        {
            return Err(Error::Refused(objection.to_string()));
        }
    }
    if let Some(step) = waiting
        .filter(|stop| stop.plan.is_none())
        .and_then(|stop| stop.step.as_ref())
        && let Some(other) = replies
            .answers
            .keys()
            .next()
            .filter(|_| !replies.answers.contains_key(step))
    {
        return Err(Error::Usage(format!(
            "the run waits for an answer to {}, not to {}",
            code(step),
            code(other)
        )));
    }
    if replies.decline && !state.change().is_settled() {
        return Err(Error::Refused(
            "a write is unsettled, so the run cannot be given up; resume or undo it".into(),
        ));
    }
    Ok(())
}
