//! Why a step gives no output.

use crate::host::interrupt::Interrupted;
use crate::journal::{Cause, JournalError, Stop};
use crate::model::reading::Fault;

/// Each text names the cause and the next step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Halt {
    /// The only kind that `retry` tries again.
    Failed(String),
    BadInput(String),
    /// By a safety check.
    Refused(String),
    /// By a person.
    Declined(String),
    Waiting {
        reason: String,
        plan: Option<String>,
    },
    Interrupted,
}

impl Halt {
    pub fn into_stop(self, step: Option<String>) -> Stop {
        let (cause, reason, plan) = match self {
            Self::Failed(reason) => (Cause::Failed, Some(reason), None),
            Self::BadInput(reason) => (Cause::BadInput, Some(reason), None),
            Self::Refused(reason) => (Cause::Refused, Some(reason), None),
            Self::Declined(reason) => (Cause::Declined, Some(reason), None),
            Self::Waiting { reason, plan } => (Cause::Waiting, Some(reason), plan),
            Self::Interrupted => (Cause::Interrupted, None, None),
        };
        Stop { cause, step, reason, plan }
    }
}

impl From<Interrupted> for Halt {
    fn from(_: Interrupted) -> Self {
        Self::Interrupted
    }
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault.detail)
    }
}

impl From<JournalError> for Halt {
    fn from(error: JournalError) -> Self {
        Self::Failed(error.to_string())
    }
}
