//! Real Kafka as a stage, and the cases that only it can show.

mod faults;
mod other_clients;
mod traffic;

use std::cell::RefCell;
use std::collections::HashMap;

use lagbook::internals::cluster::{Cluster, only};
use lagbook::internals::config::ConnectionRequest;
use lagbook::internals::host::secret::Secret;
use lagbook::internals::model::group::{GroupKind, GroupState};
use lagbook::internals::model::partition::TopicPartition;

use crate::kafka::{Consumer, Kafka, Message, Outcome, Transaction, has_kip_848, unique, wait_for};
use crate::stage::{RETENTION_MS, Stage, WITHIN, connect_to, connect_with};

pub struct Real {
    kafka: &'static Kafka,
    cluster: Cluster,
    consumers: RefCell<HashMap<String, Consumer>>,
    transactions: RefCell<Vec<Transaction<'static>>>,
}

impl Real {
    pub fn new() -> Self {
        Self::through(connect_to(&Kafka::shared().bootstrap()))
    }

    /// With a SASL extension, which rdkafka cannot send, so that records go over lagbook's own
    /// connections.
    pub fn without_rdkafka() -> Self {
        let settings = Kafka::shared()
            .token_login()
            .into_iter()
            .chain([("sasl.oauthbearer.extensions", "a=b".into())]);
        let overrides = settings
            .map(|(key, value)| (key.to_owned(), Secret::new(value)))
            .collect();
        Self::through(connect_with(ConnectionRequest {
            overrides,
            ..Default::default()
        }))
    }

    fn through(cluster: Cluster) -> Self {
        Self {
            kafka: Kafka::shared(),
            cluster,
            consumers: RefCell::default(),
            transactions: RefCell::default(),
        }
    }

    fn in_transaction(&self, work: impl FnOnce(&Transaction)) {
        let transaction = self.kafka.transaction();
        work(&transaction);
        self.transactions.borrow_mut().push(transaction);
    }

    fn wait_for_state(&self, group: &str, state: GroupState) {
        let describe = || only(self.reader().groups(&[group.to_owned()], WITHIN));
        wait_for("the group to settle", || {
            describe().is_ok_and(|info| info.state == state)
        });
    }
}

impl Stage for Real {
    fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    fn name(&self) -> String {
        unique("name")
    }

    fn topic(&self, partitions: i32) -> String {
        let topic = self.name();
        self.kafka
            .create_topic(&topic, partitions, &[("retention.ms", RETENTION_MS)]);
        topic
    }

    fn protocols(&self) -> Vec<GroupKind> {
        [GroupKind::Classic]
            .into_iter()
            .chain(has_kip_848().then_some(GroupKind::Consumer))
            .collect()
    }

    fn join(&self, group: &str, topic: &str, partitions: usize, protocol: GroupKind) {
        let consumer = self.kafka.consumer(group, &[topic]);
        let consumer = if protocol == GroupKind::Consumer {
            consumer.kip_848()
        } else {
            consumer
        };
        self.consumers.borrow_mut().insert(
            group.to_owned(),
            consumer.start(|_| Outcome::Stall).owning(partitions),
        );
        self.wait_for_state(group, GroupState::Stable);
    }

    fn leave(&self, group: &str) {
        self.consumers.borrow_mut().remove(group);
        self.wait_for_state(group, GroupState::Empty);
    }

    fn delete_records(&self, partition: &TopicPartition, before: i64) {
        self.kafka
            .delete_records(&partition.topic, partition.partition, before);
    }

    fn open_transaction(&self, partition: &TopicPartition) {
        self.in_transaction(|it| {
            drop(it.send(
                &partition.topic,
                [Message::new(partition.partition, "pending")],
            ))
        });
    }

    fn pending_commit(&self, group: &str, partition: &TopicPartition) {
        self.in_transaction(|it| it.commit_offset(group, &partition.topic, partition.partition, 1));
    }
}
