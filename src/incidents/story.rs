//! An incident with its runs.

use super::tickets_of;
use crate::journal::{JournalEntry, Reading, RunState};
use crate::model::incident::Incident;
use crate::store::{Store, StoreError, StoredRun};

pub struct Story {
    /// A ticket that it opened has its id here.
    pub incident: Incident,
    /// In the order in which they began.
    pub runs: Vec<Run>,
    /// The runs that are gone or cannot be read, and why.
    pub missing: Vec<(String, StoreError)>,
}

pub struct Run {
    pub state: RunState,
    pub entries: Vec<JournalEntry>,
}

pub fn load(store: &Store, mut incident: Incident) -> Story {
    incident.tickets = tickets_of(store, &incident);
    let (mut runs, mut missing) = (Vec::new(), Vec::new());
    for id in &incident.runs {
        match read(&store.run(id)) {
            Ok(run) => runs.push(run),
            Err(error) => missing.push((id.clone(), error)),
        }
    }
    runs.sort_by_key(|run| run.state.started);
    Story {
        incident,
        runs,
        missing,
    }
}

pub(super) fn read(stored: &StoredRun) -> Result<Run, StoreError> {
    let entries = stored.read()?.entries;
    let reading = Reading {
        entries: entries.clone(),
        torn_bytes: 0,
    };
    let state = reading.into_state(stored.place())?;
    Ok(Run { state, entries })
}
