//! Assembles a run from cluster, clock, person and store. Both fronts go through here.

mod begin;
pub mod library;
mod note;
mod outcome;
mod own_remedies;
mod resume;
pub mod scenario;
mod stage;
pub mod testing;

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::config::{ConnectionRequest, Setup};
use crate::context::Replies;
use crate::delivery::{DeliveryError, RouteError, Routes};
use crate::host::clock::{Clock, SystemClock};
use crate::host::identity::Surroundings;
use crate::host::interrupt::Interrupt;
use crate::host::person::{Nobody, Person};
use crate::incidents;
use crate::incidents::Alerts;
use crate::journal::{Operator, Start};
use crate::model::access::Login;
use crate::model::cluster::Source;
use crate::model::words::code;
use crate::runbook::Faults;
use crate::store::bundle::BundleError;
use crate::store::{Store, StoreError};

pub use begin::{Begun, UndoSource, begin_run, begin_undo, start, undo};
pub use note::add_note;
pub use outcome::{Exit, Outcome};
pub use resume::{Resumed, begin_again, resume};
pub use stage::{Target, reader};

/// Short enough that an unreachable cluster has given its reason within 10 s.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(8);

/// All that a front decides about a run.
#[derive(Clone)]
pub struct Options {
    pub store: Store,
    pub surroundings: Surroundings,
    /// For a run that is no rehearsal.
    pub clock: Arc<dyn Clock>,
    pub target: Target,
    pub connection: ConnectionRequest,
    /// The run whose connection or rehearsal a new run goes on with.
    pub earlier: Option<Start>,
    pub routes: Routes,
    /// Post nothing: the caller decides what is worth a note.
    pub hold_reports: bool,
    /// Under `serve`, those that called for the run.
    pub alerts: Option<Alerts>,
    pub replies: Replies,
    pub person: Arc<dyn Person>,
    pub interrupt: Interrupt,
    /// The most that one request to the cluster may take.
    pub timeout: Duration,
    /// The operator's name, where it is not the account's.
    pub name: Option<String>,
    pub reason: Option<String>,
    /// Under `serve --auth`. Such a run takes `connection` as it is, whatever an earlier run
    /// remembers, so that the server's credentials go only to its own clusters.
    pub login: Option<Login>,
    /// The URL at which people can log in to it.
    pub server: Option<String>,
    /// Consent for every step, and the value of an input of that name.
    pub allow_loss: bool,
    /// Whether the command has `--wait`, so that a refusal can offer it.
    pub has_wait_flag: bool,
}

/// Why a run did not begin or go on. Nothing has changed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Usage(String),
    #[error("{}", .0.render(false))]
    Runbook(Faults),
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Route(#[from] RouteError),
    #[error(transparent)]
    Delivery(#[from] DeliveryError),
    #[error(transparent)]
    Bundle(#[from] BundleError),
}

impl Options {
    /// Against the configured cluster, with nobody to ask and nowhere to post.
    pub fn new(store: Store, surroundings: Surroundings) -> Self {
        Self {
            store,
            surroundings,
            clock: Arc::new(SystemClock),
            target: Target::Configured,
            connection: ConnectionRequest::default(),
            earlier: None,
            routes: Routes::default(),
            hold_reports: false,
            alerts: None,
            replies: Replies::default(),
            person: Arc::new(Nobody),
            interrupt: Interrupt::default(),
            timeout: DEFAULT_TIMEOUT,
            name: None,
            reason: None,
            login: None,
            server: None,
            allow_loss: false,
            has_wait_flag: false,
        }
    }

    /// Where nothing names a cluster, takes that of the group's open incident, if it has just one.
    pub fn follow_incident_of(&mut self, group: &str) -> Result<(), Error> {
        let is_open = matches!(self.target, Target::Configured) && self.earlier.is_none();
        if !is_open || !self.connection.names_no_cluster() {
            return Ok(());
        }
        let open = incidents::newest_first(&self.store, true)?.filter_map(Result::ok);
        let own =
            open.filter(|it| it.source == Source::Live && incidents::is_about_group(it, group));
        if let [incident] = &Vec::from_iter(own)[..]
            && let Some(run) = incident.runs.last()
        {
            let start = self.store.run(run).state()?.start;
            let (id, address) = (
                code(&incident.id),
                code(start.address.clone().unwrap_or_default()),
            );
            self.person
                .tell(&format!("Going on with incident {id}, on {address}."));
            self.earlier = Some(start);
        }
        Ok(())
    }

    /// The profile's folder of runbooks.
    pub fn team_folder(&self) -> Result<Option<PathBuf>, Error> {
        let remembered = self
            .earlier
            .as_ref()
            .map_or(&Value::Null, |it| &it.connection);
        let request = self.connection.clone().or_remembered(remembered);
        let setup = request.and_then(|it| it.resolve_without_connection());
        Ok(setup.map_err(Error::usage)?.runbooks_dir)
    }

    pub fn operator(&self, setup: Option<&Setup>) -> Operator {
        let account = self.surroundings.account.clone();
        Operator {
            name: self.name.clone().unwrap_or_else(|| account.clone()),
            account,
            host: self.surroundings.host.clone(),
            principal: setup.and_then(|setup| setup.connection.as_ref()?.principal()),
            reason: self.reason.clone(),
            version: env!("CARGO_PKG_VERSION").into(),
            login: self.login.clone(),
        }
    }
}

impl Error {
    pub fn usage(error: impl Display) -> Self {
        Self::Usage(error.to_string())
    }

    pub fn failed(error: impl Display) -> Self {
        Self::Failed(error.to_string())
    }

    pub fn exit(&self) -> Exit {
        match self {
            Self::Usage(_) | Self::Runbook(_) | Self::Route(_) => Exit::Usage,
            Self::Store(error) if error.is_bad_name() => Exit::Usage,
            Self::Refused(_) | Self::Store(StoreError::Busy) => Exit::Refused,
            Self::Failed(_) | Self::Store(_) | Self::Delivery(_) | Self::Bundle(_) => Exit::Failed,
        }
    }
}
