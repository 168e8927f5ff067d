//! The command line. Only this layer prints and exits.

mod authoring;
mod changing;
mod connection;
mod doctor;
mod flags;
mod kafka_flags;
mod output;
mod records;
mod rehearsing;
mod terminal;
mod tickets;
mod triage;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::app::{Error, Exit};

const EXAMPLES: &str = "\
Examples:
  lagbook demo
  lagbook triage --bootstrap-server localhost:9092 --group billing
  lagbook reset --bootstrap-server localhost:9092 --group billing --all-topics --by-duration 30m --execute
  lagbook undo last";

/// Runbooks for Kafka consumer lag: find the cause, change offsets safely, write the ticket.
#[derive(Parser)]
#[command(name = "lagbook", version, after_help = EXAMPLES, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one, for the length of the process")]
enum Verb {
    #[command(flatten)]
    Triage(triage::Verb),
    #[command(flatten)]
    Changing(changing::Verb),
    #[command(flatten)]
    Records(records::Verb),
    #[command(flatten)]
    Authoring(authoring::Verb),
    #[command(flatten)]
    Rehearsing(rehearsing::Verb),
    #[command(flatten)]
    Doctor(doctor::Verb),
}

/// The whole command tree, for completions, the man page and the reference.
pub fn command() -> clap::Command {
    Cli::command()
}

/// Runs the `lagbook` command with this process's arguments.
pub fn main() -> ExitCode {
    let result: Result<Exit, Error> =
        match Cli::parse_from(kafka_flags::with_two_dashes(std::env::args_os().collect())).verb {
            Verb::Triage(verb) => verb.run(),
            Verb::Changing(verb) => verb.run(),
            Verb::Records(verb) => verb.run(),
            Verb::Authoring(verb) => verb.run(),
            Verb::Rehearsing(verb) => verb.run(),
            Verb::Doctor(verb) => verb.run(),
        };
    let exit = result.unwrap_or_else(|error| {
        output::print_error(&error);
        error.exit()
    });
    ExitCode::from(output::check_written(exit) as u8)
}
