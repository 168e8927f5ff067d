//! Three brokers, and the stopped groups that are measured on them.

use std::cell::Cell;

use crate::kafka::{Kafka, Message, offsets_partition, use_full_jit};

const OFFSETS_PARTITIONS: usize = 50;
const RECORDS: i32 = 4;
const GROUPS_PER_TOPIC: usize = 10;
/// Keeps a commit under Kafka's limit, and the creation of a topic under the controller's.
const CHUNK: i32 = 2500;

pub struct Stage {
    pub kafka: Kafka,
    coordinators: Vec<i32>,
}

/// A group that has one commit on every partition of one topic.
pub struct Group {
    pub name: String,
    pub topic: String,
    pub partitions: i32,
    offset: Cell<i64>,
}

impl Stage {
    pub fn start() -> Self {
        use_full_jit();
        let shape = Kafka::builder()
            .brokers(3)
            .proxied()
            .set("offsets.topic.replication.factor", 1);
        let shape = shape.set("offsets.topic.num.partitions", OFFSETS_PARTITIONS);
        let kafka = shape
            .set("log.cleaner.min.compaction.lag.ms", 86_400_000)
            .start();
        Self {
            coordinators: kafka.leaders("__consumer_offsets"),
            kafka,
        }
    }

    pub fn topic(&self, name: &str, partitions: i32) {
        self.kafka.create_topic(name, partitions.min(CHUNK), &[]);
        for total in (CHUNK..partitions).step_by(CHUNK as usize) {
            self.kafka.grow_topic(name, partitions.min(total + CHUNK));
        }
        self.kafka.send(
            name,
            (0..partitions * RECORDS).map(|index| Message::new(index / RECORDS, "event")),
        );
    }

    pub fn group(&self, name: &str, topic: &str, partitions: i32) -> Group {
        let group = Group {
            name: name.into(),
            topic: topic.into(),
            partitions,
            offset: Cell::new(1),
        };
        self.commit(&group);
        group
    }

    fn commit(
        &self,
        Group {
            name,
            topic,
            partitions,
            offset,
        }: &Group,
    ) {
        let coordinator = self.coordinators[offsets_partition(name, OFFSETS_PARTITIONS)];
        for first in (0..*partitions).step_by(CHUNK as usize) {
            self.kafka.commit_range(
                coordinator,
                name,
                topic,
                first..(first + CHUNK).min(*partitions),
                offset.get(),
            );
        }
    }

    /// Adds the groups with these numbers. Ten share each topic of 12 partitions.
    pub fn fleet(&self, numbers: std::ops::Range<usize>) {
        for number in numbers {
            let topic = format!("feed-{:03}", number / GROUPS_PER_TOPIC);
            if number % GROUPS_PER_TOPIC == 0 {
                self.topic(&topic, 12);
            }
            self.group(&format!("fleet-{number:04}"), &topic, 12);
        }
    }

    /// Fills the group's partition of the offsets topic with a neighbour's commits, among which it
    /// makes its own.
    pub fn crowd(&self, group: &Group, neighbours_topic: &Group, bytes: u64) {
        let partition = offsets_partition(&group.name, OFFSETS_PARTITIONS);
        let mut names = (0..)
            .map(|number| format!("a-busy-neighbour-with-a-name-as-long-as-some-have-{number}"));
        let name = names
            .find(|name| offsets_partition(name, OFFSETS_PARTITIONS) == partition)
            .unwrap();
        let neighbour = self.group(&name, &neighbours_topic.topic, neighbours_topic.partitions);
        let log = format!(
            "data-{}/__consumer_offsets-{partition}",
            self.coordinators[partition]
        );
        let size = || {
            let files = std::fs::read_dir(self.kafka.folder().join(&log)).unwrap();
            files
                .filter_map(|file| Some(file.ok()?.metadata().ok()?.len()))
                .sum::<u64>()
        };
        while size() < bytes {
            self.commit(&neighbour);
            self.commit(group);
        }
    }

    /// Runs a reset to the offset that it is given, and checks with an independent client that it
    /// happened.
    pub fn resetting<T>(
        &self,
        group: &Group,
        reset: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<T, String> {
        let target = 3 - group.offset.get();
        let done = reset(&target.to_string())?;
        if self.kafka.committed(&group.name, &group.topic)
            != vec![Some(target); group.partitions as usize]
        {
            return Err("fails".into());
        }
        group.offset.set(target);
        Ok(done)
    }
}
