//! The record of a run: versioned, hash-chained events, and the state that they add up to.

mod event;
mod line;
mod outputs;
mod place;
mod progress;
mod reading;
mod state;
mod writes;

pub use event::*;
pub use line::JournalEntry;
pub use outputs::{pass_of, without_passes};
pub use place::{JOURNAL, Place};
pub use reading::{JournalError, Reading, parse};
pub use state::RunState;
pub use writes::{Approval, Change, PlanState};
