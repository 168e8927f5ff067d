//! Apache Kafka. Every request but those for records goes through `client`; `records` says how
//! those travel.
//!
//! Inside, all is asynchronous. Each method of the traits blocks on one future, which ends by its
//! deadline.

mod admin;
pub mod checkup;
mod client;
mod commits;
mod errors;
mod groups;
mod names;
mod offsets;
mod records;
mod share_groups;
mod streams_groups;
mod topics;
mod writes;

use std::sync::Arc;
use std::time::Duration;

use self::client::Client;
#[cfg(feature = "kerberos")]
pub use self::client::{
    HELPER_FLAG as KERBEROS_HELPER_FLAG, serve_helper as serve_kerberos_helper,
};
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
    records::check_settings(connection)?;
    let kafka = Arc::new(Kafka {
        client: Client::new(connection)?,
        spares: records::Spares::default(),
    });
    Ok(Cluster {
        reader: kafka.clone(),
        writer: kafka,
    })
}

struct Kafka {
    client: Client,
    spares: records::Spares,
}

impl Reader for Kafka {
    fn admin_reader(&self) -> &dyn AdminReader {
        &self.client
    }

    fn cluster(&self, within: Duration) -> Reading<ClusterInfo> {
        self.client
            .block_on(self.client.cluster(Deadline::after(within)))
    }

    fn list_groups(&self, within: Duration) -> Reading<Vec<GroupListing>> {
        self.client
            .block_on(self.client.list_groups(Deadline::after(within)))
    }

    fn groups(&self, groups: &[String], within: Duration) -> Vec<Reading<GroupInfo>> {
        without_rights(self.client.block_on(self.client.groups(
            groups,
            false,
            Deadline::after(within),
        )))
    }

    fn commits(&self, groups: &[String], within: Duration) -> Vec<Reading<Commits>> {
        self.client
            .block_on(self.client.commits(groups, Deadline::after(within)))
    }

    fn stable_commits(
        &self,
        group: &str,
        partitions: &[TopicPartition],
        within: Duration,
    ) -> Vec<Reading<Option<Commit>>> {
        self.client.block_on(
            self.client
                .stable_commits(group, partitions, Deadline::after(within)),
        )
    }

    fn list_topics(&self, within: Duration) -> Reading<Vec<String>> {
        self.client
            .block_on(self.client.list_topics(Deadline::after(within)))
    }

    fn topics(&self, topics: &[String], within: Duration) -> Vec<Reading<TopicInfo>> {
        without_rights(self.client.block_on(self.client.topics(
            topics,
            false,
            Deadline::after(within),
        )))
    }

    fn topic_settings(&self, topics: &[String], within: Duration) -> Vec<Reading<Settings>> {
        self.client.block_on(
            self.client
                .topic_settings(topics, None, Deadline::after(within)),
        )
    }

    fn offsets(
        &self,
        queries: &[(TopicPartition, OffsetQuery)],
        within: Duration,
    ) -> Vec<Reading<Option<OffsetAt>>> {
        self.client
            .block_on(self.client.offsets(queries, Deadline::after(within)))
    }

    fn records(&self, ranges: &[RecordRange], within: Duration) -> Vec<Reading<Fetched>> {
        records::read(&self.client, &self.spares, ranges, Deadline::after(within))
    }
}

impl Writer for Kafka {
    fn admin_writer(&self) -> &dyn AdminWriter {
        &self.client
    }

    fn commit(
        &self,
        group: &str,
        commits: &[(TopicPartition, Commit)],
        within: Duration,
    ) -> Vec<Written<()>> {
        self.client
            .block_on(self.client.commit(group, commits, Deadline::after(within)))
    }

    fn remove_commits(
        &self,
        group: &str,
        partitions: &[TopicPartition],
        within: Duration,
    ) -> Vec<Written<()>> {
        self.client.block_on(
            self.client
                .remove_commits(group, partitions, Deadline::after(within)),
        )
    }

    fn produce(
        &self,
        topic: &str,
        partition: Option<i32>,
        records: &[Record],
        within: Duration,
    ) -> Vec<Written<(i32, i64)>> {
        records::write(
            &self.client,
            topic,
            partition,
            records,
            Deadline::after(within),
        )
    }
}

fn without_rights<T, R>(readings: Vec<Reading<(T, R)>>) -> Vec<Reading<T>> {
    readings
        .into_iter()
        .map(|reading| reading.map(|(described, _)| described))
        .collect()
}
