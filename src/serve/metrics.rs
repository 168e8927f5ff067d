//! Counts for Prometheus. No label holds a name from an alert.

use prometheus::{IntCounterVec, IntGauge, Opts, Registry, Result, TextEncoder};

use super::queue::Depth;

pub struct Metrics {
    registry: Registry,
    pub requests: Counter,
    pub alerts: Counter,
    pub runs: Counter,
    pub deliveries: Counter,
    queued_runs: IntGauge,
    pending_notes: IntGauge,
}

/// By `outcome`.
pub struct Counter(IntCounterVec);

impl Counter {
    pub fn add(&self, outcome: &str, count: usize) {
        self.0.with_label_values(&[outcome]).inc_by(count as u64);
    }
}

impl Metrics {
    pub fn new() -> Result<Self> {
        let registry = Registry::new();
        let counter = |name: &str, help: &str, outcomes: &[&str]| -> Result<Counter> {
            let counter = Counter(IntCounterVec::new(Opts::new(name, help), &["outcome"])?);
            registry.register(Box::new(counter.0.clone()))?;
            // Each series exists from the start, so that `rate()` sees its first step.
            outcomes.iter().for_each(|outcome| counter.add(outcome, 0));
            Ok(counter)
        };
        let gauge = |name: &str, help: &str| -> Result<IntGauge> {
            let gauge = IntGauge::new(name, help)?;
            registry.register(Box::new(gauge.clone())).map(|()| gauge)
        };
        let (requests, runs) = (
            ["accepted", "invalid", "unauthorized", "unavailable"],
            ["finished", "waiting", "refused", "failed"],
        );
        Ok(Self {
            requests: counter("lagbook_requests_total", "Requests to /alerts.", &requests)?,
            alerts: counter(
                "lagbook_alerts_total",
                "Alerts in accepted requests.",
                &["stored", "ignored"],
            )?,
            runs: counter("lagbook_runs_total", "Runs that alerts started.", &runs)?,
            deliveries: counter(
                "lagbook_deliveries_total",
                "Tries at posting a note.",
                &["delivered", "failed"],
            )?,
            queued_runs: gauge("lagbook_queued_runs", "Runs that wait or are under way.")?,
            pending_notes: gauge(
                "lagbook_pending_notes",
                "Notes that have not reached all their tickets.",
            )?,
            registry,
        })
    }

    pub fn render(&self, depth: &Depth) -> Result<String> {
        self.queued_runs.set(depth.jobs as i64);
        self.pending_notes.set(depth.notes as i64);
        TextEncoder::new().encode_to_string(&self.registry.gather())
    }
}
