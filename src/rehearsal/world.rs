//! The whole simulated cluster, and how time and changes move it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::admin::Administration;
use super::brokers::Leaders;
use super::change::{Change, WriteFate};
use super::group::{Group, Surroundings};
use super::log::Millis;
use super::offsets_topic::{self, OffsetsLog};
use super::recording::Playback;
use super::scenario::{GroupSpec, Scenario, TopicSpec};
use super::topic::Topic;
use super::validate::Known;
use super::writes::Write;
use crate::model::group::Commit;
use crate::model::partition::TopicPartition;
use crate::model::quota::{FetchQuota, Quotas};

const MINUTE: Millis = 60_000;
const HOUR: Millis = 60 * MINUTE;
const DAY: Millis = 24 * HOUR;
/// Within so long of the scenario's `now`, time moves in steps so short. Each step divides the
/// next.
const STEPS: [(Millis, Millis); 4] = [
    (3 * HOUR, 1000),
    (2 * DAY, MINUTE),
    (30 * DAY, HOUR),
    (Millis::MAX, DAY),
];
const RETENTION_CHECK: Millis = 5 * MINUTE;

pub struct World {
    pub id: String,
    pub now: Millis,
    origin: Millis,
    last_tick: Millis,
    /// One of the times at which retention is applied.
    retention_check: Millis,
    pub brokers: i32,
    pub down: BTreeSet<i32>,
    pub leaders: Leaders,
    pub topics: BTreeMap<String, Topic>,
    pub groups: BTreeMap<String, Group>,
    pub history: Vec<OffsetsLog>,
    /// With whether only writes are denied.
    pub denied_topics: BTreeMap<String, bool>,
    pub denied_groups: BTreeMap<String, bool>,
    pub admin: Administration,
    pub quotas: Vec<FetchQuota>,
    pub producer_quotas: Quotas,
    pub fates: VecDeque<WriteFate>,
    /// By time, then in the order they were put in.
    agenda: BTreeMap<(Millis, u32), Due>,
    serial: u32,
}

pub enum Due {
    Change(Change),
    LateWrite(Write),
}

impl World {
    /// Plays the scenario's past, up to its `now`.
    pub fn new(scenario: &Scenario) -> Self {
        let spec = &scenario.spec;
        let origin = spec.now.timestamp_millis();
        let beginning = origin - spec.past.as_millis() as Millis;
        let mut world = Self {
            id: scenario.cluster_id(),
            now: beginning,
            origin,
            last_tick: beginning,
            retention_check: origin - spec.retention_checked.as_millis() as Millis,
            brokers: spec.brokers,
            down: BTreeSet::new(),
            leaders: Leaders::default(),
            topics: BTreeMap::new(),
            groups: BTreeMap::new(),
            history: vec![OffsetsLog::default(); offsets_topic::PARTITIONS as usize],
            denied_topics: BTreeMap::new(),
            denied_groups: BTreeMap::new(),
            admin: Administration::default(),
            quotas: Vec::new(),
            producer_quotas: Quotas::new(),
            fates: VecDeque::new(),
            agenda: BTreeMap::new(),
            serial: 0,
        };
        for (name, topic) in &spec.topics {
            world.add_topic(
                name,
                topic,
                (beginning - topic.age.as_millis() as Millis).max(0),
            );
        }
        for (name, group) in &spec.groups {
            world.add_group(name, group);
        }
        for event in &spec.events {
            world.schedule(origin + event.at, Due::Change(event.change.clone()));
        }
        world.run_until(origin);
        world
    }

    pub fn schedule(&mut self, at: Millis, due: Due) {
        self.serial += 1;
        self.agenda.insert((at, self.serial), due);
    }

    /// Ticks lie on a fixed grid, so the outcome does not depend on how the time was cut into
    /// waits.
    pub fn run_until(&mut self, until: Millis) {
        loop {
            let from_origin = self.last_tick - self.origin;
            let step = STEPS
                .iter()
                .find(|(reach, _)| (-reach..*reach).contains(&from_origin))
                .map_or(DAY, |(_, step)| *step);
            let tick = self.origin + (from_origin.div_euclid(step) + 1) * step;
            match self
                .agenda
                .first_entry()
                .filter(|entry| entry.key().0 < tick && entry.key().0 <= until)
            {
                Some(entry) => {
                    let ((at, _), due) = entry.remove_entry();
                    self.now = self.now.max(at);
                    match due {
                        Due::Change(change) => self.apply(&change),
                        Due::LateWrite(write) => drop(self.land(&write)),
                    }
                }
                None if tick <= until => self.tick(tick),
                None => break,
            }
        }
        self.now = self.now.max(until);
    }

    fn tick(&mut self, now: Millis) {
        let elapsed = now - self.last_tick;
        (self.now, self.last_tick) = (now, now);
        self.copy_replicas(elapsed);
        for group in self.groups.values_mut() {
            let history = &mut self.history[offsets_topic::partition_of(&group.name) as usize];
            group.tick(
                elapsed,
                &mut Surroundings {
                    now,
                    topics: &self.topics,
                    down: &self.down,
                    quotas: &self.quotas,
                    history,
                },
            );
        }
        let is_check_due = (now - self.retention_check).rem_euclid(RETENTION_CHECK) < elapsed;
        for topic in self.topics.values_mut() {
            if (now - self.origin) % MINUTE == 0 && topic.spec.noise > 0.0 {
                topic.set_rates(now, true);
            }
            if is_check_due {
                topic.expire(now);
            }
        }
    }

    pub fn known(&self) -> Known {
        Known {
            brokers: self.brokers,
            topics: self
                .topics
                .iter()
                .map(|(name, topic)| (name.clone(), topic.partitions.len() as i32))
                .collect(),
            groups: self.groups.keys().map(|name| (name.clone(), 0)).collect(),
            connectors: (self.groups.values())
                .filter(|group| group.spec.connector)
                .map(|group| group.name.clone())
                .collect(),
        }
    }

    pub fn with_group(&mut self, name: &str, act: impl FnOnce(&mut Group, &mut Surroundings)) {
        if let Some(group) = self.groups.get_mut(name) {
            let history = &mut self.history[offsets_topic::partition_of(name) as usize];
            act(
                group,
                &mut Surroundings {
                    now: self.now,
                    topics: &self.topics,
                    down: &self.down,
                    quotas: &self.quotas,
                    history,
                },
            );
        }
    }

    pub fn add_topic(&mut self, name: &str, spec: &TopicSpec, created: Millis) {
        self.serial += 1;
        let mut topic = Topic::new(name, spec, self.brokers, created, self.serial);
        topic.follow_recording(self.origin);
        topic.set_stamping(Millis::MIN);
        topic.expire(self.now);
        self.topics.insert(name.into(), topic);
    }

    pub fn add_group(&mut self, name: &str, spec: &GroupSpec) {
        self.groups
            .insert(name.into(), Group::new(name, spec.clone()));
        let playback = spec
            .recorded
            .as_ref()
            .map(|recorded| Playback::new(recorded, self.origin));
        self.with_group(name, |group, around| {
            if playback.is_some() {
                group.playback = playback;
                return group.tick(0, around);
            }
            let topics = around.topics;
            for topic in spec
                .topics
                .iter()
                .filter_map(|name| topics.get(name))
                .filter(|_| spec.commits)
            {
                for (number, partition) in (0..).zip(&topic.partitions) {
                    let offset = (partition.log.end(around.now) - i64::from(spec.backlog))
                        .max(partition.log.start);
                    group.set_commit(
                        &TopicPartition::new(&topic.name, number),
                        Some(Commit::at(offset)),
                        around,
                    );
                }
            }
            if spec.members > 0 {
                group.start(spec.members, around);
            }
        });
    }

    /// Kafka removes a deleted topic's commits from every group.
    pub fn forget_commits(&mut self, topic: &str) {
        for name in self.groups.keys().cloned().collect::<Vec<_>>() {
            self.with_group(&name, |group, around| {
                for partition in group
                    .commits
                    .keys()
                    .filter(|id| id.topic == topic)
                    .cloned()
                    .collect::<Vec<_>>()
                {
                    group.set_commit(&partition, None, around);
                }
            });
        }
    }
}
