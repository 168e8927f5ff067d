//! What every kind of store must do, and what only one of them does.

#[cfg(feature = "broker-tests")]
#[path = "../support/certificates.rs"]
mod certificates;
#[cfg(feature = "broker-tests")]
#[path = "../support/cli.rs"]
mod cli;
#[cfg(feature = "broker-tests")]
mod commands;
mod contract;
#[cfg(feature = "broker-tests")]
mod database;
mod folder;
#[cfg(feature = "broker-tests")]
mod import;
mod lists;
#[cfg(feature = "broker-tests")]
#[path = "../support/postgres.rs"]
mod postgres;
