//! Consumer groups, their members and their commits.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::partition::TopicPartition;
use super::reading::Reading;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GroupInfo {
    pub group: String,
    pub state: GroupState,
    pub kind: GroupKind,
    pub members: Vec<Member>,
    pub coordinator: Option<i32>,
}

/// Spelt as Kafka's tools spell it. `Unknown` is never a sign that a group is inactive: count its
/// members.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum GroupState {
    Stable,
    PreparingRebalance,
    CompletingRebalance,
    Empty,
    Dead,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GroupKind {
    Classic,
    /// The KIP-848 protocol.
    Consumer,
    /// Commits but no protocol: made by `assign()` consumers or by a reset.
    Simple,
    Connect,
    Share,
    Streams,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GroupListing {
    pub group: String,
    pub kind: GroupKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Member {
    pub id: String,
    pub client_id: String,
    pub host: String,
    /// `group.instance.id`, which only static members have.
    pub instance_id: Option<String>,
    pub assignment: Vec<TopicPartition>,
}

/// A committed offset with all that Kafka stores beside it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    pub offset: i64,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub metadata: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leader_epoch: Option<i32>,
}

impl Commit {
    pub fn at(offset: i64) -> Self {
        Self {
            offset,
            metadata: String::new(),
            leader_epoch: None,
        }
    }
}

/// Every partition on which a group has a commit.
pub type Commits = BTreeMap<TopicPartition, Reading<Commit>>;

/// Where Kafka keeps commits and memberships. The leader of a group's partition is its coordinator.
pub const OFFSETS_TOPIC: &str = "__consumer_offsets";

/// Kafka places a group by Java's hash of its name.
pub fn offsets_partition(group: &str, partitions: usize) -> i32 {
    let hash = group.encode_utf16().fold(0_i32, |hash, unit| {
        hash.wrapping_mul(31).wrapping_add(unit.into())
    });
    (hash.checked_abs().unwrap_or(0) as usize % partitions.max(1)) as i32
}
