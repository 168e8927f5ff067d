use serde_json::json;

use super::flag_error::FlagError;
use super::flags::StoreFlags;
use super::output;
use super::stored_runs::open_export;
use crate::app::{Error, Exit};
use crate::model::words::{code, counted, printable};
use crate::store::bundle::{self, Checked, Verified};

/// Long enough that nobody can search for a journal with the same start.
const SHORTEST_HASH: usize = 16;

/// Check that nobody has changed a run's journal or backups
///
/// It names the first event that was changed, removed or added, and exits 1 on any fault. It does
/// not check the text of `report.md`; `lagbook report` makes that again from the journal.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lagbook verify last
  lagbook verify incident.tar.gz --head 3f9a1c0d5e7b2a64")]
pub struct Verify {
    /// A run's id, a unique start or end of one, `last`, or the path of a run or an export
    run: String,
    /// A hash from a report on the ticket, which a journal must hold; may be repeated
    #[arg(long, value_name = "HASH", value_parser = parse_hash)]
    head: Vec<String>,
    /// How to print the result
    #[arg(long, value_parser = ["text", "json"], default_value = "text")]
    format: String,
    #[command(flatten)]
    store: StoreFlags,
}

impl Verify {
    pub fn run(self) -> Result<Exit, Error> {
        let Verified {
            runs, mut faults, ..
        } = match open_export(&self.run) {
            Ok(Some(export)) => export,
            Ok(None) => {
                let stored = self.store.store()?.find(&self.run)?;
                Verified {
                    incident: None,
                    runs: vec![bundle::verify_run(&stored)?],
                    faults: Vec::new(),
                }
            }
            Err(error) => Verified {
                incident: None,
                runs: Vec::new(),
                faults: vec![error.to_string()],
            },
        };
        let mut pins = Vec::new();
        for hash in &self.head {
            match runs
                .iter()
                .find_map(|run| Some((run, run.event_with_hash(hash)?)))
            {
                Some((run, event)) => pins.push(format!(
                    "The hash {} pins run {} up to event {event}.",
                    code(hash),
                    code(&run.id)
                )),
                None => faults.push(format!(
                    "no event has the hash {}: the journal was rewritten or cut, or is another \
                     run's",
                    code(hash)
                )),
            }
        }
        let intact = faults.is_empty() && runs.iter().all(|run| run.faults.is_empty());
        if self.format == "json" {
            let of = |run: &Checked| json!({ "run": run.id, "events": run.entries.len(), "head": run.head(), "backups": run.backups, "faults": run.faults });
            let runs: Vec<_> = runs.iter().map(of).collect();
            output::print_json(
                &json!({ "format": 1, "intact": intact, "runs": runs, "faults": faults }),
            );
        } else {
            let lines = runs
                .iter()
                .flat_map(verdict)
                .chain(faults.iter().map(|fault| format!("FAILED: {fault}")))
                .chain(pins);
            output::print(
                &lines
                    .map(|line| printable(&line) + "\n")
                    .collect::<String>(),
            );
        }
        Ok(if intact { Exit::Finished } else { Exit::Failed })
    }
}

fn verdict(run: &Checked) -> Vec<String> {
    let id = code(&run.id);
    if !run.faults.is_empty() {
        return run
            .faults
            .iter()
            .map(|fault| format!("FAILED: run {id}: {fault}"))
            .collect();
    }
    let (events, backups) = (
        counted(run.entries.len(), "event"),
        counted(run.backups, "backup"),
    );
    let has_end = run.state().is_ok_and(|state| state.stop.is_some());
    let caution = if has_end {
        ""
    } else {
        " It records no end: the run is under way or was cut off, or its last events were dropped."
    };
    vec![format!(
        "Run {id} is intact: {events} and {backups}, ending in {}.{caution}",
        code(run.head())
    )]
}

fn parse_hash(text: &str) -> Result<String, FlagError> {
    let hash = text.trim().trim_matches('`').to_lowercase();
    let fits = (SHORTEST_HASH..=64).contains(&hash.len())
        && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    fits.then_some(hash).ok_or(FlagError::Hash {
        digits: SHORTEST_HASH,
    })
}
