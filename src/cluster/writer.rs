//! Changes to a cluster.

use std::time::Duration;

use super::admin::AdminWriter;
use crate::model::connector_change::ConnectRequest;
use crate::model::group::Commit;
use crate::model::partition::TopicPartition;
use crate::model::reading::Fault;
use crate::model::record::Record;

/// Each call returns by `within`, with one answer per item in the order given.
pub trait Writer: Send + Sync {
    /// One request, which the caller keeps under Kafka's size limit. It creates the group if there
    /// is none.
    fn commit(
        &self,
        group: &str,
        commits: &[(TopicPartition, Commit)],
        within: Duration,
    ) -> Vec<Written<()>>;

    /// Removing a commit that does not exist succeeds.
    fn remove_commits(
        &self,
        group: &str,
        partitions: &[TopicPartition],
        within: Duration,
    ) -> Vec<Written<()>>;

    /// Appends the records in order, acknowledged by all in-sync replicas, and gives where each
    /// landed. Without a `partition`, a keyed record goes where the Java client would put it. A
    /// record's `offset` is ignored.
    fn produce(
        &self,
        topic: &str,
        partition: Option<i32>,
        records: &[Record],
        within: Duration,
    ) -> Vec<Written<(i32, i64)>>;

    fn admin_writer(&self) -> &dyn AdminWriter;

    /// `None` unless the run was given a Kafka Connect worker.
    fn connect_writer(&self) -> Option<&dyn ConnectWriter> {
        None
    }
}

pub trait ConnectWriter: Send + Sync {
    /// Gives the worker's message, if it has one. Only offsets have changed by the time it returns.
    fn send(
        &self,
        connector: &str,
        request: &ConnectRequest,
        within: Duration,
    ) -> Written<Option<String>>;
}

pub type Written<T> = Result<T, WriteFault>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WriteFault {
    /// It did not happen and never will.
    Rejected(Fault),
    /// It may have happened, or may still.
    Unanswered(Fault),
}
