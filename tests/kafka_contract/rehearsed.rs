//! The rehearsal as a stage.

use std::cell::Cell;

use lagbook::internals::cluster::Cluster;
use lagbook::internals::model::group::GroupKind;
use lagbook::internals::model::partition::TopicPartition;
use lagbook::internals::rehearsal::{Rehearsal, Scenario};

use crate::stage::{RETENTION_MS, Stage};

pub struct Rehearsed {
    rehearsal: Rehearsal,
    cluster: Cluster,
    names: Cell<u32>,
}

impl Rehearsed {
    pub fn new() -> Self {
        let rehearsal = Rehearsal::open(
            &Scenario::parse("version: 1\nname: contract\nbrokers: 1").unwrap(),
            None,
        )
        .unwrap();
        Self {
            cluster: rehearsal.cluster(),
            rehearsal,
            names: Cell::new(0),
        }
    }

    fn change(&self, kind: &str, fields: String) {
        self.rehearsal
            .stage_yaml(&format!("{kind}: {{{fields}}}"))
            .unwrap();
    }
}

fn place(partition: &TopicPartition) -> String {
    format!(
        "topic: {}, partition: {}",
        partition.topic, partition.partition
    )
}

impl Stage for Rehearsed {
    fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    fn name(&self) -> String {
        format!("name-{}", self.names.replace(self.names.get() + 1))
    }

    fn topic(&self, partitions: i32) -> String {
        let (topic, settings) = (self.name(), format!("{{retention.ms: {RETENTION_MS}}}"));
        self.change(
            "add_topic",
            format!("topic: {topic}, with: {{partitions: {partitions}, settings: {settings}}}"),
        );
        topic
    }

    fn protocols(&self) -> Vec<GroupKind> {
        vec![GroupKind::Classic, GroupKind::Consumer]
    }

    fn join(&self, group: &str, topic: &str, _: usize, protocol: GroupKind) {
        let protocol = if protocol == GroupKind::Classic {
            "classic"
        } else {
            "consumer"
        };
        let with =
            format!("topics: [{topic}], members: 1, protocol: {protocol}, commits: false, pace: 0");
        self.change("add_group", format!("group: {group}, with: {{{with}}}"));
    }

    fn leave(&self, group: &str) {
        self.change("stop", format!("group: {group}"));
    }

    fn delete_records(&self, partition: &TopicPartition, before: i64) {
        self.change(
            "delete_records",
            format!("{}, before: {before}", place(partition)),
        );
    }

    fn open_transaction(&self, partition: &TopicPartition) {
        self.change("open_transaction", place(partition));
    }

    fn pending_commit(&self, group: &str, partition: &TopicPartition) {
        self.change(
            "pending_commit",
            format!("group: {group}, {}", place(partition)),
        );
    }
}
