//! Moves of partitions between brokers.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::partition::TopicPartition;
use crate::model::plan::TopicIds;
use crate::model::time::DurationText;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reassignment {
    pub topic_ids: TopicIds,
    pub moves: Vec<ReplicaMove>,
    /// In bytes a second. The actions before and after this one set and clear it.
    pub throttle: Option<u64>,
    /// How long one process follows the copying.
    #[serde(with = "DurationText")]
    pub within: Duration,
    /// The new layout and the old one, as Kafka's reassignment JSON.
    #[serde(with = "crate::model::stored_path")]
    pub plan_file: PathBuf,
    #[serde(with = "crate::model::stored_path")]
    pub rollback_file: PathBuf,
}

/// The first broker of a list is the preferred leader.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReplicaMove {
    pub id: TopicPartition,
    pub from: Vec<i32>,
    pub to: Vec<i32>,
    /// The replicas that it has meanwhile, if it is still on its way to `from` and this move turns
    /// it back.
    pub under_way: Option<Vec<i32>>,
    /// The leader's copy, when the plan was made.
    pub bytes: Option<u64>,
}

impl ReplicaMove {
    pub fn added(&self) -> impl Iterator<Item = i32> {
        let present = self.under_way.as_ref().unwrap_or(&self.from);
        self.to
            .iter()
            .copied()
            .filter(|broker| !present.contains(broker))
    }

    pub fn bytes_to_copy(&self) -> Option<u64> {
        match self.added().count() as u64 {
            0 => Some(0),
            copies => self.bytes.map(|bytes| bytes.saturating_mul(copies)),
        }
    }
}

/// "1,2,3", as Kafka's tools print replicas.
pub fn brokers_text(brokers: &[i32]) -> String {
    if brokers.is_empty() {
        "none".into()
    } else {
        brokers
            .iter()
            .map(i32::to_string)
            .collect::<Vec<_>>()
            .join(",")
    }
}
