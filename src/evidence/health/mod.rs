//! The health of a whole cluster.

mod disks;
pub mod findings;
pub mod survey;
pub mod transactions;
