//! The rehearsal's side of changes to topics and brokers.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::change::Change;
use super::group::Group;
use super::log::{Log, Millis};
use super::offsets_topic;
use super::reads::Access;
use super::scenario::TopicSpec;
use super::session::Session;
use super::settings;
use super::topic::{self, Partition, RECORD_BYTES};
use super::world::World;
use super::writes::Write;
use crate::cluster::Written;
use crate::cluster::admin::{AdminRequest, AdminWriter};
use crate::model::action::NewTopic;
use crate::model::admin::{LogFolder, OpenTransaction, Resource};
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::words::code;

const FREE_BYTES: u64 = 500_000_000_000;
const DISK_BYTES: u64 = 1_000_000_000_000;
/// What a broker copies in a second without a throttle.
const FULL_SPEED: u64 = 100_000_000;
const THROTTLE: &str = "follower.replication.throttled.rate";
const MAX_PARTITIONS: i32 = 1000;
pub(super) const PRODUCER_ID: i64 = 4711;
pub(super) const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(15 * 60);
pub(super) const BROKER_DEFAULTS: [(&str, &str); 9] = [
    ("fetch.max.bytes", "57671680"),
    ("group.consumer.assignors", "uniform,range"),
    ("group.consumer.heartbeat.interval.ms", "5000"),
    ("group.consumer.session.timeout.ms", "45000"),
    ("group.coordinator.rebalance.protocols", "classic,consumer"),
    ("group.initial.rebalance.delay.ms", "3000"),
    ("group.max.session.timeout.ms", "1800000"),
    ("group.min.session.timeout.ms", "6000"),
    ("offsets.retention.minutes", "10080"),
];

#[derive(Default)]
pub struct Administration {
    pub broker_settings: BTreeMap<i32, BTreeMap<String, String>>,
    /// A partition keeps its old replicas until every new one has caught up.
    pub moves: BTreeMap<TopicPartition, Copying>,
    /// What replicas can take of a disk whose free space an event has set.
    room: BTreeMap<i32, u64>,
    /// The open transactions that a coordinator knows, with their ids and beginnings.
    pub coordinated: BTreeMap<TopicPartition, (String, Millis)>,
    /// What was changed of the offsets topic. It takes no room, so it moves at once.
    pub offsets_replicas: BTreeMap<i32, Vec<i32>>,
    pub offsets_settings: BTreeMap<String, String>,
}

pub struct Copying {
    pub target: Vec<i32>,
    /// The bytes so far, by new replica.
    pub copied: BTreeMap<i32, u64>,
}

fn invalid(detail: String) -> Fault {
    Fault::new(FaultKind::Other, detail)
}

impl World {
    pub fn administer(&mut self, request: &AdminRequest) -> Vec<Reading<()>> {
        if let Err(fault) = self.admit(request) {
            return vec![Err(fault); request.items()];
        }
        match request {
            AdminRequest::CreateTopic(NewTopic {
                topic,
                partitions,
                replication_factor,
                settings,
            }) => {
                let (partitions, replication_factor) =
                    (*partitions, Some(i32::from(*replication_factor)));
                let spec = TopicSpec {
                    partitions,
                    replication_factor,
                    settings: settings.clone(),
                    ..TopicSpec::default()
                };
                self.add_topic(topic, &spec, self.now);
            }
            AdminRequest::AddPartitions { topic, total } => self.grow(topic, *total),
            AdminRequest::DeleteGroup(group) => self.delete_group(group),
            AdminRequest::SetQuota { entity, key, rate } => {
                self.set_quota(entity.clone(), *key, *rate)
            }
            AdminRequest::DeleteTopic(topic) => {
                self.topics.remove(topic);
                self.admin.moves.retain(|id, _| id.topic != *topic);
                self.forget_commits(topic);
            }
            AdminRequest::AbortTransaction(id, open) => {
                if self.open_transaction(id).as_ref() == Some(open) {
                    self.apply(&Change::CloseTransaction {
                        topic: id.topic.clone(),
                        partition: id.partition,
                    });
                }
            }
            AdminRequest::Configure { resource, values } => self.configure(resource, values),
            AdminRequest::Reassign { moves, .. } => {
                return moves.iter().map(|(id, to)| self.reassign(id, to)).collect();
            }
            AdminRequest::Elect {
                partitions,
                unclean,
            } => {
                return partitions
                    .iter()
                    .map(|id| self.elect(id, *unclean))
                    .collect();
            }
        }
        vec![Ok(()); request.items()]
    }

    pub(super) fn admit(&self, request: &AdminRequest) -> Reading<()> {
        let count = |count: i32, least: i32| match (least..=MAX_PARTITIONS).contains(&count) {
            true => Ok(()),
            false => Err(invalid(format!(
                "the rehearsal takes {least} to {MAX_PARTITIONS} partitions here"
            ))),
        };
        match request {
            AdminRequest::CreateTopic(new) => {
                self.allow_topic(&new.topic, Access::Write)?;
                if self.topics.contains_key(&new.topic) || new.topic == offsets_topic::NAME {
                    return Err(invalid(format!(
                        "the topic {} already exists",
                        code(&new.topic)
                    )));
                }
                if !(1..=self.brokers).contains(&new.replication_factor.into()) {
                    return Err(invalid(format!(
                        "the replication factor must be 1 to {}",
                        self.brokers
                    )));
                }
                count(new.partitions, 1)
            }
            AdminRequest::AddPartitions { topic, total } => count(
                *total,
                self.topic(topic, Access::Write)?.partitions.len() as i32 + 1,
            ),
            AdminRequest::DeleteGroup(group) => self.may_delete_group(group),
            AdminRequest::SetQuota { .. } => self.reachable(),
            AdminRequest::Configure {
                resource: Resource::Topic(topic),
                ..
            } if topic == offsets_topic::NAME => self.allow_topic(topic, Access::Write),
            AdminRequest::DeleteTopic(topic) => self.topic(topic, Access::Write).map(drop),
            AdminRequest::AbortTransaction(id, _) => self.led(id, Access::Write).map(drop),
            AdminRequest::Configure {
                resource: Resource::Topic(topic),
                values,
            } => {
                self.topic(topic, Access::Write)?;
                (values.iter()).try_for_each(|(key, value)| settings::check(key, value.as_deref()))
            }
            AdminRequest::Configure {
                resource: Resource::Broker(broker),
                ..
            } => self.live(*broker),
            AdminRequest::Reassign { .. } | AdminRequest::Elect { .. } => self.reachable(),
        }
    }

    pub(super) fn live(&self, broker: i32) -> Reading<()> {
        match (1..=self.brokers).contains(&broker) && !self.down.contains(&broker) {
            true => Ok(()),
            false => Err(Fault::new(
                FaultKind::Unreachable,
                format!("broker {broker} is not among the live brokers"),
            )),
        }
    }

    fn grow(&mut self, name: &str, total: i32) {
        let Some(topic) = self.topics.get_mut(name) else {
            return;
        };
        let copies = topic
            .partitions
            .first()
            .map_or(1, |first| first.replicas.len() as i32);
        for number in topic.partitions.len() as i32..total {
            let replicas = topic::replicas(number, copies, self.brokers);
            topic.partitions.push(Partition {
                replicas,
                log: Log::new(self.now),
            });
        }
        topic.spec.partitions = total;
        topic.set_rates(self.now, false);
        topic.set_stamping(self.now);
        let reads = |group: &&Group| {
            group.has_members() && group.spec.topics.iter().any(|topic| topic == name)
        };
        for group in self
            .groups
            .values()
            .filter(reads)
            .map(|group| group.name.clone())
            .collect::<Vec<_>>()
        {
            self.with_group(&group, Group::rebalance);
        }
    }

    fn configure(&mut self, resource: &Resource, values: &[(String, Option<String>)]) {
        let settings = match resource {
            Resource::Topic(name) if name == offsets_topic::NAME => {
                Some(&mut self.admin.offsets_settings)
            }
            Resource::Topic(name) => self
                .topics
                .get_mut(name)
                .map(|topic| &mut topic.spec.settings),
            Resource::Broker(broker) => {
                Some(self.admin.broker_settings.entry(*broker).or_default())
            }
        };
        let Some(settings) = settings else { return };
        for (key, value) in values {
            match value {
                Some(value) => settings.insert(key.clone(), value.clone()),
                None => settings.remove(key),
            };
        }
        if let Resource::Topic(name) = resource
            && let Some(topic) = self.topics.get_mut(name)
        {
            topic.set_stamping(self.now);
        }
    }

    fn reassign(&mut self, id: &TopicPartition, target: &[i32]) -> Reading<()> {
        let old = self.replicas(id, Access::Write)?;
        let known: BTreeSet<_> = target
            .iter()
            .filter(|broker| (1..=self.brokers).contains(broker))
            .collect();
        if target.is_empty() || known.len() < target.len() {
            return Err(invalid(format!(
                "the replicas for {} are not distinct brokers",
                code(id)
            )));
        }
        if id.topic == offsets_topic::NAME {
            self.admin
                .offsets_replicas
                .insert(id.partition, target.to_vec());
            return Ok(());
        }
        let copied = target
            .iter()
            .filter(|broker| !old.contains(broker))
            .map(|&broker| (broker, 0))
            .collect();
        self.admin.moves.insert(
            id.clone(),
            Copying {
                target: target.to_vec(),
                copied,
            },
        );
        self.copy_replicas(0);
        Ok(())
    }

    /// A broker shares its speed evenly between the replicas that it fetches.
    pub fn copy_replicas(&mut self, elapsed: Millis) {
        let mut moves = std::mem::take(&mut self.admin.moves);
        let mut fetching: BTreeMap<i32, u64> = BTreeMap::new();
        moves
            .values()
            .flat_map(|it| it.copied.keys())
            .for_each(|broker| *fetching.entry(*broker).or_default() += 1);
        moves.retain(|id, Copying { target, copied }| {
            let Some(size) = self.bytes(id) else {
                return false;
            };
            for (broker, bytes) in copied
                .iter_mut()
                .filter(|(broker, _)| !self.down.contains(broker))
            {
                let throttle = self
                    .admin
                    .broker_settings
                    .get(broker)
                    .and_then(|own| own.get(THROTTLE)?.parse().ok());
                let gain = throttle
                    .unwrap_or(FULL_SPEED)
                    .saturating_mul(elapsed.unsigned_abs())
                    / 1000;
                *bytes = size.min(bytes.saturating_add(gain / fetching[broker]));
            }
            let is_done = copied
                .iter()
                .all(|(broker, bytes)| *bytes >= size && !self.down.contains(broker));
            if let Some(topic) = self.topics.get_mut(&id.topic).filter(|_| is_done) {
                topic.partitions[id.partition as usize]
                    .replicas
                    .clone_from(target);
            }
            !is_done
        });
        self.admin.moves = moves;
    }

    fn bytes(&self, id: &TopicPartition) -> Option<u64> {
        if id.topic == offsets_topic::NAME {
            return Some(0);
        }
        let log = &self.topics.get(&id.topic)?.partition(id.partition)?.log;
        Some(
            (log.end(self.now) - log.start)
                .unsigned_abs()
                .saturating_mul(RECORD_BYTES),
        )
    }

    pub(super) fn bytes_on(&self, id: &TopicPartition, broker: i32) -> Option<u64> {
        let copying = self
            .admin
            .moves
            .get(id)
            .and_then(|copying| copying.copied.get(&broker).copied());
        copying.or_else(|| {
            self.bytes(id).filter(|_| {
                self.replicas(id, Access::Look)
                    .is_ok_and(|it| it.contains(&broker))
            })
        })
    }

    /// The size of each replica of the scenario's topics on the broker.
    pub(super) fn sizes_on(&self, broker: i32) -> BTreeMap<TopicPartition, u64> {
        let replicas = self.topics.iter().flat_map(|(name, topic)| {
            let partitions = (0..).zip(&topic.partitions);
            partitions.filter_map(move |(number, partition)| {
                let id = TopicPartition::new(name, number);
                let size = match partition.replicas.contains(&broker) {
                    true => self.bytes(&id),
                    false => self.bytes_on(&id, broker),
                };
                Some((id, size?))
            })
        });
        replicas.collect()
    }

    fn used_on(&self, broker: i32) -> u64 {
        (self.sizes_on(broker).into_values()).fold(0, u64::saturating_add)
    }

    pub fn set_free_bytes(&mut self, broker: i32, free: u64) {
        let room = self.used_on(broker).saturating_add(free);
        self.admin.room.insert(broker, room);
    }

    pub(super) fn log_folder(
        &self,
        broker: i32,
        sizes: BTreeMap<TopicPartition, u64>,
    ) -> LogFolder {
        let room = self.admin.room.get(&broker);
        let free = room.map_or(FREE_BYTES, |room| room.saturating_sub(self.used_on(broker)));
        LogFolder {
            path: "/var/lib/kafka".into(),
            failed: false,
            free_bytes: Some(free.min(DISK_BYTES)),
            total_bytes: Some(DISK_BYTES),
            sizes,
        }
    }

    pub(super) fn open_transaction(&self, id: &TopicPartition) -> Option<OpenTransaction> {
        let log = &self.topics.get(&id.topic)?.partition(id.partition)?.log;
        Some(OpenTransaction {
            producer_id: PRODUCER_ID,
            first_offset: log.open_transaction?,
            producer_epoch: 0,
            coordinator_epoch: 0,
        })
    }
}

impl AdminWriter for Session {
    fn change(&self, request: &AdminRequest, within: Duration) -> Vec<Written<()>> {
        self.send_plain(Write::Admin(request.clone()), within)
    }
}
