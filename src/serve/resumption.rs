//! Goes on with the runs that a replica left when it died, froze or was stopped: an approved change
//! must be read back and finished, and stopped consumers started again. A report that such
//! a run still owes is delivered too.
//!
//! The runs of alerts are not among them. Their jobs stay in the queue, and start anew.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::thread::{Builder, ScopedJoinHandle};
use std::time::{Duration, Instant};

use serde_json::json;

use super::alerts::holdings::lock;
use super::alerts::sending;
use super::alerts::tracker::FORGOTTEN_AFTER;
use super::left::Left;
use super::{Level, Server};
use crate::app::Error;
use crate::delivery::Outbox;
use crate::host::clock::{Clock, SystemClock};
use crate::host::interrupt::Interrupt;
use crate::journal::{Cause, Event, RunState};
use crate::store::backend::Guard;
use crate::store::{StoreError, StoredRun};

pub const REASON: &str = "lagbook went on by itself, after `serve` or its store was away";
const LOOK_EVERY: Duration = Duration::from_secs(1);
const DELIVER_EVERY: Duration = Duration::from_secs(60);
const MAX_AT_ONCE: usize = 32;
/// A run that brings replicas down must not go round them for ever.
const MAX_RESUMPTIONS: usize = 5;

/// It takes no run after `stop`, breaks them off at `abort`, and returns when all have ended.
pub fn resume_runs(server: &Server, stop: &Interrupt, abort: &Interrupt) {
    let store = server.runner.store();
    let left = &match store.backend().replicas.as_deref() {
        Some(replicas) => Left::ByReplicas(replicas),
        None if server.team.is_some() => Left::InIndex(store, Arc::default()),
        // Only alerts start runs.
        None => return,
    };
    // The runs whose reports have not arrived. While they are held, they keep no other waiting.
    let resting: &Mutex<Vec<(Instant, Guard)>> = &Mutex::default();
    std::thread::scope(|scope| {
        let mut threads: Vec<ScopedJoinHandle<()>> = Vec::new();
        while SystemClock.sleep(LOOK_EVERY, stop).is_ok() {
            threads.retain(|thread| !thread.is_finished());
            lock(resting).retain(|(since, _)| since.elapsed() < DELIVER_EVERY);
            let ids = left.ids().unwrap_or_default();
            for id in ids.into_iter().take(MAX_AT_ONCE - threads.len()) {
                let Some(turn) = left.take(&id) else {
                    continue;
                };
                let thread = Builder::new().spawn_scoped(scope, move || {
                    if go_on(server, left, &store.run(&id), abort) {
                        lock(resting).push((Instant::now(), turn));
                    }
                });
                threads.extend(thread.ok());
            }
        }
    });
}

/// Says whether the run owes a report that cannot be delivered now. Until it is dismissed, it comes
/// up again.
fn go_on(server: &Server, left: &Left, run: &StoredRun, abort: &Interrupt) -> bool {
    let Some(journal) = run.store.backend().journals.metadata(&run.id) else {
        return false;
    };
    let resumed = catch_unwind(AssertUnwindSafe(|| resume(server, run, abort)));
    match resumed.unwrap_or_else(|_| Err(Error::failed("it crashed"))) {
        Ok(None) => {}
        Ok(Some(state)) => {
            server.metrics.resumptions.add("resumed", 1);
            let (status, change) = (state.cause().status(), state.change());
            let fields = json!({ "run": run.id, "status": status, "change": change });
            server.log(Level::Info, "run_resumed", fields);
            return false;
        }
        Err(Error::Store(error)) if error.is_outage() || matches!(error, StoreError::Busy) => {
            return false;
        }
        Err(error) => {
            server.metrics.resumptions.add("failed", 1);
            let fields = json!({ "run": run.id, "error": error.to_string() });
            server.log(Level::Error, "run_not_resumed", fields);
        }
    }
    if !sending::send_all(server, &Outbox::of(run), abort) {
        if run.idle().is_none_or(|idle| idle < FORGOTTEN_AFTER) {
            return true;
        }
        let error = "undelivered for a day; try `lagbook post RUN`";
        server.log(
            Level::Error,
            "note_given_up",
            json!({ "group": null, "run": run.id, "error": error }),
        );
    }
    let _ = left.dismiss(run, journal.length);
    false
}

/// `None` for a run that has come to a stop of its own.
fn resume(server: &Server, run: &StoredRun, abort: &Interrupt) -> Result<Option<RunState>, Error> {
    let state = run.state()?;
    if state.cause() != Cause::Interrupted || state.is_over() {
        return Ok(None);
    }
    let resumptions = state.timeline.iter().filter(|(_, event)| {
        matches!(event, Event::Resumed(operator) if operator.reason.as_deref() == Some(REASON))
    });
    if resumptions.count() >= MAX_RESUMPTIONS {
        return Err(Error::failed(format!(
            "it was cut off {MAX_RESUMPTIONS} times; go on with `lagbook resume`"
        )));
    }
    let outcome = server.runner.resume(&state, REASON, abort)?;
    match outcome.journal_error {
        Some(error) => Err(error.into()),
        None => Ok(Some(outcome.state)),
    }
}
