//! One run's journal and backups, checked byte for byte.

use super::JOURNAL;
use crate::journal::{self, Entry, Event, Reading, RunState};
use crate::model::digest::sha256;
use crate::model::words::code;

pub struct Checked {
    pub id: String,
    /// Empty when the chain is broken.
    pub entries: Vec<Entry>,
    pub backups: usize,
    pub faults: Vec<String>,
}

impl Checked {
    /// `read` gives a file of the run's folder.
    pub(super) fn of(id: &str, read: &mut dyn FnMut(&str) -> Option<Vec<u8>>) -> Self {
        let mut run = Self { id: id.to_owned(), entries: Vec::new(), backups: 0, faults: Vec::new() };
        match whole_journal(read(JOURNAL)) {
            Ok(entries) => run.entries = entries,
            Err(fault) => run.faults.push(fault),
        }
        for entry in &run.entries {
            let Event::BackedUp(stored) = &entry.event else { continue };
            run.backups += 1;
            for (name, expected) in [(&stored.file, &stored.sha256), (&stored.csv_file, &stored.csv_sha256)] {
                // The name is the journal's word, and the journal may be anyone's.
                let fault = match (!name.contains('/')).then(|| read(name)).flatten() {
                    None => "is missing",
                    Some(bytes) if sha256(&bytes) != *expected => "was changed",
                    Some(_) => continue,
                };
                run.faults.push(format!("the backup {} of event {} {fault}", code(name), entry.seq));
            }
        }
        run
    }

    pub fn head(&self) -> &str {
        self.entries.last().map_or("", |entry| &entry.hash)
    }

    pub fn state(&self) -> Result<RunState, String> {
        Reading { entries: self.entries.clone(), torn_bytes: 0 }.into_state().map_err(|error| error.to_string())
    }

    /// The number of the event whose hash starts so.
    pub fn event_with_hash(&self, start: &str) -> Option<usize> {
        self.entries.iter().rfind(|entry| entry.hash.starts_with(start)).map(|entry| entry.seq)
    }
}

/// Stricter than a resume, which forgives the last line.
fn whole_journal(bytes: Option<Vec<u8>>) -> Result<Vec<Entry>, String> {
    let bytes = bytes.ok_or("the journal is missing or cannot be read")?;
    let Reading { entries, torn_bytes } = journal::parse(&bytes).map_err(|error| error.to_string())?;
    match entries.first().map(|entry| &entry.event) {
        _ if !bytes.is_empty() && !bytes.ends_with(b"\n") => {
            let seq = entries.len() + usize::from(torn_bytes > 0);
            Err(format!("event {seq} of the journal was changed, or cut short by a crash: its line does not end"))
        }
        Some(Event::Started(_)) => Ok(entries),
        _ => Err("event 1 of the journal was dropped: the run has no start".into()),
    }
}
