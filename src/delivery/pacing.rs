//! How long to keep trying, and how long a service has asked us to stay away.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use chrono::DateTime;

use super::routes::Route;
use crate::host::clock::{Clock, SystemClock};
use crate::host::http::Response;
use crate::model::time::{Timestamp, after, between};

const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const MAX_BACKOFF: Duration = Duration::from_secs(300);
/// A wrong header must not silence a run for days.
const MAX_PAUSE: Duration = Duration::from_secs(3600);

/// Outboxes that share one also share each destination's pause.
#[derive(Debug)]
pub struct Pacing {
    /// No retry of a note starts later than this after its first try.
    pub(super) patience: Duration,
    pauses: Mutex<HashMap<String, Timestamp>>,
}

impl Default for Pacing {
    fn default() -> Self {
        Self::with_patience(Duration::from_secs(5))
    }
}

impl Pacing {
    pub fn with_patience(patience: Duration) -> Self {
        Self {
            patience,
            pauses: Mutex::default(),
        }
    }

    pub(super) fn paused_until(&self, route: &Route) -> Option<Timestamp> {
        self.pauses
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&route.service_key())
            .copied()
    }

    /// Returns when the pause ends.
    pub(super) fn pause(&self, route: &Route, pause: Duration) -> Timestamp {
        let until = after(SystemClock.now(), pause.min(MAX_PAUSE));
        self.pauses
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(route.service_key(), until);
        until
    }
}

/// Doubles with each failure, and is spread so that many senders do not come back together.
pub fn backoff(failures: u32) -> Duration {
    let doubled = FIRST_BACKOFF.saturating_mul(2_u32.saturating_pow(failures.saturating_sub(1)));
    doubled
        .min(MAX_BACKOFF)
        .mul_f64(1.0 - fastrand::f64() / 4.0)
}

/// `Retry-After`, as seconds or as a date.
pub(super) fn retry_after(response: &Response) -> Option<Duration> {
    let date = || {
        Some(until(
            DateTime::parse_from_rfc2822(response.header("Retry-After")?)
                .ok()?
                .to_utc(),
        ))
    };
    seconds_in(response, "Retry-After").or_else(date)
}

pub(super) fn seconds_in(response: &Response, header: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(response.header(header)?.parse().ok()?).ok()
}

pub(super) fn until(time: Timestamp) -> Duration {
    between(SystemClock.now(), time)
}
