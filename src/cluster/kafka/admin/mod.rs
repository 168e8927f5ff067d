//! Questions about brokers, and changes to topics and brokers.

mod changes;
mod coordinators;
mod leaders;
mod questions;
mod quorum;
mod quotas;
mod transactions;

use std::time::Duration;

use super::errors::{Error, Outcome};
use crate::cluster::deadline::Deadline;

const BROKER_RESOURCE: i8 = 4;

/// For a request's own timeout, which should end before ours.
pub fn timeout_ms(deadline: Deadline) -> i32 {
    (deadline.left() * 9 / 10)
        .max(Duration::from_millis(1))
        .as_millis()
        .try_into()
        .unwrap_or(i32::MAX)
}

/// The answer about the one thing that was asked.
fn sole<T>(answers: Vec<T>) -> Outcome<T> {
    answers.into_iter().next().ok_or(Error::Malformed)
}
