//! The verbs that run runbooks, and may change the cluster.

mod release;
mod reset;
mod resume;
mod run;
mod undo;

use crate::app::{Error, Exit};

#[derive(clap::Subcommand)]
pub enum Verb {
    Reset(reset::Reset),
    Undo(undo::Undo),
    Run(run::Run),
    Resume(resume::Resume),
    Release(release::Release),
}

impl Verb {
    pub fn run(self) -> Result<Exit, Error> {
        match self {
            Self::Reset(verb) => verb.run(),
            Self::Undo(verb) => verb.run(),
            Self::Run(verb) => verb.run(),
            Self::Resume(verb) => verb.run(),
            Self::Release(verb) => verb.run(),
        }
    }
}
