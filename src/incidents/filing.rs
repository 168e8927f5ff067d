//! What a run, as it stands, means for the incidents. This works on copies, and stores nothing.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::concerns::{Concern, Health, Sighting, Tie};
use super::{Alerts, RELAPSE, records};
use crate::journal::RunState;
use crate::model::cluster::Source;
use crate::model::digest::sha256;
use crate::model::finding::{Certainty, FindingKind};
use crate::model::incident::{Incident, Seen, Subject, Turn, TurnKind};
use crate::model::time::{Timestamp, between};
use crate::store::{Store, StoreError};

#[derive(Clone, Copy)]
pub(super) struct Occasion<'a> {
    pub store: &'a Store,
    pub state: &'a RunState,
    pub alerts: Option<&'a Alerts>,
    /// On the run's clock.
    pub now: Timestamp,
    /// Only now do alerts open an incident, since the diagnosis says whose it is.
    pub is_stopping: bool,
    /// It has finished, and left nothing half done.
    pub may_close: bool,
}

pub(super) struct Filing<'a> {
    on: Occasion<'a>,
    /// By the subject's group, the latest incident of each subject that was looked up.
    latest: BTreeMap<Option<String>, Option<Draft>>,
    /// The keys of those that the run joins, the main one first.
    joined: Vec<Option<String>>,
}

#[derive(Clone)]
pub(super) struct Draft {
    pub incident: Incident,
    /// `None` for a new one.
    pub stored: Option<Incident>,
}

/// What finds the subject's latest incident: by the cluster's id, and by its address.
pub(super) fn keys(state: &RunState, subject: &Subject) -> [Option<String>; 2] {
    let key =
        |kind, name| sha256(json!([state.start.source, kind, name, subject.group()]).to_string());
    [
        state.cluster.as_ref().map(|it| key("id", &it.id)),
        state.start.address.as_ref().map(|it| key("address", it)),
    ]
}

impl<'a> Filing<'a> {
    /// The incidents that the run joins, the main one first.
    pub fn work_out(on: Occasion<'a>, concerns: &[Concern]) -> Result<Vec<Draft>, StoreError> {
        let mut filing = Self {
            on,
            latest: BTreeMap::new(),
            joined: Vec::new(),
        };
        for concern in concerns {
            filing.file(concern)?;
        }
        let Self {
            mut latest, joined, ..
        } = filing;
        Ok(joined
            .iter()
            .filter_map(|key| latest.remove(key)?)
            .collect())
    }

    fn file(&mut self, concern: &Concern) -> Result<(), StoreError> {
        let Concern { subject, tie, .. } = concern;
        let sighting = concern.sighting.as_ref().filter(|it| self.is_recent(it.at));
        let alerts = self
            .on
            .alerts
            .filter(|it| it.subject.group() == subject.group());
        let Some(group) = subject.group() else {
            return self.file_own(subject, tie, sighting, alerts, true);
        };
        if sighting.is_some_and(|it| it.health == Health::Blocked) {
            self.file_own(&Subject::Cluster, tie, sighting, alerts, true)?;
            if self.joined.contains(&None)
                && let Some(fault) = self.latest(&Subject::Cluster)?.filter(|it| it.is_open())
            {
                fault.blocked.insert(group, true);
            }
            return self.file_own(subject, tie, None, alerts, false);
        }
        let is_covered = self.is_covered(&group, sighting, alerts)?;
        let has_own_trouble =
            sighting.is_some_and(|it| matches!(it.health, Health::Troubled | Health::AfterLoss));
        self.file_own(
            subject,
            tie,
            sighting,
            alerts,
            has_own_trouble || !is_covered,
        )?;
        if is_covered {
            self.file_after_block(group, sighting, alerts)?;
        }
        Ok(())
    }

    /// Whether the run still belongs to a fault of the cluster that blocked the group.
    fn is_covered(
        &mut self,
        group: &str,
        sighting: Option<&Sighting>,
        alerts: Option<&Alerts>,
    ) -> Result<bool, StoreError> {
        let now = self.on.now;
        let Some(fault) = self.latest(&Subject::Cluster)? else {
            return Ok(false);
        };
        let Some(&is_blocked) = fault.blocked.get(group) else {
            return Ok(false);
        };
        let is_catching_up = sighting.is_some_and(|it| it.health == Health::CatchingUp);
        Ok(fault.is_open() && is_blocked
            || match alerts {
                Some(alerts) => alerts.are_in(fault),
                None => is_catching_up && is_current(fault, now),
            })
    }

    fn file_after_block(
        &mut self,
        group: String,
        sighting: Option<&Sighting>,
        alerts: Option<&Alerts>,
    ) -> Result<(), StoreError> {
        let on = self.on;
        let Some(fault) = self.latest(&Subject::Cluster)? else {
            return Ok(());
        };
        on.join(fault, alerts);
        if let Some(sighting) = sighting.filter(|it| on.is_news(fault, it) && !it.misses_a_broker)
            && !matches!(sighting.health, Health::CatchingUp | Health::Unclear)
        {
            fault.blocked.insert(group, false);
            if !fault.is_faulty && fault.blocked.values().all(|is_blocked| !is_blocked) {
                on.close(fault);
            }
        }
        self.mark_joined(&Subject::Cluster);
        Ok(())
    }

    /// Files the run under the subject's own incident.
    fn file_own(
        &mut self,
        subject: &Subject,
        tie: &Tie,
        sighting: Option<&Sighting>,
        alerts: Option<&Alerts>,
        may_open: bool,
    ) -> Result<(), StoreError> {
        let on = self.on;
        let latest = self.latest(subject)?;
        let known = latest.as_deref();
        let sighting = sighting.filter(|it| known.is_none_or(|known| on.is_news(known, it)));
        let knows_alerts = alerts
            .zip(known)
            .is_some_and(|(alerts, it)| alerts.are_in(it));
        let is_new_alert =
            on.is_stopping && !knows_alerts && alerts.is_some_and(Alerts::are_firing);
        let is_new_trouble = sighting.is_some_and(|it| it.may_open && on.is_trouble(it, known));
        let opens = may_open && (is_new_trouble || is_new_alert);
        match latest {
            Some(incident) if incident.is_open() => {}
            Some(incident) if opens && is_current(incident, on.now) => {
                on.turn(incident, TurnKind::Reopened)
            }
            _ if opens => self.open(subject)?,
            Some(incident) if knows_alerts || on.belongs_to(incident, tie) => {}
            _ => return Ok(()),
        }
        if let Some(incident) = self.latest(subject)? {
            on.join(incident, alerts);
            if let Some(sighting) = sighting.filter(|_| incident.is_open()) {
                on.weigh(incident, sighting);
            }
        }
        self.mark_joined(subject);
        Ok(())
    }

    fn open(&mut self, subject: &Subject) -> Result<(), StoreError> {
        let start = &self.on.state.start;
        let replay = (subject.group()).and_then(|group| replay_behind(self.on.state, &group));
        let earlier = self.latest(subject)?;
        let replay = replay.filter(|run| earlier.is_none_or(|it| !it.runs.contains(run)));
        let drafts = self.latest.values().flatten();
        let taken: Vec<&str> = drafts.map(|it| it.incident.id.as_str()).collect();
        let mut incident = Incident {
            id: records::new_id(self.on.store, &taken)?,
            source: start.source,
            cluster: None,
            address: start.address.clone(),
            connection: start.connection.clone(),
            subject: subject.clone(),
            trouble: None,
            latest: None,
            blocked: BTreeMap::new(),
            is_faulty: false,
            tickets: Vec::new(),
            runs: Vec::from_iter(replay),
            plans: BTreeSet::new(),
            alerts: Vec::new(),
            notes: Vec::new(),
            turns: Vec::new(),
        };
        self.on.turn(&mut incident, TurnKind::Opened);
        let draft = Draft {
            incident,
            stored: None,
        };
        self.latest.insert(subject.group(), Some(draft));
        Ok(())
    }

    fn latest(&mut self, subject: &Subject) -> Result<Option<&mut Incident>, StoreError> {
        let key = subject.group();
        if !self.latest.contains_key(&key) {
            let draft = self.look_up(subject)?.map(|incident| Draft {
                stored: Some(incident.clone()),
                incident,
            });
            self.latest.insert(key.clone(), draft);
        }
        let draft = self.latest.get_mut(&key).and_then(Option::as_mut);
        Ok(draft.map(|draft| &mut draft.incident))
    }

    /// An address stands in only while the cluster's id is not known, to the run or to the incident.
    fn look_up(&self, subject: &Subject) -> Result<Option<Incident>, StoreError> {
        let Occasion { store, state, .. } = self.on;
        let read = |key: Option<String>| key.map_or(Ok(None), |key| records::latest(store, &key));
        let [id, address] = keys(state, subject);
        let by_id = read(id)?;
        if by_id.as_ref().is_some_and(Incident::is_open) {
            return Ok(by_id);
        }
        let stands_in =
            |it: &Incident| state.cluster.is_none() || it.cluster.is_none() && it.is_open();
        Ok(read(address)?.filter(stands_in).or(by_id))
    }

    fn mark_joined(&mut self, subject: &Subject) {
        let key = subject.group();
        if !self.joined.contains(&key) {
            self.joined.push(key);
        }
    }

    fn is_recent(&self, at: Timestamp) -> bool {
        between(at, self.on.now) < RELAPSE
    }
}

impl Occasion<'_> {
    /// Whether nothing later has overtaken it. Each rehearsal's clock starts anew, so there the
    /// order of filing counts.
    fn is_news(&self, incident: &Incident, sighting: &Sighting) -> bool {
        if incident.source != Source::Live {
            return incident.is_open() || !incident.runs.contains(&self.state.start.run);
        }
        let seen = incident.latest.map(|seen| seen.at);
        Some(sighting.at) >= seen.max(incident.closed())
    }

    /// A loss that the incident has dealt with stays in the group's history for a while.
    fn is_trouble(&self, sighting: &Sighting, latest: Option<&Incident>) -> bool {
        let accounts_for_it = |incident: &Incident| {
            let cause = incident.trouble.as_ref().map(|it| it.cause);
            is_current(incident, self.now)
                && (!incident.plans.is_empty() || cause == Some(FindingKind::OffsetsSkipped))
        };
        match sighting.health {
            Health::Troubled | Health::Blocked | Health::CatchingUp => true,
            Health::AfterLoss => !latest.is_some_and(accounts_for_it),
            Health::Recovered | Health::Unclear => false,
        }
    }

    /// Whether a closed incident takes the run.
    fn belongs_to(&self, incident: &Incident, tie: &Tie) -> bool {
        let has = |id: &String| incident.runs.contains(id) || incident.plans.contains(id);
        has(&self.state.start.run)
            || match tie {
                Tie::Looks => false,
                Tie::FollowsUp(ids) if ids.iter().any(has) => true,
                Tie::Changes | Tie::FollowsUp(_) => is_current(incident, self.now),
            }
    }

    fn join(&self, incident: &mut Incident, alerts: Option<&Alerts>) {
        let state = self.state;
        if !incident.runs.contains(&state.start.run) {
            incident.runs.push(state.start.run.clone());
        }
        let begun = state.plans.iter().filter(|plan| plan.is_begun());
        incident
            .plans
            .extend(begun.map(|plan| plan.plan.id.clone()));
        if let Some(cluster) = &state.cluster {
            incident.cluster.get_or_insert_with(|| cluster.id.clone());
        }
        if let Some(alerts) = alerts.filter(|_| self.is_stopping) {
            alerts.add_to(incident);
        }
    }

    fn weigh(&self, incident: &mut Incident, sighting: &Sighting) {
        let Sighting {
            at, health, found, ..
        } = sighting;
        // Tasks that run do not end a lag that a diagnosis has found.
        let has_lag = (incident.latest).is_some_and(|seen| {
            !matches!(
                seen.verdict,
                FindingKind::ConnectorFailed | FindingKind::Healthy
            )
        });
        if *health == Health::Unclear || sighting.is_of_tasks && has_lag {
            return;
        }
        incident.latest = Some(Seen {
            at: *at,
            verdict: found.verdict,
        });
        // Only a skip that somebody approved ends an incident.
        let has_recovered = *health == Health::Recovered
            || *health == Health::AfterLoss && !incident.plans.is_empty();
        if incident.subject == Subject::Cluster && *health != Health::Blocked {
            incident.is_faulty = !has_recovered;
        }
        if has_recovered {
            incident
                .blocked
                .values_mut()
                .for_each(|is_blocked| *is_blocked = false);
            return self.close(incident);
        }
        // Once a remedy is under way, a verdict may only describe that: stopped consumers, say.
        let explains_more = incident.trouble.as_ref().is_none_or(|kept| {
            let is_surer =
                (kept.certainty, found.certainty) == (Certainty::Likely, Certainty::Certain);
            incident.plans.is_empty()
                && (kept.verdict == FindingKind::CatchingUp && found.verdict < kept.verdict
                    || is_surer
                        && found.verdict <= kept.verdict
                        && found.verdict != FindingKind::NoConsumers)
        });
        if explains_more {
            incident.trouble = Some(found.clone());
        }
    }

    /// Under `serve`, an alert that still fires would reopen it with its next notification.
    fn close(&self, incident: &mut Incident) {
        let is_held = self
            .alerts
            .is_some_and(|alerts| alerts.any_fires_in(incident));
        if self.may_close && incident.is_open() && !is_held {
            self.turn(incident, TurnKind::Closed);
        }
    }

    fn turn(&self, incident: &mut Incident, kind: TurnKind) {
        let operator = &self.state.operator;
        incident.turns.push(Turn {
            at: self.now,
            kind,
            by: operator.name.clone(),
            run: Some(self.state.start.run.clone()),
            reason: operator.reason.clone(),
        });
    }
}

/// The run whose rewind made the group's lag. It ended before there was an incident to join.
fn replay_behind(state: &RunState, group: &str) -> Option<String> {
    let rewind = state
        .evidence
        .get(group)?
        .history
        .as_ref()?
        .set_back
        .first()?;
    (state.diagnoses.get(group)?.cause() == FindingKind::OffsetsRewound).then(|| rewind.run.clone())
}

/// Open, or closed a short while ago.
pub fn is_current(incident: &Incident, now: Timestamp) -> bool {
    incident
        .closed()
        .is_none_or(|closed| between(closed, now) < RELAPSE)
}

/// The latest incident of the one group that the run looked at. People look once more after the
/// recovery, and such a run joins nothing.
pub fn looked_back_at(store: &Store, state: &RunState) -> Result<Option<Incident>, StoreError> {
    let key = sole_group_key(state).filter(|_| state.incident().is_none());
    key.map_or(Ok(None), |key| records::latest(store, &key))
}

/// By the cluster's id. `None` unless the run looked at exactly one group.
pub(super) fn sole_group_key(state: &RunState) -> Option<String> {
    let [group] = &Vec::from_iter(state.evidence.keys())[..] else {
        return None;
    };
    let [by_id, _] = keys(state, &Subject::Group(group.to_string()));
    by_id
}
