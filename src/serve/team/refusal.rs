//! Why a request to the pages or the API is not carried out. Each text has code spans.

use axum::http::StatusCode;

use crate::app;
use crate::model::access::Lack;
use crate::model::words::number;
use crate::serve::call::BODY_LIMIT;
use crate::store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("log in, or send a token as `Authorization: Bearer …`")]
    NoLogin,
    #[error("{0}")]
    Forbidden(String),
    #[error("there is no such thing here, or you may not view it")]
    NotFound,
    #[error("{message}")]
    Invalid {
        message: String,
        /// By input.
        fields: Vec<(String, String)>,
    },
    /// Things are no longer as the caller saw them.
    #[error("{0}")]
    Conflict(String),
    #[error("the body broke off, or is over {} bytes", number(BODY_LIMIT))]
    TooLarge,
    #[error("too many runs are under way; try again when some have ended")]
    Crowded,
    /// The cluster or the login provider is at fault.
    #[error("{0}")]
    Upstream(String),
    /// The cause is for the log alone, since it can name files and other teams' runs.
    #[error(
        "lagbook cannot do this now; its log says why. This request did nothing, but a run that was under way may have left consumers stopped"
    )]
    Unavailable(String),
}

impl Refusal {
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid {
            message: message.into(),
            fields: Vec::new(),
        }
    }

    pub fn status(&self) -> StatusCode {
        match self {
            Self::NoLogin => StatusCode::UNAUTHORIZED,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::Invalid { .. } => StatusCode::BAD_REQUEST,
            Self::Conflict(_) => StatusCode::CONFLICT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Crowded => StatusCode::TOO_MANY_REQUESTS,
            Self::Upstream(_) => StatusCode::BAD_GATEWAY,
            Self::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

impl From<Lack> for Refusal {
    fn from(lack: Lack) -> Self {
        Self::Forbidden(format!("you may not do this: {lack}"))
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Busy => Self::Conflict("the run is under way; nothing was done".into()),
            error if error.is_bad_name() => Self::NotFound,
            error => Self::Unavailable(error.to_string()),
        }
    }
}

impl From<app::Error> for Refusal {
    fn from(error: app::Error) -> Self {
        match error {
            app::Error::Store(error) => error.into(),
            app::Error::Refused(message) => Self::Conflict(message),
            app::Error::Usage(_) | app::Error::Route(_) => Self::invalid(error.to_string()),
            error => Self::Unavailable(error.to_string()),
        }
    }
}
