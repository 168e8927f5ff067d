//! Questions to a cluster.

use std::time::Duration;

use super::admin::AdminReader;
use crate::model::cluster::ClusterInfo;
use crate::model::group::{Commit, Commits, GroupInfo, GroupListing};
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::record::Record;
use crate::model::time::Timestamp;
use crate::model::topic::{Settings, TopicInfo};

/// No call commits, joins a group or creates anything. Each returns by `within`, and a batch gets
/// one answer per item, in the order asked. An empty batch gets an empty answer.
pub trait Reader: Send + Sync {
    fn cluster(&self, within: Duration) -> Reading<ClusterInfo>;

    fn list_groups(&self, within: Duration) -> Reading<Vec<GroupListing>>;

    /// A group that does not exist is `NotFound`.
    fn groups(&self, groups: &[String], within: Duration) -> Vec<Reading<GroupInfo>>;

    /// All of each group's commits. Kafka leaves out denied topics without a word.
    fn commits(&self, groups: &[String], within: Duration) -> Vec<Reading<Commits>>;

    /// The commits on the named partitions, `None` where there is none, and `PendingTransaction`
    /// where an open transaction is about to replace one.
    fn stable_commits(
        &self,
        group: &str,
        partitions: &[TopicPartition],
        within: Duration,
    ) -> Vec<Reading<Option<Commit>>>;

    fn list_topics(&self, within: Duration) -> Reading<Vec<String>>;

    fn topics(&self, topics: &[String], within: Duration) -> Vec<Reading<TopicInfo>>;

    fn topic_settings(&self, topics: &[String], within: Duration) -> Vec<Reading<Settings>>;

    /// A partition may be asked about several times. `None` answers only a time with no later
    /// record.
    fn offsets(
        &self,
        queries: &[(TopicPartition, OffsetQuery)],
        within: Duration,
    ) -> Vec<Reading<Option<OffsetAt>>>;

    /// A range that starts outside the log is `NotFound`.
    fn records(&self, ranges: &[RecordRange], within: Duration) -> Vec<Reading<Fetched>>;

    fn admin_reader(&self) -> &dyn AdminReader;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OffsetQuery {
    Start,
    /// The high watermark.
    End,
    /// The last stable offset. In a batch with `End` it is read afterwards, so that a gap means a
    /// transaction.
    StableEnd,
    /// The first record stamped at or after this time.
    Time(Timestamp),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OffsetAt {
    pub offset: i64,
    /// The record's timestamp; only a look-up by time gives it.
    pub time: Option<Timestamp>,
}

/// The records from `from` up to, but not including, `until` or the log's end.
#[derive(Clone, Debug)]
pub struct RecordRange {
    pub partition: TopicPartition,
    pub from: i64,
    pub until: i64,
    /// Leave out aborted records, and stop at an open transaction.
    pub committed_only: bool,
    pub budget: Budget,
}

/// Reading stops once either is reached, but never before the first record.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub records: usize,
    pub bytes: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Fetched {
    pub records: Vec<Record>,
    /// False when the budget or the deadline cut the range short.
    pub complete: bool,
    /// The log, as far as this read may see it, ends before the range does.
    pub ends_early: bool,
}

/// The answer to a batch of one.
pub fn only<T>(answers: Vec<Reading<T>>) -> Reading<T> {
    answers
        .into_iter()
        .next()
        .unwrap_or_else(|| Err(Fault::new(FaultKind::Other, "the cluster gave no answer")))
}
