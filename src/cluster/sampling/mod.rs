//! Turns a reader's answers into evidence.

mod deadline;
mod logs;
mod sample;

pub use sample::sample;
