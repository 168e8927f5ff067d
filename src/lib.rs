//! Runbooks for Kafka consumer lag. The product is the `lagbook` command; see the README.

mod access;
mod app;
mod changes;
mod cli;
mod cluster;
mod config;
mod connect;
mod context;
mod delivery;
mod diagnosis;
mod engine;
mod evidence;
mod host;
mod incidents;
mod journal;
mod markdown;
mod model;
mod paste;
mod prometheus;
mod rehearsal;
mod report;
mod runbook;
mod schema_registry;
mod serve;
mod steps;
mod store;

pub use cli::main;

/// Opens the inside to this crate's own tests and benchmarks. Nothing here is stable.
// The unit tests go without it, so that their build still shows unused code.
#[cfg(all(feature = "internals", not(test)))]
#[doc(hidden)]
#[allow(unused_imports)]
pub mod internals {
    macro_rules! expose {
        ($($layer:ident),*) => { $(pub mod $layer { pub use crate::$layer::*; })* };
    }
    expose!(
        access,
        app,
        changes,
        cli,
        cluster,
        config,
        connect,
        context,
        delivery,
        diagnosis,
        engine,
        evidence,
        host,
        incidents,
        journal,
        markdown,
        model,
        paste,
        prometheus,
        rehearsal,
        report,
        runbook,
        schema_registry,
        serve,
        steps,
        store
    );
}
