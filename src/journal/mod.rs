//! The record of a run: versioned, hash-chained events, and the state that they add up to.

mod event;
mod file;
mod line;
mod outputs;
mod state;
mod writes;

pub use event::*;
pub use file::{Journal, JournalError, Reading, parse, read};
pub use line::Entry;
pub use state::RunState;
pub use writes::{Change, PlanState};
