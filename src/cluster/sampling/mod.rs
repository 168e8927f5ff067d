//! Turns a reader's answers into evidence.

mod entry;
mod history;
mod inspection;
mod logs;
mod offsets_log;
mod past_commits;
mod past_ends;
mod sample;

pub use history::history;
pub use inspection::{Wanted, inspect};
pub use past_commits::{committed_at, recent_joins};
pub use sample::sample;
