//! What a run is about, and what it saw of each. It is all derived from the run's state.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::journal::{Event, RunState};
use crate::model::action::{Action, AdminAction};
use crate::model::admin::{Configuration, Purpose, TransactionAbort};
use crate::model::connector_change::{ConnectorReset, ConnectorRestart};
use crate::model::evidence::{Evidence, Sample};
use crate::model::finding::{Certainty, Diagnosis, FindingKind};
use crate::model::incident::{Subject, Trouble};
use crate::model::time::Timestamp;

/// How many incidents a survey of many groups may open.
const MAX_OPENED: usize = 20;

pub(super) struct Concern {
    pub subject: Subject,
    pub tie: Tie,
    pub sighting: Option<Sighting>,
}

/// In rising order of how long a closed incident still takes the run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tie {
    Looks,
    Changes,
    /// It changes what these runs or plans did, and so is part of their incident at any time.
    FollowsUp(Vec<String>),
}

pub(super) struct Sighting {
    pub at: Timestamp,
    pub health: Health,
    /// The diagnosis, whatever the health.
    pub found: Trouble,
    pub may_open: bool,
    /// A broker that the group needs is missing, though the group may get by.
    pub misses_a_broker: bool,
    /// It rests on a connector's state alone, which says nothing of lag.
    pub is_of_tasks: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Health {
    Troubled,
    /// By a fault of the cluster.
    Blocked,
    CatchingUp,
    /// It keeps up, after it skipped many records.
    AfterLoss,
    /// Seen whole, and healthy.
    Recovered,
    Unclear,
}

/// The subjects that the run names or changes. Those that it diagnoses are added to them.
fn ties(state: &RunState) -> Vec<(Subject, Tie)> {
    let given = |input: &str| {
        let names = match state.start.inputs.get(input) {
            Some(Value::Array(names)) => names.as_slice(),
            name => name.map(std::slice::from_ref).unwrap_or_default(),
        };
        names.iter().filter_map(Value::as_str).map(str::to_owned)
    };
    let groups = given("group")
        .chain(state.group.clone())
        .map(Subject::Group);
    let named = given("connector").map(Subject::Connector).chain(groups);
    let mut ties: Vec<_> = named.map(|subject| (subject, Tie::Looks)).collect();
    ties.extend(health_step(state).map(|_| (Subject::Cluster, Tie::Looks)));

    let undone = state.start.undoes.clone();
    let change = undone.map_or(Tie::Changes, |run| Tie::FollowsUp(vec![run]));
    for action in state.plans.iter().flat_map(|plan| plan.plan.all_actions()) {
        match action {
            Action::Offsets(action) => {
                ties.push((Subject::Group(action.group.clone()), change.clone()))
            }
            Action::App(action) => {
                ties.push((Subject::Group(action.group.clone()), change.clone()))
            }
            Action::Admin(
                AdminAction::RestartConnector(ConnectorRestart { connector, .. })
                | AdminAction::ResetConnector(ConnectorReset { connector, .. }),
            ) => ties.push((Subject::Connector(connector.clone()), change.clone())),
            Action::Admin(AdminAction::SetQuota(_)) => {
                let subject = state.group.clone().map_or(Subject::Cluster, Subject::Group);
                ties.push((subject, change.clone()))
            }
            Action::Admin(AdminAction::Redrive(action)) => {
                let plans = Vec::from_iter(given("plan"));
                let tie = if plans.is_empty() {
                    Tie::Changes
                } else {
                    Tie::FollowsUp(plans)
                };
                let groups = action.groups.iter().cloned().map(Subject::Group);
                ties.extend(groups.map(|group| (group, tie.clone())));
            }
            Action::Admin(
                AdminAction::Configure(Configuration {
                    purpose: Purpose::Setting,
                    readers,
                    ..
                })
                | AdminAction::AbortTransaction(TransactionAbort { readers, .. }),
            ) => {
                let readers = readers.iter().cloned().map(Subject::Group);
                let subjects = [Subject::Cluster].into_iter().chain(readers);
                ties.extend(subjects.map(|subject| (subject, change.clone())));
            }
            Action::Admin(
                AdminAction::Reassign(_) | AdminAction::RestartBroker(_) | AdminAction::Elect(_),
            ) => ties.push((Subject::Cluster, change.clone())),
            _ => {}
        }
    }
    ties
}

/// Each subject once, the most urgent first.
pub(super) fn of(state: &RunState) -> Vec<Concern> {
    let mut concerns = diagnosed(state);
    let mut places: BTreeMap<_, _> =
        (concerns.iter().map(|it| it.subject.group()).zip(0..)).collect();
    for (subject, tie) in ties(state) {
        let place = *places.entry(subject.group()).or_insert(concerns.len());
        match concerns.get_mut(place) {
            Some(known) => known.tie = tie.max(known.tie.clone()),
            None => concerns.push(Concern {
                sighting: match &subject {
                    Subject::Cluster => cluster_health(state),
                    Subject::Connector(name) => super::tasks::sighting(state, name),
                    Subject::Group(_) => None,
                },
                subject,
                tie,
            }),
        }
    }
    concerns
}

/// Whether it only looks at many groups. Such a report is not for one group's tickets.
pub(super) fn is_survey(concerns: &[Concern]) -> bool {
    let groups = concerns.iter().filter(|it| it.subject != Subject::Cluster);
    groups.count() > 1 && concerns.iter().all(|it| it.tie == Tie::Looks)
}

fn diagnosed(state: &RunState) -> Vec<Concern> {
    let (ranked, last_write) = (state.ranked(), last_write(state));
    let mut troubled = 0;
    let concern = |&(group, diagnosis, _): &(&str, &Diagnosis, _)| {
        let evidence = state.evidence.get(group);
        let sample = evidence.and_then(Evidence::latest);
        let (at, mut health) = (*state.diagnosed_at.get(group)?, health(diagnosis, sample));
        let keeps_up = matches!(health, Health::Recovered | Health::AfterLoss);
        if keeps_up && last_write.is_some() && !state.is_diagnosed_since_write {
            health = Health::Unclear;
        }
        troubled += usize::from(health != Health::Blocked);
        // A cluster is full of groups that were retired, or that nag and harm nobody.
        let stands_out = health == Health::Blocked
            || troubled <= MAX_OPENED
                && diagnosis.verdict < FindingKind::NeverCommitted
                && !diagnosis.is_retired();
        // Consumers are stopped, or catch up, because of the run's own change.
        let is_aftermath = last_write.is_some() && state.is_diagnosed_since_write;
        let connector = evidence.and_then(|it| it.inspection.as_ref()?.connector.as_ref());
        let connector = connector.map(|it| Subject::Connector(it.name.clone()));
        Some(Concern {
            subject: connector
                .filter(|it| it.group().as_deref() == Some(group))
                .unwrap_or_else(|| Subject::Group(group.into())),
            tie: Tie::Looks,
            sighting: Some(Sighting {
                at,
                health,
                found: Trouble {
                    verdict: diagnosis.verdict,
                    cause: diagnosis.cause(),
                    certainty: diagnosis.certainty,
                    headline: diagnosis
                        .headline()
                        .map(|it| it.summary.clone())
                        .unwrap_or_default(),
                    began: diagnosis.began,
                    began_is_bound: diagnosis.began_is_bound,
                    run: state.start.run.clone(),
                },
                may_open: (ranked.len() == 1 && state.group.is_some() || stands_out)
                    && !is_aftermath,
                misses_a_broker: sample.is_some_and(|it| !it.brokers_down.is_empty()),
                is_of_tasks: false,
            }),
        })
    };
    ranked.iter().filter_map(concern).collect()
}

fn health(diagnosis: &Diagnosis, sample: Option<&Sample>) -> Health {
    let is_whole =
        sample.is_some_and(|it| it.fault.is_none() && !it.has_outage() && it.exact_lag().is_some());
    match diagnosis.verdict {
        FindingKind::BrokerFault => Health::Blocked,
        FindingKind::CatchingUp => Health::CatchingUp,
        FindingKind::Healthy if is_whole => Health::Recovered,
        _ if diagnosis.keeps_up() && is_whole => Health::AfterLoss,
        verdict if verdict.is_trouble() => Health::Troubled,
        _ => Health::Unclear,
    }
}

fn last_write(state: &RunState) -> Option<Timestamp> {
    let mut events = state.timeline.iter();
    let write = events.rfind(|(_, event)| matches!(event, Event::WriteBegun { .. }));
    write.map(|(at, _)| *at)
}

/// The last `cluster_health` step: when it began, its path, and whether a write came after it.
fn health_step(state: &RunState) -> Option<(Timestamp, &str, bool)> {
    let mut is_outdated = false;
    state.timeline.iter().rev().find_map(|(at, event)| {
        is_outdated |= matches!(event, Event::WriteBegun { .. });
        match event {
            Event::StepStarted { step, kind, .. } if kind == "cluster_health" => {
                Some((*at, step.as_str(), is_outdated))
            }
            _ => None,
        }
    })
}

fn cluster_health(state: &RunState) -> Option<Sighting> {
    let (at, step, is_outdated) = health_step(state)?;
    let output = state.output(step)?;
    let worst = &output["findings"][0];
    let (health, verdict) = match output["verdict"].as_str()? {
        "faulty" if worst["kind"] == "hanging_transaction" => {
            (Health::Troubled, FindingKind::OpenTransaction)
        }
        "faulty" => (Health::Troubled, FindingKind::BrokerFault),
        "healthy" if !is_outdated => (Health::Recovered, FindingKind::Healthy),
        _ => (Health::Unclear, FindingKind::Inconclusive),
    };
    let headline = worst["summary"].as_str().unwrap_or_default();
    Some(Sighting {
        may_open: last_write(state).is_none() || is_outdated,
        ..Sighting::stated(state, at, health, verdict, headline)
    })
}

/// For a run whose first question the cluster did not answer.
pub(super) fn unreached(state: &RunState, at: Timestamp) -> Option<Sighting> {
    let mut events = state.timeline.iter().rev();
    let kind = events.find_map(|(_, event)| match event {
        Event::StepStarted { kind, .. } => Some(kind.as_str()),
        _ => None,
    })?;
    let headline = "lagbook cannot connect to the cluster.";
    let mut sighting = Sighting::stated(
        state,
        at,
        Health::Blocked,
        FindingKind::BrokerFault,
        headline,
    );
    sighting.found.certainty = Certainty::Likely;
    (state.cluster.is_none() && matches!(kind, "describe" | "cluster_health")).then_some(sighting)
}

impl Sighting {
    pub(super) fn stated(
        state: &RunState,
        at: Timestamp,
        health: Health,
        verdict: FindingKind,
        headline: &str,
    ) -> Self {
        Self {
            at,
            health,
            found: Trouble {
                verdict,
                cause: verdict,
                certainty: Certainty::Certain,
                headline: headline.into(),
                began: None,
                began_is_bound: false,
                run: state.start.run.clone(),
            },
            may_open: true,
            misses_a_broker: false,
            is_of_tasks: false,
        }
    }
}
