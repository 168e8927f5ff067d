//! What `serve` needs of a store to say whether it is ready, and to run as several replicas.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::backend::{Backend, Guard, Journals};
use super::{Store, StoreError};
use crate::model::time::Timestamp;

type Result<T> = std::result::Result<T, StoreError>;

pub trait Health: Send + Sync {
    /// Whether it can be written to now.
    fn check(&self) -> Result<()>;

    /// How many of this process's calls to a database have failed.
    fn failures(&self) -> u64 {
        0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// The first job of an entry of the queue.
    Job,
    /// Such an entry's notes.
    Notes,
    /// A run that a replica was the last to append to, and that nobody holds now.
    Run,
}

/// What an entry of the queue is found by.
#[derive(Clone, Debug, Default)]
pub struct Load {
    pub jobs: usize,
    pub notes: usize,
    /// When its first job arose, or with none its first note.
    pub since: Option<Timestamp>,
    /// The senders' groups that its alerts fire in.
    pub groups: BTreeSet<String>,
}

/// An entry is changed only where it still holds the `old` bytes, so no replica undoes another's
/// change. False means that it did not.
pub trait Replicas: Send + Sync {
    /// A few keys of entries, or ids of runs, the oldest first.
    fn untaken(&self, work: Work) -> Result<Vec<String>>;

    /// `None` while another has it.
    fn take(&self, work: Work, key: &str) -> Result<Option<Guard>>;

    fn replace(&self, key: &str, old: Option<&[u8]>, new: &[u8], load: &Load) -> Result<bool>;

    fn remove(&self, key: &str, old: &[u8]) -> Result<bool>;

    fn set_aside(&self, key: &str, old: &[u8]) -> Result<()>;

    /// The keys of the entries with this among their [`Load::groups`].
    fn in_group(&self, group: &str) -> Result<Vec<String>>;

    /// The jobs and the notes of all entries.
    fn waiting(&self) -> Result<(usize, usize)>;

    fn count_notes(&self, keys: &[String]) -> Result<Vec<(String, usize)>>;

    /// The run is no longer [`Work::Run`], unless its journal has grown past `length`.
    fn dismiss(&self, run: &str, length: u64) -> Result<()>;

    /// The same journals, for runs that never become [`Work::Run`].
    fn unserved_journals(&self) -> Arc<dyn Journals>;

    /// Removes what dead processes have left behind.
    fn tidy(&self) -> Result<()>;
}

impl Store {
    /// For runs that are started anew after a crash, in place of being resumed.
    pub fn without_resumption(&self) -> Self {
        match &self.backend().replicas {
            Some(replicas) => Self::new(Backend {
                journals: replicas.unserved_journals(),
                ..self.backend().clone()
            }),
            None => self.clone(),
        }
    }
}
