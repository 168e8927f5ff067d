//! The health of a whole cluster.

mod disks;
pub mod findings;
pub mod quorum;
pub mod stop;
pub mod survey;
pub mod transactions;
