//! Finds the scenario that a person names: a built-in one, a file, or the journal of a run.

use std::path::Path;

use super::Error;
use crate::journal::{Event, Place, Reading};
use crate::model::words::code;
use crate::rehearsal::Scenario;
use crate::store::{self, Store, StoreError};

pub fn find(name: &str) -> Result<Scenario, Error> {
    let path = Path::new(name);
    match Scenario::built_in(name) {
        Some(scenario) => Ok(scenario),
        None if path.is_dir()
            || path
                .extension()
                .is_some_and(|extension| extension == "jsonl") =>
        {
            replay(name, store::read_journal_at(path))
        }
        None => Scenario::find(name).map_err(Error::usage),
    }
}

/// Like [`find`], and a run in `store` can go by its id, or by `last`.
pub fn find_in(name: &str, store: &Store) -> Result<Scenario, Error> {
    let is_other = Scenario::built_in(name).is_some() || Path::new(name).exists();
    match (!is_other).then(|| store.find(name)) {
        Some(Ok(run)) => replay(&run.place().journal(), run.read()),
        _ => find(name),
    }
}

/// The incident is what the run saw before it changed anything.
fn replay(name: &str, reading: Result<Reading, StoreError>) -> Result<Scenario, Error> {
    let refuse = |cause: String| Error::Usage(format!("cannot replay {}: {cause}", code(name)));
    let mut reading = reading.map_err(|error| refuse(error.to_string()))?;
    let first_write = reading
        .entries
        .iter()
        .position(|entry| matches!(entry.event, Event::WriteBegun { .. }));
    reading.entries.truncate(first_write.unwrap_or(usize::MAX));
    let state = reading
        .into_state(Place::default())
        .map_err(|error| refuse(error.to_string()))?;
    let paged = state
        .ranked()
        .first()
        .map(|(group, ..)| *group)
        .or(state.group.as_deref());
    let mut groups: Vec<_> = state.evidence.values().cloned().collect();
    groups.sort_by_key(|evidence| Some(evidence.group.as_str()) != paged);
    Scenario::replaying(&state.start.run, &groups).map_err(|error| refuse(error.to_string()))
}
