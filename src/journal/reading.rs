//! Reads a journal's bytes.

use super::line::{Damage, JournalEntry, is_intact};
use super::place::Place;
use super::state::RunState;

#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    #[error("event {seq} of the journal {damage}")]
    Damaged { seq: usize, damage: Damage },
    #[error("the journal is empty: the run was cut off before it did anything")]
    Empty,
}

/// A journal's entries, checked against their chain.
pub struct Reading {
    pub entries: Vec<JournalEntry>,
    /// The length of a last line that a crash cut short. Nothing was done on the strength of it.
    pub torn_bytes: usize,
}

impl Reading {
    pub fn into_state(self, place: Place) -> Result<RunState, JournalError> {
        let mut entries = self.entries.into_iter();
        let mut state = RunState::begin(entries.next().ok_or(JournalError::Empty)?, place)?;
        entries.for_each(|entry| state.apply(entry));
        Ok(state)
    }
}

pub fn parse(bytes: &[u8]) -> Result<Reading, JournalError> {
    let mut reading = Reading {
        entries: Vec::new(),
        torn_bytes: 0,
    };
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        let line = match line.strip_suffix(b"\n") {
            Some(whole) => whole,
            None if is_intact(line) => line,
            None => {
                reading.torn_bytes = line.len();
                break;
            }
        };
        let seq = reading.entries.len() + 1;
        let entry = JournalEntry::read(line, reading.entries.last())
            .map_err(|damage| JournalError::Damaged { seq, damage })?;
        reading.entries.push(entry);
    }
    Ok(reading)
}
