//! The health of a whole cluster.

pub mod findings;
pub mod quorum;
pub mod stop;
pub mod survey;
pub mod transactions;
