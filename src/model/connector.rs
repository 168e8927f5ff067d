//! A Kafka Connect connector's state, as its REST API gives it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A sink's group is named so, unless its settings say otherwise.
pub const GROUP_PREFIX: &str = "connect-";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Connector {
    pub name: String,
    /// A connector can be running while every one of its tasks has failed.
    pub status: WorkStatus,
    /// By task id.
    pub tasks: Vec<(i32, WorkStatus)>,
}

/// Of a connector, or of one of its tasks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkStatus {
    pub state: WorkState,
    pub worker: String,
    /// The class of the exception at the root of a failure. Its message may hold a record, and is
    /// not kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum WorkState {
    Running,
    Paused,
    Stopped,
    Failed,
    Restarting,
    Unassigned,
    #[serde(other)]
    Unknown,
}

impl WorkState {
    pub fn word(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Paused => "paused",
            Self::Stopped => "stopped",
            Self::Failed => "failed",
            Self::Restarting => "restarting",
            Self::Unassigned => "unassigned",
            Self::Unknown => "in an unknown state",
        }
    }
}
