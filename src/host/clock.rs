//! Time, real or simulated.

use std::time::{Duration, Instant};

use chrono::{SubsecRound, Utc};

use super::interrupt::{Interrupt, Interrupted, POLL};
use crate::model::time::Timestamp;

pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;

    fn sleep(&self, duration: Duration, interrupt: &Interrupt) -> Result<(), Interrupted>;
}

pub struct SystemClock;

impl Clock for SystemClock {
    /// In whole milliseconds, like Kafka's own times.
    fn now(&self) -> Timestamp {
        Utc::now().trunc_subsecs(3)
    }

    fn sleep(&self, duration: Duration, interrupt: &Interrupt) -> Result<(), Interrupted> {
        let start = Instant::now();
        loop {
            interrupt.check()?;
            match duration.saturating_sub(start.elapsed()) {
                Duration::ZERO => return Ok(()),
                left => std::thread::sleep(left.min(POLL)),
            }
        }
    }
}
