//! The incidents, a file each. Memory holds only those with work to do, and changes only after the file has.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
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

/// How often an idle thread looks for a retry that has come due.
const IDLE: Duration = Duration::from_millis(100);

pub struct Queue {
    dir: PathBuf,
    most_waiting: usize,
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

impl Queue {
    /// Also returns why any file could not be read. Such a file must not keep the other alerts waiting.
    pub fn open(dir: &Path, most_waiting: usize) -> Result<(Self, Vec<String>), String> {
        let unusable = |error| format!("cannot use {}: {error}; name another `--state-dir`", code(dir.display()));
        let lock = make_private_dir(dir).and_then(|()| File::open(dir)).map_err(unusable)?;
        lock.try_lock().map_err(|_| format!("another `lagbook serve` is using {}", code(dir.display())))?;
        let queue =
            Self { dir: dir.to_owned(), most_waiting, slots: Mutex::default(), changed: Condvar::new(), _lock: lock };
        let mut faults = Vec::new();
        for path in queue.files() {
            match read_versioned::<Incident>(&path) {
                Ok(read) => read.into_iter().for_each(|incident| queue.keep(&mut queue.slots(), incident)),
                Err(fault) => faults.push(fault),
            }
        }
        Ok((queue, faults))
    }

    /// Returns once all are on disk. After an error some may be; hearing those again does no harm.
    pub fn accept(&self, alerts: &[(Subject, &Alert)], now: Timestamp) -> Result<(), String> {
        let mut by_key: BTreeMap<String, (&Subject, Vec<&Alert>)> = BTreeMap::new();
        for (subject, alert) in alerts {
            by_key.entry(subject.key()).or_insert((subject, Vec::new())).1.push(alert);
        }
        let mut slots = self.slots();
        let Depth { jobs, letters } = depth(&slots);
        // A notification is taken whole: one larger than the limit would otherwise never get its last alerts in.
        if jobs + letters >= self.most_waiting && !alerts.is_empty() {
            return Err(format!("the queue is full, with {} waiting; send it again later", number(jobs + letters)));
        }
        for (key, (subject, alerts)) in by_key {
            // A damaged file is replaced: a second diagnosis is better than none.
            let known =
                slots.get(&key).map(|slot| slot.incident.clone()).or_else(|| read_versioned(&self.file(&key)).ok()?);
            let mut incident = known.unwrap_or_else(|| Incident::new(subject.clone()));
            incident.hear(&alerts, now);
            write_versioned(&self.file(&key), &incident)?;
            self.keep(&mut slots, incident);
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
        for path in self.files() {
            let _nobody_writes = self.slots();
            if matches!(read_versioned::<Incident>(&path), Ok(Some(incident)) if incident.is_over(now)) {
                // The next sweep tries again.
                let _ = std::fs::remove_file(path);
            }
        }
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
        turn(slot).end(succeeded && stored.is_ok());
        if stored.is_ok() {
            self.keep(&mut slots, incident);
        }
        stored
    }

    fn keep(&self, slots: &mut BTreeMap<String, Slot>, incident: Incident) {
        match slots.entry(incident.subject.key()) {
            Entry::Occupied(slot) if incident.is_idle() => drop(slot.remove()),
            Entry::Occupied(slot) => slot.into_mut().incident = incident,
            Entry::Vacant(_) if incident.is_idle() => {}
            Entry::Vacant(place) => {
                _ = place.insert(Slot { incident, running: Turn::default(), sending: Turn::default() })
            }
        }
        self.changed.notify_all();
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        let paths = std::fs::read_dir(&self.dir).into_iter().flatten().flatten().map(|file| file.path());
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "json"))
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
    Depth { jobs: sum(|incident| incident.jobs.len()), letters: sum(|incident| incident.letters.len()) }
}
