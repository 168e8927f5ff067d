//! What can be wrong with a flag's value.

use crate::model::time::TimeError;
use crate::model::words::code;

#[derive(Debug, thiserror::Error)]
pub enum FlagError {
    #[error(transparent)]
    Time(#[from] TimeError),
    #[error("{0}, or give a duration such as 2h")]
    Moment(TimeError),
    #[error("a timeout must be longer than 0")]
    ZeroTimeout,
    #[error("{} is not NAME=VALUE", code(.given))]
    Pair { given: String },
    /// It is told by its place, since its value may be a secret.
    #[error("`-X` number {place} is not `KEY=VALUE`; write it like `-X security.protocol=SSL`")]
    Setting { place: usize },
    #[error("give at least {digits} digits of the hash in the report's last line")]
    Hash { digits: usize },
    #[error("give a host and a port, such as 127.0.0.1:9479")]
    Address,
    #[error("{}", .0.to_string().replace("variant", "verdict"))]
    Verdict(serde_json::Error),
}
