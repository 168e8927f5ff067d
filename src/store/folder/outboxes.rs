//! An outbox is a folder: `routes.json` says where its notes go, each `note-N.json` is one
//! message on one route, and `openings.json` has the tickets that it opens.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::lock::Lock;
use super::{Folder, cannot, json_stems, private, read, staging, unless_gone, write};
use crate::host::interrupt::Interrupt;
use crate::model::digest::sha256;
use crate::store::backend::{Guard, LockedOutbox, Outboxes};
use crate::store::{Document, OutboxId, StoreError};

pub const ROUTES: &str = "routes.json";
pub const OPENINGS: &str = "openings.json";
const PATIENCE: Duration = Duration::from_secs(30);

/// Locked also for reading: a listing of the folder can miss a file that is replaced meanwhile.
pub struct OutboxFiles {
    pub path: PathBuf,
    _lock: Lock,
}

impl Folder {
    pub(super) fn lock_outbox(&self, outbox: &OutboxId) -> Result<OutboxFiles, StoreError> {
        let path = self.outbox(outbox);
        let folder = private::create_dirs_durably(&path).and_then(|()| File::open(&path));
        // An interrupt must not keep what became of a note from being stored.
        let files = OutboxFiles {
            _lock: wait_for(folder, &path, &Interrupt::default())?,
            path,
        };
        if let OutboxId::Run(run) = outbox {
            staging::settle(&files, &self.journal(run))?;
        }
        Ok(files)
    }

    pub(super) fn outbox(&self, outbox: &OutboxId) -> PathBuf {
        match outbox {
            OutboxId::Run(run) => self.run(run).join("outbox"),
            OutboxId::Incident(id) => self.incident(id).join("outbox"),
            OutboxId::Queue(key) => self.queue().join(key),
        }
    }
}

impl Outboxes for Folder {
    fn exists(&self, outbox: &OutboxId) -> bool {
        self.outbox(outbox).exists()
    }

    fn is_readable(&self, outbox: &OutboxId) -> bool {
        self.outbox(outbox).read_dir().is_ok()
    }

    fn routes(&self, outbox: &OutboxId) -> Result<Option<Document>, StoreError> {
        read(&self.outbox(outbox).join(ROUTES))
    }

    fn openings(&self, outbox: &OutboxId) -> Result<Option<Document>, StoreError> {
        read(&self.outbox(outbox).join(OPENINGS))
    }

    fn lock(&self, outbox: &OutboxId) -> Result<Box<dyn LockedOutbox>, StoreError> {
        Ok(Box::new(self.lock_outbox(outbox)?))
    }

    fn lock_route(
        &self,
        outbox: &OutboxId,
        route: &str,
        interrupt: &Interrupt,
    ) -> Result<Guard, StoreError> {
        let folder = self.outbox(outbox);
        let path = folder.join(format!("route-{}.lock", &sha256(route)[..16]));
        let file = match private::create_file(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                File::options().append(true).open(path)
            }
            created => created,
        };
        Ok(Box::new(wait_for(file, &folder, interrupt)?))
    }

    fn delete(&self, outbox: &OutboxId) -> Result<(), StoreError> {
        let path = self.outbox(outbox);
        unless_gone(fs::remove_dir_all(&path)).map_err(cannot("delete", &path))
    }
}

impl LockedOutbox for OutboxFiles {
    fn notes(&self) -> Result<Vec<Document>, StoreError> {
        let stems = json_stems(&self.path).map_err(unusable(&self.path))?;
        let notes = stems.iter().filter(|stem| stem.starts_with("note-"));
        notes
            .filter_map(|stem| read(&self.path.join(format!("{stem}.json"))).transpose())
            .collect()
    }

    fn put_note(&self, number: usize, bytes: &[u8]) -> Result<(), StoreError> {
        write(&self.note(number), bytes)
    }

    fn remove_note(&self, number: usize) -> Result<(), StoreError> {
        let path = self.note(number);
        fs::remove_file(&path)
            .and_then(|()| private::sync_parent(&path))
            .map_err(unusable(&self.path))
    }

    fn put_routes(&self, bytes: &[u8]) -> Result<(), StoreError> {
        write(&self.path.join(ROUTES), bytes)
    }

    fn put_openings(&self, bytes: &[u8]) -> Result<(), StoreError> {
        write(&self.path.join(OPENINGS), bytes)
    }
}

impl OutboxFiles {
    fn note(&self, number: usize) -> PathBuf {
        self.path.join(format!("note-{number}.json"))
    }
}

fn wait_for(
    file: io::Result<File>,
    outbox: &Path,
    interrupt: &Interrupt,
) -> Result<Lock, StoreError> {
    let lock = file.and_then(|file| Lock::within(file, PATIENCE, interrupt));
    lock.map_err(unusable(outbox))?
        .ok_or(StoreError::OutboxBusy)
}

fn unusable(outbox: &Path) -> impl Fn(io::Error) -> StoreError {
    cannot("use the outbox", outbox)
}
