//! What a run has seen of a group.

use serde::{Deserialize, Serialize};

use super::group::{GroupKind, GroupState, Member};
use super::partition::TopicPartition;
use super::reading::Fault;
use super::time::Timestamp;

/// One addition to a group's evidence, as the journal stores it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Observation {
    Sample(Sample),
}

/// All that is known of one group. It is rebuilt from the journal's observations.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    pub group: String,
    /// Oldest first.
    pub samples: Vec<Sample>,
}

impl Evidence {
    pub fn new(group: &str) -> Self {
        Self { group: group.to_owned(), ..Self::default() }
    }

    pub fn add(&mut self, observation: Observation) {
        match observation {
            Observation::Sample(sample) => self.samples.push(sample),
        }
    }

    pub fn latest(&self) -> Option<&Sample> {
        self.samples.last()
    }
}

/// A group at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// A paste has no time.
    pub at: Option<Timestamp>,
    pub state: GroupState,
    pub kind: GroupKind,
    /// `None` when they could not be read.
    pub members: Option<Vec<Member>>,
    /// Every partition of the group's topics, sorted.
    pub partitions: Vec<PartitionSample>,
    /// What could not be seen, a sentence each.
    pub gaps: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PartitionSample {
    pub id: TopicPartition,
    pub committed: Committed,
    pub log_start: Option<i64>,
    /// The high watermark.
    pub log_end: Option<i64>,
    /// The owner's member id.
    pub member: Option<String>,
    /// Why a reading is missing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<Fault>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Committed {
    At(i64),
    Never,
    Unknown,
}

impl Committed {
    pub fn offset(self) -> Option<i64> {
        match self {
            Self::At(offset) => Some(offset),
            Self::Never | Self::Unknown => None,
        }
    }
}

impl PartitionSample {
    pub fn lag(&self) -> Option<i64> {
        Some(self.log_end?.saturating_sub(self.committed.offset()?).max(0))
    }
}

impl Sample {
    /// A lower bound when some partitions are unknown, and `None` when all are.
    pub fn total_lag(&self) -> Option<i64> {
        self.partitions.iter().filter_map(PartitionSample::lag).reduce(i64::saturating_add)
    }

    pub fn unknown_partitions(&self) -> usize {
        self.partitions.iter().filter(|partition| partition.lag().is_none()).count()
    }
}
