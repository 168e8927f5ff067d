//! Finds the scenario that a person names: a built-in one, a file, or the journal of a run.

use std::path::Path;

use super::Error;
use crate::journal::{self, Event};
use crate::model::words::code;
use crate::rehearsal::Scenario;
use crate::store::Store;

pub fn find(name: &str) -> Result<Scenario, Error> {
    let path = Path::new(name);
    match Scenario::built_in(name) {
        Some(scenario) => Ok(scenario),
        None if path.is_dir() => replay(&path.join("journal.jsonl")),
        None if path.extension().is_some_and(|extension| extension == "jsonl") => replay(path),
        None => Scenario::find(name).map_err(|error| Error::Usage(error.to_string())),
    }
}

/// Like [`find`], and a run in `store` can go by its id, or by `last`.
pub fn find_in(name: &str, store: &Store) -> Result<Scenario, Error> {
    let is_other = Scenario::built_in(name).is_some() || Path::new(name).exists();
    match store.find(name) {
        Ok(run) if !is_other => replay(&run.journal()),
        _ => find(name),
    }
}

/// The incident is what the run saw before it changed anything.
fn replay(path: &Path) -> Result<Scenario, Error> {
    let refuse = |cause: String| Error::Usage(format!("cannot replay {}: {cause}", code(path.display())));
    let mut reading = journal::read(path).map_err(|error| refuse(error.to_string()))?;
    let first_write = reading.entries.iter().position(|entry| matches!(entry.event, Event::WriteBegun { .. }));
    reading.entries.truncate(first_write.unwrap_or(usize::MAX));
    let state = reading.into_state().map_err(|error| refuse(error.to_string()))?;
    let paged = state.ranked().first().map(|(group, ..)| *group).or(state.group.as_deref());
    let mut groups: Vec<_> = state.evidence.values().cloned().collect();
    groups.sort_by_key(|evidence| Some(evidence.group.as_str()) != paged);
    Scenario::replaying(&state.start.run, &groups).map_err(|error| refuse(error.to_string()))
}
