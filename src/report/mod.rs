//! Turns a journal into a report.

pub mod pictures;
pub mod terminal;
