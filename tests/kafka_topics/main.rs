//! The runbooks for topics and brokers: on the rehearsal always, and on three real brokers with
//! `broker-tests`.

#[cfg(feature = "broker-tests")]
#[path = "../support/certificates.rs"]
mod certificates;
#[path = "../support/cli.rs"]
mod cli;
#[cfg(feature = "broker-tests")]
#[path = "../support/kafka/mod.rs"]
mod kafka;

mod brokers;
mod layouts;
#[cfg(feature = "broker-tests")]
mod real;
mod rehearsed;
