use super::flags::{OperatorFlags, StoreFlags};
use super::output;
use super::stored_runs::named_incident;
use crate::app::{Error, Exit, Options};
use crate::host::clock::{Clock, SystemClock};
use crate::host::identity::Surroundings;
use crate::incidents;
use crate::journal::Event;
use crate::model::cluster::Source;
use crate::model::words::{code, number};
use crate::report;
use crate::store::Journal;

const LONGEST: usize = 10_000;

/// Record what someone did by hand, in the timeline of a run or an incident
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lagbook note last 'Restarted billing-2 at 03:12'")]
pub struct Note {
    /// A run's id, a unique start or end of one, `last`, or an incident's id
    run: String,
    /// What was done. It is kept as plain text
    #[arg(required = true)]
    text: Vec<String>,
    #[command(flatten)]
    store: StoreFlags,
    #[command(flatten)]
    operator: OperatorFlags,
}

impl Note {
    pub fn run(self) -> Result<Exit, Error> {
        let text = self.text.join(" ").trim().to_owned();
        if text.is_empty() || text.chars().count() > LONGEST {
            return Err(Error::Usage(format!(
                "a note has between 1 and {} characters",
                number(LONGEST)
            )));
        }
        let options = Options {
            name: self.operator.name,
            reason: self.operator.reason,
            ..Options::new(self.store.store()?, Surroundings::of_process())
        };
        if let Some(incident) = named_incident(&options.store, &self.run)? {
            incidents::add_note(&options.store, &incident.id, &options.operator(None), text)?;
            output::say(&format!("Added to incident {}.", code(&incident.id)));
            return Ok(Exit::Finished);
        }
        let stored = options.store.find(&self.run)?;
        let mut journal = Journal::open(&stored)?;
        let is_simulated = journal.state().start.source == Source::Rehearsal;
        let at = if is_simulated {
            journal.state().updated
        } else {
            SystemClock.now()
        };
        journal.append(
            at,
            Event::NoteAdded {
                by: options.operator(None),
                text,
            },
        )?;
        let state = journal.state();
        // It can always be rendered again.
        let _ = stored.save_report(&report::render(state).markdown);
        output::say(&format!(
            "Added to run {} as event {}.",
            code(&stored.id),
            state.events
        ));
        Ok(Exit::Finished)
    }
}
