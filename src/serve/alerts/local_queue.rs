//! The queue of a `serve` that has its store to itself. Memory holds only the entries with work to
//! do, and changes only after the store has.

use std::collections::btree_map;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::alert::{Alert, AlertGroup};
use super::entry::{Entry, PendingNote, RunResult};
use super::queue::{Depth, IDLE, NotAccepted, Queue, Task, by_key, delete_spare_outbox, received};
use super::rules::Subject;
use super::turn::Turn;
use crate::model::time::Timestamp;
use crate::store::backend::{AlertQueue, Guard};
use crate::store::{Document, Store, StoreError, encode};

pub struct LocalQueue {
    store: Store,
    max_waiting: usize,
    slots: Mutex<BTreeMap<String, Slot>>,
    /// For each entry with alerts that fire, the senders' groups that they are in. Locked after
    /// `slots`.
    groups: Mutex<BTreeMap<String, BTreeSet<String>>>,
    changed: Condvar,
    faults: Mutex<Vec<StoreError>>,
    _lease: Guard,
}

struct Slot {
    entry: Entry,
    running: Turn,
    filing: Turn,
    /// Its notes have been looked at since they, or their delivery, last changed.
    is_filed: bool,
}

impl LocalQueue {
    pub fn open(store: &Store, max_waiting: usize) -> Result<Self, StoreError> {
        let mut queue = Self {
            store: store.clone(),
            max_waiting,
            slots: Mutex::default(),
            groups: Mutex::default(),
            changed: Condvar::new(),
            faults: Mutex::default(),
            _lease: store.backend().queue.lease()?,
        };
        let mut faults = Vec::new();
        for key in queue.stored().keys()? {
            match queue.read(&key) {
                Ok(read) => read
                    .into_iter()
                    .for_each(|entry| queue.keep(&mut queue.slots(), entry)),
                Err(fault) => faults.push(fault),
            }
        }
        queue.faults = Mutex::new(faults);
        Ok(queue)
    }
}

impl Queue for LocalQueue {
    fn accept(
        &self,
        alerts: &[(Subject, &Alert)],
        group: &AlertGroup,
        now: Timestamp,
    ) -> Result<(), NotAccepted> {
        let (mut by_key, mut slots) = (by_key(alerts), self.slots());
        depth(&slots).admit(alerts.len(), self.max_waiting)?;
        // An entry that the notification does not mention may have lost its alerts to a silence.
        for (key, _) in self
            .groups()
            .iter()
            .filter(|(_, ids)| group.id.as_ref().is_some_and(|id| ids.contains(id)))
        {
            by_key.entry(key.clone()).or_default();
        }
        for (key, share) in by_key {
            let known = match slots.get(&key) {
                Some(slot) => Some(slot.entry.clone()),
                None => self.read_or_set_aside(&key),
            };
            let Some(entry) = received(known.clone(), &share, group, now) else {
                continue;
            };
            if known.as_ref() != Some(&entry) {
                self.write(&key, &entry)?;
            }
            self.keep(&mut slots, entry);
        }
        Ok(())
    }

    fn take_job(&self, now: Timestamp) -> Option<Task> {
        self.take(|slots| {
            let free = slots.values_mut().filter(|slot| slot.running.is_free());
            let free = free.filter(|slot| slot.entry.is_due(now));
            let waiting = free.filter_map(|slot| Some((*slot.entry.jobs.front()?, slot)));
            let (_, slot) = waiting.min_by_key(|((_, since), _)| *since)?;
            slot.running.taken = true;
            Task::first_of(&slot.entry)
        })
    }

    fn end_job(&self, subject: &Subject, ran: Option<RunResult>) -> Result<bool, StoreError> {
        let succeeded = ran.is_some();
        let mut noted = false;
        let conclude = |entry: &mut Entry| noted = ran.is_some_and(|ran| entry.conclude(ran));
        self.end(subject, |slot| &mut slot.running, succeeded, conclude)
            .map(|()| noted)
    }

    fn take_notes(&self) -> Option<(Subject, Vec<PendingNote>)> {
        self.take(|slots| {
            let due = slots
                .values_mut()
                .filter(|slot| !slot.is_filed && !slot.entry.notes.is_empty());
            let slot = due
                .filter(|slot| slot.filing.is_free())
                .min_by_key(|slot| slot.entry.notes[0].message.at)?;
            (slot.filing.taken, slot.is_filed) = (true, true);
            Some((slot.entry.subject.clone(), slot.entry.notes.clone()))
        })
    }

    fn end_notes(
        &self,
        subject: &Subject,
        done: &[PendingNote],
        filed: bool,
    ) -> Result<(), StoreError> {
        let remove = |entry: &mut Entry| entry.notes.retain(|note| !done.contains(note));
        let stored = self.end(subject, |slot| &mut slot.filing, filed, remove);
        if !filed || stored.is_err() {
            self.look_again(&subject.key());
        }
        stored
    }

    fn look_again(&self, key: &str) {
        if let Some(slot) = self.slots().get_mut(key) {
            slot.is_filed = false;
        }
        self.changed.notify_all();
    }

    fn sweep(&self, now: Timestamp) {
        // Whatever fails here, the next sweep tries again.
        for key in self.stored().keys().unwrap_or_default() {
            let mut slots = self.slots();
            let Ok(Some(known)) = self.read(&key) else {
                continue;
            };
            let mut entry = known.clone();
            entry.receive(&[], &AlertGroup::default(), now);
            if entry.is_over() {
                delete_spare_outbox(&self.store, &entry);
                let _ = self.stored().remove(&key);
            } else if entry != known && self.write(&key, &entry).is_ok() {
                self.keep(&mut slots, entry);
            }
        }
    }

    fn depth(&self) -> Depth {
        depth(&self.slots())
    }

    fn take_faults(&self) -> Vec<StoreError> {
        std::mem::take(&mut self.faults.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl LocalQueue {
    /// An entry that cannot be read makes way, since a second diagnosis is better than none. It
    /// may hold notes, so it stays.
    fn read_or_set_aside(&self, key: &str) -> Option<Entry> {
        self.read(key)
            .inspect_err(|_| _ = self.stored().set_aside(key))
            .ok()?
    }

    fn take<T>(&self, pick: impl Fn(&mut BTreeMap<String, Slot>) -> Option<T>) -> Option<T> {
        let mut slots = self.slots();
        pick(&mut slots).or_else(|| {
            pick(
                &mut self
                    .changed
                    .wait_timeout(slots, IDLE)
                    .unwrap_or_else(PoisonError::into_inner)
                    .0,
            )
        })
    }

    fn end(
        &self,
        subject: &Subject,
        turn: fn(&mut Slot) -> &mut Turn,
        succeeded: bool,
        change: impl FnOnce(&mut Entry),
    ) -> Result<(), StoreError> {
        let (key, mut slots) = (subject.key(), self.slots());
        let Some(slot) = slots.get_mut(&key) else {
            return Ok(());
        };
        let mut entry = slot.entry.clone();
        change(&mut entry);
        let stored = if entry == slot.entry {
            Ok(())
        } else {
            self.write(&key, &entry)
        };
        turn(slot).end(succeeded && stored.is_ok());
        if stored.is_ok() {
            self.keep(&mut slots, entry);
        }
        stored
    }

    fn keep(&self, slots: &mut BTreeMap<String, Slot>, entry: Entry) {
        let (key, groups) = (entry.subject.key(), entry.alerts.groups());
        match groups.is_empty() {
            true => self.groups().remove(&key),
            false => self.groups().insert(key.clone(), groups),
        };
        match slots.entry(key) {
            btree_map::Entry::Occupied(slot) if entry.is_idle() => drop(slot.remove()),
            btree_map::Entry::Occupied(slot) => {
                let slot = slot.into_mut();
                slot.is_filed &= entry.notes.len() <= slot.entry.notes.len();
                slot.entry = entry;
            }
            btree_map::Entry::Vacant(_) if entry.is_idle() => {}
            btree_map::Entry::Vacant(place) => {
                place.insert(Slot {
                    entry,
                    running: Turn::default(),
                    filing: Turn::default(),
                    is_filed: false,
                });
            }
        }
        self.changed.notify_all();
    }

    fn read(&self, key: &str) -> Result<Option<Entry>, StoreError> {
        self.stored().get(key)?.map(Document::decode).transpose()
    }

    fn write(&self, key: &str, entry: &Entry) -> Result<(), StoreError> {
        self.stored().put(key, &encode(entry)?)
    }

    fn stored(&self) -> &dyn AlertQueue {
        &*self.store.backend().queue
    }

    fn groups(&self) -> MutexGuard<'_, BTreeMap<String, BTreeSet<String>>> {
        self.groups.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn slots(&self) -> MutexGuard<'_, BTreeMap<String, Slot>> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn depth(slots: &BTreeMap<String, Slot>) -> Depth {
    let sum = |count: fn(&Entry) -> usize| slots.values().map(|slot| count(&slot.entry)).sum();
    Depth {
        jobs: sum(|entry| entry.jobs.len()),
        notes: sum(|entry| entry.notes.len()),
    }
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;
    use crate::serve::alerts::entry::Job;

    #[test]
    fn a_sweep_closes_an_entry_that_has_been_quiet_for_a_day() {
        let folder = tempfile::tempdir().unwrap();
        let mut entry: Entry =
            serde_json::from_str(include_str!("../../../fixtures/serve/incident.json")).unwrap();
        let (_, heard) = entry.jobs.pop_front().unwrap();
        let store = Store::at(folder.path());
        store
            .backend()
            .queue
            .put(&entry.subject.key(), &encode(&entry).unwrap())
            .unwrap();
        let queue = LocalQueue::open(&store, 1).unwrap();
        queue.sweep(heard + TimeDelta::hours(23));
        assert_eq!(queue.depth().jobs, 0);
        queue.sweep(heard + TimeDelta::hours(25));
        assert_eq!(
            queue
                .take_job(heard)
                .map(|task| (task.job, task.only_triage)),
            Some((Job::Lapse, true))
        );
    }
}
