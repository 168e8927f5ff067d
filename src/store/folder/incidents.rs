//! The folder `incident-log` has a folder for each incident. Beside them, `latest/KEY` holds an
//! id, and `open/` has an empty file for each incident that is open.
//!
//! Both are written before the incident, so they may name one that a crash kept from being.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use super::lock::Lock;
use super::{Folder, cannot, names_in, private, read, unless_gone, write};
use crate::host::interrupt::Interrupt;
use crate::model::incident::is_id;
use crate::store::backend::{Incidents, LockedIncidents};
use crate::store::{Document, StoreError};

const FILE: &str = "incident.json";
/// A process that is suspended with the lock must not hold up every run.
const PATIENCE: Duration = Duration::from_secs(30);

struct IncidentFiles<'a> {
    folder: &'a Folder,
    _lock: Lock,
}

impl Folder {
    pub(super) fn incident(&self, id: &str) -> PathBuf {
        self.incident_log().join(id)
    }

    pub(super) fn incident_log(&self) -> PathBuf {
        self.root.join("incident-log")
    }

    fn open_incidents(&self) -> PathBuf {
        self.incident_log().join("open")
    }

    pub(super) fn incident_keys(&self) -> PathBuf {
        self.incident_log().join("latest")
    }

    fn incident_key(&self, key: &str) -> PathBuf {
        self.incident_keys().join(key)
    }

    pub(super) fn latest_id(&self, key: &str) -> Result<Option<String>, StoreError> {
        Ok(read(&self.incident_key(key))?.and_then(|file| String::from_utf8(file.bytes).ok()))
    }
}

impl Incidents for Folder {
    fn get(&self, id: &str) -> Result<Option<Document>, StoreError> {
        if !is_id(id) {
            return Ok(None);
        }
        read(&self.incident(id).join(FILE))
    }

    fn latest(&self, key: &str) -> Result<Option<Document>, StoreError> {
        self.latest_id(key)?.map_or(Ok(None), |id| self.get(&id))
    }

    fn newest_first(
        &self,
        only_open: bool,
    ) -> Result<Box<dyn Iterator<Item = String> + '_>, StoreError> {
        let path = if only_open {
            self.open_incidents()
        } else {
            self.incident_log()
        };
        let mut ids = match names_in(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            names => names.map_err(cannot("list the incidents in", &path))?,
        };
        ids.retain(|id| is_id(id));
        ids.sort_unstable();
        Ok(Box::new(ids.into_iter().rev()))
    }

    fn lock(&self) -> Result<Box<dyn LockedIncidents + '_>, StoreError> {
        let path = self.incident_log();
        let lock = private::create_dirs_durably(&path)
            .and_then(|()| Lock::within(File::open(&path)?, PATIENCE, &Interrupt::default()))
            .map_err(cannot("use", &path))?;
        let location = path.display().to_string();
        Ok(Box::new(IncidentFiles {
            folder: self,
            _lock: lock.ok_or(StoreError::IncidentsBusy { location })?,
        }))
    }
}

impl LockedIncidents for IncidentFiles<'_> {
    fn put(
        &self,
        id: &str,
        keys: &[String],
        is_open: bool,
        bytes: &[u8],
    ) -> Result<(), StoreError> {
        for key in keys {
            if self.folder.latest_id(key)?.as_deref() != Some(id) {
                write(&self.folder.incident_key(key), id.as_bytes())?;
            }
        }
        let mark = self.folder.open_incidents().join(id);
        if is_open && !mark.exists() {
            write(&mark, b"")?;
        }
        write(&self.folder.incident(id).join(FILE), bytes)?;
        if is_open { Ok(()) } else { self.unmark(id) }
    }

    fn delete(&self, id: &str) -> Result<(), StoreError> {
        let path = self.folder.incident(id);
        unless_gone(fs::remove_dir_all(&path)).map_err(cannot("delete", &path))?;
        self.unmark(id)
    }
}

impl IncidentFiles<'_> {
    fn unmark(&self, id: &str) -> Result<(), StoreError> {
        let mark = self.folder.open_incidents().join(id);
        unless_gone(fs::remove_file(&mark)).map_err(cannot("delete", &mark))
    }
}
