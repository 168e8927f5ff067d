//! Who leads each partition and the quorum, as brokers stop and come back.

use std::collections::BTreeMap;

use super::log::Millis;
use super::offsets_topic;
use super::reads::Access;
use super::world::World;
use crate::model::admin::{Quorum, Voter};
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::topic::PartitionInfo;
use crate::model::words::code;

/// Kafka's `leader.imbalance.check.interval.seconds`.
const REBALANCE_AFTER: Millis = 5 * 60_000;
const CONTROLLERS_APART: [i32; 3] = [1001, 1002, 1003];

/// In the offsets topic, the first live replica always leads.
#[derive(Default)]
pub struct Leaders {
    /// Those that took over from a broker that stopped.
    successors: BTreeMap<TopicPartition, i32>,
    /// For a partition that is offline, the replica that was in sync last.
    awaited: BTreeMap<TopicPartition, i32>,
    epochs: BTreeMap<TopicPartition, i32>,
    /// When each broker last came back.
    returned: BTreeMap<i32, Millis>,
}

impl World {
    pub fn layout(&self, id: &TopicPartition, replicas: Vec<i32>) -> PartitionInfo {
        let is_offline = (self.leaders.awaited.get(id)).is_some_and(|last| replicas.contains(last));
        let in_sync: Vec<i32> = (replicas.iter().copied())
            .filter(|broker| !is_offline && !self.down.contains(broker))
            .collect();
        let first = in_sync.first().copied();
        let has_just_returned = first
            .and_then(|first| self.leaders.returned.get(&first))
            .is_some_and(|at| self.now - at < REBALANCE_AFTER);
        let successor = (self.leaders.successors.get(id).copied())
            .filter(|successor| has_just_returned && in_sync.contains(successor));
        PartitionInfo {
            partition: id.partition,
            leader: successor.or(first),
            replicas,
            in_sync,
        }
    }

    pub fn stop_broker(&mut self, broker: i32) {
        let layouts = self.topics.iter().flat_map(|(name, topic)| {
            let ids = (0..).map(move |number| TopicPartition::new(name, number));
            ids.zip(&topic.partitions)
        });
        let led: Vec<_> = layouts
            .map(|(id, partition)| (self.layout(&id, partition.replicas.clone()), id))
            .filter(|(layout, _)| layout.leader == Some(broker))
            .collect();
        for number in 0..offsets_topic::PARTITIONS {
            let id = TopicPartition::new(offsets_topic::NAME, number);
            if self.layout(&id, self.offsets_replicas(number)).leader == Some(broker) {
                *self.leaders.epochs.entry(id).or_default() += 1;
            }
        }
        for (layout, id) in led {
            *self.leaders.epochs.entry(id.clone()).or_default() += 1;
            match layout.in_sync.into_iter().find(|other| *other != broker) {
                Some(successor) => self.leaders.successors.insert(id, successor),
                None => self.leaders.awaited.insert(id, broker),
            };
        }
        self.down.insert(broker);
    }

    pub fn start_broker(&mut self, broker: i32) {
        if self.down.remove(&broker) {
            self.leaders.returned.insert(broker, self.now);
            self.leaders.awaited.retain(|_, last| *last != broker);
        }
    }

    pub fn leader_epoch(&self, id: &TopicPartition) -> Reading<i32> {
        self.replicas(id, Access::Look)?;
        Ok(self.leaders.epochs.get(id).copied().unwrap_or(0))
    }

    pub fn elect(&mut self, id: &TopicPartition, unclean: bool) -> Reading<()> {
        let now = self.layout(id, self.replicas(id, Access::Look)?);
        let wanted = if unclean {
            let mut live = now.replicas.iter().filter(|it| !self.down.contains(it));
            now.leader.or(live.next().copied())
        } else {
            (now.replicas.first().copied()).filter(|first| now.in_sync.contains(first))
        };
        if wanted.is_none() {
            let detail = format!("no replica of {} can be elected", code(id));
            return Err(Fault::new(FaultKind::Other, detail));
        }
        if wanted != now.leader {
            self.leaders.successors.remove(id);
            self.leaders.awaited.remove(id);
            *self.leaders.epochs.entry(id.clone()).or_default() += 1;
        }
        Ok(())
    }

    pub fn quorum(&self, combined: bool) -> Reading<Quorum> {
        self.reachable()?;
        let ids = match combined {
            true => (1..=self.brokers.min(3)).collect(),
            false => CONTROLLERS_APART.to_vec(),
        };
        let live: Vec<i32> = (ids.iter().copied())
            .filter(|id| !self.down.contains(id))
            .collect();
        if live.len() * 2 <= ids.len() {
            return Err(Fault::new(
                FaultKind::Timeout,
                "the request about the cluster timed out",
            ));
        }
        let voter = |id: i32| Voter {
            id,
            behind_ms: live.contains(&id).then_some(0),
        };
        Ok(Quorum {
            leader: live[0],
            voters: ids.into_iter().map(voter).collect(),
        })
    }
}
