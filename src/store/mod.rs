//! The state folder: a folder per run, backups, claims on what is being changed, and an index of the runs.

pub mod backup;
pub mod bundle;
pub mod claim;
mod index;
mod runs;

pub use index::Summary;
pub use runs::{RunFolder, Store};
