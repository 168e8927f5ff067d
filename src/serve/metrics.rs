//! Counts in Prometheus's text format. No label holds a name from an alert.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use super::queue::Depth;

pub struct Counter {
    name: &'static str,
    help: &'static str,
    /// Listed, so that each series exists from the start and `rate()` sees its first step.
    outcomes: &'static [&'static str],
}

pub const REQUESTS: Counter = Counter {
    name: "lagbook_requests_total",
    help: "Requests to /alerts.",
    outcomes: &["accepted", "invalid", "unauthorized", "unavailable"],
};
pub const ALERTS: Counter =
    Counter { name: "lagbook_alerts_total", help: "Alerts in accepted requests.", outcomes: &["stored", "ignored"] };
pub const RUNS: Counter = Counter {
    name: "lagbook_runs_total",
    help: "Runs that alerts started.",
    outcomes: &["finished", "waiting", "refused", "failed"],
};
pub const DELIVERIES: Counter =
    Counter { name: "lagbook_deliveries_total", help: "Tries at posting a note.", outcomes: &["delivered", "failed"] };

#[derive(Default)]
pub struct Metrics(Mutex<BTreeMap<(&'static str, String), usize>>);

impl Metrics {
    pub fn add(&self, counter: &Counter, outcome: &str, count: usize) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner).entry((counter.name, outcome.into())).or_default() +=
            count;
    }

    pub fn render(&self, depth: &Depth) -> String {
        let counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut text = String::new();
        for Counter { name, help, outcomes } in [REQUESTS, ALERTS, RUNS, DELIVERIES] {
            text += &format!("# HELP {name} {help}\n# TYPE {name} counter\n");
            for &outcome in outcomes {
                text +=
                    &format!("{name}{{outcome=\"{outcome}\"}} {}\n", counts.get(&(name, outcome.into())).unwrap_or(&0));
            }
        }
        for (name, help, value) in [
            ("lagbook_queued_runs", "Runs that wait or are under way.", depth.jobs),
            ("lagbook_pending_notes", "Notes that have not reached all their tickets.", depth.letters),
        ] {
            text += &format!("# HELP {name} {help}\n# TYPE {name} gauge\n{name} {value}\n");
        }
        text
    }
}
