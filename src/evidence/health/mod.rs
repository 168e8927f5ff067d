//! The health of a whole cluster.

pub mod findings;
pub mod survey;
pub mod transactions;
