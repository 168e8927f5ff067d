//! A group's recent past, rebuilt from the cluster.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::model::partition::TopicPartition;
use crate::model::time::Timestamp;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// The time of the sample that it leads up to.
    pub until: Timestamp,
    /// When the log ends were looked up: oldest first, and closer together towards `until`.
    pub times: Vec<Timestamp>,
    /// Every commit since this time was read. `None` when commits could not be read at all.
    pub commits_from: Option<Timestamp>,
    /// The usual time between commits.
    pub commit_interval_ms: Option<i64>,
    /// Sorted.
    pub partitions: Vec<PartitionHistory>,
    /// Oldest first.
    pub changes: Vec<MemberChange>,
    pub earlier_days: Vec<EarlierDay>,
    /// What could not be seen, a sentence each.
    pub gaps: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PartitionHistory {
    pub id: TopicPartition,
    /// The log end at each of the history's times, going by record timestamps.
    pub ends: Vec<Option<i64>>,
    /// Commits that changed the offset, oldest first: the first, the last, and those either side
    /// of each time.
    pub moves: Vec<Move>,
    /// This partition's own usual time between commits.
    pub commit_interval_ms: Option<i64>,
}

/// Milliseconds before the history's `until`, and the offset committed then.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move(pub i64, pub i64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemberChange {
    pub at: Timestamp,
    pub change: Change,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Joined,
    Left,
    /// A rebalance in which nobody is known to have come or gone.
    Rebalanced,
}

/// Input in the hour around this time of day, some days ago.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EarlierDay {
    pub days_ago: u32,
    /// The records written in that hour's busiest quarter.
    pub busiest_quarter: i64,
}

impl History {
    pub fn partition(&self, id: &TopicPartition) -> Option<&PartitionHistory> {
        let index = self
            .partitions
            .binary_search_by(|partition| partition.id.cmp(id))
            .ok()?;
        self.partitions.get(index)
    }

    /// What a partition had committed at `time`, given what it had at `until`.
    pub fn committed_at(
        &self,
        partition: &PartitionHistory,
        time: Timestamp,
        at_until: Option<i64>,
    ) -> Option<i64> {
        self.commits_from.filter(|&from| from <= time)?;
        if partition.moves.is_empty() {
            return at_until;
        }
        let before_until = (self.until - time).num_milliseconds();
        partition
            .moves
            .iter()
            .rev()
            .find(|commit| commit.0 >= before_until)
            .map(|commit| commit.1)
    }
}

impl MemberChange {
    /// What turned one set of member ids into the next.
    pub fn between<T: Ord>(before: &BTreeSet<T>, after: &BTreeSet<T>, at: Timestamp) -> Vec<Self> {
        let changes = [
            (Change::Left, !before.is_subset(after)),
            (Change::Joined, !after.is_subset(before)),
        ];
        changes
            .into_iter()
            .filter(|&(_, happened)| happened)
            .map(|(change, _)| Self { at, change })
            .collect()
    }
}
