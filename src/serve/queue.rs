//! The incidents, a file each. Memory changes only after the file has.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::alert::Alert;
use super::incident::{Incident, Job, Letter, Ran};
use super::rules::Subject;
use crate::delivery::{backoff, make_private_dir, read_versioned, write_versioned};
use crate::model::time::Timestamp;
use crate::model::words::{code, number};

const MOST_INCIDENTS: usize = 100_000;
/// How often an idle thread looks for a retry that has come due.
const IDLE: Duration = Duration::from_millis(100);

pub struct Queue {
    dir: PathBuf,
    most_jobs: usize,
    slots: Mutex<BTreeMap<String, Slot>>,
    changed: Condvar,
    _lock: File,
}

struct Slot {
    incident: Incident,
    running: Turn,
    sending: Turn,
}

/// Gives an incident to one thread at a time, and rests it after a failure.
#[derive(Default)]
struct Turn {
    taken: bool,
    failures: u32,
    not_before: Option<Instant>,
}

pub struct Task {
    pub subject: Subject,
    pub job: Job,
    pub only_triage: bool,
}

pub struct Depth {
    pub incidents: usize,
    pub jobs: usize,
    pub letters: usize,
}

impl Turn {
    fn is_free(&self) -> bool {
        !self.taken && self.not_before.is_none_or(|time| time <= Instant::now())
    }

    fn end(&mut self, succeeded: bool) {
        let failures = if succeeded { 0 } else { self.failures.saturating_add(1) };
        *self = Self { taken: false, failures, not_before: (!succeeded).then(|| Instant::now() + backoff(failures)) };
    }
}

impl Slot {
    fn new(incident: Incident) -> Self {
        Self { incident, running: Turn::default(), sending: Turn::default() }
    }
}

impl Queue {
    /// Also returns why any file could not be read. Such a file must not keep the other alerts waiting.
    pub fn open(dir: &Path, most_jobs: usize) -> Result<(Self, Vec<String>), String> {
        let unusable = |error| format!("cannot use {}: {error}; name another `--state-dir`", code(dir.display()));
        let lock = make_private_dir(dir).and_then(|()| File::open(dir)).map_err(unusable)?;
        lock.try_lock().map_err(|_| format!("another `lagbook serve` is using {}", code(dir.display())))?;
        let (mut slots, mut faults) = (BTreeMap::new(), Vec::new());
        for file in std::fs::read_dir(dir).map_err(unusable)? {
            let path = file.map_err(unusable)?.path();
            if path.extension().is_some_and(|extension| extension == "json") {
                match read_versioned::<Incident>(&path) {
                    Ok(read) => slots.extend(read.map(|incident| (incident.subject.key(), Slot::new(incident)))),
                    Err(fault) => faults.push(fault),
                }
            }
        }
        Ok((
            Self { dir: dir.to_owned(), most_jobs, slots: Mutex::new(slots), changed: Condvar::new(), _lock: lock },
            faults,
        ))
    }

    /// Returns once all are on disk. After an error some may be; hearing those again does no harm.
    pub fn accept(&self, alerts: &[(Subject, &Alert)], now: Timestamp) -> Result<(), String> {
        let mut by_key: BTreeMap<String, (&Subject, Vec<&Alert>)> = BTreeMap::new();
        for (subject, alert) in alerts {
            by_key.entry(subject.key()).or_insert((subject, Vec::new())).1.push(alert);
        }
        let mut slots = self.slots();
        let mut jobs = depth(&slots).jobs;
        for (key, (subject, alerts)) in by_key {
            let known = slots.get(&key).map(|slot| slot.incident.clone());
            let is_new = known.is_none();
            let mut incident = known.unwrap_or_else(|| Incident::new(subject.clone()));
            let before = incident.jobs.len();
            incident.hear(&alerts, now);
            let added = incident.jobs.len() - before;
            if added > 0 && jobs >= self.most_jobs || is_new && slots.len() >= MOST_INCIDENTS {
                return Err(format!("the queue is full, with {} waiting; send the alert again later", number(jobs)));
            }
            write_versioned(&self.file(&key), &incident)?;
            jobs += added;
            slots.entry(key).or_insert_with(|| Slot::new(Incident::new(subject.clone()))).incident = incident;
            self.changed.notify_all();
        }
        Ok(())
    }

    /// The job that has waited longest, or `None` after a short wait. [`Self::end_job`] must follow.
    pub fn take_job(&self) -> Option<Task> {
        self.take(|slots| {
            let free = slots.values_mut().filter(|slot| slot.running.is_free());
            let waiting = free.filter_map(|slot| Some((*slot.incident.jobs.front()?, slot)));
            let ((job, _), slot) = waiting.min_by_key(|((_, since), _)| *since)?;
            slot.running.taken = true;
            Some(Task {
                subject: slot.incident.subject.clone(),
                job,
                only_triage: slot.incident.needs_only_triage(job),
            })
        })
    }

    /// Says whether the run made a note. With no run, the job stays for later.
    pub fn end_job(&self, subject: &Subject, ran: Option<Ran>) -> Result<bool, String> {
        let succeeded = ran.is_some();
        let mut noted = false;
        let conclude = |incident: &mut Incident| noted = ran.is_some_and(|ran| incident.conclude(ran));
        self.end(subject, |slot| &mut slot.running, succeeded, conclude).map(|()| noted)
    }

    /// An incident's notes, or `None` after a short wait. [`Self::end_letters`] must follow.
    pub fn take_letters(&self) -> Option<(Subject, Vec<Letter>)> {
        self.take(|slots| {
            let free = slots.values_mut().filter(|slot| slot.sending.is_free() && !slot.incident.letters.is_empty());
            let slot = free.min_by_key(|slot| (slot.sending.failures, slot.incident.letters[0].message.at))?;
            slot.sending.taken = true;
            Some((slot.incident.subject.clone(), slot.incident.letters.clone()))
        })
    }

    pub fn end_letters(&self, subject: &Subject, done: &[Letter], all_done: bool) -> Result<(), String> {
        let remove = |incident: &mut Incident| incident.letters.retain(|letter| !done.contains(letter));
        self.end(subject, |slot| &mut slot.sending, all_done, remove)
    }

    /// Removes the incidents that are over.
    pub fn sweep(&self, now: Timestamp) {
        self.slots().retain(|key, slot| {
            slot.incident.forget(now);
            !slot.incident.is_over() || std::fs::remove_file(self.file(key)).is_err()
        });
    }

    pub fn depth(&self) -> Depth {
        depth(&self.slots())
    }

    /// For the notes of runs that never began, and so have no folder.
    pub fn spare_outbox(&self, subject: &Subject) -> PathBuf {
        self.dir.join(subject.key())
    }

    fn take<T>(&self, pick: impl Fn(&mut BTreeMap<String, Slot>) -> Option<T>) -> Option<T> {
        let mut slots = self.slots();
        pick(&mut slots)
            .or_else(|| pick(&mut self.changed.wait_timeout(slots, IDLE).unwrap_or_else(PoisonError::into_inner).0))
    }

    fn end(
        &self,
        subject: &Subject,
        turn: fn(&mut Slot) -> &mut Turn,
        succeeded: bool,
        change: impl FnOnce(&mut Incident),
    ) -> Result<(), String> {
        let (key, mut slots) = (subject.key(), self.slots());
        let Some(slot) = slots.get_mut(&key) else { return Ok(()) };
        let mut incident = slot.incident.clone();
        change(&mut incident);
        let stored = if incident == slot.incident { Ok(()) } else { write_versioned(&self.file(&key), &incident) };
        if stored.is_ok() {
            slot.incident = incident;
        }
        turn(slot).end(succeeded && stored.is_ok());
        self.changed.notify_all();
        stored
    }

    fn file(&self, key: &str) -> PathBuf {
        self.dir.join(format!("{key}.json"))
    }

    fn slots(&self) -> MutexGuard<'_, BTreeMap<String, Slot>> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn depth(slots: &BTreeMap<String, Slot>) -> Depth {
    let sum = |count: fn(&Incident) -> usize| slots.values().map(|slot| count(&slot.incident)).sum();
    Depth {
        incidents: slots.len(),
        jobs: sum(|incident| incident.jobs.len()),
        letters: sum(|incident| incident.letters.len()),
    }
}
