//! An answer from the cluster, or the reason that there is none.

use serde::{Deserialize, Serialize};

pub type Reading<T> = Result<T, Fault>;

/// Why a request got no usable answer. `detail` names the cause and, where one is known, the next
/// step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{detail}")]
pub struct Fault {
    pub kind: FaultKind,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// No connection: name look-up, TCP, TLS or login failed.
    Unreachable,
    Timeout,
    /// An ACL forbids it.
    Denied,
    /// No such group, topic or partition.
    NotFound,
    NoLeader,
    /// The broker, or this kind of group, does not offer it.
    Unsupported,
    /// The group has members, so the broker takes no commit from outside.
    GroupActive,
    /// An open transaction holds a commit for the partition.
    PendingTransaction,
    TooLarge,
    Other,
}

impl Fault {
    pub fn new(kind: FaultKind, detail: impl Into<String>) -> Self {
        Self {
            kind,
            detail: detail.into(),
        }
    }
}
