//! Assembles a run from cluster, clock, person and store. Both fronts go through here.

mod begin;
pub mod library;
mod outcome;
mod resume;
pub mod scenario;
mod stage;
pub mod testing;

use std::sync::Arc;
use std::time::Duration;

use crate::config::{ConnectionRequest, Setup};
use crate::context::Replies;
use crate::delivery::Routes;
use crate::host::identity;
use crate::host::interrupt::Interrupt;
use crate::host::person::{Nobody, Person};
use crate::journal::{JournalError, Operator};
use crate::runbook::Faults;
use crate::store::Store;

pub use begin::{UndoSource, start, undo};
pub use outcome::{Exit, Outcome};
pub use resume::resume;
pub use stage::Target;

/// Short enough that an unreachable cluster has given its reason within 10 s.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(8);

/// All that a front decides about a run.
#[derive(Clone)]
pub struct Options {
    pub store: Store,
    pub target: Target,
    pub connection: ConnectionRequest,
    pub routes: Routes,
    /// Post nothing: the caller decides what is worth a note.
    pub hold_reports: bool,
    pub replies: Replies,
    pub person: Arc<dyn Person>,
    pub interrupt: Interrupt,
    /// The most that one request to the cluster may take.
    pub timeout: Duration,
    /// The operator's name, where it is not the account's.
    pub name: Option<String>,
    pub reason: Option<String>,
    /// Consent for every step, and the value of an input of that name.
    pub allow_loss: bool,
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
}

impl Options {
    /// Against the configured cluster, with nobody to ask and nowhere to post.
    pub fn new(store: Store) -> Self {
        Self {
            store,
            target: Target::Configured,
            connection: ConnectionRequest::default(),
            routes: Routes::default(),
            hold_reports: false,
            replies: Replies::default(),
            person: Arc::new(Nobody),
            interrupt: Interrupt::default(),
            timeout: DEFAULT_TIMEOUT,
            name: None,
            reason: None,
            allow_loss: false,
        }
    }

    pub fn operator(&self, setup: Option<&Setup>) -> Operator {
        let account = identity::user();
        Operator {
            name: self.name.clone().unwrap_or_else(|| account.clone()),
            account,
            host: identity::host(),
            principal: setup.and_then(|setup| setup.connection.as_ref()?.principal()),
            reason: self.reason.clone(),
            version: env!("CARGO_PKG_VERSION").into(),
        }
    }
}

impl Error {
    pub fn exit(&self) -> Exit {
        match self {
            Self::Usage(_) | Self::Runbook(_) => Exit::Usage,
            Self::Refused(_) => Exit::Refused,
            Self::Failed(_) => Exit::Failed,
        }
    }
}

impl From<JournalError> for Error {
    fn from(error: JournalError) -> Self {
        match error {
            JournalError::Busy => Self::Refused(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}
