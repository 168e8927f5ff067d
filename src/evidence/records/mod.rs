//! Reads records.

pub mod backlog;
pub mod batch;
pub mod culprit_search;
pub mod listing;
pub mod pages;
pub mod processed;
pub mod range;
pub mod scan;
pub mod search;
