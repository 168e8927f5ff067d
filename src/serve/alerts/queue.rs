//! The queue's entries: alerts go in, and jobs and notes come out.

use std::collections::BTreeMap;
use std::time::Duration;

use super::alert::{Alert, AlertGroup};
use super::entry::{Entry, Job, PendingNote, RunResult};
use super::local_queue::LocalQueue;
use super::mention::Mentions;
use super::rules::Subject;
use super::shared_queue::SharedQueue;
use crate::delivery::Outbox;
use crate::incidents::Alerts;
use crate::model::time::Timestamp;
use crate::model::words::number;
use crate::store::{OutboxId, Store, StoreError};

/// How often an idle thread looks for a retry that has come due.
pub const IDLE: Duration = Duration::from_millis(100);

pub trait Queue: Send + Sync {
    /// Returns once all are stored. After an error some may be; receiving those again does no harm.
    fn accept(
        &self,
        alerts: &[(Subject, &Alert)],
        group: &AlertGroup,
        now: Timestamp,
    ) -> Result<(), NotAccepted>;

    /// The job that has waited longest, or `None` after a short wait. [`Self::end_job`] must
    /// follow.
    fn take_job(&self, now: Timestamp) -> Option<Task>;

    /// Says whether the run made a note. With no run, the job stays for later.
    fn end_job(&self, subject: &Subject, ran: Option<RunResult>) -> Result<bool, StoreError>;

    /// The notes of an entry that are due for a look, or `None` after a short wait.
    /// [`Self::end_notes`] must follow.
    fn take_notes(&self) -> Option<(Subject, Vec<PendingNote>)>;

    /// Unless the rest are `filed` in their outboxes, they are due again after a pause.
    fn end_notes(
        &self,
        subject: &Subject,
        done: &[PendingNote],
        filed: bool,
    ) -> Result<(), StoreError>;

    /// Makes the notes of the entry with this key due for a look.
    fn look_again(&self, key: &str);

    /// Closes the entries whose alerts are no longer heard of, and removes those that are over.
    fn sweep(&self, now: Timestamp);

    /// As it was last seen, while the store is away.
    fn depth(&self) -> Depth;

    /// Why entries could not be read, since the last call. Such a one keeps no other waiting.
    fn take_faults(&self) -> Vec<StoreError>;
}

pub struct Task {
    pub subject: Subject,
    pub job: Job,
    pub only_triage: bool,
    pub mentions: Mentions,
    pub alerts: Option<Alerts>,
}

#[derive(Clone, Copy, Default)]
pub struct Depth {
    pub jobs: usize,
    pub notes: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum NotAccepted {
    #[error("the queue is full, with {} waiting; send it again later", number(*.waiting))]
    Full { waiting: usize },
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// An entry's share of a notification. One that it does not mention has no subject.
pub type Share<'a> = (Option<&'a Subject>, Vec<&'a Alert>);

pub fn open(store: &Store, max_waiting: usize) -> Result<Box<dyn Queue>, StoreError> {
    Ok(match store.backend().replicas.clone() {
        Some(replicas) => Box::new(SharedQueue::open(store, replicas, max_waiting)?),
        None => Box::new(LocalQueue::open(store, max_waiting)?),
    })
}

pub fn by_key<'a>(alerts: &'a [(Subject, &Alert)]) -> BTreeMap<String, Share<'a>> {
    let mut by_key: BTreeMap<String, Share> = BTreeMap::new();
    for (subject, alert) in alerts {
        let share = by_key.entry(subject.key());
        share.or_insert((Some(subject), Vec::new())).1.push(alert);
    }
    by_key
}

/// The entry once it has its share.
pub fn received(
    known: Option<Entry>,
    (subject, alerts): &Share,
    group: &AlertGroup,
    now: Timestamp,
) -> Option<Entry> {
    let mut entry = known.or_else(|| subject.cloned().map(Entry::new))?;
    if let Some(subject) = subject {
        entry.subject.annotations.clone_from(&subject.annotations);
    }
    entry.receive(alerts, group, now);
    Some(entry)
}

/// For an entry that is over.
pub fn delete_spare_outbox(store: &Store, entry: &Entry) {
    let spare = OutboxId::Queue(entry.subject.key());
    if !Outbox::new(store, spare.clone()).pending() {
        let _ = store.backend().outboxes.delete(&spare);
    }
}

impl Task {
    pub fn first_of(entry: &Entry) -> Option<Self> {
        let &(job, _) = entry.jobs.front()?;
        Some(Self {
            subject: entry.subject.clone(),
            job,
            only_triage: entry.needs_only_triage(job),
            mentions: entry.mentions.clone(),
            alerts: entry.alerts_of_first_job(),
        })
    }
}

impl Depth {
    /// A notification is taken whole: one larger than the limit would otherwise never get its last
    /// alerts in.
    pub fn admit(self, alerts: usize, max_waiting: usize) -> Result<(), NotAccepted> {
        let waiting = self.jobs + self.notes;
        if waiting >= max_waiting && alerts > 0 {
            return Err(NotAccepted::Full { waiting });
        }
        Ok(())
    }
}
