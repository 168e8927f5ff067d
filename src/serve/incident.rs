//! All the alerts about one subject, the work that they call for, and the notes that wait to go
//! out.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::alert::{Alert, AlertGroup};
use super::notes;
use super::rules::Subject;
use super::tracker::{Tracker, Transition};
use crate::delivery::Message;
use crate::model::time::Timestamp;
use crate::store::OutboxId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Incident {
    pub subject: Subject,
    pub alerts: Tracker,
    /// The first stays here until its result is stored, so a crash only repeats it.
    pub jobs: VecDeque<(Job, Timestamp)>,
    #[serde(rename = "told")]
    reported: Option<Reported>,
    #[serde(rename = "letters")]
    pub notes: Vec<PendingNote>,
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
struct Reported {
    first: RunSummary,
    last: RunSummary,
    /// A run has made a plan or waited for a person. It is not started again, or each repeat would
    /// ask anew.
    acted: bool,
    /// The first run's. One outbox for all the notes keeps them in order on each route.
    outbox: OutboxId,
}

/// What one run found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunSummary {
    pub run: Option<String>,
    pub at: Timestamp,
    pub status: String,
    pub verdict: Option<String>,
    pub lag: Option<i64>,
    /// Some partitions could not be read.
    pub lag_is_partial: bool,
}

pub struct RunResult {
    /// It made a plan, or waits for a person.
    pub acted: bool,
    pub seen: RunSummary,
    pub message: Message,
    pub outbox: OutboxId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingNote {
    pub outbox: OutboxId,
    pub message: Message,
}

impl Reported {
    fn is_outdated_by(&self, seen: &RunSummary) -> bool {
        match (&self.last.verdict, &seen.verdict) {
            (Some(reported), Some(found)) if self.acted => reported != found,
            _ if self.acted => false,
            (reported, found) => reported != found || self.last.status != seen.status,
        }
    }
}

impl Incident {
    pub fn new(subject: Subject) -> Self {
        Self {
            subject,
            alerts: Tracker::default(),
            jobs: VecDeque::new(),
            reported: None,
            notes: Vec::new(),
        }
    }

    /// Takes those alerts of one notification that are about the subject. Even none may end the
    /// incident.
    pub fn receive(&mut self, alerts: &[&Alert], group: &AlertGroup, now: Timestamp) {
        let last = self.jobs.back().map(|(job, _)| *job);
        let job = match self.alerts.receive(alerts, group, now) {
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
            || job == Job::Recheck
                && self
                    .reported
                    .as_ref()
                    .is_some_and(|reported| reported.acted)
    }

    /// Ends the first job, and says whether it made a note.
    pub fn conclude(&mut self, ran: RunResult) -> bool {
        let Some((job, _)) = self.jobs.pop_front() else {
            return false;
        };
        let RunResult {
            acted,
            seen,
            message,
            outbox,
        } = ran;
        let note = match (job, self.reported.take()) {
            (Job::Close | Job::Lapse, Some(reported)) => {
                let message = notes::closing(
                    &self.subject,
                    job == Job::Close,
                    &reported.first,
                    &seen,
                    message,
                );
                PendingNote {
                    outbox: reported.outbox,
                    message,
                }
            }
            (Job::Recheck, Some(reported)) if !acted && !reported.is_outdated_by(&seen) => {
                self.reported = Some(if reported.last.verdict.is_none() {
                    Reported {
                        last: seen,
                        ..reported
                    }
                } else {
                    reported
                });
                return false;
            }
            (Job::Recheck, Some(reported)) => {
                let note = PendingNote {
                    outbox: reported.outbox.clone(),
                    message: notes::update(&reported.last, &seen, message),
                };
                self.reported = Some(Reported {
                    last: seen,
                    acted: acted || reported.acted,
                    ..reported
                });
                note
            }
            _ => {
                self.reported = Some(Reported {
                    first: seen.clone(),
                    last: seen,
                    acted,
                    outbox: outbox.clone(),
                });
                PendingNote { outbox, message }
            }
        };
        self.notes.push(note);
        true
    }

    pub fn is_idle(&self) -> bool {
        self.jobs.is_empty() && self.notes.is_empty()
    }

    pub fn is_over(&self) -> bool {
        self.is_idle() && self.alerts.is_empty()
    }
}
