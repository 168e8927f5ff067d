//! What brokers tell about their disks, their producers and the replicas that they are copying.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::partition::TopicPartition;
use crate::model::time::Timestamp;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogFolder {
    pub path: String,
    pub failed: bool,
    /// Brokers before Kafka 3.3 do not say.
    pub free_bytes: Option<u64>,
    pub total_bytes: Option<u64>,
    /// In bytes, for the partitions that were asked about.
    pub sizes: BTreeMap<TopicPartition, u64>,
}

/// A transaction as a partition's leader knows it. The leader has no time for it but the records'
/// own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenTransaction {
    pub producer_id: i64,
    pub first_offset: i64,
    /// The leader takes no marker with an older one of these two.
    pub producer_epoch: i16,
    pub coordinator_epoch: i32,
}

impl OpenTransaction {
    /// Whatever has become of the epochs.
    pub fn is_same_as(&self, other: &Self) -> bool {
        (self.producer_id, self.first_offset) == (other.producer_id, other.first_offset)
    }
}

/// A transaction as its coordinator knows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunningTransaction {
    /// The `transactional.id`.
    pub id: String,
    pub producer_id: i64,
    pub began: Option<Timestamp>,
    pub timeout: Duration,
    /// Those on which the coordinator will end it.
    pub partitions: BTreeSet<TopicPartition>,
}

/// A partition whose reassignment is under way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunningMove {
    /// The replicas that it will end with.
    pub target: Vec<i32>,
    pub adding: Vec<i32>,
}
