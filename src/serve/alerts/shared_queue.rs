//! The queue that several replicas share. The store has the only copy of each entry.
//!
//! Any replica may change an entry, if nobody has since it read it. A lease gives the first job to
//! one of them, and another the notes. Leases only save work: a job is concluded once because it
//! must still be first then, and the outbox posts a note once whoever files it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::alert::{Alert, AlertGroup};
use super::entry::{Entry, PendingNote, RunResult};
use super::holdings::{Holding, Holdings, lock};
use super::queue::{Depth, IDLE, NotAccepted, Queue, Task, by_key, delete_spare_outbox, received};
use super::rules::Subject;
use super::turn::Turn;
use crate::model::time::Timestamp;
use crate::store::backend::{Guard, Load, Replicas, Work};
use crate::store::{Store, StoreError, encode};

/// How often it looks for work that other replicas have added.
const POLL: Duration = Duration::from_millis(500);

pub struct SharedQueue {
    store: Store,
    replicas: Arc<dyn Replicas>,
    max_waiting: usize,
    jobs: Holdings,
    notes: Holdings,
    depth: Mutex<Depth>,
    faults: Mutex<Vec<StoreError>>,
    _lease: Guard,
}

impl SharedQueue {
    /// A database that is only away does not keep it from opening.
    pub fn open(
        store: &Store,
        replicas: Arc<dyn Replicas>,
        max_waiting: usize,
    ) -> Result<Self, StoreError> {
        match store.backend().health.check() {
            Ok(())
            | Err(StoreError::Database {
                is_transient: true, ..
            }) => {}
            Err(error) => return Err(error),
        }
        Ok(Self {
            store: store.clone(),
            replicas,
            max_waiting,
            jobs: Holdings::default(),
            notes: Holdings::default(),
            depth: Mutex::default(),
            faults: Mutex::default(),
            _lease: store.backend().queue.lease()?,
        })
    }

    /// With its bytes. One that is damaged makes way, and is kept.
    fn read(&self, key: &str) -> Result<Option<(Entry, Vec<u8>)>, StoreError> {
        let Some(document) = self.store.backend().queue.get(key)? else {
            return Ok(None);
        };
        let bytes = document.bytes.clone();
        match document.decode() {
            Err(damage @ StoreError::Damaged { .. }) => {
                self.replicas.set_aside(key, &bytes)?;
                lock(&self.faults).push(damage);
                Ok(None)
            }
            entry => Ok(Some((entry?, bytes))),
        }
    }

    fn write(&self, key: &str, old: Option<&[u8]>, entry: &Entry) -> Result<bool, StoreError> {
        let first_job = entry.jobs.front().map(|(_, since)| *since);
        let load = Load {
            jobs: entry.jobs.len(),
            notes: entry.notes.len(),
            since: first_job.or(entry.notes.first().map(|note| note.message.at)),
            groups: entry.alerts.groups(),
        };
        self.replicas.replace(key, old, &encode(entry)?, &load)
    }

    /// Gives the entry as it was stored. `change` is called again if another replica came between.
    fn update(
        &self,
        key: &str,
        mut change: impl FnMut(Option<Entry>) -> Option<Entry>,
    ) -> Result<Option<Entry>, StoreError> {
        loop {
            let (known, bytes) = self.read(key)?.unzip();
            let Some(entry) = change(known.clone()) else {
                return Ok(None);
            };
            if known.as_ref() == Some(&entry) || self.write(key, bytes.as_deref(), &entry)? {
                return Ok(Some(entry));
            }
        }
    }

    /// Takes a lease on more work, if the store may have some.
    fn take_more(&self, work: Work, holdings: &Holdings) -> Option<String> {
        let earlier = holdings.lock().exhausted.replace(Instant::now());
        if earlier.is_some_and(|at| at.elapsed() < POLL) {
            holdings.lock().exhausted = earlier;
            return None;
        }
        if work == Work::Notes {
            self.notice_new_notes();
        }
        let (key, lease) = self
            .replicas
            .untaken(work)
            .ok()?
            .into_iter()
            .find_map(|key| {
                // Its lease has run out, and its run has yet to notice.
                let is_under_way = holdings
                    .lock()
                    .by_key
                    .get(&key)
                    .is_some_and(|it| it.turn.taken);
                let lease = (!is_under_way).then(|| self.replicas.take(work, &key).ok())???;
                Some((key, lease))
            })?;
        let holding = Holding {
            lease: Arc::new(lease),
            turn: Turn::default(),
            job: None,
            filed: None,
        };
        let _lost = holdings.lock().by_key.insert(key.clone(), holding);
        holdings.lock().exhausted = None;
        Some(key)
    }

    fn notice_new_notes(&self) {
        let keys = Vec::from_iter(self.notes.lock().by_key.keys().cloned());
        if keys.is_empty() {
            return;
        }
        let counts = self.replicas.count_notes(&keys).unwrap_or_default();
        let counts = BTreeMap::from_iter(counts);
        for (key, holding) in &mut self.notes.lock().by_key {
            holding.filed = holding.filed.filter(|filed| counts.get(key) == Some(filed));
        }
    }

    /// Some work that is due, with its entry. It counts as taken.
    fn take(&self, work: Work, holdings: &Holdings) -> Option<(String, Entry, Vec<u8>)> {
        let Some(key) = holdings.due().or_else(|| self.take_more(work, holdings)) else {
            drop(holdings.changed.wait_timeout(holdings.lock(), IDLE));
            return None;
        };
        let lease = holdings.change(&key, |holding| {
            (holding.turn.taken, holding.filed) = (true, Some(0));
            Arc::clone(&holding.lease)
        })?;
        match lease.confirm(Duration::ZERO).map(|()| self.read(&key)) {
            Ok(Ok(Some((entry, bytes)))) => return Some((key, entry, bytes)),
            Ok(Err(error)) => {
                if holdings.rest(&key) == 1 && !error.is_outage() {
                    lock(&self.faults).push(error);
                }
            }
            Ok(Ok(None)) | Err(_) => holdings.give_back(&key),
        }
        None
    }
}

impl Queue for SharedQueue {
    fn accept(
        &self,
        alerts: &[(Subject, &Alert)],
        group: &AlertGroup,
        now: Timestamp,
    ) -> Result<(), NotAccepted> {
        let (jobs, notes) = self.replicas.waiting()?;
        Depth { jobs, notes }.admit(alerts.len(), self.max_waiting)?;
        let mut by_key = by_key(alerts);
        // An entry that the notification does not mention may have lost its alerts to a silence.
        if let Some(id) = &group.id {
            for key in self.replicas.in_group(id)? {
                by_key.entry(key).or_default();
            }
        }
        for (key, share) in by_key {
            self.update(&key, |known| received(known, &share, group, now))?;
            self.jobs.wake();
        }
        Ok(())
    }

    fn take_job(&self, now: Timestamp) -> Option<Task> {
        let (key, entry, bytes) = self.take(Work::Job, &self.jobs)?;
        let first = entry.jobs.front().copied();
        if first.is_some() && entry.is_due(now) {
            self.jobs.change(&key, |holding| holding.job = first);
            return Task::first_of(&entry);
        }
        // An imported entry comes up once, so that the store learns its load.
        if first.is_none() && self.write(&key, Some(&bytes), &entry).is_ok() {
            self.jobs.give_back(&key);
            self.notes.wake();
        } else {
            self.jobs.change(&key, |holding| {
                holding.turn.pause(POLL);
                holding.filed = None;
            });
        }
        None
    }

    fn end_job(&self, subject: &Subject, ran: Option<RunResult>) -> Result<bool, StoreError> {
        let key = subject.key();
        let taken = self.jobs.change(&key, |holding| holding.job.take());
        let Some((job, ran)) = taken.flatten().zip(ran) else {
            self.jobs.rest(&key);
            return Ok(false);
        };
        let mut noted = false;
        let stored = self.update(&key, |entry| {
            noted = false;
            let mut entry = entry.filter(|entry| entry.jobs.front() == Some(&job))?;
            noted = entry.conclude(ran.clone());
            Some(entry)
        });
        match stored {
            Ok(_) => self.jobs.give_back(&key),
            Err(_) => _ = self.jobs.rest(&key),
        }
        self.jobs.wake();
        self.look_again(&key);
        self.notes.wake();
        stored.map(|_| noted)
    }

    fn take_notes(&self) -> Option<(Subject, Vec<PendingNote>)> {
        let (key, entry, _) = self.take(Work::Notes, &self.notes)?;
        let count = entry.notes.len();
        (self.notes).change(&key, |holding| {
            holding.filed = holding.filed.and(Some(count))
        });
        Some((entry.subject, entry.notes))
    }

    fn end_notes(
        &self,
        subject: &Subject,
        done: &[PendingNote],
        filed: bool,
    ) -> Result<(), StoreError> {
        let key = subject.key();
        let stored = self.update(&key, |entry| {
            let mut entry = entry?;
            entry.notes.retain(|note| !done.contains(note));
            Some(entry)
        });
        match &stored {
            Ok(Some(entry)) if filed && !entry.notes.is_empty() => {
                self.notes.change(&key, |holding| {
                    holding.turn.end(true);
                    holding.filed = holding.filed.map(|count| count.saturating_sub(done.len()));
                });
            }
            Ok(_) if filed => self.notes.give_back(&key),
            _ => _ = self.notes.rest(&key),
        }
        stored.map(drop)
    }

    fn look_again(&self, key: &str) {
        self.notes.change(key, |holding| holding.filed = None);
        self.notes.changed.notify_all();
    }

    fn sweep(&self, now: Timestamp) {
        // Whatever fails here, the next sweep tries again.
        let _ = self.replicas.tidy();
        for key in self.store.backend().queue.keys().unwrap_or_default() {
            let Ok(Some((known, bytes))) = self.read(&key) else {
                continue;
            };
            let mut entry = known.clone();
            entry.receive(&[], &AlertGroup::default(), now);
            if entry.is_over() {
                if self.replicas.remove(&key, &bytes).unwrap_or(false) {
                    delete_spare_outbox(&self.store, &entry);
                }
            } else if entry != known {
                let _ = self.write(&key, Some(&bytes), &entry);
            }
        }
    }

    fn depth(&self) -> Depth {
        if let Ok((jobs, notes)) = self.replicas.waiting() {
            *lock(&self.depth) = Depth { jobs, notes };
        }
        *lock(&self.depth)
    }

    fn take_faults(&self) -> Vec<StoreError> {
        std::mem::take(&mut lock(&self.faults))
    }
}
