//! Counts for Prometheus. No label holds a name from an alert.

use prometheus::{IntCounter, IntCounterVec, IntGauge, Opts, Registry, Result, TextEncoder};

use super::Server;

pub struct Metrics {
    registry: Registry,
    pub requests: Counter,
    pub alerts: Counter,
    pub runs: Counter,
    pub deliveries: Counter,
    pub resumptions: Counter,
    store_up: IntGauge,
    store_errors: IntCounter,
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
        let store_errors = IntCounter::new(
            "lagbook_store_errors_total",
            "Calls to the database that failed.",
        )?;
        registry.register(Box::new(store_errors.clone()))?;
        Ok(Self {
            resumptions: counter(
                "lagbook_resumptions_total",
                "Runs that another replica left.",
                &["resumed", "failed"],
            )?,
            store_up: gauge("lagbook_store_up", "Whether the store can be written to.")?,
            store_errors,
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

    pub(super) fn render(&self, server: &Server) -> Result<String> {
        let is_ready = server.readiness.is_ready();
        self.store_up.set(is_ready.into());
        let failures = server.runner.store().backend().health.failures();
        (self.store_errors).inc_by(failures.saturating_sub(self.store_errors.get()));
        // A scrape must not wait for a database that is away.
        if is_ready || server.runner.store().backend().replicas.is_none() {
            let depth = server.queue.depth();
            self.queued_runs.set(depth.jobs as i64);
            self.pending_notes.set(depth.notes as i64);
        }
        TextEncoder::new().encode_to_string(&self.registry.gather())
    }
}
