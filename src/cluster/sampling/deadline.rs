//! One time limit shared by several requests.

use std::time::{Duration, Instant};

/// It runs on real time, as requests do, whatever clock the run has.
#[derive(Clone, Copy)]
pub struct Deadline {
    start: Instant,
    within: Duration,
}

impl Deadline {
    pub fn after(within: Duration) -> Self {
        Self { start: Instant::now(), within }
    }

    pub fn left(self) -> Duration {
        self.within.saturating_sub(self.start.elapsed())
    }

    /// For a request that must leave time for later ones, even when a broker never answers it.
    pub fn half(self) -> Duration {
        self.left() / 2
    }
}
