//! Changes to offsets on real Kafka, checked with clients and tools that share no code with
//! lagbook.
#![cfg(feature = "broker-tests")]

mod apps;
mod claims;
#[path = "../support/cli.rs"]
mod cli;
mod connectors;
mod crashes;
mod database;
mod faults;
mod files;
mod fix;
mod fixture;
mod groups;
mod incidents;
mod jobs;
#[path = "../support/kafka/mod.rs"]
mod kafka;
mod kills;
mod parity;
mod poison;
#[path = "../support/postgres.rs"]
mod postgres;
mod quotas;
mod redrive;
mod refusals;
mod restart;
mod seven_steps;
#[path = "../tickets/desk/mod.rs"]
mod ticket_desk;
mod times;
mod undo;
mod worker;
