//! A group's recent past, rebuilt from the cluster.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::partition::TopicPartition;
use crate::model::time::Timestamp;

/// In scrape intervals: two readings further apart than this have another between them.
pub const MISSED_SCRAPE: f64 = 1.5;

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
    /// The members that the history saw, in the order in which they came.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stays: Vec<Stay>,
    /// The number of members each time that it changed, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub headcounts: Vec<(Timestamp, usize)>,
    /// So many of each partition's latest moves have none left out between them.
    #[serde(default)]
    pub whole_moves: usize,
    /// Set when the moves are Prometheus's readings, taken this far apart, and not the commits
    /// themselves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scrape_interval_ms: Option<i64>,
    /// The group has commits on these, and the account may not see them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden_topics: Vec<String>,
    /// The skips that runs of this store made with a copy.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub set_aside: Vec<SetAside>,
    /// The rewinds that runs of this store made, the latest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub set_back: Vec<SetBack>,
    pub earlier_days: Vec<EarlierDay>,
    /// What could not be seen, a sentence each.
    pub gaps: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PartitionHistory {
    pub id: TopicPartition,
    /// The log end at each of the history's times, going by record timestamps.
    pub ends: Vec<Option<i64>>,
    /// Commits that changed the offset, oldest first: the first, the latest, and those either side
    /// of each time, of a change of members, of a rewind and of the largest steps.
    pub moves: Vec<Move>,
    /// The offsets at which its largest steps end. No commit was left out just before those.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub leaps: Vec<i64>,
    /// This partition's own usual time between commits.
    pub commit_interval_ms: Option<i64>,
    /// Milliseconds before the history's `until` at which an unchanged offset was last committed
    /// again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeated_ms: Option<i64>,
}

/// Offsets that a run moved the group past, after it had copied their records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetAside {
    pub id: TopicPartition,
    pub from: i64,
    pub until: i64,
    pub dlq: String,
    pub run: String,
}

/// A commit that a run moved back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetBack {
    pub id: TopicPartition,
    pub from: i64,
    pub run: String,
}

/// One member, from when it was first seen until it left.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stay {
    pub joined: Timestamp,
    pub left: Option<Timestamp>,
    #[serde(flatten)]
    pub member: LoggedMember,
}

/// A member as its coordinator logs it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoggedMember {
    pub id: String,
    pub client_id: String,
    pub host: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instance_id: Option<String>,
    /// Java and librdkafka set it to their `max.poll.interval.ms`.
    pub rebalance_timeout_ms: Option<i32>,
    /// Only a classic member has one of its own.
    pub session_timeout_ms: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HistorySource {
    OffsetsTopic,
    Prometheus,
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
    /// Where the past commits come from.
    pub fn source(&self) -> Option<HistorySource> {
        self.commits_from.map(|_| match self.scrape_interval_ms {
            Some(_) => HistorySource::Prometheus,
            None => HistorySource::OffsetsTopic,
        })
    }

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
