//! The state folder: a folder per run, backups, and claims on groups.

pub mod backup;
pub mod bundle;
mod claim;
mod files;
mod runs;

pub use claim::{Claim, ClaimError};
pub use runs::{RunFolder, Store};
