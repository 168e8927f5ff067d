//! What a replica has taken from the shared queue.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use super::entry::Job;
use super::turn::Turn;
use crate::model::time::Timestamp;
use crate::store::backend::Guard;

/// The work of one kind that this replica has taken. It is never locked across a call to the store.
#[derive(Default)]
pub struct Holdings {
    state: Mutex<Taken>,
    pub changed: Condvar,
}

#[derive(Default)]
pub struct Taken {
    pub by_key: BTreeMap<String, Holding>,
    /// When the store last had nothing more, unless this replica has added work since.
    pub exhausted: Option<Instant>,
}

pub struct Holding {
    pub lease: Arc<Guard>,
    pub turn: Turn,
    /// The job that is under way.
    pub job: Option<(Job, Timestamp)>,
    /// How many notes the entry had at the last look. `None` while the work is due for one.
    pub filed: Option<usize>,
}

impl Holdings {
    pub fn due(&self) -> Option<String> {
        let taken = self.lock();
        let mut all = taken.by_key.iter();
        let due = all.find(|(_, it)| it.filed.is_none() && it.turn.is_free());
        due.map(|(key, _)| key.clone())
    }

    pub fn change<T>(&self, key: &str, change: impl FnOnce(&mut Holding) -> T) -> Option<T> {
        self.lock().by_key.get_mut(key).map(change)
    }

    /// It is due again after a pause. Gives the number of failures in a row.
    pub fn rest(&self, key: &str) -> u32 {
        let failures = self.change(key, |holding| {
            holding.turn.end(false);
            holding.filed = None;
            holding.turn.failures
        });
        failures.unwrap_or_default()
    }

    pub fn give_back(&self, key: &str) {
        let _holding = self.lock().by_key.remove(key);
    }

    /// The store has new work.
    pub fn wake(&self) {
        self.lock().exhausted = None;
        self.changed.notify_all();
    }

    pub fn lock(&self) -> MutexGuard<'_, Taken> {
        lock(&self.state)
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
