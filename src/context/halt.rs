//! Why a step gives no output.

use std::fmt::Display;

use crate::delivery::DeliveryError;
use crate::diagnosis::ThresholdError;
use crate::host::interrupt::Interrupted;
use crate::journal::{Cause, Stop};
use crate::model::reading::Fault;
use crate::model::time::TimeError;
use crate::paste::PasteError;
use crate::runbook::{ExpressionError, StepError};
use crate::store::StoreError;

/// Each text names the cause and the next step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Halt {
    /// The only kind that `retry` tries again.
    Failed(String),
    /// A condition on what earlier steps found does not hold, so trying again cannot help.
    Unmet(String),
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
    /// A change outlasts the time for which it is followed.
    UnderWay(String),
}

impl Halt {
    pub fn failed(error: impl Display) -> Self {
        Self::Failed(error.to_string())
    }

    pub fn bad_input(error: impl Display) -> Self {
        Self::BadInput(error.to_string())
    }

    pub fn refused(error: impl Display) -> Self {
        Self::Refused(error.to_string())
    }

    pub fn into_stop(self, step: Option<String>) -> Stop {
        let is_final = matches!(self, Self::Unmet(_));
        let (cause, reason, plan) = match self {
            Self::Failed(reason) | Self::Unmet(reason) => (Cause::Failed, Some(reason), None),
            Self::BadInput(reason) => (Cause::BadInput, Some(reason), None),
            Self::Refused(reason) => (Cause::Refused, Some(reason), None),
            Self::Declined(reason) => (Cause::Declined, Some(reason), None),
            Self::Waiting { reason, plan } => (Cause::Waiting, Some(reason), plan),
            Self::UnderWay(reason) => (Cause::UnderWay, Some(reason), None),
            Self::Interrupted => (Cause::Interrupted, None, None),
        };
        Stop {
            cause,
            step,
            reason,
            plan,
            is_final,
        }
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

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        if error.is_bad_name() {
            Self::BadInput(error.to_string())
        } else {
            Self::Failed(error.to_string())
        }
    }
}

impl From<DeliveryError> for Halt {
    fn from(error: DeliveryError) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<serde_json::Error> for Halt {
    fn from(error: serde_json::Error) -> Self {
        Self::Failed(format!("cannot record the step's output: {error}"))
    }
}

impl From<StepError> for Halt {
    fn from(error: StepError) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<ExpressionError> for Halt {
    fn from(error: ExpressionError) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<TimeError> for Halt {
    fn from(error: TimeError) -> Self {
        Self::BadInput(error.to_string())
    }
}

impl From<PasteError> for Halt {
    fn from(error: PasteError) -> Self {
        Self::BadInput(error.to_string())
    }
}

impl From<ThresholdError> for Halt {
    fn from(error: ThresholdError) -> Self {
        Self::BadInput(error.to_string())
    }
}
