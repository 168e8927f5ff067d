//! Whether the store can be used: for `/readyz`, for the metrics and for the log.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use serde_json::json;

use super::{Level, Server};
use crate::host::clock::{Clock, SystemClock};
use crate::host::interrupt::Interrupt;

const CHECK_EVERY: Duration = Duration::from_secs(1);

/// The result of the last check, so that no probe waits for the store or adds to its load.
#[derive(Default)]
pub struct Readiness(AtomicBool);

impl Readiness {
    pub fn is_ready(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

pub(super) async fn route(State(server): State<Arc<Server>>) -> (StatusCode, &'static str) {
    match server.readiness.is_ready() {
        true => (StatusCode::OK, "ok\n"),
        false => (
            StatusCode::SERVICE_UNAVAILABLE,
            "the store cannot be used\n",
        ),
    }
}

/// It logs only a change, and trouble at the `first` check.
pub fn check(server: &Server, first: bool) {
    let checked = server.runner.store().backend().health.check();
    let was_ready = server.readiness.0.swap(checked.is_ok(), Ordering::SeqCst) || first;
    match checked {
        Ok(()) if !was_ready => server.log(Level::Info, "store_back", json!({})),
        Err(error) if was_ready => {
            server.log(
                Level::Error,
                "store_away",
                json!({ "error": error.to_string() }),
            );
        }
        _ => {}
    }
    for error in server.queue.take_faults() {
        let fields = json!({ "error": error.to_string() });
        server.log(Level::Error, "incident_unreadable", fields);
    }
}

pub fn watch(server: &Server, stop: &Interrupt) {
    while SystemClock.sleep(CHECK_EVERY, stop).is_ok() {
        check(server, false);
    }
}
