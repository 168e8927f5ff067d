//! An incident with its runs.

use super::tickets_of;
use crate::journal::{Change, JournalEntry, Reading, RunState};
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

/// The run, if it changed something outside any incident, as a replay after a bad deploy does.
pub fn lone_change(stored: &StoredRun) -> Result<Option<Run>, StoreError> {
    let is_lone = |run: &Run| run.state.incident().is_none() && run.state.change() != Change::None;
    Ok(Some(read(stored)?).filter(is_lone))
}

fn read(stored: &StoredRun) -> Result<Run, StoreError> {
    let entries = stored.read()?.entries;
    let reading = Reading {
        entries: entries.clone(),
        torn_bytes: 0,
    };
    let state = reading.into_state(stored.place())?;
    Ok(Run { state, entries })
}
