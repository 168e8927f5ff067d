//! One event as one line of JSON. The line ends in the SHA-256 of all its bytes before that field,
//! and holds the hash of the line before, so a change to any byte shows.

use serde::{Deserialize, Serialize};

use super::event::Event;
use crate::model::digest::sha256;
use crate::model::time::Timestamp;

/// Version 1 also named the state folder and held whole paths, and reads as it is.
pub const FORMAT: u32 = 2;
const HASH_FIELD: &[u8] = b",\"hash\":\"";
const LINE_END: &[u8] = b"\"}";
const HASH_LENGTH: usize = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JournalEntry {
    pub format: u32,
    /// Counts from 1, like the file's lines.
    pub seq: usize,
    pub at: Timestamp,
    pub prev: String,
    pub event: Event,
    #[serde(skip_serializing)]
    pub hash: String,
}

/// What is wrong with a line.
#[derive(Debug, thiserror::Error)]
pub enum Damage {
    #[error("was changed: it does not match its own hash")]
    Changed,
    #[error("was written by a newer lagbook (journal format {format}); upgrade to read it")]
    Newer { format: u32 },
    #[error("is not one that this lagbook knows ({0}); a newer lagbook may read it")]
    Unknown(serde_json::Error),
    #[error("was dropped: event {found} stands in its place")]
    Dropped { found: usize },
    #[error("was added or moved: it carries the number {found}")]
    Moved { found: usize },
    #[error("does not follow from the event before it: one of the two was replaced")]
    Replaced,
    #[error("is not the start of a run")]
    NoStart,
}

impl JournalEntry {
    /// The entry that follows `last`, and its line with the line end.
    pub fn after(
        last: Option<(usize, &str)>,
        at: Timestamp,
        event: Event,
    ) -> serde_json::Result<(Self, Vec<u8>)> {
        let (seq, prev) = last.unwrap_or((0, ""));
        let mut entry = Self {
            format: FORMAT,
            seq: seq + 1,
            at,
            prev: prev.to_owned(),
            event,
            hash: String::new(),
        };
        let mut line = serde_json::to_vec(&entry)?;
        line.pop();
        entry.hash = sha256(&line);
        line.extend([HASH_FIELD, entry.hash.as_bytes(), LINE_END, b"\n"].concat());
        Ok((entry, line))
    }

    /// Reads the line that should follow `last`.
    pub(super) fn read(line: &[u8], last: Option<&Self>) -> Result<Self, Damage> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        if !is_intact(line) {
            return Err(Damage::Changed);
        }
        let entry = match serde_json::from_slice::<Self>(line) {
            Ok(entry) if entry.format > FORMAT => {
                return Err(Damage::Newer {
                    format: entry.format,
                });
            }
            Ok(entry) => entry,
            Err(error) => {
                return Err(match serde_json::from_slice::<Versioned>(line) {
                    Ok(Versioned { format }) if format > FORMAT => Damage::Newer { format },
                    _ => Damage::Unknown(error),
                });
            }
        };
        let (expected, prev) = last.map_or((1, ""), |last| (last.seq + 1, &last.hash));
        match entry.seq.cmp(&expected) {
            std::cmp::Ordering::Greater => Err(Damage::Dropped { found: entry.seq }),
            std::cmp::Ordering::Less => Err(Damage::Moved { found: entry.seq }),
            std::cmp::Ordering::Equal if entry.prev != prev => Err(Damage::Replaced),
            std::cmp::Ordering::Equal => Ok(entry),
        }
    }
}

pub(super) fn is_intact(line: &[u8]) -> bool {
    let split = || {
        let rest = line.strip_suffix(LINE_END)?;
        let (rest, hash) = rest.split_at_checked(rest.len().checked_sub(HASH_LENGTH)?)?;
        Some((rest.strip_suffix(HASH_FIELD)?, hash))
    };
    split().is_some_and(|(hashed, hash)| sha256(hashed).as_bytes() == hash)
}
