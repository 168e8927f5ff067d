//! Reads records.

pub mod listing;
pub mod range;
pub mod scan;
