//! The rehearsal's answers to a [`Reader`]'s questions.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::group::Group;
use super::log::Log;
use super::offsets_topic::{self, OffsetsLog};
use super::session::Session;
use super::topic::{self, Topic};
use super::world::World;
use crate::cluster::admin::AdminReader;
use crate::cluster::{Budget, Fetched, OffsetAt, OffsetQuery, Reader, RecordRange};
use crate::model::cluster::{Broker, ClusterInfo};
use crate::model::group::{Commit, Commits, GroupInfo, GroupListing};
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::record::Record;
use crate::model::time::Timestamp;
use crate::model::topic::{PartitionInfo, Setting, Settings, TopicInfo};
use crate::model::words::code;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Look,
    Write,
}

enum Source<'a> {
    Input(&'a Topic, &'a Log),
    Offsets(&'a OffsetsLog),
}

impl World {
    pub fn reachable(&self) -> Reading<()> {
        if self.down.len() as i32 == self.brokers {
            return Err(Fault::new(
                FaultKind::Unreachable,
                "every broker of the rehearsal is down",
            ));
        }
        Ok(())
    }

    pub fn allow_topic(&self, topic: &str, access: Access) -> Reading<()> {
        self.reachable().and(allowed(
            "topic",
            topic,
            self.denied_topics.get(topic),
            access,
        ))
    }

    pub fn allow_group(&self, group: &str, access: Access) -> Reading<()> {
        self.reachable().and(allowed(
            "group",
            group,
            self.denied_groups.get(group),
            access,
        ))
    }

    pub fn topic(&self, name: &str, access: Access) -> Reading<&Topic> {
        self.allow_topic(name, access)?;
        self.topics
            .get(name)
            .ok_or_else(|| not_found("topic", name))
    }

    pub fn replicas(&self, id: &TopicPartition, access: Access) -> Reading<Vec<i32>> {
        let replicas = if id.topic == offsets_topic::NAME {
            self.allow_topic(&id.topic, access)?;
            (0..offsets_topic::PARTITIONS)
                .contains(&id.partition)
                .then(|| self.offsets_replicas(id.partition))
        } else {
            self.topic(&id.topic, access)?
                .partition(id.partition)
                .map(|partition| partition.replicas.clone())
        };
        replicas.ok_or_else(|| not_found("partition", id))
    }

    pub fn led(&self, id: &TopicPartition, access: Access) -> Reading<PartitionInfo> {
        let layout = self.layout(id, self.replicas(id, access)?);
        layout.leader.ok_or_else(|| {
            Fault::new(
                FaultKind::NoLeader,
                format!("partition {} has no leader", code(id)),
            )
        })?;
        Ok(layout)
    }

    pub fn offsets_replicas(&self, partition: i32) -> Vec<i32> {
        let moved = self.admin.offsets_replicas.get(&partition).cloned();
        moved.unwrap_or_else(|| topic::replicas(partition, self.brokers.min(3), self.brokers))
    }

    fn group(&self, name: &str) -> Reading<Option<&Group>> {
        self.allow_group(name, Access::Look)
            .map(|()| self.groups.get(name))
    }

    fn source(&self, id: &TopicPartition) -> Reading<Source<'_>> {
        self.led(id, Access::Look)?;
        let index = id.partition as usize;
        Ok(match self.topics.get(&id.topic) {
            Some(topic) => Source::Input(topic, &topic.partitions[index].log),
            None => Source::Offsets(&self.history[index]),
        })
    }

    fn topic_info(&self, name: &str) -> Reading<TopicInfo> {
        let internal = name == offsets_topic::NAME;
        let (id, replicas): (_, Vec<_>) = if internal {
            self.allow_topic(name, Access::Look)?;
            (
                topic::identity(name, 0),
                (0..offsets_topic::PARTITIONS)
                    .map(|p| self.offsets_replicas(p))
                    .collect(),
            )
        } else {
            let topic = self.topic(name, Access::Look)?;
            (
                topic.id,
                topic
                    .partitions
                    .iter()
                    .map(|partition| partition.replicas.clone())
                    .collect(),
            )
        };
        let partitions = (0..)
            .zip(replicas)
            .map(|(number, replicas)| self.layout(&TopicPartition::new(name, number), replicas))
            .collect();
        Ok(TopicInfo {
            topic: name.into(),
            id: Some(URL_SAFE_NO_PAD.encode(id)),
            internal,
            partitions,
        })
    }

    fn offset(&self, id: &TopicPartition, query: OffsetQuery) -> Reading<Option<OffsetAt>> {
        let plain = |offset| Some(OffsetAt { offset, time: None });
        Ok(match (self.source(id)?, query) {
            (Source::Input(_, log), OffsetQuery::Start) => plain(log.start),
            (Source::Input(_, log), OffsetQuery::End) => plain(log.end(self.now)),
            (Source::Input(_, log), OffsetQuery::StableEnd) => plain(log.stable_end(self.now)),
            (Source::Input(_, log), OffsetQuery::Time(time)) => log
                .first_since(time.timestamp_millis(), self.now)
                .map(|(offset, stamp)| OffsetAt {
                    offset,
                    time: Timestamp::from_timestamp_millis(stamp),
                }),
            (Source::Offsets(log), OffsetQuery::Start) => plain(log.start()),
            (Source::Offsets(log), OffsetQuery::End | OffsetQuery::StableEnd) => plain(log.end),
            (Source::Offsets(log), OffsetQuery::Time(time)) => {
                let first = log.records.get(
                    log.records
                        .partition_point(|record| record.time < Some(time)),
                );
                first.map(|record| OffsetAt {
                    offset: record.offset,
                    time: record.time,
                })
            }
        })
    }

    fn fetch(&self, range: &RecordRange) -> Reading<Fetched> {
        let RecordRange {
            partition: id,
            from,
            until,
            ..
        } = range;
        let source = self.source(id)?;
        let (start, end) = match source {
            Source::Input(_, log) => (log.start, log.end(self.now)),
            Source::Offsets(log) => (log.start(), log.end),
        };
        if !(start..=end).contains(from) {
            let detail = format!(
                "offset {from} is outside {}, which holds {start} to {end}",
                code(id)
            );
            return Err(Fault::new(FaultKind::NotFound, detail));
        }
        let visible = match source {
            Source::Input(_, log) if range.committed_only => log.stable_end(self.now),
            _ => end,
        };
        let fetched = match source {
            Source::Input(topic, log) => {
                let poison = self.groups.values().flat_map(|group| &group.poison);
                let poison: Vec<i64> = poison
                    .filter(|poison| poison.partition == *id)
                    .map(|poison| poison.offset)
                    .collect();
                let record =
                    |offset| topic.record(id.partition, log, offset, poison.contains(&offset));
                let (until, gap) = (visible.min(*until), &log.no_records);
                let offsets = (*from..until.min(gap.start)).chain(gap.end.max(*from)..until);
                within_budget(offsets.map(record), range.budget)
            }
            Source::Offsets(log) => {
                let records = log.records.range((from - start) as usize..);
                within_budget(
                    records.take_while(|record| record.offset < *until).cloned(),
                    range.budget,
                )
            }
        };
        Ok(Fetched {
            ends_early: visible < *until,
            ..fetched
        })
    }
}

fn allowed(what: &str, name: &str, writes_only: Option<&bool>, access: Access) -> Reading<()> {
    match writes_only {
        Some(&writes_only) if !writes_only || access == Access::Write => Err(Fault::new(
            FaultKind::Denied,
            format!("an ACL denies access to {what} {}", code(name)),
        )),
        _ => Ok(()),
    }
}

pub fn not_found(what: &str, name: impl ToString) -> Fault {
    Fault::new(
        FaultKind::NotFound,
        format!("there is no {what} {}", code(name)),
    )
}

pub fn size(record: &Record) -> usize {
    let length = |bytes: &Option<Vec<u8>>| bytes.as_ref().map_or(0, Vec::len);
    let headers: usize = record
        .headers
        .iter()
        .map(|header| header.name.len() + length(&header.value))
        .sum();
    length(&record.key) + length(&record.value) + headers
}

fn within_budget(records: impl Iterator<Item = Record>, budget: Budget) -> Fetched {
    let mut fetched = Fetched::default();
    let mut bytes = 0;
    for record in records {
        if !fetched.records.is_empty()
            && (fetched.records.len() >= budget.records || bytes >= budget.bytes)
        {
            return fetched;
        }
        bytes += size(&record);
        fetched.records.push(record);
    }
    Fetched {
        complete: true,
        ..fetched
    }
}

impl Session {
    pub fn each<Q, A>(&self, questions: &[Q], answer: impl Fn(&World, &Q) -> A) -> Vec<A> {
        self.look(|world| {
            questions
                .iter()
                .map(|question| answer(world, question))
                .collect()
        })
    }
}

impl Reader for Session {
    fn admin_reader(&self) -> &dyn AdminReader {
        self
    }

    fn cluster(&self, _: Duration) -> Reading<ClusterInfo> {
        self.look(|world| {
            world.reachable()?;
            let broker = |id| Broker {
                id,
                host: format!("broker-{id}.rehearsal.invalid"),
                port: 9092,
                rack: None,
            };
            let brokers: Vec<_> = (1..=world.brokers)
                .filter(|id| !world.down.contains(id))
                .map(broker)
                .collect();
            Ok(ClusterInfo {
                id: world.id.clone(),
                controller: brokers.first().map(|broker| broker.id),
                brokers,
            })
        })
    }

    fn list_groups(&self, _: Duration) -> Reading<Vec<GroupListing>> {
        self.look(|world| {
            world.reachable()?;
            let visible = world
                .groups
                .values()
                .filter(|group| world.group(&group.name).is_ok());
            Ok(visible
                .map(|group| GroupListing {
                    group: group.name.clone(),
                    kind: group.kind(),
                })
                .collect())
        })
    }

    fn groups(&self, groups: &[String], _: Duration) -> Vec<Reading<GroupInfo>> {
        self.each(groups, |world, name| {
            let partition = offsets_topic::partition_of(name);
            let coordinator = world
                .layout(
                    &TopicPartition::new(offsets_topic::NAME, partition),
                    world.offsets_replicas(partition),
                )
                .leader;
            Ok(world
                .group(name)?
                .ok_or_else(|| not_found("group", name))?
                .info(coordinator))
        })
    }

    fn commits(&self, groups: &[String], _: Duration) -> Vec<Reading<Commits>> {
        self.each(groups, |world, name| {
            let commits = world
                .group(name)?
                .into_iter()
                .flat_map(|group| &group.commits);
            let visible =
                commits.filter(|(id, _)| world.allow_topic(&id.topic, Access::Look).is_ok());
            Ok(visible
                .map(|(id, commit)| (id.clone(), Ok(commit.clone())))
                .collect())
        })
    }

    fn stable_commits(
        &self,
        group: &str,
        partitions: &[TopicPartition],
        _: Duration,
    ) -> Vec<Reading<Option<Commit>>> {
        self.each(partitions, |world, id| {
            let group = world.group(group)?;
            world.allow_topic(&id.topic, Access::Look)?;
            if group.is_some_and(|group| group.pending_commits.contains(id)) {
                let detail = format!("an open transaction holds a commit for {}", code(id));
                return Err(Fault::new(FaultKind::PendingTransaction, detail));
            }
            Ok(group.and_then(|group| group.commits.get(id).cloned()))
        })
    }

    fn list_topics(&self, _: Duration) -> Reading<Vec<String>> {
        self.look(|world| {
            world.reachable()?;
            let mut names: Vec<String> = world
                .topics
                .keys()
                .cloned()
                .chain([offsets_topic::NAME.into()])
                .collect();
            names.retain(|name| world.allow_topic(name, Access::Look).is_ok());
            names.sort();
            Ok(names)
        })
    }

    fn topics(&self, topics: &[String], _: Duration) -> Vec<Reading<TopicInfo>> {
        self.each(topics, |world, name| world.topic_info(name))
    }

    fn topic_settings(&self, topics: &[String], _: Duration) -> Vec<Reading<Settings>> {
        self.each(topics, |world, name| {
            if name != offsets_topic::NAME {
                return world.topic(name, Access::Look).map(Topic::settings);
            }
            world.allow_topic(name, Access::Look)?;
            let own = (world.admin.offsets_settings.clone().into_iter())
                .chain([("cleanup.policy".into(), "compact".into())]);
            let setting = |value| Setting {
                value: Some(value),
                overridden: true,
            };
            Ok(own.map(|(key, value)| (key, setting(value))).collect())
        })
    }

    fn offsets(
        &self,
        queries: &[(TopicPartition, OffsetQuery)],
        _: Duration,
    ) -> Vec<Reading<Option<OffsetAt>>> {
        self.each(queries, |world, (id, query)| world.offset(id, *query))
    }

    fn records(&self, ranges: &[RecordRange], _: Duration) -> Vec<Reading<Fetched>> {
        self.each(ranges, World::fetch)
    }
}
