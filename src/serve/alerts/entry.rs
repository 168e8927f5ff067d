//! An entry of the queue: the alerts that call for the same run, that work, and the notes that wait
//! to go out.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::alert::{Alert, AlertGroup, Status};
use super::mention::Mentions;
use super::notes;
use super::pace::Pace;
use super::rules::Subject;
use super::tracker::{QUIET_AFTER, Tracker, Transition};
use crate::delivery::Message;
use crate::incidents::{AlertState, Alerts};
use crate::model::time::{Timestamp, between};
use crate::store::OutboxId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub subject: Subject,
    pub alerts: Tracker,
    /// The first stays here until its result is stored, so a crash only repeats it.
    pub jobs: VecDeque<(Job, Timestamp)>,
    #[serde(rename = "told")]
    reported: Option<Reported>,
    #[serde(rename = "letters")]
    pub notes: Vec<PendingNote>,
    /// Of the alerts since it last opened.
    #[serde(default)]
    pub mentions: Mentions,
    /// Counts only where there is no group.
    #[serde(default)]
    pace: Pace,
    /// When its last alert ended, in the sender's words.
    #[serde(default)]
    ended: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Open,
    Recheck,
    Close,
    /// Closes an entry whose alerts were never resolved.
    Lapse,
}

/// What the ticket has been told since the entry opened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Reported {
    first: RunSummary,
    last: RunSummary,
    /// A run has made a plan or waited for a person. It is not started again, or each repeat would
    /// ask anew.
    acted: bool,
    /// The first run's. One outbox for all the notes keeps them in order on each route.
    outbox: OutboxId,
    /// For the closing note, which may come after the alerts of the next time.
    #[serde(default)]
    mentions: Mentions,
}

/// What one run found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunSummary {
    pub run: Option<String>,
    pub at: Timestamp,
    pub status: String,
    /// Where there is no group, that of `cluster_health`.
    pub verdict: Option<String>,
    /// The findings of `cluster_health`, only to be compared.
    #[serde(default)]
    pub faults: Vec<String>,
    pub lag: Option<i64>,
    /// Some partitions could not be read.
    pub lag_is_partial: bool,
    #[serde(default)]
    pub incident: Option<String>,
}

#[derive(Clone)]
pub struct RunResult {
    /// It made a plan, or waits for a person.
    pub acted: bool,
    pub seen: RunSummary,
    pub message: Message,
    pub outbox: OutboxId,
    /// Where a fault of the cluster blocks the group, what all such groups say in place of a note
    /// each.
    pub shared: Option<PendingNote>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingNote {
    pub outbox: OutboxId,
    pub message: Message,
    /// A route gets only one note of this name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub once: Option<String>,
}

impl Job {
    fn closes(self) -> bool {
        matches!(self, Self::Close | Self::Lapse)
    }
}

impl Reported {
    fn is_outdated_by(&self, seen: &RunSummary) -> bool {
        match (&self.last.verdict, &seen.verdict) {
            (Some(_), Some(_)) if self.last.faults != seen.faults => true,
            (Some(reported), Some(found)) if self.acted => reported != found,
            _ if self.acted => false,
            (reported, found) => reported != found || self.last.status != seen.status,
        }
    }
}

impl Entry {
    pub fn new(subject: Subject) -> Self {
        Self {
            subject,
            alerts: Tracker::default(),
            jobs: VecDeque::new(),
            reported: None,
            notes: Vec::new(),
            mentions: Mentions::default(),
            pace: Pace::default(),
            ended: None,
        }
    }

    /// Takes those alerts of one notification that are about the subject. Even none may end the
    /// entry.
    pub fn receive(&mut self, alerts: &[&Alert], group: &AlertGroup, now: Timestamp) {
        let mut job = match self.alerts.receive(alerts, group, now) {
            Some(Transition::Began) => Job::Open,
            Some(Transition::GoesOn) => Job::Recheck,
            Some(Transition::Resolved) => Job::Close,
            Some(Transition::Lapsed) => Job::Lapse,
            None => return,
        };
        if self.subject.group.is_none() {
            job = self.merged(job, now);
        }
        if job == Job::Open {
            self.mentions = Mentions::default();
        }
        if job == Job::Close {
            self.ended = alerts.iter().filter_map(|alert| alert.ends_at()).max();
        }
        let firing = alerts.iter().filter(|alert| alert.status == Status::Firing);
        firing.for_each(|alert| self.mentions.add(alert));
        let last = self.jobs.back().map(|(job, _)| *job);
        let is_covered = |last: Job| {
            last == job || (last, job) == (Job::Open, Job::Recheck) || last.closes() && job.closes()
        };
        if !last.is_some_and(is_covered) {
            self.jobs.push_back((job, now));
        }
    }

    /// Alerts about a cluster come and go in a storm. Only the first job, which may be under way, and
    /// the latest news are kept, and an entry that the ticket knows as open goes on.
    fn merged(&mut self, job: Job, now: Timestamp) -> Job {
        self.jobs.truncate(1);
        let is_recent = |reported: &Reported| between(reported.last.at, now) < QUIET_AFTER;
        match (self.jobs.front().map(|(first, _)| first.closes()), job) {
            (Some(true), Job::Recheck) => Job::Open,
            (Some(false), Job::Open) => Job::Recheck,
            (None, Job::Open) if self.reported.as_ref().is_some_and(is_recent) => Job::Recheck,
            _ => job,
        }
    }

    /// Whether its first job may begin. A closing one need not wait: the opening one before it has.
    pub fn is_due(&self, now: Timestamp) -> bool {
        self.pace.allows_a_run(now) || self.jobs.front().is_some_and(|(job, _)| job.closes())
    }

    /// Whether the job only needs a diagnosis, and not the subject's own runbook.
    pub fn needs_only_triage(&self, job: Job) -> bool {
        job.closes()
            || job == Job::Recheck
                && self
                    .reported
                    .as_ref()
                    .is_some_and(|reported| reported.acted)
    }

    /// The alerts behind the first job, for its incident.
    pub fn alerts_of_first_job(&self) -> Option<Alerts> {
        let (entry, &(job, heard)) = (self.subject.key(), self.jobs.front()?);
        Some(Alerts {
            subject: self.subject.of_incident(),
            state: match job {
                Job::Open | Job::Recheck => AlertState::Firing,
                Job::Close => AlertState::Resolved(self.ended.map_or(heard, |end| end.min(heard))),
                Job::Lapse => AlertState::Lapsed,
            },
            list: self.mentions_of_first_job().for_incident(&entry, heard),
            tickets: self.subject.tickets.clone(),
            entry,
            heard,
        })
    }

    fn mentions_of_first_job(&self) -> &Mentions {
        let has_reopened = self.jobs.iter().skip(1).any(|(job, _)| *job == Job::Open);
        match &self.reported {
            Some(reported) if has_reopened => &reported.mentions,
            _ => &self.mentions,
        }
    }

    /// Ends the first job, and says whether it made a note.
    pub fn conclude(&mut self, ran: RunResult) -> bool {
        let mentions = self.mentions_of_first_job().clone();
        let Some((job, _)) = self.jobs.pop_front() else {
            return false;
        };
        let RunResult {
            acted,
            mut seen,
            mut message,
            outbox,
            shared,
        } = ran;
        // A run that did not begin has no incident, and its note still belongs on the same ticket.
        if let Some(reported) = self
            .reported
            .as_ref()
            .filter(|_| job != Job::Open && seen.incident.is_none())
        {
            seen.incident.clone_from(&reported.last.incident);
            message.incident.clone_from(&seen.incident);
        }
        if self.subject.group.is_none() {
            self.pace.count_a_run(seen.at);
        }
        let message = notes::with_alerts(message, &mentions);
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
                    once: None,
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
                    once: None,
                };
                self.reported = Some(Reported {
                    last: seen,
                    acted: acted || reported.acted,
                    mentions,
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
                    mentions,
                });
                PendingNote {
                    outbox,
                    message,
                    once: None,
                }
            }
        };
        self.notes.push(shared.unwrap_or(note));
        true
    }

    pub fn is_idle(&self) -> bool {
        self.jobs.is_empty() && self.notes.is_empty()
    }

    pub fn is_over(&self) -> bool {
        self.is_idle() && self.alerts.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::serve::error::NotStarted;

    /// Hears one alert a second for ten minutes, runs each job as soon as it is due, and then waits
    /// for the rest. Gives the jobs that ran, and the number of notes.
    fn storm(alert: impl Fn(i64) -> (&'static str, i64)) -> (Vec<Job>, usize) {
        let subject = json!({ "group": null, "tickets": [] });
        let mut entry = Entry::new(serde_json::from_value(subject).unwrap());
        let mut jobs = Vec::new();
        for second in 0..900 {
            let now = Timestamp::from_timestamp(1_000_000 + second, 0).unwrap();
            if second < 600 {
                let (status, broker) = alert(second);
                let alert = json!({ "status": status, "labels": { "broker": broker } });
                let alert = serde_json::from_value(alert).unwrap();
                entry.receive(&[&alert], &AlertGroup::default(), now);
            }
            while let Some(&(job, _)) = entry.jobs.front().filter(|_| entry.is_due(now)) {
                let message = notes::unstarted(&entry.subject, &NotStarted::Crashed, now);
                let seen = json!({ "at": now, "status": "finished", "lag_is_partial": false });
                jobs.push(job);
                entry.conclude(RunResult {
                    acted: false,
                    seen: serde_json::from_value(seen).unwrap(),
                    message,
                    outbox: OutboxId::Queue(String::new()),
                    shared: None,
                });
            }
        }
        assert!(entry.jobs.is_empty());
        (jobs, entry.notes.len())
    }

    #[test]
    fn a_storm_of_alerts_makes_a_run_a_minute_and_one_note() {
        let (jobs, notes) = storm(|second| ("firing", second));
        assert_eq!((jobs.len(), notes), (13, 1));
    }

    #[test]
    fn alerts_that_come_and_go_make_a_note_a_minute_and_the_last_word_is_true() {
        let (jobs, notes) =
            storm(|second| (["firing", "resolved"][second as usize % 2], second / 2));
        assert!((10..=14).contains(&notes), "{jobs:?}");
        assert_eq!(jobs.last(), Some(&Job::Close));
    }
}
