//! The threads that run runbooks, and those that post notes. An outage of a ticket system holds up only the latter.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::json;

use super::incident::{FORGOTTEN_AFTER, Letter, Ran, Seen};
use super::metrics::{DELIVERIES, RUNS};
use super::queue::Task;
use super::rules::Subject;
use super::{Level, Server, notes};
use crate::delivery::Outbox;
use crate::host::clock::{Clock, SystemClock};
use crate::host::interrupt::Interrupt;
use crate::model::time::between;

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
                server.metrics.add(&RUNS, &seen.status, 1);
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
    ran.unwrap_or_else(|_| Err("it crashed; the log of `serve` says where".into())).unwrap_or_else(|error| {
        server.log(Level::Error, "run_not_started", json!({ "group": subject.group, "error": error }));
        let message = notes::unstarted(subject, &error, SystemClock.now());
        let (at, status) = (message.at, message.status.clone());
        let seen = Seen { run: None, at, status, verdict: None, lag: None, lag_is_partial: false };
        Ran { acted: false, seen, message, outbox: server.queue.spare_outbox(subject) }
    })
}

/// Goes on after `last_round` until no note is ready, and stops at `abort`.
pub fn send_letters(server: &Server, last_round: &Interrupt, abort: &Interrupt) {
    while abort.check().is_ok() {
        let is_last_round = last_round.check().is_err();
        let Some((subject, letters)) = server.queue.take_letters() else {
            if is_last_round {
                return;
            }
            continue;
        };
        let mut done = Vec::new();
        for batch in letters.chunk_by(|a, b| a.outbox == b.outbox) {
            let is_stale = batch.iter().all(|letter| between(letter.message.at, SystemClock.now()) > FORGOTTEN_AFTER);
            let fields = |error: &str| json!({ "group": subject.group, "run": batch[0].message.run, "error": error });
            match send(server, &subject, batch, abort) {
                Ok(true) => done.extend_from_slice(batch),
                Ok(false) if is_stale && abort.check().is_ok() => {
                    server.log(Level::Error, "note_given_up", fields("undelivered for a day; try `lagbook post RUN`"));
                    done.extend_from_slice(batch);
                }
                Ok(false) => {}
                Err(error) => server.log(Level::Error, "note_not_stored", fields(&error)),
            }
        }
        if let Err(error) = server.queue.end_letters(&subject, &done, done.len() == letters.len()) {
            server.log(Level::Error, "not_stored", json!({ "group": subject.group, "error": error }));
        }
    }
}

/// Whether all of them have now reached all their tickets. The outbox skips what it has, so this may be repeated.
fn send(server: &Server, subject: &Subject, letters: &[Letter], abort: &Interrupt) -> Result<bool, String> {
    let outbox = Outbox::at(&letters[0].outbox);
    server.runner.add_routes(subject, &outbox)?;
    letters.iter().try_for_each(|letter| outbox.enqueue(&letter.message))?;
    for delivery in outbox.deliver_paced(&server.pacing, abort) {
        let mut fields = json!({ "group": subject.group, "destination": delivery.destination });
        let (level, event, outcome, detail) = match delivery.outcome {
            Ok(link) => (Level::Info, "note_delivered", "delivered", ("link", link)),
            Err(error) => (Level::Warn, "note_not_delivered", "failed", ("error", Some(error))),
        };
        fields[detail.0] = detail.1.into();
        server.metrics.add(&DELIVERIES, outcome, 1);
        server.log(level, event, fields);
    }
    Ok(!outbox.pending())
}
