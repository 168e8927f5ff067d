//! One time limit, shared by the requests of a call.

use std::time::{Duration, Instant};

/// No request is worth a longer wait, and every timeout then fits the protocol's fields.
const LONGEST: Duration = Duration::from_secs(30 * 60);

/// It runs on real time, as requests do, whatever clock the run has.
#[derive(Clone, Copy)]
pub struct Deadline {
    start: Instant,
    pub allowed: Duration,
}

impl Deadline {
    pub fn after(allowed: Duration) -> Self {
        Self {
            start: Instant::now(),
            allowed: allowed.min(LONGEST),
        }
    }

    pub fn left(self) -> Duration {
        self.allowed.saturating_sub(self.start.elapsed())
    }

    /// For a request that must leave time for later ones, even when a broker never answers it.
    pub fn half(self) -> Duration {
        self.left() / 2
    }

    pub fn passed(self) -> bool {
        self.left().is_zero()
    }

    pub fn at_most(self, longest: Duration) -> Self {
        Self::after(self.left().min(longest))
    }
}
