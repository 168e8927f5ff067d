//! All the alerts about one subject, the work that they call for, and the notes that wait to go out.

use std::collections::VecDeque;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::alert::{Alert, AlertGroup};
use super::notes;
use super::rules::Subject;
use super::tracker::{Tracker, Transition};
use crate::delivery::Message;
use crate::model::time::Timestamp;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Incident {
    pub subject: Subject,
    pub alerts: Tracker,
    /// The first stays here until its result is stored, so a crash only repeats it.
    pub jobs: VecDeque<(Job, Timestamp)>,
    told: Option<Told>,
    pub letters: Vec<Letter>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Open,
    Recheck,
    Close,
    /// Closes an incident whose alerts were never resolved.
    Lapse,
}

/// What the ticket has been told since the incident opened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Told {
    first: Seen,
    last: Seen,
    /// A run has made a plan or waited for a person. It is not started again, or each repeat would ask anew.
    acted: bool,
    /// The first run's. One outbox for all the notes keeps them in order on each route.
    outbox: PathBuf,
}

/// What one run found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    pub run: Option<String>,
    pub at: Timestamp,
    pub status: String,
    pub verdict: Option<String>,
    pub lag: Option<i64>,
    /// Some partitions could not be read.
    pub lag_is_partial: bool,
}

pub struct Ran {
    /// It made a plan, or waits for a person.
    pub acted: bool,
    pub seen: Seen,
    pub message: Message,
    pub outbox: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Letter {
    pub outbox: PathBuf,
    pub message: Message,
}

impl Told {
    fn is_outdated_by(&self, seen: &Seen) -> bool {
        match (&self.last.verdict, &seen.verdict) {
            (Some(told), Some(found)) if self.acted => told != found,
            _ if self.acted => false,
            (told, found) => told != found || self.last.status != seen.status,
        }
    }
}

impl Incident {
    pub fn new(subject: Subject) -> Self {
        Self { subject, alerts: Tracker::default(), jobs: VecDeque::new(), told: None, letters: Vec::new() }
    }

    /// Takes those alerts of one notification that are about the subject. Even none may end the incident.
    pub fn hear(&mut self, alerts: &[&Alert], group: &AlertGroup, now: Timestamp) {
        let last = self.jobs.back().map(|(job, _)| *job);
        let job = match self.alerts.hear(alerts, group, now) {
            Some(Transition::Began) => Job::Open,
            Some(Transition::GoesOn) if last != Some(Job::Open) => Job::Recheck,
            Some(Transition::Resolved) => Job::Close,
            Some(Transition::Lapsed) => Job::Lapse,
            _ => return,
        };
        if last != Some(job) {
            self.jobs.push_back((job, now));
        }
    }

    /// Whether the job only needs a diagnosis, and not the subject's own runbook.
    pub fn needs_only_triage(&self, job: Job) -> bool {
        matches!(job, Job::Close | Job::Lapse)
            || job == Job::Recheck && self.told.as_ref().is_some_and(|told| told.acted)
    }

    /// Ends the first job, and says whether it made a note.
    pub fn conclude(&mut self, ran: Ran) -> bool {
        let Some((job, _)) = self.jobs.pop_front() else { return false };
        let Ran { acted, seen, message, outbox } = ran;
        let letter = match (job, self.told.take()) {
            (Job::Close | Job::Lapse, Some(told)) => {
                let message = notes::closing(&self.subject, job == Job::Close, &told.first, &seen, message);
                Letter { outbox: told.outbox, message }
            }
            (Job::Recheck, Some(told)) if !acted && !told.is_outdated_by(&seen) => {
                self.told = Some(if told.last.verdict.is_none() { Told { last: seen, ..told } } else { told });
                return false;
            }
            (Job::Recheck, Some(told)) => {
                let letter = Letter { outbox: told.outbox.clone(), message: notes::update(&told.last, &seen, message) };
                self.told = Some(Told { last: seen, acted: acted || told.acted, ..told });
                letter
            }
            _ => {
                self.told = Some(Told { first: seen.clone(), last: seen, acted, outbox: outbox.clone() });
                Letter { outbox, message }
            }
        };
        self.letters.push(letter);
        true
    }

    pub fn is_idle(&self) -> bool {
        self.jobs.is_empty() && self.letters.is_empty()
    }

    pub fn is_over(&self) -> bool {
        self.is_idle() && self.alerts.is_empty()
    }
}
