//! What each change does to the simulated cluster.

use std::collections::BTreeMap;

use super::change::Change;
use super::group::{Churn, Group, Poison};
use super::log::{Log, Millis};
use super::scenario::TopicSpec;
use super::world::World;
use crate::model::group::Commit;
use crate::model::partition::TopicPartition;
use crate::model::quota::{QuotaEntity, QuotaKey, QuotaScope};

impl World {
    /// A change to something that a write has removed since does nothing.
    pub fn apply(&mut self, change: &Change) {
        let now = self.now;
        match change {
            Change::Stop { group } => self.with_group(group, Group::stop),
            Change::Start { group, members } => self.with_group(group, |group, around| {
                group.start(members.unwrap_or(group.spec.members.max(1)), around);
            }),
            Change::Scale { group, members } => {
                self.with_group(group, |group, around| group.scale(*members, around))
            }
            Change::Restart {
                group,
                member,
                every,
                down,
            } => self.with_group(group, |group, around| {
                group.restart(*member, *every, *down, around)
            }),
            Change::Kill { group, member } => {
                self.with_group(group, |group, around| group.kill(*member, around))
            }
            Change::Configure {
                group,
                max_poll_records,
                commits_one_short,
            } => self.with_group(group, |group, around| {
                let spec = &mut group.spec;
                spec.max_poll_records = max_poll_records.or(spec.max_poll_records);
                spec.commits_one_short = commits_one_short.unwrap_or(spec.commits_one_short);
                group.restart_if_running(around);
            }),
            Change::Join {
                group,
                client_id,
                topics,
                members,
            } => self.with_group(group, |group, around| {
                group.join(client_id, topics, members.unwrap_or(1), around)
            }),
            Change::Leave { group } => self.with_group(group, Group::leave),
            Change::StopCommits { group } => self.with_group(group, |group, around| {
                group.end_recording(around);
                group.spec.commits = false;
            }),
            Change::ResumeCommits { group } => {
                self.with_group(group, |group, _| group.spec.commits = true)
            }
            Change::ResetToLatest { group } => {
                self.with_group(group, |group, around| group.reset(now, around))
            }
            Change::Rewind { group, by } => self.with_group(group, |group, around| {
                group.reset(now - by.as_millis() as Millis, around)
            }),
            Change::Connector { group, state } => {
                self.with_group(group, |group, around| group.set_connector(*state, around))
            }
            Change::FailTasks { group, task, cause } => self.with_group(group, |group, around| {
                group.fail_tasks(*task, cause.as_deref(), around)
            }),
            Change::Quota {
                client_id,
                bytes_per_second,
            } => {
                let entity = QuotaEntity {
                    user: QuotaScope::Any,
                    client_id: (client_id.clone()).map_or(QuotaScope::Default, QuotaScope::Named),
                };
                let rate = bytes_per_second.map(f64::from);
                self.set_quota(entity, QuotaKey::ConsumerByteRate, rate);
            }
            Change::Timestamps { topic, unit } => {
                if let Some(topic) = self.topics.get_mut(topic) {
                    topic.spec.timestamps = *unit;
                    topic.set_stamping(now);
                }
            }
            Change::Pace {
                group,
                pace,
                member,
            } => self.with_group(group, |group, _| match member {
                Some(member) => drop(group.paces.insert(*member, *pace)),
                None => (group.spec.pace, group.paces) = (*pace, BTreeMap::new()),
            }),
            Change::Churn {
                group,
                every,
                lasts,
            } => self.with_group(group, |group, _| {
                group.churn = Some(Churn {
                    next: now,
                    every: every.as_millis() as Millis,
                    lasts: lasts.as_millis() as Millis,
                });
            }),
            Change::Settle { group } => self.with_group(group, |group, _| group.churn = None),
            Change::Poison {
                group,
                topic,
                partition,
                offset,
                crash,
                bystanders,
            } => {
                let mut next = 0;
                self.with_log(topic, *partition, |log| next = log.end(now));
                let partition = TopicPartition::new(topic, *partition);
                let offset = offset.unwrap_or(next + i64::from(*bystanders));
                let poison = Poison {
                    partition,
                    batch: offset - i64::from(*bystanders),
                    offset,
                    crash: *crash,
                };
                self.with_group(group, |group, _| group.poison.push(poison));
            }
            Change::Commit {
                group,
                topic,
                partition,
                offset,
                metadata,
            } => self.with_group(group, |group, around| {
                let commit = offset.map(|offset| Commit {
                    metadata: metadata.clone(),
                    ..Commit::at(offset)
                });
                group.set_commit(&TopicPartition::new(topic, *partition), commit, around);
            }),
            Change::PendingCommit {
                group,
                topic,
                partition,
            } => self.with_group(group, |group, _| {
                group
                    .pending_commits
                    .insert(TopicPartition::new(topic, *partition));
            }),
            Change::Input { topic, rate, skew } => {
                if let Some(topic) = self.topics.get_mut(topic) {
                    topic.spec.rate = rate.unwrap_or(topic.spec.rate);
                    topic.spec.skew = skew.as_ref().unwrap_or(&topic.spec.skew).clone();
                    topic.set_rates(now, true);
                }
            }
            Change::Burst {
                topic,
                records,
                partition,
            } => {
                let count = self
                    .topics
                    .get(topic)
                    .map_or(0, |topic| topic.partitions.len() as i32);
                for number in partition.map_or(0..count, |only| only..only + 1) {
                    self.with_log(topic, number, |log| _ = log.grow(now, *records));
                }
            }
            Change::DeleteRecords {
                topic,
                partition,
                before,
            } => {
                self.with_log(topic, *partition, |log| log.delete_before(*before, now));
            }
            Change::OpenTransaction {
                topic,
                partition,
                transactional_id,
            } => {
                if let Some(name) = transactional_id {
                    let id = TopicPartition::new(topic, *partition);
                    self.admin.coordinated.insert(id, (name.clone(), now));
                }
                self.with_log(topic, *partition, |log| {
                    let first = log.grow(now, 1);
                    log.open_transaction.get_or_insert(first);
                })
            }
            Change::CloseTransaction { topic, partition } => {
                self.with_log(topic, *partition, |log| log.open_transaction = None);
                let id = TopicPartition::new(topic, *partition);
                self.admin.coordinated.remove(&id);
                self.groups
                    .values_mut()
                    .for_each(|group| _ = group.pending_commits.remove(&id));
            }
            Change::AddTopic { topic, with } => self.add_topic(topic, with, now),
            Change::AddGroup { group, with } => self.add_group(group, with),
            Change::RecreateTopic {
                topic,
                keep_commits,
            } => {
                if let Some(old) = self.topics.remove(topic) {
                    self.add_topic(
                        topic,
                        &TopicSpec {
                            recorded: BTreeMap::new(),
                            ..old.spec
                        },
                        now,
                    );
                }
                if !keep_commits {
                    self.forget_commits(topic);
                }
            }
            Change::Disk { broker, free_bytes } => self.set_free_bytes(*broker, *free_bytes),
            Change::BrokerDown { broker } => self.stop_broker(*broker),
            Change::BrokerUp { broker } => self.start_broker(*broker),
            Change::Deny {
                topic,
                group,
                writes_only,
            } => {
                self.denied_topics
                    .extend(topic.clone().map(|topic| (topic, *writes_only)));
                self.denied_groups
                    .extend(group.clone().map(|group| (group, *writes_only)));
            }
            Change::Allow { topic, group } => {
                self.denied_topics
                    .retain(|name, _| Some(name) != topic.as_ref());
                self.denied_groups
                    .retain(|name, _| Some(name) != group.as_ref());
            }
            Change::NextWrite { is } => self.fates.push_back(*is),
        }
    }

    fn with_log(&mut self, topic: &str, partition: i32, act: impl FnOnce(&mut Log)) {
        self.topics
            .get_mut(topic)
            .and_then(|topic| topic.log_mut(partition))
            .map(act);
    }
}
