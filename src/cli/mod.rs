//! The command line. A file for each command. Only this layer prints and exits.

mod check;
mod completions;
mod connection_flags;
mod demo;
mod doctor;
mod doctor_services;
mod export;
mod fix;
mod flag_error;
mod flags;
mod health;
mod help;
mod import;
mod incidents;
mod inputs;
mod kafka_flags;
mod library_flags;
mod log;
mod login;
mod logout;
pub mod man;
mod misuse;
mod note;
mod output;
mod post;
mod progress;
mod redrive;
mod release;
mod remote;
mod replay;
mod report;
mod reset;
mod resume;
mod run;
mod runbook_flags;
mod runbooks;
mod runs;
mod scenarios;
mod schema;
mod serve;
mod skip;
mod stored_runs;
mod task;
mod terminal;
mod test;
mod ticket_flags;
mod triage;
mod undo;
mod unstored;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::remote::Server;
use crate::app::{Error, Exit};
use crate::host::interrupt::Interrupt;

const EXAMPLES: &str = "\
Examples:
  lagbook demo
  lagbook triage --bootstrap-server localhost:9092 --group billing
  lagbook fix --bootstrap-server localhost:9092 --group billing
  lagbook replay --bootstrap-server localhost:9092 --group billing --since 45m
  lagbook undo last";

/// Find the cause of Kafka consumer lag, fix it safely, and write the ticket.
#[derive(Parser)]
#[command(name = "lagbook", version, after_help = EXAMPLES, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    verb: Verb,
    /// Log each request, its broker, its time and its retries to standard error [env:
    /// LAGBOOK_LOG=debug]
    #[arg(
        short,
        long,
        global = true,
        display_order = 900,
        hide_short_help = true
    )]
    verbose: bool,
}

#[derive(Subcommand)]
#[allow(
    clippy::large_enum_variant,
    reason = "there is one, for the length of the process"
)]
enum Verb {
    Triage(triage::Triage),
    Fix(fix::Fix),
    Health(health::Health),
    Skip(skip::Skip),
    Replay(replay::Replay),
    Reset(reset::Reset),
    Redrive(redrive::Redrive),
    Undo(undo::Undo),
    Run(run::Run),
    Resume(resume::Resume),
    Release(release::Release),
    Runs(runs::Runs),
    Incidents(incidents::Incidents),
    Report(report::Report),
    Post(post::Post),
    Serve(serve::Serve),
    Login(login::Login),
    Logout(logout::Logout),
    Note(note::Note),
    Verify(verify::Verify),
    Export(export::Export),
    Import(import::Import),
    Runbooks(runbooks::Runbooks),
    Check(check::Check),
    Schema(schema::Schema),
    Completions(completions::Completions),
    Man(man::Man),
    Demo(demo::Demo),
    Scenarios(scenarios::Scenarios),
    Test(test::Test),
    Doctor(doctor::Doctor),
}

impl Verb {
    /// What to show if it is slow to say anything itself.
    fn first_progress(&self, server: Option<&Server>) -> Option<String> {
        if let Some(server) = server {
            return Some(format!("Waiting for {}", server.origin()));
        }
        let sentence = match self {
            // Its log does not make way for the line.
            Self::Serve(_) => return None,
            Self::Doctor(_) => "Checking the connection, the login and your rights",
            Self::Post(_) => "Posting the report",
            Self::Export(_) => "Packing the runs",
            Self::Import(_) => "Copying the runs",
            Self::Runs(_) | Self::Incidents(_) | Self::Report(_) | Self::Verify(_) => {
                "Reading the runs"
            }
            _ => "Starting",
        };
        Some(sentence.into())
    }

    /// A verb that takes no server is never given one.
    fn run(self, server: Option<&Server>) -> Result<Exit, Error> {
        match self {
            Self::Triage(verb) => verb.run(server),
            Self::Fix(verb) => verb.run(server),
            Self::Health(verb) => verb.run(server),
            Self::Skip(verb) => verb.run(server),
            Self::Replay(verb) => verb.run(server),
            Self::Reset(verb) => verb.run(server),
            Self::Redrive(verb) => verb.run(server),
            Self::Undo(verb) => verb.run(server),
            Self::Run(verb) => verb.run(server),
            Self::Resume(verb) => verb.run(server),
            Self::Release(verb) => verb.run(),
            Self::Runs(verb) => verb.run(server),
            Self::Incidents(verb) => verb.run(server),
            Self::Report(verb) => verb.run(server),
            Self::Post(verb) => verb.run(server),
            Self::Serve(verb) => verb.run(),
            Self::Login(verb) => verb.run(server),
            Self::Logout(verb) => verb.run(server),
            Self::Note(verb) => verb.run(server),
            Self::Verify(verb) => verb.run(),
            Self::Export(verb) => verb.run(),
            Self::Import(verb) => verb.run(),
            Self::Runbooks(verb) => verb.run(server).map(|()| Exit::Finished),
            Self::Check(verb) => verb.run(),
            Self::Schema(verb) => verb.run(),
            Self::Completions(verb) => verb.run(),
            Self::Man(verb) => verb.run().map(|()| Exit::Finished),
            Self::Demo(verb) => verb.run(&interrupt()?),
            Self::Scenarios(verb) => verb.run(),
            Self::Test(verb) => verb.run(&interrupt()?),
            Self::Doctor(verb) => verb.run(),
        }
    }
}

/// Catching the signals lets the temporary state folder be removed.
fn interrupt() -> Result<Interrupt, Error> {
    Interrupt::on_signals()
        .map_err(|error| Error::Failed(format!("cannot watch for signals: {error}")))
}

/// The whole command tree, for completions, the man page and the reference.
pub fn command() -> clap::Command {
    help::with_grouped_verbs(remote::with_server_flag(Cli::command()))
}

/// Runs the `lagbook` command with this process's arguments.
pub fn main() -> ExitCode {
    #[cfg(feature = "kerberos")]
    if let Some(exit) = kerberos_helper() {
        return exit;
    }
    let arguments = kafka_flags::with_two_dashes(std::env::args_os().collect());
    let matches = (command().try_get_matches_from(&arguments))
        .unwrap_or_else(|error| misuse::explain(error, &arguments).exit());
    let Cli { verb, verbose } =
        Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.format(&mut command()).exit());
    let server = log::start(verbose).and_then(|()| remote::chosen(&matches));
    let result = server.and_then(|server| {
        if let Some(sentence) = verb.first_progress(server.as_ref()) {
            progress::show_if_slow(&sentence);
        }
        verb.run(server.as_ref())
    });
    progress::clear();
    let exit = result.unwrap_or_else(|error| {
        output::print_error(&error);
        error.exit()
    });
    // librdkafka's threads may still run, and a C library's exit handler would free what they use.
    // So none is called. All output has been flushed.
    signal_hook::low_level::exit(output::check_written(exit) as i32)
}

/// `None` unless another lagbook has started this process to talk to the Kerberos library.
#[cfg(feature = "kerberos")]
fn kerberos_helper() -> Option<ExitCode> {
    use crate::cluster::kafka::{KERBEROS_HELPER_FLAG, serve_kerberos_helper};
    let mut arguments = std::env::args_os()
        .skip(1)
        .map(|argument| argument.to_string_lossy().into_owned());
    arguments
        .next()
        .filter(|first| first == KERBEROS_HELPER_FLAG)?;
    let served = serve_kerberos_helper(
        &Vec::from_iter(arguments),
        std::io::stdin().lock(),
        std::io::stdout(),
    );
    Some(if served.is_ok() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
