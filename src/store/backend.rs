//! What a kind of storage must do. `tests/store/` holds each kind to it.
//!
//! All of it deals in bytes, so that a journal's lines and a backup's hash are the same wherever
//! they are kept.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::claim::Key;
pub use super::replicas::{Health, Load, Replicas, Work};
use super::{Document, OutboxId, StoreError, Summary};
use crate::host::interrupt::Interrupt;
use crate::journal::Place;
use crate::model::time::Timestamp;

type Result<T> = std::result::Result<T, StoreError>;

/// How many of the latest runs that began a write a search must find.
pub const MAX_WRITERS: i64 = 2000;

/// Holds a lock until it is dropped, or its process ends.
pub type Guard = Box<dyn Held>;

/// A lock that a process may lose by falling silent.
pub trait Held: Send + Sync {
    /// For the moment before a request that the store cannot fence off. It fails unless the lock
    /// is still held, and then nobody gets it for as long as the `request` may take.
    fn confirm(&self, _request: Duration) -> Result<()> {
        Ok(())
    }
}

/// Notes for an outbox, each with its number.
pub type NewNotes = Vec<(usize, Vec<u8>)>;

/// Makes the notes to add from those that the outbox holds.
pub type MakeNotes<'a> = &'a mut dyn FnMut(Vec<Document>) -> Result<NewNotes>;

/// Picks runs by their ids.
pub type RunFilter<'a> = Box<dyn FnMut(&str) -> bool + 'a>;

#[derive(Clone)]
pub struct Backend {
    pub journals: Arc<dyn Journals>,
    pub summaries: Arc<dyn Summaries>,
    pub blobs: Arc<dyn Blobs>,
    pub claims: Arc<dyn Claims>,
    pub outboxes: Arc<dyn Outboxes>,
    pub incidents: Arc<dyn Incidents>,
    pub queue: Arc<dyn AlertQueue>,
    pub listings: Arc<dyn Listings>,
    pub expiring: Arc<dyn Expiring>,
    pub health: Arc<dyn Health>,
    /// `None` where only one `serve` can work at a time.
    pub replicas: Option<Arc<dyn Replicas>>,
}

pub struct JournalMetadata {
    pub length: u64,
    pub modified: SystemTime,
}

pub trait Journals: Send + Sync {
    /// Where the store is. It holds no secret.
    fn location(&self) -> String;

    fn place(&self, run: &str) -> Place;

    /// Makes a run with an empty journal, and gives its id.
    fn create(&self, now: Timestamp) -> Result<String>;

    /// The runs that have begun. Only those that are `wanted` are looked at, and only as far as the
    /// iterator is taken.
    fn newest_first<'a>(
        &'a self,
        wanted: RunFilter<'a>,
    ) -> Result<Box<dyn Iterator<Item = String> + 'a>>;

    /// Like [`Self::newest_first`]. It may leave out the runs that never began a write, and all but
    /// [`MAX_WRITERS`] of the others.
    fn writers_newest_first<'a>(
        &'a self,
        wanted: RunFilter<'a>,
    ) -> Result<Box<dyn Iterator<Item = String> + 'a>> {
        self.newest_first(wanted)
    }

    /// False for a store that goes when the process ends.
    fn is_kept(&self) -> bool {
        true
    }

    /// True only where nothing of the run is left.
    fn is_gone(&self, run: &str) -> bool;

    fn metadata(&self, run: &str) -> Option<JournalMetadata>;

    fn read(&self, run: &str) -> Result<Vec<u8>>;

    /// The right to append, and the journal so far. It fails with [`StoreError::Busy`] while
    /// another has it.
    fn lease(&self, run: &str) -> Result<(Box<dyn Lease>, Vec<u8>)>;

    fn is_leased(&self, run: &str) -> bool;

    /// Deletes the run with its blobs and its outbox. A crash leaves all of it or nothing.
    fn delete(&self, run: &str) -> Result<()>;

    /// That of the export which the store was unpacked from.
    fn manifest(&self) -> Option<Vec<u8>> {
        None
    }
}

/// Once it is lost, each call fails with [`StoreError::LeaseLost`] and changes nothing.
pub trait Lease: Send {
    /// A `durable` append also makes all before it survive a power cut.
    fn append(&mut self, bytes: &[u8], durable: bool) -> Result<()>;

    /// Appends a line and adds notes to the run's outbox, durably. After a failure or a crash, both
    /// are there or neither.
    fn append_with_notes(&mut self, line: &[u8], notes: MakeNotes) -> Result<()>;

    /// Cuts off a line that a crash left unfinished.
    fn truncate(&mut self, length: u64) -> Result<()>;

    /// `None` for a lease that lasts as long as its process.
    fn fence(&self) -> Option<Arc<dyn Held>> {
        None
    }
}

/// A cache of how runs stand. It may lose any of them.
pub trait Summaries: Send + Sync {
    fn all(&self) -> HashMap<String, Summary>;

    /// At least those of [`Journals::writers_newest_first`].
    fn of_writers(&self) -> HashMap<String, Summary> {
        self.all()
    }

    fn put(&self, run: &str, summary: Summary) -> Result<()>;

    fn remove(&self, runs: &[String]) -> Result<()>;
}

/// A run's files, by name.
pub trait Blobs: Send + Sync {
    fn get(&self, run: &str, name: &str) -> Result<Option<Vec<u8>>>;

    /// Readers see the old bytes or the new, never a part.
    fn put(&self, run: &str, name: &str, bytes: &[u8], durable: bool) -> Result<()>;

    /// Waits for its turn, for one who reads a blob and puts it back changed.
    fn lock(&self, run: &str) -> Result<Guard>;
}

pub trait Claims: Send + Sync {
    /// Waits until no other process reads or changes the claims.
    fn lock(&self) -> Result<Box<dyn LockedClaims>>;
}

pub trait LockedClaims {
    fn runs(&self) -> Result<Vec<String>>;

    /// Fails for a claim that cannot be read.
    fn keys(&self, run: &str) -> Result<BTreeSet<Key>>;

    /// Stores the run's claim durably. It counts as writing for as long as the guard lives.
    fn put(&self, run: &str, keys: BTreeSet<Key>) -> Result<Guard>;

    fn is_writing(&self, run: &str) -> bool;

    fn remove(&self, run: &str) -> Result<()>;
}

/// An outbox has two kinds of lock, so that a service that hangs holds up no other. A route's is
/// taken first.
pub trait Outboxes: Send + Sync {
    /// False until it was first locked.
    fn exists(&self, outbox: &OutboxId) -> bool;

    /// False too for one that this account may not read.
    fn is_readable(&self, outbox: &OutboxId) -> bool;

    fn routes(&self, outbox: &OutboxId) -> Result<Option<Document>>;

    /// The tickets that it has opened, or begun to.
    fn openings(&self, outbox: &OutboxId) -> Result<Option<Document>>;

    /// Held for a moment, and never across a request.
    fn lock(&self, outbox: &OutboxId) -> Result<Box<dyn LockedOutbox>>;

    /// Held while the route's notes go out.
    fn lock_route(&self, outbox: &OutboxId, route: &str, interrupt: &Interrupt) -> Result<Guard>;

    fn delete(&self, outbox: &OutboxId) -> Result<()>;
}

/// Each write is durable when it returns.
pub trait LockedOutbox {
    /// In any order.
    fn notes(&self) -> Result<Vec<Document>>;

    fn put_note(&self, number: usize, bytes: &[u8]) -> Result<()>;

    fn remove_note(&self, number: usize) -> Result<()>;

    fn put_routes(&self, bytes: &[u8]) -> Result<()>;

    fn put_openings(&self, bytes: &[u8]) -> Result<()>;
}

/// Incidents by id, and ids sort by time. No call reads an incident that it does not return.
pub trait Incidents: Send + Sync {
    fn get(&self, id: &str) -> Result<Option<Document>>;

    /// The one that was last put with this key.
    fn latest(&self, key: &str) -> Result<Option<Document>>;

    /// After a crash, it may also list one that is gone, or with `only_open` one that is closed.
    fn newest_first(&self, only_open: bool) -> Result<Box<dyn Iterator<Item = String> + '_>>;

    /// Waits until no other process changes an incident. Reading needs no lock.
    fn lock(&self) -> Result<Box<dyn LockedIncidents + '_>>;
}

pub trait LockedIncidents {
    /// Durable when it returns. A crash leaves no incident that its `keys` do not find. A key is
    /// made of letters and digits.
    fn put(&self, id: &str, keys: &[String], is_open: bool, bytes: &[u8]) -> Result<()>;

    /// With its outbox.
    fn delete(&self, id: &str) -> Result<()>;
}

/// The queue of `serve`: each entry with the jobs and the notes that wait.
pub trait AlertQueue: Send + Sync {
    /// The right to work on them. It fails while another has it, unless the store has [`Replicas`].
    fn lease(&self) -> Result<Guard>;

    fn keys(&self) -> Result<Vec<String>>;

    fn get(&self, key: &str) -> Result<Option<Document>>;

    /// Durable when it returns.
    fn put(&self, key: &str, bytes: &[u8]) -> Result<()>;

    fn remove(&self, key: &str) -> Result<()>;

    /// Frees the key, and keeps the bytes for a person to look at.
    fn set_aside(&self, key: &str) -> Result<()>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    Runs,
    Incidents,
}

/// A run or an incident as the lists of `serve` have it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Row {
    pub id: String,
    /// Decides who may view it. Many rows share one, and it may be long.
    pub scope: String,
    /// What it can be filtered by, such as `open`. There are a few.
    pub tags: Vec<String>,
    pub json: String,
}

#[derive(Clone, Debug, Default)]
pub struct RowQuery {
    /// Rows with any of these. `None` takes every scope.
    pub scopes: Option<Vec<String>>,
    /// Rows with all of these.
    pub tags: Vec<String>,
    /// Rows whose ids sort before this one, byte by byte.
    pub before: Option<String>,
    pub limit: usize,
}

/// An index for the lists of `serve`, which can be made again from the runs and incidents.
pub trait Listings: Send + Sync {
    /// In place of the row with that id.
    fn put(&self, list: List, row: &Row) -> Result<()>;

    fn remove(&self, list: List, id: &str) -> Result<()>;

    /// Those of `ids` that have a row, in any order.
    fn get(&self, list: List, ids: &[String]) -> Result<Vec<Row>>;

    /// Each once. It may give some that no row has any more.
    fn scopes(&self, list: List) -> Result<Vec<String>>;

    /// The highest ids first.
    fn page(&self, list: List, query: &RowQuery) -> Result<Vec<Row>>;
}

/// What `serve` keeps for a while and shares among replicas: logins and idempotency keys. A key is
/// made of letters and digits.
pub trait Expiring: Send + Sync {
    /// `None` once `now` has reached its expiry.
    fn get(&self, key: &str, now: Timestamp) -> Result<Option<Vec<u8>>>;

    fn put(&self, key: &str, bytes: &[u8], expires: Timestamp) -> Result<()>;

    /// False, with no change, if the key has a value at `now`. Of several callers, one gets true.
    fn put_new(&self, key: &str, bytes: &[u8], expires: Timestamp, now: Timestamp) -> Result<bool>;

    fn remove(&self, key: &str) -> Result<()>;

    fn remove_expired(&self, now: Timestamp) -> Result<()>;
}
