//! What a run's events add up to. A live run and a replay go through the same `apply`.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::event::{Cause, Event, Operator, Outcome, Start, Stop, StoredBackup};
use super::line::{Damage, JournalEntry};
use super::outputs;
use super::place::Place;
use super::progress::Progress;
use super::reading::JournalError;
use super::writes::{Approval, Change, PlanState};
use crate::model::access::Identity;
use crate::model::cluster::ClusterInfo;
use crate::model::evidence::Evidence;
use crate::model::finding::Diagnosis;
use crate::model::incident::Membership;
use crate::model::section::StepSection;
use crate::model::time::Timestamp;

#[derive(Clone, Debug)]
pub struct RunState {
    pub start: Start,
    /// From the store, and not from the journal.
    pub place: Place,
    pub started: Timestamp,
    /// The time, count and hash of the last event.
    pub updated: Timestamp,
    pub events: usize,
    pub head: String,
    /// Who last started or resumed it.
    pub operator: Operator,
    pub cluster: Option<ClusterInfo>,
    /// The `steps` of expressions and JSON output; always an object.
    pub outputs: Value,
    pub(super) progress: Progress,
    /// The step that began last.
    pub current_step: Option<String>,
    pub group: Option<String>,
    pub evidence: BTreeMap<String, Evidence>,
    /// For each group that the run wrote to, how many samples it had by the last write.
    pub samples_before_write: BTreeMap<String, usize>,
    /// The latest for each group.
    pub diagnoses: BTreeMap<String, Diagnosis>,
    /// When each of those was made.
    pub diagnosed_at: BTreeMap<String, Timestamp>,
    /// Whether any came after the last write.
    pub is_diagnosed_since_write: bool,
    /// With the step that made each.
    pub sections: Vec<(String, StepSection)>,
    /// How many sections and timeline events there were when a person last answered or approved.
    pub seen: (usize, usize),
    pub backups: Vec<StoredBackup>,
    pub plans: Vec<PlanState>,
    /// The events that a person would want in a timeline, without bulky contents.
    pub timeline: Vec<(Timestamp, Event)>,
    pub abandoned: Option<Stop>,
    /// `None` while the run is under way, and after a crash.
    pub stop: Option<Stop>,
    pub undone_by: Option<String>,
    /// The main one first.
    pub incidents: Vec<Membership>,
}

impl RunState {
    pub fn begin(first: JournalEntry, mut place: Place) -> Result<Self, JournalError> {
        let Event::Started(start) = first.event else {
            return Err(JournalError::Damaged {
                seq: 1,
                damage: Damage::NoStart,
            });
        };
        if let Some(url) = &start.server {
            place.flags = vec!["--server".into(), url.clone()];
        }
        Ok(Self {
            operator: start.operator.clone(),
            start: *start,
            place,
            started: first.at,
            updated: first.at,
            events: first.seq,
            head: first.hash,
            cluster: None,
            outputs: Value::Object(Map::new()),
            progress: Progress::default(),
            current_step: None,
            group: None,
            evidence: BTreeMap::new(),
            samples_before_write: BTreeMap::new(),
            diagnoses: BTreeMap::new(),
            diagnosed_at: BTreeMap::new(),
            is_diagnosed_since_write: false,
            sections: Vec::new(),
            seen: (0, 0),
            backups: Vec::new(),
            plans: Vec::new(),
            timeline: Vec::new(),
            abandoned: None,
            stop: None,
            undone_by: None,
            incidents: Vec::new(),
        })
    }

    pub fn apply(
        &mut self,
        JournalEntry {
            seq,
            at,
            event,
            hash,
            ..
        }: JournalEntry,
    ) {
        (self.updated, self.events, self.head) = (at, seq, hash);
        match event {
            Event::Started(_) => {}
            Event::Connected(cluster) => self.cluster = Some(cluster),
            Event::StepFinished {
                step,
                mut output,
                files,
            } => {
                self.place.resolve(&mut output, &files);
                self.finish(&step, Some(output));
            }
            Event::Filed { incidents } => self.incidents = incidents,
            Event::Focused { group } => self.group = Some(group),
            Event::Observed { group, observation } => {
                self.evidence
                    .entry(group)
                    .or_insert_with_key(|group| Evidence::new(group))
                    .add(observation);
            }
            Event::Diagnosed { group, diagnosis } => {
                self.diagnosed_at.insert(group.clone(), at);
                self.diagnoses.insert(group, diagnosis);
                self.is_diagnosed_since_write = true;
            }
            Event::SectionAdded { step, section } => self.sections.push((step, section)),
            Event::BackedUp(backup) => self.backups.push(backup),
            Event::Planned(mut plan) => {
                for file in plan.files_mut().filter(|file| file.is_relative()) {
                    *file = self.place.file(&file.to_string_lossy()).into();
                }
                self.plans.push(PlanState::new(plan));
            }
            event => {
                self.follow(at, &event);
                self.apply_timed(at, &event);
                self.timeline.push((at, event));
            }
        }
    }

    fn apply_timed(&mut self, at: Timestamp, event: &Event) {
        if matches!(event, Event::Answered { .. } | Event::Approved { .. }) {
            self.seen = (self.sections.len(), self.timeline.len());
        }
        match event {
            Event::Resumed(operator) => (self.operator, self.stop) = (operator.clone(), None),
            Event::Cautioned { plan, caution } => {
                self.change_plan(plan, |plan| plan.cautions.push(caution.clone()))
            }
            Event::Endorsed { plan, by, identity } => {
                let approval = self.approval(by, *identity, at);
                self.change_plan(plan, |plan| plan.endorsed = Some(approval))
            }
            Event::Approved { plan, by, identity } => {
                let approval = self.approval(by, *identity, at);
                self.change_plan(plan, |plan| plan.approved = Some(approval))
            }
            Event::Declined { plan, by } => {
                self.change_plan(plan, |plan| plan.declined_by = Some(by.clone()))
            }
            Event::WriteBegun {
                plan,
                action,
                items,
            } => {
                self.change_plan(plan, |plan| plan.set(*action, items, &not_read_back()));
                self.is_diagnosed_since_write = false;
                self.count_samples();
            }
            Event::WriteRead {
                plan,
                action,
                items,
                outcome,
            } => {
                self.change_plan(plan, |plan| plan.set(*action, items, outcome));
            }
            Event::InverseBegun { plan, action } => {
                self.change_plan(plan, |plan| {
                    _ = plan.inverses.insert(*action, not_read_back())
                });
            }
            Event::InverseRead {
                plan,
                action,
                outcome,
            } => {
                self.change_plan(plan, |plan| {
                    _ = plan.inverses.insert(*action, outcome.clone())
                });
            }
            Event::ConsumersStopped { plan, .. } => {
                self.change_plan(plan, |plan| plan.stopped = Some(at));
                self.count_samples();
            }
            Event::WithinBounds { plan, .. } => {
                self.change_plan(plan, |plan| plan.is_within_bounds = true)
            }
            Event::RestartBegun { plan, .. } => {
                self.change_plan(plan, |plan| _ = plan.inverses.insert(0, not_read_back()))
            }
            Event::RestartRead { plan, outcome, .. } => self.change_plan(plan, |plan| {
                plan.inverses.insert(0, outcome.clone());
                plan.restarted = (*outcome == Outcome::Applied).then_some(at);
            }),
            Event::Abandoned(stop) => self.abandoned = Some(stop.clone()),
            Event::Stopped(stop) => self.stop = Some(stop.clone()),
            Event::UndoneBy { run } => self.undone_by = Some(run.clone()),
            _ => {}
        }
    }

    fn approval(&self, name: &str, identity: Identity, at: Timestamp) -> Approval {
        let by = Operator {
            name: name.into(),
            ..self.operator.clone()
        };
        Approval { by, identity, at }
    }

    fn count_samples(&mut self) {
        self.samples_before_write = self
            .evidence
            .iter()
            .map(|(group, evidence)| (group.clone(), evidence.samples.len()))
            .collect();
    }

    fn change_plan(&mut self, id: &str, change: impl FnOnce(&mut PlanState)) {
        if let Some(plan) = self.plans.iter_mut().find(|state| state.plan.id == id) {
            change(plan);
        }
    }

    /// Replaces the step's latest section, and its output if it finished, in a copy that is only
    /// for display.
    pub fn overlay(&mut self, step: &str, section: StepSection, output: Value) {
        if let Some((_, recorded)) = self.sections.iter_mut().rfind(|(maker, _)| maker == step) {
            *recorded = section;
        }
        if self.is_done(step) {
            *outputs::slot(&mut self.outputs, step) = output;
        }
    }

    /// The id of the incident that it is mainly about.
    pub fn incident(&self) -> Option<&str> {
        self.incidents.first().map(|it| it.incident.as_str())
    }

    pub fn plan(&self, id: &str) -> Option<&PlanState> {
        self.plans.iter().find(|state| state.plan.id == id)
    }

    /// The exact plan that the gate made from a plan with bounds.
    pub fn exact_plan(&self, bounded: &str) -> Option<&PlanState> {
        self.followers(bounded).find(|it| it.plan.bounds.is_none())
    }

    /// The plan with new bounds that took the place of this one.
    pub fn renewed_plan(&self, bounded: &str) -> Option<&PlanState> {
        self.followers(bounded).find(|it| it.plan.bounds.is_some())
    }

    fn followers<'a>(&'a self, id: &str) -> impl Iterator<Item = &'a PlanState> {
        let plans = self.plans.iter();
        plans.filter(move |state| state.plan.follows.as_deref() == Some(id))
    }

    /// Who approved the plan or else its bounds, and when.
    pub fn approval_of<'a>(&'a self, state: &'a PlanState) -> Option<&'a Approval> {
        match &state.plan.follows {
            Some(bounded) if state.is_within_bounds => self.plan(bounded)?.approved.as_ref(),
            _ => state.approved.as_ref(),
        }
    }

    /// Whether the run has stopped an app, and has yet to start it again.
    pub fn owes_restart(&self) -> bool {
        let is_stopped = |plan: &PlanState| plan.stop_in_effect().is_some();
        self.undone_by.is_none() && self.plans.iter().any(is_stopped)
    }

    pub fn output(&self, step: &str) -> Option<&Value> {
        outputs::find(&self.outputs, step)
    }

    /// A run with no recorded stop was cut off, as far as its journal can tell.
    pub fn cause(&self) -> Cause {
        self.stop
            .as_ref()
            .map_or(Cause::Interrupted, |stop| stop.cause)
    }

    pub fn change(&self) -> Change {
        self.plans
            .iter()
            .map(PlanState::change)
            .max()
            .unwrap_or(Change::None)
    }

    /// Whether `resume` has anything left to do.
    pub fn is_over(&self) -> bool {
        match self.cause() {
            Cause::Finished => true,
            _ if self.owes_restart() => false,
            Cause::Waiting => false,
            // Only a run that restarted its consumers is given up for an interrupt.
            Cause::Interrupted => {
                let is_interrupted = |stop: &Stop| stop.cause == Cause::Interrupted;
                self.stop.is_some() && self.abandoned.as_ref().is_some_and(is_interrupted)
            }
            _ => self.abandoned.is_some() && self.change().is_settled(),
        }
    }

    /// The stop at which it waits for a person.
    pub fn waiting(&self) -> Option<&Stop> {
        let stop = self.stop.as_ref().filter(|_| self.undone_by.is_none());
        stop.filter(|stop| stop.cause == Cause::Waiting)
    }

    pub fn waiting_plan(&self) -> Option<&PlanState> {
        self.plan(self.waiting()?.plan.as_ref()?)
    }

    /// `STEP=ANSWER`, where the run waits at a question that has a likely answer.
    pub fn suggested_reply(&self) -> Option<String> {
        let waiting = self.stop.as_ref()?.step.as_ref()?;
        self.timeline
            .iter()
            .rev()
            .find_map(|(_, event)| match event {
                Event::Suggested { step, answer } if step == waiting => {
                    Some(format!("{step}={answer}"))
                }
                _ => None,
            })
    }

    /// The diagnosed groups, the most urgent first.
    pub fn ranked(&self) -> Vec<(&str, &Diagnosis, Option<i64>)> {
        let lag = |group: &str| self.evidence.get(group)?.latest()?.total_lag();
        let mut groups: Vec<_> = self
            .diagnoses
            .iter()
            .map(|(group, found)| (group.as_str(), found, lag(group)))
            .collect();
        groups.sort_by_key(|&(group, diagnosis, lag)| {
            (diagnosis.urgency(), std::cmp::Reverse(lag), group)
        });
        groups
    }

    /// The latest backup that covers the group.
    pub fn backup_of(&self, group: &str) -> Option<&StoredBackup> {
        self.backups
            .iter()
            .rfind(|stored| stored.backup.groups.iter().any(|name| name == group))
    }
}

fn not_read_back() -> Outcome {
    Outcome::Unknown("the run ended before it was read back".into())
}
