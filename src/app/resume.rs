//! Goes on with a run.

use super::begin::Begun;
use super::outcome::{self, Outcome};
use super::stage::Destination;
use super::{Error, Options, library};
use crate::delivery::Outbox;
use crate::engine::Gate;
use crate::incidents;
use crate::journal::{Cause, Event, RunState};
use crate::model::words::code;
use crate::store::Journal;

/// A run that is over only has its report shown and delivered again.
pub fn resume(options: &Options, name: &str) -> Result<Outcome, Error> {
    let run = options.store.find(name)?;
    let mut journal = Journal::open(&run)?;
    let start = journal.state().start.clone();
    let is_over = journal.state().is_over();
    if is_over && options.routes.is_empty() {
        return Ok(outcome::conclude(
            run,
            journal,
            None,
            &*options.person,
            options.hold_reports,
        ));
    }
    let destination = Destination::resolve(options, Some(&start))?;
    if !options.routes.is_empty() {
        options.routes.check(&destination.setup.destinations)?;
        Outbox::of(&run).add_routes(&options.routes, &destination.setup.destinations)?;
    }
    if is_over {
        incidents::keep_tickets(&run.store, journal.state(), &options.routes.tickets)?;
        return Ok(outcome::conclude(
            run,
            journal,
            None,
            &*options.person,
            options.hold_reports,
        ));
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
    check_replies(options, journal.state(), &gate, &operator.name)?;
    journal.append(world.clock.now(), Event::Resumed(operator))?;
    Ok(Begun {
        runbook,
        world,
        gate,
        journal,
    }
    .run())
}

/// A reply that does not fit leaves the run as it is, so that a slip of the finger costs nothing.
fn check_replies(
    options: &Options,
    state: &RunState,
    gate: &Gate,
    name: &str,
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
        if plan.approved.is_none() && !gate.accepts_approver(state, name) {
            let author = code(&state.start.operator.name);
            return Err(Error::Refused(format!(
                "{author} started this run, so someone else must approve it, with `--as NAME`"
            )));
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
