//! Apache Kafka, through librdkafka.

mod admin;
pub mod checkup;
mod client;
mod exchange;
mod faults;
mod ffi;
mod groups;
mod handle;
mod names;
mod offsets;
mod probe;
mod records;
mod topics;
mod trouble;
mod writes;

use std::sync::Arc;
use std::time::Duration;

use self::client::Client;
use super::admin::{AdminReader, AdminWriter};
use super::{Cluster, Fetched, OffsetAt, OffsetQuery, Reader, RecordRange, Writer, Written};
use crate::cluster::deadline::Deadline;
use crate::config::Connection;
use crate::model::cluster::ClusterInfo;
use crate::model::group::{Commit, Commits, GroupInfo, GroupListing};
use crate::model::partition::TopicPartition;
use crate::model::reading::Reading;
use crate::model::record::Record;
use crate::model::topic::{Settings, TopicInfo};

/// It does not wait for the network: an unreachable cluster shows in the first answer.
pub fn connect(connection: &Connection) -> Reading<Cluster> {
    let kafka = Arc::new(Kafka(Client::new(connection)?));
    Ok(Cluster { reader: kafka.clone(), writer: kafka })
}

struct Kafka(Client);

impl Reader for Kafka {
    fn admin_reader(&self) -> &dyn AdminReader {
        &self.0
    }

    fn cluster(&self, within: Duration) -> Reading<ClusterInfo> {
        self.0.cluster(Deadline::after(within))
    }

    fn list_groups(&self, within: Duration) -> Reading<Vec<GroupListing>> {
        self.0.list_groups(Deadline::after(within))
    }

    fn groups(&self, groups: &[String], within: Duration) -> Vec<Reading<GroupInfo>> {
        self.0.groups(groups, Deadline::after(within))
    }

    fn commits(&self, groups: &[String], within: Duration) -> Vec<Reading<Commits>> {
        self.0.commits(groups, Deadline::after(within))
    }

    fn stable_commits(
        &self,
        group: &str,
        partitions: &[TopicPartition],
        within: Duration,
    ) -> Vec<Reading<Option<Commit>>> {
        self.0.stable_commits(group, partitions, Deadline::after(within))
    }

    fn list_topics(&self, within: Duration) -> Reading<Vec<String>> {
        self.0.list_topics(Deadline::after(within))
    }

    fn topics(&self, topics: &[String], within: Duration) -> Vec<Reading<TopicInfo>> {
        let answers = self.0.topics(topics, false, Deadline::after(within));
        answers.into_iter().map(|answer| answer.map(|(info, _)| info)).collect()
    }

    fn topic_settings(&self, topics: &[String], within: Duration) -> Vec<Reading<Settings>> {
        self.0.topic_settings(topics, Deadline::after(within))
    }

    fn offsets(&self, queries: &[(TopicPartition, OffsetQuery)], within: Duration) -> Vec<Reading<Option<OffsetAt>>> {
        self.0.offsets(queries, Deadline::after(within))
    }

    fn records(&self, ranges: &[RecordRange], within: Duration) -> Vec<Reading<Fetched>> {
        self.0.records(ranges, Deadline::after(within))
    }
}

impl Writer for Kafka {
    fn admin_writer(&self) -> &dyn AdminWriter {
        &self.0
    }

    fn commit(&self, group: &str, commits: &[(TopicPartition, Commit)], within: Duration) -> Vec<Written<()>> {
        self.0.commit(group, commits, Deadline::after(within))
    }

    fn remove_commits(&self, group: &str, partitions: &[TopicPartition], within: Duration) -> Vec<Written<()>> {
        self.0.remove_commits(group, partitions, Deadline::after(within))
    }

    fn produce(
        &self,
        topic: &str,
        partition: Option<i32>,
        records: &[Record],
        within: Duration,
    ) -> Vec<Written<(i32, i64)>> {
        self.0.produce(topic, partition, records, Deadline::after(within))
    }
}
