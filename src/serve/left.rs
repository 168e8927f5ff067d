//! Finds the runs that a `serve` has left unfinished, or with a report undelivered.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use super::alerts::holdings::lock;
use crate::access::listing::{self, TENDED};
use crate::store::backend::{Guard, Held, List, Replicas, Work};
use crate::store::{Store, StoreError, StoredRun};

type Taken = Arc<Mutex<BTreeSet<String>>>;

pub enum Left<'a> {
    ByReplicas(&'a dyn Replicas),
    /// A state folder has one `serve`, so it is enough that it knows which it has taken.
    InIndex(&'a Store, Taken),
}

struct Turn(Taken, String);

impl Left<'_> {
    pub fn ids(&self) -> Result<Vec<String>, StoreError> {
        match self {
            Self::ByReplicas(replicas) => replicas.untaken(Work::Run),
            Self::InIndex(store, taken) => {
                let runs = listing::tagged(store, TENDED)?.into_iter();
                let is_free = |run: &StoredRun| !lock(taken).contains(&run.id) && !run.is_running();
                Ok(runs.filter(is_free).map(|run| run.id).collect())
            }
        }
    }

    pub fn take(&self, id: &str) -> Option<Guard> {
        match self {
            Self::ByReplicas(replicas) => replicas.take(Work::Run, id).ok()?,
            Self::InIndex(_, taken) => {
                let is_new = lock(taken).insert(id.to_owned());
                is_new.then(|| Box::new(Turn(Arc::clone(taken), id.to_owned())) as Guard)
            }
        }
    }

    /// It comes up no more, unless its journal has grown past `length`.
    pub fn dismiss(&self, run: &StoredRun, length: u64) -> Result<(), StoreError> {
        let store = match self {
            Self::ByReplicas(replicas) => return replicas.dismiss(&run.id, length),
            Self::InIndex(store, _) => store.backend(),
        };
        let rows = store
            .listings
            .get(List::Runs, std::slice::from_ref(&run.id))?;
        let is_unchanged = store
            .journals
            .metadata(&run.id)
            .is_some_and(|it| it.length == length);
        rows.into_iter()
            .filter(|_| is_unchanged)
            .try_for_each(|mut row| {
                row.tags.retain(|tag| tag != TENDED);
                store.listings.put(List::Runs, &row)
            })
    }
}

impl Held for Turn {}

impl Drop for Turn {
    fn drop(&mut self) {
        lock(&self.0).remove(&self.1);
    }
}
