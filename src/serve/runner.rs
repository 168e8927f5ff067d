//! Turns a subject into a run, with the clusters and runbooks that were checked at the start.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;

use super::alert::Alert;
use super::clusters::Clusters;
use super::error::{NotStarted, UnusableAlert};
use super::incident::{RunResult, RunSummary};
use super::rules::{Rules, RunbookChoice, Subject};
use crate::app::{self, Error, Options, Outcome, library};
use crate::delivery::{DeliveryError, Message, Outbox, Routes};
use crate::host::clock::{Clock, SystemClock};
use crate::host::interrupt::Interrupt;
use crate::journal::Cause;
use crate::model::words::code;
use crate::report;
use crate::runbook::{Map, Runbook};
use crate::store::{OutboxId, Store};

pub const TRIAGE: &str = "lag-triage";
const FROM_ALERTS: [&str; 3] = ["group", "topic", "partition"];

pub struct Runner {
    options: Options,
    rules: Rules,
    clusters: Clusters,
    /// Keyed as in a [`Subject`].
    runbooks: BTreeMap<Option<String>, Prepared>,
    triage: Prepared,
}

struct Prepared {
    runbook: Runbook,
    inputs: Map,
}

impl Runner {
    /// `options` and `default` are the command line's. All that can be wrong with them or the rules
    /// is found here.
    pub fn new(options: Options, rules: Rules, default: &RunbookChoice) -> Result<Self, Error> {
        let clusters = Clusters::new(&options, &rules.clusters)?;
        let team_folder = options
            .connection
            .resolve_without_connection()
            .map_err(Error::usage)?
            .runbooks_dir;
        let choices = rules
            .runbooks
            .iter()
            .map(|(name, choice)| (Some(name.clone()), choice))
            .chain([(None, default)]);
        let mut runbooks = BTreeMap::new();
        for (name, choice) in choices {
            let runbook = library::load(&choice.runbook, team_folder.as_deref())?;
            runbooks.insert(
                name,
                Prepared::new(runbook, choice.inputs.clone().into_iter().collect())?,
            );
        }
        let triage_inputs = if default.runbook == TRIAGE {
            runbooks[&None].inputs.clone()
        } else {
            Map::new()
        };
        let triage = Prepared {
            runbook: library::built_in(TRIAGE)?,
            inputs: triage_inputs,
        };
        Ok(Self {
            options,
            rules,
            clusters,
            runbooks,
            triage,
        })
    }

    pub(super) fn store(&self) -> &Store {
        &self.options.store
    }

    /// A ticket that cannot be used is left out with a warning, since the other routes still want
    /// the diagnosis.
    pub(super) fn subject(
        &self,
        alert: &Alert,
        warnings: &mut Vec<String>,
    ) -> Result<Subject, UnusableAlert> {
        let mut subject = self.rules.subject(alert, warnings)?;
        subject.cluster = self.clusters.key(&subject.cluster);
        let (destinations, prepared) = (
            self.clusters.destinations(&subject.cluster),
            self.prepared(&subject)?,
        );
        subject.topic = subject.topic.filter(|_| prepared.needs("topic"));
        subject.partition = subject.partition.filter(|_| prepared.needs("partition"));
        subject.tickets.retain(|ticket| {
            let checked = Routes {
                tickets: vec![ticket.clone()],
                ..Routes::default()
            }
            .check(destinations);
            checked
                .map_err(|cause| warnings.push(format!("a ticket is ignored: {cause}")))
                .is_ok()
        });
        Ok(subject)
    }

    /// Nobody is there to ask, so the run stops where it needs a person.
    pub(super) fn run(
        &self,
        subject: &Subject,
        only_triage: bool,
        clock: Arc<dyn Clock>,
        interrupt: &Interrupt,
    ) -> Result<RunResult, NotStarted> {
        let prepared = if only_triage {
            &self.triage
        } else {
            self.prepared(subject)?
        };
        let options = Options {
            connection: self
                .clusters
                .connection(&subject.cluster, &self.options)?
                .clone(),
            routes: self.routes(subject),
            interrupt: interrupt.clone(),
            clock,
            hold_reports: true,
            ..self.options.clone()
        };
        let Outcome {
            run, state, report, ..
        } = app::start(
            &options,
            prepared.runbook.clone(),
            &prepared.inputs_for(subject),
        )?;
        let sample = state
            .evidence
            .get(&subject.group)
            .and_then(|evidence| evidence.latest());
        // A rehearsal's own times are simulated, and the queue goes by real ones.
        let message = Message {
            at: SystemClock.now(),
            ..report::message(&state, &report)
        };
        let seen = RunSummary {
            run: Some(run.id.clone()),
            at: message.at,
            status: message.status.clone(),
            verdict: message.verdict.clone(),
            lag: sample.and_then(|sample| sample.total_lag()),
            lag_is_partial: sample.is_some_and(|sample| sample.unknown_partitions() > 0),
        };
        let acted = !state.plans.is_empty() || state.cause() == Cause::Waiting;
        Ok(RunResult {
            acted,
            seen,
            message,
            outbox: OutboxId::Run(run.id),
        })
    }

    /// With today's settings, so that a restart with a mended profile mends the notes that wait.
    pub(super) fn add_routes(
        &self,
        subject: &Subject,
        outbox: &Outbox,
    ) -> Result<(), DeliveryError> {
        outbox.add_routes(
            &self.routes(subject),
            self.clusters.destinations(&subject.cluster),
        )
    }

    fn routes(&self, subject: &Subject) -> Routes {
        let mut routes = self.options.routes.clone();
        routes.tickets.extend(subject.tickets.iter().cloned());
        routes
    }

    fn prepared(&self, subject: &Subject) -> Result<&Prepared, UnusableAlert> {
        self.runbooks
            .get(&subject.runbook)
            .ok_or(UnusableAlert::RunbookGone)
    }
}

impl Prepared {
    fn new(runbook: Runbook, inputs: Map) -> Result<Self, Error> {
        let fault = |cause: String| {
            Error::Usage(format!(
                "cannot serve the runbook {}: {cause}",
                code(&runbook.name)
            ))
        };
        // Those that alerts fill are checked when there is an alert.
        let mut fixed = runbook.clone();
        fixed.inputs.retain(|input| {
            !FROM_ALERTS.contains(&input.name.as_str()) || inputs.contains_key(&input.name)
        });
        fixed
            .bind_inputs(&inputs)
            .map_err(|error| fault(error.to_string()))?;
        if runbook.inputs.iter().all(|input| input.name != "group") {
            return Err(fault(
                "it needs an input `group`, which each alert fills".into(),
            ));
        }
        Ok(Self { runbook, inputs })
    }

    fn needs(&self, name: &str) -> bool {
        !self.inputs.contains_key(name)
            && self
                .runbook
                .inputs
                .iter()
                .any(|input| input.name == name && input.required())
    }

    /// Each value is a list of one, so that a comma in a name splits nothing.
    fn inputs_for(&self, subject: &Subject) -> Map {
        let mut inputs = self.inputs.clone();
        for (name, value) in [("topic", &subject.topic), ("partition", &subject.partition)] {
            inputs.extend(
                value
                    .as_ref()
                    .filter(|_| self.needs(name))
                    .map(|value| (name.to_owned(), json!([value]))),
            );
        }
        inputs.insert("group".into(), json!([subject.group]));
        inputs
    }
}
