//! The threads that run runbooks. They only store their notes, so an outage of a ticket system does
//! not hold them up.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::{Builder, ScopedJoinHandle};

use serde_json::json;

use super::entry::{Job, RunResult, RunSummary};
use super::notes;
use super::queue::Task;
use super::workers::{Worker, Workers, room_for_sleepers};
use crate::host::clock::{Clock, SystemClock};
use crate::host::interrupt::{Interrupt, POLL};
use crate::serve::error::NotStarted;
use crate::serve::{Level, Server};
use crate::store::OutboxId;

/// Starts a thread for each job as a worker comes free. It takes no job after `stop`, breaks them
/// off at `abort`, and returns when all have ended.
pub fn run_jobs(server: &Server, stop: &Interrupt, abort: &Interrupt) {
    let workers = Workers::new(server.options.concurrency);
    let max_runs = server.options.concurrency + room_for_sleepers();
    std::thread::scope(|scope| {
        let mut runs: Vec<ScopedJoinHandle<()>> = Vec::new();
        while stop.check().is_ok() {
            runs.retain(|run| !run.is_finished());
            if runs.len() >= max_runs {
                std::thread::sleep(POLL);
                continue;
            }
            let Some(task) = server.queue.take_job(SystemClock.now()) else {
                continue;
            };
            let Ok(worker) = workers.take(stop) else {
                return;
            };
            let subject = task.subject.clone();
            match Builder::new().spawn_scoped(scope, move || run_job(server, task, worker, abort)) {
                Ok(run) => runs.push(run),
                Err(error) => {
                    server.log(
                        Level::Error,
                        "run_not_started",
                        json!({ "group": subject.group, "error": error.to_string() }),
                    );
                    // Nothing is stored for a job that stays.
                    let _ = server.queue.end_job(&subject, None);
                }
            }
        }
    });
}

fn run_job(server: &Server, task: Task, worker: Worker, abort: &Interrupt) {
    let health = &server.runner.store().backend().health;
    let failures = health.failures();
    let result = run(server, &task, worker, abort);
    let Task { subject, job, .. } = task;
    let seen = result.seen.clone();
    let is_firing = matches!(job, Job::Open | Job::Recheck);
    // The ticket is owed a diagnosis, and not a word about the database.
    let is_lacking = seen.status == "failed" || is_firing && seen.incident.is_none();
    if is_lacking && !result.acted && health.failures() != failures {
        server.log(
            Level::Warn,
            "run_put_back",
            json!({ "group": subject.group, "run": seen.run }),
        );
        // Nothing is stored for a job that stays.
        let _ = server.queue.end_job(&subject, None);
        return;
    }
    if is_firing && seen.run.is_some() && seen.incident.is_none() && seen.status != "interrupted" {
        let error = "the run could not join an incident; `lagbook incidents --all` says which cannot be read";
        server.log(
            Level::Error,
            "not_stored",
            json!({ "group": subject.group, "error": error }),
        );
    }
    // A run that was broken off says nothing of the group, so its job stays for the next start.
    let result = Some(result).filter(|_| seen.status != "interrupted");
    match server.queue.end_job(&subject, result) {
        Ok(noted) => {
            server.metrics.runs.add(&seen.status, 1);
            let RunSummary {
                run,
                status,
                verdict,
                incident,
                ..
            } = seen;
            let fields = json!({
                "group": subject.group, "job": job, "run": run, "status": status, "verdict": verdict, "note": noted,
                "incident": incident,
            });
            server.log(Level::Info, "run_ended", fields);
        }
        Err(error) => server.log(
            Level::Error,
            "not_stored",
            json!({ "group": subject.group, "error": error.to_string() }),
        ),
    }
}

fn run(server: &Server, task: &Task, worker: Worker, abort: &Interrupt) -> RunResult {
    let subject = &task.subject;
    let result = catch_unwind(AssertUnwindSafe(|| {
        server.runner.run(task, Arc::new(worker), abort)
    }));
    result
        .unwrap_or(Err(NotStarted::Crashed))
        .unwrap_or_else(|error| {
            server.log(
                Level::Error,
                "run_not_started",
                json!({ "group": subject.group, "error": error.to_string() }),
            );
            let message = notes::unstarted(subject, &error, SystemClock.now());
            let (at, status) = (message.at, message.status.clone());
            let seen = RunSummary {
                run: None,
                at,
                status,
                verdict: None,
                faults: Vec::new(),
                lag: None,
                lag_is_partial: false,
                incident: None,
            };
            RunResult {
                acted: false,
                seen,
                message,
                outbox: OutboxId::Queue(subject.key()),
                shared: None,
            }
        })
}
