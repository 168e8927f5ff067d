//! Why a service beside Kafka gives no answer. Of a URL, only scheme, host and port are shown.

use std::sync::Arc;
use std::time::Duration;

use super::SecretError;
use crate::host::http::Failure;
use crate::host::text::ReadError;
use crate::model::time::spell_limit;
use crate::model::words::code;

/// One failure may be the answer for many groups, so it can be cloned.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the {service} at {} {cause}", code(.origin))]
pub struct ServiceError {
    pub service: &'static str,
    pub origin: String,
    pub cause: ServiceFault,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum ServiceFault {
    #[error("was not asked, since its secret is missing: {0}")]
    Secret(Arc<SecretError>),
    #[error("was not asked, since its `ca_file` cannot be used: {0}")]
    CaFile(Arc<ReadError>),
    #[error("could not be read: {0}")]
    Failed(Failure),
    #[error("did not answer within {}", spell_limit(*.within))]
    Slow { within: Duration },
    #[error("refused the login ({status})")]
    Refused { status: String },
    #[error("wants a login ({status}); give one with its URL in a profile")]
    NeedsLogin { status: String },
    /// `excerpt` is empty, or starts with a colon.
    #[error("answered {status}{excerpt}")]
    Status { status: String, excerpt: String },
    #[error("gave an answer that is not from its API; check the URL")]
    Unexpected,
}
