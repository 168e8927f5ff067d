//! The cluster and the clock that a run works with.

use std::sync::Arc;

use super::{Error, Options};
use crate::access;
use crate::cluster::{Cluster, Reader, kafka, with_connect};
use crate::config::{ConnectionRequest, Setup};
use crate::connect::{Connectors, Rest, RestWriter};
use crate::context::World;
use crate::engine::Gate;
use crate::host::clock::Clock;
use crate::incidents::Clerk;
use crate::journal::{RehearsalStart, Start};
use crate::model::cluster::Source;
use crate::model::words::code;
use crate::prometheus::Prometheus;
use crate::rehearsal::{Rehearsal, Scenario, StandIns};
use crate::schema_registry::Registry;
use crate::store::StoredRun;

#[derive(Clone)]
pub enum Target {
    /// The cluster that the flags, the environment or the profile name. For `resume` and `undo`,
    /// the run's own.
    Configured,
    /// A fresh rehearsal, whose state is kept with the run.
    Rehearse(Box<Scenario>),
    /// A rehearsal that the caller holds and stages events on.
    Staged(Box<Scenario>, Rehearsal),
    /// No cluster: the runbook reads pasted text.
    Paste,
}

/// Where a run is going, settled before it is stored.
pub(super) struct Destination {
    pub source: Source,
    pub connection: ConnectionRequest,
    pub setup: Setup,
    pub scenario: Option<Scenario>,
    /// The earlier run whose rehearsal this one goes on with.
    pub state_of: Option<String>,
}

pub(super) struct Stage {
    cluster: Option<Cluster>,
    stand_ins: Option<StandIns>,
    /// A rehearsal's own.
    connectors: Option<Arc<dyn Connectors>>,
    pub clock: Arc<dyn Clock>,
}

impl Destination {
    /// `earlier` is the start of the run being resumed or undone.
    pub fn resolve(options: &Options, earlier: Option<&Start>) -> Result<Self, Error> {
        let (source, scenario) = match (&options.target, earlier) {
            (Target::Rehearse(_) | Target::Staged(..), Some(start))
                if start.source != Source::Rehearsal =>
            {
                return Err(Error::Usage(format!(
                    "run {} was no rehearsal; leave out `--rehearse`",
                    code(&start.run)
                )));
            }
            (_, Some(start)) => {
                let scenario = start
                    .rehearsal
                    .as_ref()
                    .map(|rehearsal| Scenario::parse(&rehearsal.scenario));
                (start.source, scenario.transpose().map_err(Error::failed)?)
            }
            (Target::Configured, None) => (Source::Live, None),
            (Target::Paste, None) => (Source::Paste, None),
            (Target::Rehearse(scenario) | Target::Staged(scenario, _), None) => {
                (Source::Rehearsal, Some((**scenario).clone()))
            }
        };
        if source != Source::Live && options.connection.bootstrap.is_some() {
            return Err(Error::Usage(
                "a rehearsal or a paste reaches no cluster; leave out `--bootstrap-server`".into(),
            ));
        }
        let connection = match earlier.filter(|_| options.login.is_none()) {
            Some(start) => options
                .connection
                .clone()
                .or_remembered(&start.connection)
                .map_err(Error::usage)?,
            None => options.connection.clone(),
        };
        let setup = match (&options.target, source) {
            // A demo or a test is the same on every machine, whatever its profile says.
            (Target::Staged(..), _) => Ok(Setup::default()),
            (_, Source::Live) => connection.resolve(),
            _ => connection.resolve_without_connection(),
        };
        let state_of = earlier.and_then(|start| Some(start.rehearsal.as_ref()?.state_of.clone()));
        let setup = setup.map_err(Error::usage)?;
        setup
            .notice
            .iter()
            .for_each(|notice| options.person.tell(notice));
        Ok(Self {
            source,
            connection,
            setup,
            scenario,
            state_of,
        })
    }

    pub fn clerk(&self, options: &Options, run: &StoredRun) -> Clerk {
        let (destinations, person) = (self.setup.destinations.clone(), options.person.clone());
        Clerk::new(run.clone(), destinations, options.alerts.clone(), person)
    }

    pub fn address(&self) -> Option<String> {
        let scenario = self.scenario.as_ref().map(|scenario| scenario.name.clone());
        scenario.or_else(|| Some(self.setup.connection.as_ref()?.bootstrap().to_owned()))
    }

    pub fn rehearsal(&self, run: &str) -> Option<RehearsalStart> {
        let state_of = self.state_of.clone().unwrap_or_else(|| run.to_owned());
        self.scenario.as_ref().map(|scenario| RehearsalStart {
            scenario: scenario.text().to_owned(),
            state_of,
        })
    }

    pub fn stage(&self, options: &Options, run: &StoredRun) -> Result<Stage, Error> {
        let other = self.state_of.as_ref().filter(|id| **id != run.id);
        let keeper = other.map_or_else(|| run.clone(), |id| options.store.run(id));
        self.stage_kept_by(options, Some(keeper))
    }

    /// `keeper` is the run that holds a rehearsal's state.
    fn stage_kept_by(&self, options: &Options, keeper: Option<StoredRun>) -> Result<Stage, Error> {
        let rehearsal = match (&options.target, &self.scenario) {
            (Target::Staged(_, rehearsal), _) => rehearsal.clone(),
            (_, Some(scenario)) => Rehearsal::open(scenario, keeper).map_err(Error::failed)?,
            (_, None) => {
                let connection = self
                    .setup
                    .connection
                    .as_ref()
                    .filter(|_| self.source == Source::Live);
                let cluster = connection
                    .map(kafka::connect)
                    .transpose()
                    .map_err(|fault| Error::Usage(fault.detail))?;
                return Ok(Stage {
                    cluster,
                    stand_ins: None,
                    connectors: None,
                    clock: options.clock.clone(),
                });
            }
        };
        Ok(Stage {
            cluster: Some(rehearsal.cluster()),
            stand_ins: Some(rehearsal.stand_ins()),
            connectors: rehearsal.connectors(),
            clock: rehearsal.clock(),
        })
    }
}

type Look = (Arc<dyn Reader>, Arc<dyn Clock>);

/// For a look that is no run.
pub fn reader(options: &Options) -> Result<Look, Error> {
    let destination = Destination::resolve(options, options.earlier.as_ref())?;
    let keeper = destination.state_of.as_ref();
    let stage = destination.stage_kept_by(options, keeper.map(|id| options.store.run(id)))?;
    let cluster = stage
        .cluster
        .ok_or_else(|| Error::Usage("no cluster is named".into()))?;
    Ok((cluster.reader, stage.clock))
}

impl Stage {
    /// Hands the reader to the steps and the writer to the gate. Today's limits apply beside those
    /// of the run's start.
    pub fn split(
        self,
        options: &Options,
        destination: Destination,
        run: StoredRun,
        start: &Start,
    ) -> (World, Gate) {
        let Destination { setup, source, .. } = destination;
        let (reader, writer) = self
            .cluster
            .map(|cluster| (access::reader_for(start, cluster.reader), cluster.writer))
            .unzip();
        let interrupt = || options.interrupt.clone();
        let writer = writer.map(|kafka| match setup.connect.clone() {
            Some(service) => with_connect(kafka, RestWriter::new(service, interrupt())),
            None => kafka,
        });
        let world = World {
            reader,
            // Only the setup of a live run has them.
            prometheus: (setup.prometheus)
                .map(|it| Arc::new(Prometheus::new(it, interrupt())) as _),
            connect: (self.connectors)
                .or_else(|| Some(Arc::new(Rest::new(setup.connect?, interrupt())))),
            apps: setup.apps,
            schema_registry: (setup.schema_registry).map(|it| Registry::new(it, interrupt())),
            expected_cluster_id: setup.expected_cluster_id.filter(|_| source == Source::Live),
            clock: self.clock,
            interrupt: options.interrupt.clone(),
            person: options.person.clone(),
            stand_ins: self.stand_ins,
            hold_reports: options.hold_reports,
            replies: options.replies.clone(),
            has_wait_flag: options.has_wait_flag,
            store: options.store.clone(),
            run,
            environment: options.surroundings.environment.clone(),
            request_timeout: options.timeout,
            displayed: Default::default(),
        };
        (
            world,
            Gate::new(
                writer,
                start.limits.iter().cloned().chain([setup.limits]).collect(),
            ),
        )
    }
}
