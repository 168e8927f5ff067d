//! One run's journal and backups, checked byte for byte.

use crate::journal::{self, Event, JOURNAL, JournalEntry, JournalError, Place, Reading, RunState};
use crate::model::digest::sha256;
use crate::model::words::code;
use crate::store::StoreError;

pub struct Checked {
    pub id: String,
    pub place: Place,
    /// Empty when the chain is broken.
    pub entries: Vec<JournalEntry>,
    pub backups: usize,
    pub faults: Vec<String>,
}

impl Checked {
    /// `read` gives a file of the run's folder.
    pub(super) fn of(
        id: &str,
        place: Place,
        read: &mut dyn FnMut(&str) -> Option<Vec<u8>>,
    ) -> Self {
        let mut run = Self {
            id: id.to_owned(),
            place,
            entries: Vec::new(),
            backups: 0,
            faults: Vec::new(),
        };
        match whole_journal(read(JOURNAL)) {
            Ok(entries) => run.entries = entries,
            Err(fault) => run.faults.push(fault.to_string()),
        }
        for entry in &run.entries {
            let Event::BackedUp(stored) = &entry.event else {
                continue;
            };
            run.backups += 1;
            for (name, expected) in [
                (&stored.file, &stored.sha256),
                (&stored.csv_file, &stored.csv_sha256),
            ] {
                // The name is the journal's word, and the journal may be anyone's.
                let fault = match (!name.contains('/')).then(|| read(name)).flatten() {
                    None => "is missing",
                    Some(bytes) if sha256(&bytes) != *expected => "was changed",
                    Some(_) => continue,
                };
                run.faults.push(format!(
                    "the backup {} of event {} {fault}",
                    code(name),
                    entry.seq
                ));
            }
        }
        run
    }

    pub fn head(&self) -> &str {
        self.entries.last().map_or("", |entry| &entry.hash)
    }

    pub fn state(&self) -> Result<RunState, StoreError> {
        Ok(Reading {
            entries: self.entries.clone(),
            torn_bytes: 0,
        }
        .into_state(self.place.clone())?)
    }

    /// The number of the event whose hash starts so.
    pub fn event_with_hash(&self, start: &str) -> Option<usize> {
        self.entries
            .iter()
            .rfind(|entry| entry.hash.starts_with(start))
            .map(|entry| entry.seq)
    }
}

#[derive(Debug, thiserror::Error)]
enum JournalFault {
    #[error("the journal is missing or cannot be read")]
    Missing,
    #[error(transparent)]
    Damaged(#[from] JournalError),
    #[error(
        "event {seq} of the journal was changed, or cut short by a crash: its line does not end"
    )]
    Unended { seq: usize },
    #[error("event 1 of the journal was dropped: the run has no start")]
    NoStart,
}

/// Stricter than a resume, which forgives the last line.
fn whole_journal(bytes: Option<Vec<u8>>) -> Result<Vec<JournalEntry>, JournalFault> {
    let bytes = bytes.ok_or(JournalFault::Missing)?;
    let Reading {
        entries,
        torn_bytes,
    } = journal::parse(&bytes)?;
    match entries.first().map(|entry| &entry.event) {
        _ if !bytes.is_empty() && !bytes.ends_with(b"\n") => {
            let seq = entries.len() + usize::from(torn_bytes > 0);
            Err(JournalFault::Unended { seq })
        }
        Some(Event::Started(_)) => Ok(entries),
        _ => Err(JournalFault::NoStart),
    }
}
