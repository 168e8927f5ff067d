//! Turns a reader's answers into evidence.

mod activity;
mod cached;
mod group_log;
mod history;
mod holds;
mod holes;
mod inspection;
mod logs;
mod offsets_log;
mod offsets_record;
mod past_commits;
mod past_ends;
mod rhythm;
mod roll;
mod sample;
mod scraped;
mod thinning;

pub use activity::{Activity, LoggedCommit, activity};
pub use history::{Sources, history};
pub use inspection::{Wanted, inspect};
pub use past_commits::committed_at;
pub use rhythm::Rhythm;
pub use sample::sample;
