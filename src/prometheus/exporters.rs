//! The names that each exporter gives its series and labels.

use std::time::Duration;

use super::api::Labels;

pub struct Exporter {
    pub name: &'static str,
    /// The metric for where a group is in a partition: its commit, or else its lag.
    pub position: &'static str,
    pub gives_commits: bool,
    pub end: Option<&'static str>,
    pub members: Option<&'static str>,
    pub group: &'static str,
    pub topic: &'static str,
    pub partition: &'static str,
    /// The label that gives the member id of a partition's owner.
    pub owner: Option<&'static str>,
    /// Labels that differ within one exporter's view of one cluster, such as a partition's owner.
    pub incidental: &'static [&'static str],
    /// Each broker is scraped for its own part, so the targets' labels are incidental too.
    pub is_spread: bool,
    /// It reads Kafka on a timer of its own, and a scrape gets the last reading.
    pub is_cached: bool,
    /// How old its newest sample may be when it is scraped.
    pub delay: Duration,
}

/// Labels that tell one target, or one Prometheus of a pair, from its like.
pub const REPLICA_LABELS: [&str; 11] = [
    "instance",
    "pod",
    "pod_name",
    "kubernetes_pod_name",
    "statefulset_kubernetes_io_pod_name",
    "apps_kubernetes_io_pod_index",
    "controller_revision_hash",
    "node",
    "node_name",
    "replica",
    "prometheus_replica",
];

const KAFKA_EXPORTER: Exporter = Exporter {
    name: "kafka_exporter",
    position: "kafka_consumergroup_current_offset",
    gives_commits: true,
    end: Some("kafka_topic_partition_current_offset"),
    members: Some("kafka_consumergroup_members"),
    group: "consumergroup",
    topic: "topic",
    partition: "partition",
    owner: None,
    incidental: &[],
    is_spread: false,
    is_cached: false,
    delay: Duration::ZERO,
};

pub static EXPORTERS: [Exporter; 6] = [
    KAFKA_EXPORTER,
    Exporter {
        name: "kafka-lag-exporter",
        position: "kafka_consumergroup_group_offset",
        end: Some("kafka_partition_latest_offset"),
        members: None,
        group: "group",
        owner: Some("consumer_id"),
        incidental: &["member_host", "consumer_id", "client_id"],
        is_cached: true,
        ..KAFKA_EXPORTER
    },
    Exporter {
        name: "Burrow",
        position: "burrow_kafka_consumer_current_offset",
        end: Some("burrow_kafka_topic_partition_offset"),
        members: None,
        group: "consumer_group",
        incidental: &["owner"],
        ..KAFKA_EXPORTER
    },
    Exporter {
        name: "Redpanda",
        position: "redpanda_kafka_consumer_group_committed_offset",
        end: Some("redpanda_kafka_max_offset"),
        members: Some("redpanda_kafka_consumer_group_consumers"),
        group: "redpanda_group",
        topic: "redpanda_topic",
        partition: "redpanda_partition",
        incidental: &["shard", "redpanda_namespace"],
        is_spread: true,
        ..KAFKA_EXPORTER
    },
    Exporter {
        name: "kminion",
        position: "kminion_kafka_consumer_group_topic_partition_lag",
        gives_commits: false,
        end: Some("kminion_kafka_topic_partition_high_water_mark"),
        members: Some("kminion_kafka_consumer_group_members"),
        group: "group_id",
        topic: "topic_name",
        partition: "partition_id",
        ..KAFKA_EXPORTER
    },
    Exporter {
        name: "Confluent Cloud",
        position: "confluent_kafka_server_consumer_lag_offsets",
        gives_commits: false,
        end: None,
        members: None,
        group: "consumer_group_id",
        incidental: &["consumer_group_member_id", "client_id"],
        delay: Duration::from_secs(300),
        ..KAFKA_EXPORTER
    },
];

impl Exporter {
    /// For a partition that nobody owns, kafka-lag-exporter writes `unknown`.
    pub fn owner_in<'l>(&self, labels: &'l Labels) -> Option<&'l String> {
        labels.get(self.owner?).filter(|id| *id != "unknown")
    }

    /// Whether the label says which cluster, or which replica of the exporter, a series is from.
    pub fn tells_source(&self, label: &str) -> bool {
        !(["__name__", self.group, self.topic, self.partition].contains(&label)
            || self.incidental.contains(&label)
            || self.is_spread && REPLICA_LABELS.contains(&label))
    }
}
