//! All storage: runs with their journals and files, claims, outboxes, incidents and the queue
//! of `serve`.
//!
//! `backend` has the traits that a kind of storage implements, and `folder` and `postgres` implement
//! them. The rest is the same for every kind.

pub mod backend;
pub mod backup;
pub mod bundle;
pub mod claim;
mod document;
mod error;
mod folder;
mod index;
mod journal;
mod outbox_id;
mod postgres;
mod replicas;
mod run;
mod search;

use std::path::Path;
use std::sync::Arc;

use self::backend::Backend;
pub use self::document::{Document, encode};
pub use self::error::StoreError;
pub use self::folder::read_journal_at;
pub use self::index::Summary;
pub use self::journal::Journal;
pub use self::outbox_id::OutboxId;
pub use self::postgres::{Imported, UrlError, is_url};
pub use self::run::StoredRun;
use crate::host::secret::Secret;
use crate::model::time::Timestamp;

/// In place of the database's URL, it says to take that from the environment.
pub const URL_FROM_ENVIRONMENT: &str = "env";

#[derive(Clone)]
pub struct Store(Arc<Backend>);

impl Store {
    pub fn new(backend: Backend) -> Self {
        Self(Arc::new(backend))
    }

    /// In a state folder. Nothing is created until there is something to keep.
    pub fn at(root: &Path) -> Self {
        Self::new(folder::Folder::at(root).into())
    }

    /// In PostgreSQL. It connects at the first use.
    pub fn in_database(url: &Secret) -> Result<Self, UrlError> {
        Ok(Self::new(postgres::Postgres::at(url)?.into()))
    }

    /// For a run that must go ahead though it cannot be stored.
    pub fn temporary() -> Result<Self, StoreError> {
        Ok(Self::new(folder::Folder::temporary()?.into()))
    }

    pub fn is_kept(&self) -> bool {
        self.0.journals.is_kept()
    }

    pub fn backend(&self) -> &Backend {
        &self.0
    }

    /// Where it is, for a message.
    pub fn location(&self) -> String {
        self.0.journals.location()
    }

    /// A new run with an empty journal.
    pub fn create_run(&self, now: Timestamp) -> Result<StoredRun, StoreError> {
        self.0.journals.create(now).map(|id| self.run(&id))
    }

    pub fn run(&self, id: &str) -> StoredRun {
        StoredRun {
            id: id.to_owned(),
            store: self.clone(),
        }
    }

    /// False for a run that was found by a path outside this store.
    pub fn holds(&self, run: &StoredRun) -> bool {
        self.run(&run.id).place() == run.place()
    }
}

/// Copies a state folder into the database: all that no earlier import has, or nothing.
pub fn import(folder: &Path, url: &Secret) -> Result<Imported, StoreError> {
    postgres::import(postgres::Postgres::at(url)?, folder)
}

pub fn random_bytes<const N: usize>() -> Result<[u8; N], StoreError> {
    let mut bytes = [0; N];
    openssl::rand::rand_bytes(&mut bytes).map_err(StoreError::Random)?;
    Ok(bytes)
}
