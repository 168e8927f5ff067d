//! What a run has spent of its limits.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::bounds::{RUN_BYTES, RUN_FUEL, RUN_STEPS};
use crate::model::words::number;

/// Its clones count together.
#[derive(Clone, Debug, Default)]
pub struct Work(Arc<Mutex<Spent>>);

#[derive(Debug, Default)]
struct Spent {
    steps: usize,
    fuel: u64,
    bytes: usize,
}

impl Work {
    pub fn step(&self) -> Result<(), String> {
        let mut spent = self.spent();
        spent.steps += 1;
        within(spent.steps <= RUN_STEPS, RUN_STEPS as u64, "steps")
    }

    /// Refuses a loop before it begins.
    pub fn foresee(steps: usize) -> Result<(), String> {
        match steps {
            ..=RUN_STEPS => Ok(()),
            _ => Err(format!(
                "with the loops around and the steps inside, this loop makes {} steps, and the limit of a run is {}; \
                 split the work among several runs",
                number(steps),
                number(RUN_STEPS)
            )),
        }
    }

    pub fn reset(&self) {
        *self.spent() = Spent::default();
    }

    pub(super) fn spend(&self, fuel: u64, bytes: usize) -> Result<(), String> {
        let mut spent = self.spent();
        (spent.fuel, spent.bytes) = (spent.fuel + fuel, spent.bytes + bytes);
        within(spent.fuel <= RUN_FUEL, RUN_FUEL, "instructions")?;
        within(spent.bytes <= RUN_BYTES, RUN_BYTES as u64, "bytes of values")
    }

    fn spent(&self) -> MutexGuard<'_, Spent> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn within(fits: bool, limit: u64, unit: &str) -> Result<(), String> {
    let excess = || format!("the run takes more than the limit of {} {unit}; split it into several", number(limit));
    fits.then_some(()).ok_or_else(excess)
}
