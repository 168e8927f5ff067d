//! The rehearsal's answers to questions about brokers.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::admin::{BROKER_DEFAULTS, Copying, PRODUCER_ID, TRANSACTION_TIMEOUT};
use super::offsets_topic;
use super::reads::Access;
use super::session::Session;
use super::world::World;
use crate::cluster::admin::{AdminReader, AdminRequest};
use crate::model::admin::{LogFolder, OpenTransaction, Quorum, RunningMove, RunningTransaction};
use crate::model::group::ShareOffsets;
use crate::model::partition::TopicPartition;
use crate::model::quota::{FetchQuota, Quotas};
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::time::Timestamp;
use crate::model::topic::{Setting, Settings};
use crate::model::words::code;

impl AdminReader for Session {
    fn reassignments(&self, _: Duration) -> Reading<BTreeMap<TopicPartition, RunningMove>> {
        let running = |(id, Copying { target, copied }): (&TopicPartition, &Copying)| {
            (
                id.clone(),
                RunningMove {
                    target: target.clone(),
                    adding: copied.keys().copied().collect(),
                },
            )
        };
        self.look(|world| {
            world
                .reachable()
                .map(|()| world.admin.moves.iter().map(running).collect())
        })
    }

    fn log_folders(
        &self,
        brokers: &[i32],
        sizes_of: &[TopicPartition],
        _: Duration,
    ) -> Vec<Reading<Vec<LogFolder>>> {
        self.each(brokers, |world, &broker| {
            world.live(broker)?;
            let sizes = sizes_of
                .iter()
                .filter_map(|id| Some((id.clone(), world.bytes_on(id, broker)?)))
                .collect();
            Ok(vec![world.log_folder(broker, sizes)])
        })
    }

    fn whole_log_folders(&self, brokers: &[i32], _: Duration) -> Vec<Reading<Vec<LogFolder>>> {
        self.each(brokers, |world, &broker| {
            world.live(broker)?;
            Ok(vec![world.log_folder(broker, world.sizes_on(broker))])
        })
    }

    fn broker_settings(&self, brokers: &[i32], _: Duration) -> Vec<Reading<Settings>> {
        let setting = |key: &str, value: &str, overridden| {
            (
                key.to_owned(),
                Setting {
                    value: Some(value.into()),
                    overridden,
                },
            )
        };
        self.each(brokers, |world, broker| {
            world.live(*broker)?;
            let own = world
                .admin
                .broker_settings
                .get(broker)
                .into_iter()
                .flatten();
            let defaults = BROKER_DEFAULTS
                .iter()
                .map(|(key, value)| setting(key, value, false));
            Ok(defaults
                .chain(own.map(|(key, value)| setting(key, value, true)))
                .collect())
        })
    }

    fn group_epoch(&self, _: &str, _: i32, _: Duration) -> Reading<i32> {
        Err(Fault::new(
            FaultKind::Unsupported,
            "a rehearsal keeps no group epochs",
        ))
    }

    /// A rehearsal has no share groups.
    fn share_offsets(&self, groups: &[String], _: Duration) -> Vec<Reading<ShareOffsets>> {
        self.each(groups, |_, group| {
            Err(Fault::new(
                FaultKind::NotFound,
                format!("share group {} does not exist", code(group)),
            ))
        })
    }

    fn quotas(&self, _: Duration) -> Reading<Quotas> {
        self.look(|world| world.reachable().map(|()| world.all_quotas()))
    }

    fn fetch_quotas(&self, _: Duration) -> Reading<Vec<FetchQuota>> {
        self.look(|world| world.reachable().map(|()| world.quotas.clone()))
    }

    fn controller_time(&self, _: Duration) -> Reading<Timestamp> {
        self.look(|world| {
            world.reachable()?;
            Ok(Timestamp::from_timestamp_millis(world.now).unwrap_or_default())
        })
    }

    fn quorum(&self, _: Duration) -> Reading<Option<Quorum>> {
        self.look(|world| world.quorum(self.scenario.spec.combined).map(Some))
    }

    fn leader_epochs(&self, partitions: &[TopicPartition], _: Duration) -> Vec<Reading<i32>> {
        self.each(partitions, World::leader_epoch)
    }

    fn min_in_sync(&self, topics: &[String], _: Duration) -> Vec<Reading<Option<usize>>> {
        self.each(topics, |world, name| {
            if name == offsets_topic::NAME {
                return world.allow_topic(name, Access::Look).map(|()| Some(1));
            }
            let topic = world.topic(name, Access::Look)?;
            Ok(topic.setting("min.insync.replicas").parse().ok())
        })
    }

    fn lists_every_group(&self, _: Duration) -> Reading<bool> {
        self.look(|world| {
            world
                .reachable()
                .map(|()| world.denied_groups.values().all(|writes_only| *writes_only))
        })
    }

    /// A simulated broker takes groups over in no time.
    fn groups_are_served(&self, _: &[Option<i32>], _: Duration) -> Reading<()> {
        Ok(())
    }

    fn groups_on(&self, brokers: &[i32], _: Duration) -> Vec<Reading<Vec<String>>> {
        self.each(brokers, |world, &broker| {
            world.live(broker)?;
            let is_here = |group: &&String| {
                let home =
                    TopicPartition::new(offsets_topic::NAME, offsets_topic::partition_of(group));
                let replicas = world
                    .replicas(&home, Access::Look)
                    .unwrap_or_else(|_| (1..=world.brokers).collect());
                replicas.into_iter().find(|it| !world.down.contains(it)) == Some(broker)
                    && world.allow_group(group, Access::Look).is_ok()
            };
            Ok(world.groups.keys().filter(is_here).cloned().collect())
        })
    }

    fn open_transactions(
        &self,
        led: &[(TopicPartition, i32)],
        _: Duration,
    ) -> Vec<Reading<Vec<OpenTransaction>>> {
        self.each(led, |world, (id, _)| {
            world
                .led(id, Access::Look)
                .map(|_| Vec::from_iter(world.open_transaction(id)))
        })
    }

    /// No coordinator of the rehearsal ever ends a transaction.
    fn running_transactions(
        &self,
        brokers: &[i32],
        _: Duration,
    ) -> Vec<Reading<Vec<RunningTransaction>>> {
        self.each(brokers, |world, &broker| {
            world.live(broker)?;
            let is_coordinator = (1..broker).all(|lower| world.down.contains(&lower));
            let known = world.admin.coordinated.iter().filter(|_| is_coordinator);
            let running = known.map(|(_, (id, began))| RunningTransaction {
                id: id.clone(),
                producer_id: PRODUCER_ID,
                began: Timestamp::from_timestamp_millis(*began),
                timeout: TRANSACTION_TIMEOUT,
                partitions: world.admin.coordinated.keys().cloned().collect(),
            });
            Ok(running.collect())
        })
    }

    fn lists_every_transaction(&self, _: Duration) -> Reading<bool> {
        self.look(|world| world.reachable().map(|()| true))
    }

    fn caps_min_in_sync(&self, brokers: &[i32], _: Duration) -> Vec<Reading<bool>> {
        self.each(brokers, |world, &broker| world.live(broker).map(|_| true))
    }

    fn topics_on(&self, brokers: &[i32], _: Duration) -> Vec<Reading<BTreeSet<String>>> {
        self.each(brokers, |world, &broker| {
            world
                .live(broker)
                .map(|_| world.topics.keys().cloned().collect())
        })
    }

    fn validate(&self, request: &AdminRequest, _: Duration) -> Reading<()> {
        self.look(|world| world.admit(request))
    }
}
