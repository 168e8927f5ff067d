//! The threads that run runbooks. They only store their notes, so an outage of a ticket system does not hold them up.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::json;

use super::incident::{Ran, Seen};
use super::queue::Task;
use super::rules::Subject;
use super::runner::NotStarted;
use super::{Level, Server, notes};
use crate::host::clock::{Clock, SystemClock};
use crate::host::interrupt::Interrupt;

/// Takes no job after `stop`, and breaks one off at `abort`.
pub fn run_jobs(server: &Server, stop: &Interrupt, abort: &Interrupt) {
    while stop.check().is_ok() {
        let Some(Task { subject, job, only_triage }) = server.queue.take_job() else { continue };
        let ran = run(server, &subject, only_triage, abort);
        let seen = ran.seen.clone();
        // A run that was broken off says nothing of the group, so its job stays for the next start.
        let ran = Some(ran).filter(|_| seen.status != "interrupted");
        match server.queue.end_job(&subject, ran) {
            Ok(noted) => {
                server.metrics.runs.add(&seen.status, 1);
                let Seen { run, status, verdict, .. } = seen;
                let fields = json!({
                    "group": subject.group, "job": job, "run": run, "status": status, "verdict": verdict, "note": noted,
                });
                server.log(Level::Info, "run_ended", fields);
            }
            Err(error) => server.log(Level::Error, "not_stored", json!({ "group": subject.group, "error": error })),
        }
    }
}

fn run(server: &Server, subject: &Subject, only_triage: bool, abort: &Interrupt) -> Ran {
    let ran = catch_unwind(AssertUnwindSafe(|| server.runner.run(subject, only_triage, abort)));
    let crashed = |_| Err(NotStarted::Failed("it crashed; the log of `serve` says where".into()));
    ran.unwrap_or_else(crashed).unwrap_or_else(|error| {
        server.log(Level::Error, "run_not_started", json!({ "group": subject.group, "error": error.to_string() }));
        let message = notes::unstarted(subject, &error, SystemClock.now());
        let (at, status) = (message.at, message.status.clone());
        let seen = Seen { run: None, at, status, verdict: None, lag: None, lag_is_partial: false };
        Ran { acted: false, seen, message, outbox: server.queue.spare_outbox(subject) }
    })
}
