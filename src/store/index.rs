//! Remembers how runs stood, so that a search need not read the journals that cannot match.
//!
//! It is only a cache: a run that it lacks, or whose journal has grown since, is read and then
//! added.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Store, StoreError, StoredRun};
use crate::journal::{Cause, Change, RunState};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub cause: Cause,
    pub change: Change,
    /// The journal's length, for a run that `resume` could still change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub length: Option<u64>,
}

pub struct Index(HashMap<String, Summary>);

impl Store {
    pub fn index(&self) -> Index {
        Index(self.backend().summaries.all())
    }

    /// Enough of it for [`Self::writers_newest_first`].
    pub fn index_of_writers(&self) -> Index {
        Index(self.backend().summaries.of_writers())
    }

    pub fn remove_from_index(&self, runs: &[String]) -> Result<(), StoreError> {
        self.backend().summaries.remove(runs)
    }
}

impl StoredRun {
    /// For a run whose journal this process holds. Failing only costs the next search a read.
    pub fn add_to_index(&self, state: &RunState) {
        if let Some(summary) = Summary::of(state, self.journal_length()) {
            let _ = self.store.backend().summaries.put(&self.id, summary);
        }
    }

    fn journal_length(&self) -> Option<u64> {
        self.store
            .backend()
            .journals
            .metadata(&self.id)
            .map(|journal| journal.length)
    }
}

impl Index {
    /// False only where the run is known not to pass `test`.
    pub fn may_pass(&self, run: &StoredRun, test: impl Fn(Summary) -> bool) -> bool {
        self.0.get(&run.id).is_none_or(|summary| {
            test(*summary)
                || summary
                    .length
                    .is_some_and(|length| run.journal_length() != Some(length))
        })
    }

    /// Reads the run, and remembers how it stands.
    pub fn read(&self, run: &StoredRun) -> Result<RunState, StoreError> {
        // Taken first, so that a journal that grows meanwhile does not match it.
        let length = run.journal_length();
        let state = run.state()?;
        if let Some(summary) =
            Summary::of(&state, length).filter(|now| self.0.get(&run.id) != Some(now))
        {
            let _ = run.store.backend().summaries.put(&run.id, summary);
        }
        Ok(state)
    }
}

impl Summary {
    /// `None` for a run that is under way or was cut off.
    fn of(state: &RunState, length: Option<u64>) -> Option<Self> {
        let length = if state.is_over() { None } else { Some(length?) };
        Some(Self {
            cause: state.stop.as_ref()?.cause,
            change: state.change(),
            length,
        })
    }
}
