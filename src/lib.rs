//! Runbooks for Kafka consumer lag. The product is the `lagbook` command; see the README.

mod cluster;
mod config;
mod delivery;
mod diagnosis;
mod host;
mod model;
mod report;
mod runbook;

/// Opens the inside to this crate's own tests and benchmarks. Nothing here is stable.
#[cfg(feature = "internals")]
#[doc(hidden)]
#[allow(unused_imports)]
pub mod internals {
    macro_rules! expose {
        ($($layer:ident),*) => { $(pub mod $layer { pub use crate::$layer::*; })* };
    }
    expose!(cluster, config, delivery, diagnosis, host, model, report, runbook);
}
