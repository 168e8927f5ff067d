//! All the alerts about one subject, the work that they call for, and the notes that wait to go out.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::alert::{Alert, Status};
use super::notes;
use super::rules::Subject;
use crate::delivery::Message;
use crate::model::time::{Timestamp, between};

/// An alert that is not heard of for this long has ended unseen. Alertmanager repeats every four hours by default.
pub const FORGOTTEN_AFTER: Duration = Duration::from_secs(24 * 3600);
/// For this long after its end, an alert that fires again with the same start is a late copy.
const LATE_COPIES: Duration = Duration::from_secs(600);
const MOST_ALERTS: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Incident {
    pub subject: Subject,
    /// By identity.
    alerts: BTreeMap<String, Heard>,
    /// The first stays here until its result is stored, so a crash only repeats it.
    pub jobs: VecDeque<(Job, Timestamp)>,
    told: Option<Told>,
    pub letters: Vec<Letter>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Heard {
    began: Option<Timestamp>,
    last: Timestamp,
    firing: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Open,
    Recheck,
    Close,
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

impl Heard {
    fn is_remembered(&self, now: Timestamp) -> bool {
        between(self.last, now) < if self.firing { FORGOTTEN_AFTER } else { LATE_COPIES }
    }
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
        Self { subject, alerts: BTreeMap::new(), jobs: VecDeque::new(), told: None, letters: Vec::new() }
    }

    /// Takes the alerts of one notification together, so that one ending as another starts closes nothing.
    pub fn hear(&mut self, alerts: &[&Alert], now: Timestamp) {
        self.alerts.retain(|_, heard| heard.is_remembered(now));
        let firing_before: Vec<(String, Option<Timestamp>)> =
            self.alerts.iter().filter(|(_, heard)| heard.firing).map(|(id, heard)| (id.clone(), heard.began)).collect();
        let mut fired = false;
        for alert in alerts {
            fired |= self.hear_one(alert, now);
        }
        // Alerts that all start anew have ended in between, though nobody said so.
        let goes_on = firing_before.iter().any(|(id, began)| self.alerts[id].began == *began);
        let is_looking = matches!(self.jobs.back(), Some((Job::Open | Job::Recheck, _)));
        let job = match self.alerts.values().any(|heard| heard.firing) {
            false if !firing_before.is_empty() => Job::Close,
            true if !goes_on => Job::Open,
            true if fired && !is_looking => Job::Recheck,
            _ => return,
        };
        if self.jobs.back().is_none_or(|(last, _)| *last != job) {
            self.jobs.push_back((job, now));
        }
    }

    /// Whether it counts as firing now.
    fn hear_one(&mut self, alert: &Alert, now: Timestamp) -> bool {
        let (identity, firing) = (alert.identity(), alert.status == Status::Firing);
        let is_stale = match self.alerts.get(&identity) {
            Some(known) if alert.starts_at.is_none() => !known.firing && !firing,
            Some(known) if known.firing => alert.starts_at < known.began,
            Some(known) => alert.starts_at <= known.began,
            None => self.alerts.len() >= MOST_ALERTS,
        };
        if !is_stale {
            self.alerts.insert(identity, Heard { began: alert.starts_at, last: now, firing });
        }
        firing && !is_stale
    }

    /// Whether the job only needs a diagnosis, and not the subject's own runbook.
    pub fn needs_only_triage(&self, job: Job) -> bool {
        job == Job::Close || job == Job::Recheck && self.told.as_ref().is_some_and(|told| told.acted)
    }

    /// Ends the first job, and says whether it made a note.
    pub fn conclude(&mut self, ran: Ran) -> bool {
        let Some((job, _)) = self.jobs.pop_front() else { return false };
        let Ran { acted, seen, message, outbox } = ran;
        let letter = match (job, self.told.take()) {
            (Job::Close, Some(told)) => {
                Letter { outbox: told.outbox, message: notes::closing(&self.subject, &told.first, &seen, message) }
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

    pub fn is_over(&self, now: Timestamp) -> bool {
        self.is_idle() && !self.alerts.values().any(|heard| heard.is_remembered(now))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Job::{Close, Open, Recheck};
    use super::*;

    /// Each notification is a minute of the day and alerts such as `a+1`: its name, firing or not, and when it began.
    fn jobs(notifications: &[(i64, &str)]) -> Vec<Job> {
        let stored = include_str!("../../fixtures/serve/incident.json");
        let mut incident = Incident::new(serde_json::from_str::<Incident>(stored).unwrap().subject);
        let time = |minute: i64| Timestamp::from_timestamp(minute * 60, 0).unwrap();
        let alert = |word: &str| -> Alert {
            let status = if word.contains('+') { "firing" } else { "resolved" };
            let began = time(word[2..].parse().unwrap());
            serde_json::from_value(json!({ "status": status, "labels": { "n": word[..1] }, "startsAt": began }))
                .unwrap()
        };
        let mut jobs = Vec::new();
        for (minute, words) in notifications {
            let alerts: Vec<Alert> = words.split(' ').map(alert).collect();
            incident.hear(&alerts.iter().collect::<Vec<_>>(), time(*minute));
            jobs.extend(incident.jobs.drain(..).map(|(job, _)| job));
        }
        jobs
    }

    #[test]
    fn an_incident_closes_with_its_last_alert() {
        assert_eq!(
            jobs(&[(1, "a+0 b+0"), (2, "a-0 b+0"), (3, "b-0 c+2"), (4, "c-2")]),
            [Open, Recheck, Recheck, Close]
        );
    }

    #[test]
    fn late_copies_change_nothing() {
        assert_eq!(
            jobs(&[(1, "a+0"), (2, "a-0"), (3, "a+0"), (3, "a-0"), (5, "a+4"), (6, "a-0")]),
            [Open, Close, Open]
        );
        assert_eq!(jobs(&[(1, "a-0"), (1, "a+0")]), []);
    }

    #[test]
    fn an_end_that_was_never_sent_does_not_silence_the_next_incident() {
        assert_eq!(jobs(&[(1, "a+0"), (60, "a+59")]), [Open, Open]);
        assert_eq!(jobs(&[(1, "a+0"), (2000, "b+1999"), (2001, "b-1999")]), [Open, Open, Close]);
    }
}
