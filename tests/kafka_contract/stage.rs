//! How a case sets its scene on either kind of cluster.

use std::fmt::Debug;
use std::time::Duration;

use lagbook::internals::cluster::kafka::connect;
use lagbook::internals::cluster::{
    Budget, Cluster, OffsetQuery, Reader, RecordRange, WriteFault, Writer, Written, only,
};
use lagbook::internals::config::ConnectionRequest;
use lagbook::internals::model::group::{Commit, GroupKind};
use lagbook::internals::model::partition::TopicPartition;
use lagbook::internals::model::reading::{FaultKind, Reading};
use lagbook::internals::model::record::Record;

/// Long, since no case here is about time.
pub const WITHIN: Duration = Duration::from_secs(90);
pub const RETENTION_MS: &str = "864000000000";

pub trait Stage {
    fn cluster(&self) -> &Cluster;

    /// A name that nothing has.
    fn name(&self) -> String;

    /// An empty topic whose `retention.ms` is [`RETENTION_MS`].
    fn topic(&self, partitions: i32) -> String;

    fn protocols(&self) -> Vec<GroupKind>;

    /// One member, which owns all of the topic and never commits.
    fn join(&self, group: &str, topic: &str, partitions: usize, protocol: GroupKind);

    fn leave(&self, group: &str);

    fn delete_records(&self, partition: &TopicPartition, before: i64);

    /// Writes one record in a transaction that stays open.
    fn open_transaction(&self, partition: &TopicPartition);

    fn pending_commit(&self, group: &str, partition: &TopicPartition);

    fn reader(&self) -> &dyn Reader {
        &*self.cluster().reader
    }

    fn writer(&self) -> &dyn Writer {
        &*self.cluster().writer
    }

    fn partitions<const N: usize>(&self) -> [TopicPartition; N]
    where
        Self: Sized,
    {
        let topic = self.topic(N as i32);
        std::array::from_fn(|partition| TopicPartition::new(&topic, partition as i32))
    }

    fn append(&self, partition: &TopicPartition, records: &[Record]) -> Vec<i64> {
        let written =
            self.writer()
                .produce(&partition.topic, Some(partition.partition), records, WITHIN);
        written.into_iter().map(|place| place.unwrap().1).collect()
    }

    fn fill(&self, partition: &TopicPartition, count: usize) {
        self.append(
            partition,
            &vec![
                Record {
                    value: Some(vec![b'x'; 100]),
                    ..Record::default()
                };
                count
            ],
        );
    }

    fn commit(&self, group: &str, partition: &TopicPartition, offset: i64) -> Written<()> {
        self.writer()
            .commit(group, &[(partition.clone(), Commit::at(offset))], WITHIN)
            .remove(0)
    }

    fn committed(&self, group: &str, partition: &TopicPartition) -> Reading<Option<i64>> {
        let commit = only(self.reader().stable_commits(
            group,
            std::slice::from_ref(partition),
            WITHIN,
        ))?;
        Ok(commit.map(|commit| commit.offset))
    }

    fn offset(&self, partition: &TopicPartition, query: OffsetQuery) -> Reading<Option<i64>> {
        Ok(only(self.reader().offsets(&[(partition.clone(), query)], WITHIN))?.map(|at| at.offset))
    }
}

pub fn connect_to(bootstrap: &str) -> Cluster {
    connect_with(ConnectionRequest {
        bootstrap: Some(bootstrap.to_owned()),
        ..ConnectionRequest::default()
    })
}

pub fn connect_with(request: ConnectionRequest) -> Cluster {
    connect(&request.resolve().unwrap().connection.unwrap()).unwrap()
}

pub fn range(partition: &TopicPartition, from: i64, until: i64) -> RecordRange {
    let budget = Budget {
        records: usize::MAX,
        bytes: usize::MAX,
    };
    RecordRange {
        partition: partition.clone(),
        from,
        until,
        committed_only: false,
        budget,
    }
}

pub fn kind<T: Debug>(reading: &Reading<T>) -> FaultKind {
    reading.as_ref().unwrap_err().kind
}

/// The kind of fault if the write was rejected, and a panic otherwise.
#[track_caller]
pub fn rejection<T: Debug>(written: &Written<T>) -> FaultKind {
    match written {
        Err(WriteFault::Rejected(fault)) => fault.kind,
        other => panic!("expected a rejection, got {other:?}"),
    }
}
