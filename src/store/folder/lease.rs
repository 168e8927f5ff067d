//! A lease on a journal is a lock on its file.
//!
//! A lock guards a file and not its name, and a network file system can drop one. So before each
//! write the holder makes sure that the name still leads to its file, and that nobody else has
//! written there.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use super::lock::Lock;
use super::{Folder, cannot, staging};
use crate::host::interrupt::Interrupt;
use crate::store::backend::{Lease, LockedOutbox, MakeNotes};
use crate::store::{OutboxId, StoreError};

/// A listing takes the lock for an instant.
const PATIENCE: Duration = Duration::from_millis(500);

pub struct FileLease {
    folder: Folder,
    run: String,
    path: PathBuf,
    lock: Lock,
    length: u64,
}

impl FileLease {
    pub fn take(folder: &Folder, run: &str) -> Result<(Self, Vec<u8>), StoreError> {
        let path = folder.journal(run);
        let failed = cannot("use the journal", &path);
        let file = File::options()
            .read(true)
            .append(true)
            .open(&path)
            .map_err(&failed)?;
        let mut lock = Lock::within(file, PATIENCE, &Interrupt::default())
            .map_err(&failed)?
            .ok_or(StoreError::Busy)?;
        let mut bytes = Vec::new();
        lock.0.read_to_end(&mut bytes).map_err(failed)?;
        let length = bytes.len() as u64;
        Ok((
            Self {
                folder: folder.clone(),
                run: run.to_owned(),
                path,
                lock,
                length,
            },
            bytes,
        ))
    }

    fn check(&self) -> Result<(), StoreError> {
        let held = self.lock.0.metadata().map_err(|error| self.failed(error))?;
        match self.path.metadata() {
            Ok(named)
                if (named.dev(), named.ino(), named.len())
                    == (held.dev(), held.ino(), self.length) =>
            {
                Ok(())
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(self.failed(error)),
            _ => Err(StoreError::LeaseLost {
                run: self.run.clone(),
            }),
        }
    }

    fn failed(&self, error: io::Error) -> StoreError {
        cannot("use the journal", &self.path)(error)
    }
}

impl Lease for FileLease {
    fn append(&mut self, bytes: &[u8], durable: bool) -> Result<(), StoreError> {
        self.check()?;
        let file = &mut self.lock.0;
        if let Err(error) = file
            .write_all(bytes)
            .and_then(|()| if durable { file.sync_data() } else { Ok(()) })
        {
            // Half a line in the middle would break the chain. If this fails too, the next reader
            // finds a torn line.
            let _ = file.set_len(self.length);
            return Err(self.failed(error));
        }
        self.length += bytes.len() as u64;
        Ok(())
    }

    fn append_with_notes(&mut self, line: &[u8], notes: MakeNotes) -> Result<(), StoreError> {
        self.check()?;
        let outbox = self.folder.lock_outbox(&OutboxId::Run(self.run.clone()))?;
        staging::stage(&outbox, self.length, line, notes(outbox.notes()?)?)?;
        let appended = self.append(line, true);
        // Should this fail, whoever locks the outbox next does it.
        let _ = staging::settle(&outbox, &self.path);
        appended
    }

    fn truncate(&mut self, length: u64) -> Result<(), StoreError> {
        self.check()?;
        self.lock
            .0
            .set_len(length)
            .map_err(|error| self.failed(error))?;
        self.length = length;
        Ok(())
    }
}
