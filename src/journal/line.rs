//! One event as one line of JSON. The line ends in the SHA-256 of all its bytes before that field, and holds the hash
//! of the line before, so a change to any byte shows.

use serde::{Deserialize, Serialize};

use super::event::Event;
use crate::model::digest::sha256;
use crate::model::time::Timestamp;

pub const FORMAT: u32 = 1;
const HASH_FIELD: &[u8] = b",\"hash\":\"";
const LINE_END: &[u8] = b"\"}";
const HASH_LENGTH: usize = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub format: u32,
    /// Counts from 1, like the file's lines.
    pub seq: usize,
    pub at: Timestamp,
    pub prev: String,
    pub event: Event,
    #[serde(skip_serializing)]
    pub hash: String,
}

impl Entry {
    /// The entry that follows `last`, and its line with the line end.
    pub(super) fn after(
        last: Option<(usize, &str)>,
        at: Timestamp,
        event: Event,
    ) -> serde_json::Result<(Self, Vec<u8>)> {
        let (seq, prev) = last.unwrap_or((0, ""));
        let mut entry = Self { format: FORMAT, seq: seq + 1, at, prev: prev.to_owned(), event, hash: String::new() };
        let mut line = serde_json::to_vec(&entry)?;
        line.pop();
        entry.hash = sha256(&line);
        line.extend([HASH_FIELD, entry.hash.as_bytes(), LINE_END, b"\n"].concat());
        Ok((entry, line))
    }

    /// Reads the line that should follow `last`. The error says what is wrong with it.
    pub(super) fn read(line: &[u8], last: Option<&Self>) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        if !is_intact(line) {
            return Err("was changed: it does not match its own hash".into());
        }
        let newer = |format| format!("was written by a newer lagbook (journal format {format}); upgrade to read it");
        let entry = match serde_json::from_slice::<Self>(line) {
            Ok(entry) if entry.format > FORMAT => return Err(newer(entry.format)),
            Ok(entry) => entry,
            Err(error) => {
                return Err(match serde_json::from_slice::<Versioned>(line) {
                    Ok(Versioned { format }) if format > FORMAT => newer(format),
                    _ => format!("is not one that this lagbook knows ({error}); a newer lagbook may read it"),
                });
            }
        };
        let (expected, prev) = last.map_or((1, ""), |last| (last.seq + 1, &last.hash));
        match entry.seq.cmp(&expected) {
            std::cmp::Ordering::Greater => Err(format!("was dropped: event {} stands in its place", entry.seq)),
            std::cmp::Ordering::Less => Err(format!("was added or moved: it carries the number {}", entry.seq)),
            std::cmp::Ordering::Equal if entry.prev != prev => {
                Err("does not follow from the event before it: one of the two was replaced".into())
            }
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
