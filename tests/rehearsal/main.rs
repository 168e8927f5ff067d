//! The demo, the scenarios and runbook tests, through the binary.

mod causes;
#[path = "../support/cli.rs"]
mod cli;
mod demo;
mod exit;
mod fix;
mod hints;
mod postmortem;
mod runbook_tests;
mod scenarios;
