//! Gives a piece of work to one thread at a time, and rests it after a failure.

use std::time::{Duration, Instant};

use crate::delivery::backoff;

#[derive(Default)]
pub struct Turn {
    pub taken: bool,
    pub failures: u32,
    not_before: Option<Instant>,
}

impl Turn {
    pub fn is_free(&self) -> bool {
        !self.taken && self.not_before.is_none_or(|time| time <= Instant::now())
    }

    /// Ends it with the work not yet due.
    pub fn pause(&mut self, duration: Duration) {
        (self.taken, self.not_before) = (false, Some(Instant::now() + duration));
    }

    pub fn end(&mut self, succeeded: bool) {
        let failures = if succeeded {
            0
        } else {
            self.failures.saturating_add(1)
        };
        *self = Self {
            taken: false,
            failures,
            not_before: (!succeeded).then(|| Instant::now() + backoff(failures)),
        };
    }
}
