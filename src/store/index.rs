//! Remembers how runs stood, so that a search need not read the journals that cannot match.
//!
//! It is only a cache: a run that it lacks, or whose journal has grown since, is read and then added.

use std::collections::HashMap;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::runs::{RunFolder, Store};
use crate::host::private;
use crate::journal::{Cause, Change, JournalError, RunState};

const FILE: &str = "index-1.jsonl";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub cause: Cause,
    pub change: Change,
    /// The journal's length, for a run that `resume` could still change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    length: Option<u64>,
}

pub struct Index<'a> {
    store: &'a Store,
    summaries: HashMap<String, Summary>,
}

impl Store {
    pub fn index(&self) -> Index<'_> {
        let bytes = std::fs::read(self.index_path()).unwrap_or_default();
        let lines = bytes.split(|&byte| byte == b'\n');
        Index { store: self, summaries: lines.filter_map(|line| serde_json::from_slice(line).ok()).collect() }
    }

    /// Adds a run whose journal this process holds. Failing to only costs the next search a read.
    pub fn add_to_index(&self, folder: &RunFolder, state: &RunState) {
        if let Some(summary) = Summary::of(state, journal_length(folder)) {
            let _ = self.append_to_index(&folder.id, summary);
        }
    }

    fn append_to_index(&self, run: &str, summary: Summary) -> io::Result<()> {
        let path = self.index_path();
        let mut file = OpenOptions::new().append(true).open(&path).or_else(|_| private::create_file(&path))?;
        file.write_all(&line(run, summary))
    }

    fn index_path(&self) -> PathBuf {
        self.root().join(FILE)
    }
}

impl Index<'_> {
    /// False only where the run is known not to pass `test`.
    pub fn may_pass(&self, folder: &RunFolder, test: impl Fn(Summary) -> bool) -> bool {
        self.summaries.get(&folder.id).is_none_or(|summary| {
            test(*summary) || summary.length.is_some_and(|length| journal_length(folder) != Some(length))
        })
    }

    /// Reads the run, and remembers how it stands.
    pub fn read(&self, folder: &RunFolder) -> Result<RunState, JournalError> {
        // Taken first, so that a journal that grows meanwhile does not match it.
        let length = journal_length(folder);
        let state = folder.state()?;
        if let Some(summary) = Summary::of(&state, length).filter(|now| self.summaries.get(&folder.id) != Some(now)) {
            let _ = self.store.append_to_index(&folder.id, summary);
        }
        Ok(state)
    }

    /// Writes the index anew, without these runs.
    pub fn forget(mut self, runs: &[String]) -> io::Result<()> {
        runs.iter().for_each(|run| _ = self.summaries.remove(run));
        let lines: Vec<u8> = self.summaries.iter().flat_map(|(run, summary)| line(run, *summary)).collect();
        private::replace(&self.store.index_path(), &lines, false)
    }
}

impl Summary {
    /// `None` for a run that is under way or was cut off.
    fn of(state: &RunState, length: Option<u64>) -> Option<Self> {
        let length = if state.is_over() { None } else { Some(length?) };
        Some(Self { cause: state.stop.as_ref()?.cause, change: state.change(), length })
    }
}

fn line(run: &str, summary: Summary) -> Vec<u8> {
    format!("{}\n", serde_json::json!([run, summary])).into_bytes()
}

fn journal_length(folder: &RunFolder) -> Option<u64> {
    folder.journal().metadata().ok().map(|journal| journal.len())
}
