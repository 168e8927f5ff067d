//! One run in a store.

use std::time::Duration;

use super::backend::{Guard, List};
use super::{Store, StoreError, random_bytes};
use crate::journal::{self, Place, Reading, RunState};
use crate::model::digest::Salt;
use crate::model::time::Timestamp;

pub(super) const REPORT: &str = "report.md";
const SALT: &str = "salt";
const ID_TIME: &str = "%Y%m%d-%H%M%S";

#[derive(Clone)]
pub struct StoredRun {
    pub id: String,
    pub store: Store,
}

/// Ids sort by time. One may be taken already.
pub(super) fn new_id(now: Timestamp) -> String {
    format!("{}-{:04x}", now.format(ID_TIME), fastrand::u16(..))
}

impl StoredRun {
    pub fn place(&self) -> Place {
        self.store.backend().journals.place(&self.id)
    }

    /// From the id, since a rehearsal's journal has simulated times.
    pub fn started(&self) -> Option<Timestamp> {
        chrono::NaiveDateTime::parse_and_remainder(&self.id, ID_TIME)
            .ok()
            .map(|(time, _)| time.and_utc())
    }

    /// How long ago its journal was last written.
    pub fn idle(&self) -> Option<Duration> {
        self.store
            .backend()
            .journals
            .metadata(&self.id)?
            .modified
            .elapsed()
            .ok()
    }

    pub fn is_running(&self) -> bool {
        self.store.backend().journals.is_leased(&self.id)
    }

    /// Reads the journal without taking its lease.
    pub fn read(&self) -> Result<Reading, StoreError> {
        Ok(journal::parse(
            &self.store.backend().journals.read(&self.id)?,
        )?)
    }

    pub fn state(&self) -> Result<RunState, StoreError> {
        Ok(self.read()?.into_state(self.place())?)
    }

    pub fn blob(&self, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        self.store.backend().blobs.get(&self.id, name)
    }

    /// Keeps a file with the run, durably.
    pub fn save(&self, name: &str, bytes: &[u8]) -> Result<(), StoreError> {
        self.store.backend().blobs.put(&self.id, name, bytes, true)
    }

    /// For a file that a power cut may take.
    pub fn save_unsynced(&self, name: &str, bytes: &[u8]) -> Result<(), StoreError> {
        self.store.backend().blobs.put(&self.id, name, bytes, false)
    }

    pub fn lock_blobs(&self) -> Result<Guard, StoreError> {
        self.store.backend().blobs.lock(&self.id)
    }

    /// The report is a convenience: it can always be rendered again.
    pub fn save_report(&self, markdown: &str) -> Result<(), StoreError> {
        self.save_unsynced(REPORT, markdown.as_bytes())
    }

    /// What the run's hashes of records are salted with. It is made on first use, and stays out of
    /// reports and exports.
    pub fn salt(&self, may_create: bool) -> Result<Salt, StoreError> {
        match self.blob(SALT)? {
            Some(bytes) => Ok(Salt::new(bytes)),
            None if may_create => {
                let bytes = random_bytes::<32>()?;
                self.save(SALT, &bytes).map(|()| Salt::new(bytes.to_vec()))
            }
            None => Err(StoreError::SaltMissing {
                location: self.place().location,
            }),
        }
    }

    /// With its files, its outbox and its claim.
    pub fn delete(&self) -> Result<(), StoreError> {
        self.store.backend().journals.delete(&self.id)?;
        self.store.backend().listings.remove(List::Runs, &self.id)?;
        self.store.claims()?.release(&self.id)
    }
}
