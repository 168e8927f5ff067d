//! The verbs that work on what runs have recorded. None of them touches a cluster.

mod choosing;
mod export;
mod note;
mod prune;
mod report;
mod runs;
mod verify;

use std::path::Path;

use crate::app::{Error, Exit};
use crate::delivery::Outbox;
use crate::journal::RunState;
use crate::model::words::code;
use crate::report::postmortem::{self, Recorded};
use crate::store::RunFolder;
use crate::store::bundle::{Bundle, Checked, Verified};

#[derive(clap::Subcommand)]
pub enum Verb {
    Runs(runs::Runs),
    Report(report::Report),
    #[command(flatten)]
    Tickets(super::tickets::Verb),
    Note(note::Note),
    Verify(verify::Verify),
    Export(export::Export),
}

impl Verb {
    pub fn run(self) -> Result<Exit, Error> {
        match self {
            Self::Runs(verb) => verb.run(),
            Self::Report(verb) => verb.run(),
            Self::Tickets(verb) => verb.run(),
            Self::Note(verb) => verb.run(),
            Self::Verify(verb) => verb.run(),
            Self::Export(verb) => verb.run(),
        }
    }
}

/// `None` when `name` is not an export.
fn open_export(name: &str) -> Result<Option<Verified>, Error> {
    if !Bundle::is_at(Path::new(name)) {
        return Ok(None);
    }
    let bundle = Bundle::read(Path::new(name)).map_err(Error::Failed)?;
    bundle.verify().map(Some).map_err(|cause| Error::Failed(format!("cannot check {}: {cause}", code(name))))
}

/// Those that it began with, and those that `post` or `resume` added.
fn tickets_of(folder: &RunFolder, state: &RunState) -> Vec<String> {
    let mut tickets = [state.start.tickets.clone(), Outbox::at(&folder.outbox()).routes().tickets].concat();
    tickets.sort();
    tickets.dedup();
    tickets
}

fn draft(runs: &[Checked]) -> Result<String, Error> {
    let recorded = runs.iter().map(|run| Ok(Recorded { state: run.state()?, entries: &run.entries }));
    Ok(postmortem::draft(&recorded.collect::<Result<Vec<_>, String>>().map_err(Error::Failed)?))
}
