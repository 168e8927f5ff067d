//! Joins Kafka Connect's writer to Kafka's, so that the gate holds both as one.

use std::sync::Arc;
use std::time::Duration;

use super::admin::AdminWriter;
use super::{ConnectWriter, Writer, Written};
use crate::model::group::Commit;
use crate::model::partition::TopicPartition;
use crate::model::record::Record;

struct WithConnect {
    kafka: Arc<dyn Writer>,
    connect: Box<dyn ConnectWriter>,
}

pub fn with_connect(
    kafka: Arc<dyn Writer>,
    connect: impl ConnectWriter + 'static,
) -> Arc<dyn Writer> {
    let connect = Box::new(connect);
    Arc::new(WithConnect { kafka, connect })
}

impl Writer for WithConnect {
    fn commit(
        &self,
        group: &str,
        commits: &[(TopicPartition, Commit)],
        within: Duration,
    ) -> Vec<Written<()>> {
        self.kafka.commit(group, commits, within)
    }

    fn remove_commits(
        &self,
        group: &str,
        partitions: &[TopicPartition],
        within: Duration,
    ) -> Vec<Written<()>> {
        self.kafka.remove_commits(group, partitions, within)
    }

    fn produce(
        &self,
        topic: &str,
        partition: Option<i32>,
        records: &[Record],
        within: Duration,
    ) -> Vec<Written<(i32, i64)>> {
        self.kafka.produce(topic, partition, records, within)
    }

    fn admin_writer(&self) -> &dyn AdminWriter {
        self.kafka.admin_writer()
    }

    fn connect_writer(&self) -> Option<&dyn ConnectWriter> {
        Some(&*self.connect)
    }
}
