//! Stores a journal's line and its notes as one, though they are several files.
//!
//! The notes are staged first, with the line that they belong to. The append then decides: they go
//! into the outbox if the journal has that line, and are dropped if not. After a crash, the next to
//! lock the outbox sees to that.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::outboxes::OutboxFiles;
use super::{cannot, private, read, write};
use crate::store::backend::{LockedOutbox, NewNotes};
use crate::store::{StoreError, encode};

const FILE: &str = "staged.json";

#[derive(Serialize, Deserialize)]
struct Staged {
    /// Where in the journal the line starts.
    offset: u64,
    /// Without its line end, since a reader takes it as whole then too.
    line: String,
    notes: Vec<(usize, String)>,
}

/// The line and the notes are JSON, and so text.
pub fn stage(
    outbox: &OutboxFiles,
    offset: u64,
    line: &[u8],
    notes: NewNotes,
) -> Result<(), StoreError> {
    let path = outbox.path.join(FILE);
    let text = |bytes: Vec<u8>| {
        String::from_utf8(bytes)
            .map_err(io::Error::other)
            .map_err(cannot("write", &path))
    };
    let line = text(line.strip_suffix(b"\n").unwrap_or(line).to_vec())?;
    let notes = notes
        .into_iter()
        .map(|(number, note)| Ok((number, text(note)?)))
        .collect::<Result<_, StoreError>>()?;
    write(
        &path,
        &encode(&Staged {
            offset,
            line,
            notes,
        })?,
    )
}

/// The staged notes that belong in the outbox, or `None` when nothing is staged.
pub fn due(outbox: &Path, journal: &Path) -> Result<Option<NewNotes>, StoreError> {
    let Some(staged) = read(&outbox.join(FILE))? else {
        return Ok(None);
    };
    let staged: Staged = staged.decode()?;
    let is_due = staged
        .is_in(journal)
        .map_err(cannot("use the journal", journal))?;
    let notes = staged.notes.into_iter().filter(|_| is_due);
    Ok(Some(
        notes
            .map(|(number, note)| (number, note.into_bytes()))
            .collect(),
    ))
}

pub fn settle(outbox: &OutboxFiles, journal: &Path) -> Result<(), StoreError> {
    let Some(notes) = due(&outbox.path, journal)? else {
        return Ok(());
    };
    for (number, note) in notes {
        outbox.put_note(number, &note)?;
    }
    let path = outbox.path.join(FILE);
    fs::remove_file(&path)
        .and_then(|()| private::sync_parent(&path))
        .map_err(cannot("delete", &path))
}

impl Staged {
    fn is_in(&self, journal: &Path) -> io::Result<bool> {
        let (file, mut found) = (File::open(journal)?, vec![0; self.line.len()]);
        match file.read_exact_at(&mut found, self.offset) {
            // Its writer may have died before the sync, and the notes must not outlast the line.
            Ok(()) => file.sync_data().map(|()| found == self.line.as_bytes()),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(false),
            Err(error) => Err(error),
        }
    }
}
