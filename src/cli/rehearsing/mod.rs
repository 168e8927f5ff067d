//! The verbs that work on a simulated cluster.

mod audience;
mod demo;
mod scenarios;
mod test;

use crate::app::{Error, Exit};
use crate::host::interrupt::Interrupt;

#[derive(clap::Subcommand)]
pub enum Verb {
    /// Play a whole incident on a simulated cluster; needs nothing
    Demo(demo::Demo),
    /// List the built-in scenarios, or print one, or a past run, as a scenario file
    Scenarios(scenarios::Scenarios),
    /// Run runbook tests against simulated clusters
    Test(test::Test),
}

impl Verb {
    pub fn run(self) -> Result<Exit, Error> {
        match self {
            Self::Demo(demo) => demo.run(&interrupt()?),
            Self::Scenarios(scenarios) => scenarios.run(),
            Self::Test(test) => test.run(&interrupt()?),
        }
    }
}

/// Catching the signals lets the temporary state folder be removed.
fn interrupt() -> Result<Interrupt, Error> {
    Interrupt::on_signals().map_err(|error| Error::Failed(format!("cannot watch for signals: {error}")))
}
