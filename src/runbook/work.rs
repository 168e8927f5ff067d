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

#[derive(Debug, thiserror::Error)]
pub enum WorkError {
    #[error("the run takes more than the limit of {} {unit}; split it into several", number(*.limit))]
    Spent { limit: u64, unit: &'static str },
    #[error(
        "with the loops around and the steps inside, this loop makes {} steps, and the limit of a run is {}; \
         split the work among several runs",
        number(*.steps),
        number(RUN_STEPS)
    )]
    LoopTooLong { steps: usize },
}

impl Work {
    pub fn step(&self) -> Result<(), WorkError> {
        let mut spent = self.spent();
        spent.steps += 1;
        within(spent.steps <= RUN_STEPS, RUN_STEPS as u64, "steps")
    }

    /// Refuses a loop before it begins.
    pub fn foresee(steps: usize) -> Result<(), WorkError> {
        match steps {
            ..=RUN_STEPS => Ok(()),
            _ => Err(WorkError::LoopTooLong { steps }),
        }
    }

    pub fn reset(&self) {
        *self.spent() = Spent::default();
    }

    pub(super) fn spend(&self, fuel: u64, bytes: usize) -> Result<(), WorkError> {
        let mut spent = self.spent();
        (spent.fuel, spent.bytes) = (spent.fuel + fuel, spent.bytes + bytes);
        within(spent.fuel <= RUN_FUEL, RUN_FUEL, "instructions")?;
        within(
            spent.bytes <= RUN_BYTES,
            RUN_BYTES as u64,
            "bytes of values",
        )
    }

    fn spent(&self) -> MutexGuard<'_, Spent> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn within(fits: bool, limit: u64, unit: &'static str) -> Result<(), WorkError> {
    fits.then_some(()).ok_or(WorkError::Spent { limit, unit })
}
