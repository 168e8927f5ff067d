//! Refuses a scenario that names what does not exist, or that would take too long to play.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::change::Change;
use super::error::Invalid;
use super::offsets_topic;
use super::recording::{RecordedGroup, RecordedLog, Trace};
use super::scenario::{GroupSpec, Spec, TopicSpec};
use crate::model::connector::GROUP_PREFIX;

const MAX_BROKERS: i32 = 100;
const MAX_MEMBERS: usize = 200;
/// For the partitions of all topics, and again for those that all groups read.
const MAX_PARTITIONS: i64 = 1000;
const MAX_EVENTS: usize = 10_000;
const MAX_RATE: f64 = 10_000_000.0;
const MAX_OFFSET: i64 = 1 << 60;
pub const MAX_PAST: Duration = Duration::from_secs(14 * 86_400);
const MAX_RECORDED_MILLIS: i64 = 400 * 86_400_000;
pub const MAX_NAME_BYTES: usize = 249;

pub fn scenario(spec: &Spec) -> Result<(), Invalid> {
    name("scenario", &spec.name)?;
    within("brokers", spec.brokers, 1, MAX_BROKERS)?;
    within("the number of events", spec.events.len(), 0, MAX_EVENTS)?;
    if spec.past > MAX_PAST {
        return Err(Invalid::PastTooLong);
    }
    if spec.now.timestamp() < spec.past.as_secs() as i64 {
        return Err(Invalid::BeforeEpoch);
    }
    let mut known = Known::new(spec.brokers);
    for (topic, with) in &spec.topics {
        known
            .add_topic(topic, with)
            .map_err(|cause| cause.in_named("topic", topic))?;
    }
    for (group, with) in &spec.groups {
        known
            .add_group(group, with)
            .map_err(|cause| cause.in_named("group", group))?;
    }
    let mut events: Vec<_> = spec.events.iter().enumerate().collect();
    events.sort_by_key(|(_, event)| event.at);
    for (index, event) in events {
        if -event.at > spec.past.as_millis() as i64 {
            return Err(Invalid::BeforePast {
                number: index + 1,
                past: spec.past,
            });
        }
        known
            .admit(&event.change)
            .map_err(|cause| cause.in_numbered("event", index + 1))?;
    }
    for (index, command) in spec.commands.iter().enumerate() {
        let admitted = command
            .does
            .iter()
            .try_for_each(|event| match event.change {
                Change::AddTopic { .. } | Change::AddGroup { .. } => Err(Invalid::CommandAdds),
                _ => known.admit(&event.change),
            });
        admitted.map_err(|cause| cause.in_numbered("command", index + 1))?;
    }
    for chapter in &spec.demo.remedy {
        let admitted = chapter
            .does
            .iter()
            .try_for_each(|event| known.admit(&event.change));
        admitted.map_err(|cause| cause.in_named("chapter", &chapter.title))?;
    }
    spec.apps.iter().try_for_each(|group| known.group(group))?;
    spec.group
        .as_ref()
        .map_or(Ok(()), |group| known.group(group))
}

/// The names that a change may use.
pub struct Known {
    pub brokers: i32,
    /// With each one's number of partitions.
    pub topics: BTreeMap<String, i32>,
    /// With the number of partitions that each one reads.
    pub groups: BTreeMap<String, i64>,
    /// The groups that belong to one.
    pub connectors: BTreeSet<String>,
}

impl Known {
    fn new(brokers: i32) -> Self {
        Self {
            brokers,
            topics: BTreeMap::new(),
            groups: BTreeMap::new(),
            connectors: BTreeSet::new(),
        }
    }

    pub fn admit(&mut self, change: &Change) -> Result<(), Invalid> {
        match change {
            Change::Stop { group }
            | Change::Settle { group }
            | Change::Leave { group }
            | Change::StopCommits { group }
            | Change::ResumeCommits { group }
            | Change::ResetToLatest { group }
            | Change::Rewind { group, .. } => self.group(group),
            Change::Scale { group, members } => {
                self.group(group)
                    .and(within("members", *members, 0, MAX_MEMBERS))
            }
            Change::Restart { group, member, .. } | Change::Kill { group, member } => self
                .group(group)
                .and(within("member", member.unwrap_or(1), 1, MAX_MEMBERS)),
            Change::Configure {
                group,
                max_poll_records,
                ..
            } => self.group(group).and(poll_size(*max_poll_records)),
            Change::Join {
                group,
                client_id,
                topics,
                members,
            } => {
                self.group(group).and(name("client", client_id))?;
                within("members", members.unwrap_or(1), 1, MAX_MEMBERS)?;
                self.subscribe(group, topics)
            }
            Change::Connector { group, .. } => self.connector(group),
            Change::FailTasks { group, task, cause } => {
                cause.iter().try_for_each(|cause| name("cause", cause))?;
                self.connector(group)
                    .and(within("task", task.unwrap_or(0), 0, MAX_MEMBERS - 1))
            }
            Change::Quota {
                client_id,
                bytes_per_second,
            } => {
                client_id.iter().try_for_each(|id| name("client", id))?;
                within(
                    "bytes_per_second",
                    bytes_per_second.unwrap_or(1),
                    1,
                    u32::MAX,
                )
            }
            Change::Start { group, members } => {
                self.group(group)
                    .and(within("members", members.unwrap_or(1), 1, MAX_MEMBERS))
            }
            Change::Pace {
                group,
                pace,
                member,
            } => self.group(group).and(rate("pace", *pace)).and(within(
                "member",
                member.unwrap_or(1),
                1,
                MAX_MEMBERS,
            )),
            Change::Churn { group, every, .. } => {
                self.group(group).and(at_least_a_second("every", *every))
            }
            Change::Poison {
                group,
                topic,
                partition,
                offset,
                ..
            }
            | Change::Commit {
                group,
                topic,
                partition,
                offset,
                ..
            } => {
                self.group(group).and(self.partition(topic, *partition))?;
                if let Change::Commit { metadata, .. } = change {
                    within(
                        "the size of metadata",
                        metadata.len(),
                        0,
                        offsets_topic::MAX_METADATA_BYTES,
                    )?;
                }
                within("offset", offset.unwrap_or(0), 0, MAX_OFFSET)
            }
            Change::PendingCommit {
                group,
                topic,
                partition,
            } => self.group(group).and(self.partition(topic, *partition)),
            Change::Input {
                topic,
                rate: input,
                skew,
            } => {
                let partitions = self.topic(topic)?;
                rate("rate", input.unwrap_or(0.0)).and(
                    skew.as_ref()
                        .map_or(Ok(()), |skew| shares(skew, partitions)),
                )
            }
            Change::Burst {
                topic, partition, ..
            } => self.partition(topic, partition.unwrap_or(0)),
            Change::DeleteRecords {
                topic, partition, ..
            }
            | Change::OpenTransaction {
                topic, partition, ..
            }
            | Change::CloseTransaction { topic, partition } => self.partition(topic, *partition),
            Change::AddTopic { topic, with } => self.add_topic(topic, with),
            Change::AddGroup { group, with } => self.add_group(group, with),
            Change::RecreateTopic { topic, .. } | Change::Timestamps { topic, .. } => {
                self.topic(topic).map(drop)
            }
            Change::Disk { broker, .. }
            | Change::BrokerDown { broker }
            | Change::BrokerUp { broker } => within("broker", *broker, 1, self.brokers),
            Change::Deny { topic, group, .. } | Change::Allow { topic, group } => {
                if topic.is_none() && group.is_none() {
                    return Err(Invalid::NoResource);
                }
                let topic = topic
                    .as_deref()
                    .filter(|topic| *topic != offsets_topic::NAME);
                topic.map(|topic| self.topic(topic)).transpose()?;
                group.as_ref().map_or(Ok(()), |group| self.group(group))
            }
            Change::NextWrite { .. } => Ok(()),
        }
    }

    fn add_topic(&mut self, topic: &str, spec: &TopicSpec) -> Result<(), Invalid> {
        name("topic", topic)?;
        if !topic
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        {
            return Err(Invalid::TopicName);
        }
        if topic == offsets_topic::NAME || self.topics.contains_key(topic) {
            return Err(Invalid::Duplicate {
                kind: "topic",
                name: topic.into(),
            });
        }
        within("partitions", i64::from(spec.partitions), 1, MAX_PARTITIONS)?;
        within(
            "replication_factor",
            spec.replication_factor.unwrap_or(1),
            1,
            self.brokers,
        )?;
        rate("rate", spec.rate)
            .and(within("noise", spec.noise, 0.0, 1.0))
            .and(shares(&spec.skew, spec.partitions))?;
        if let Some(retention) = spec
            .settings
            .get("retention.ms")
            .filter(|value| value.parse::<i64>().is_err())
        {
            return Err(Invalid::Retention {
                value: retention.clone(),
            });
        }
        self.topics.insert(topic.into(), spec.partitions);
        for (&partition, log) in &spec.recorded {
            self.partition(topic, partition)
                .and(self.recorded_log(log))?;
        }
        let total = self.topics.values().map(|&count| i64::from(count)).sum();
        within(
            "the number of partitions in all topics",
            total,
            0,
            MAX_PARTITIONS,
        )
    }

    fn add_group(&mut self, group: &str, spec: &GroupSpec) -> Result<(), Invalid> {
        name("group", group)?;
        if self.groups.contains_key(group) {
            return Err(Invalid::Duplicate {
                kind: "group",
                name: group.into(),
            });
        }
        within("members", spec.members, 0, MAX_MEMBERS)?;
        rate("pace", spec.pace).and(at_least_a_second("commit_every", spec.commit_every))?;
        spec.recorded
            .iter()
            .try_for_each(|recorded| self.recorded_group(recorded))?;
        poll_size(spec.max_poll_records)?;
        at_least_a_second("max_poll_interval", spec.max_poll_interval)?;
        at_least_a_second("session_timeout", spec.session_timeout)?;
        spec.client_id
            .iter()
            .try_for_each(|id| name("client", id))?;
        if spec.connector {
            if group.strip_prefix(GROUP_PREFIX).is_none_or(str::is_empty) {
                return Err(Invalid::ConnectorName);
            }
            self.connectors.insert(group.into());
        }
        self.subscribe(group, &spec.topics)
    }

    fn subscribe(&mut self, group: &str, topics: &[String]) -> Result<(), Invalid> {
        if topics.is_empty() {
            return Err(Invalid::NoTopics);
        }
        let partitions = topics.iter().map(|topic| self.topic(topic).map(i64::from));
        let read = partitions.sum::<Result<i64, _>>()?;
        *self.groups.entry(group.into()).or_default() += read;
        within(
            "the number of partitions that all groups read",
            self.groups.values().sum(),
            0,
            MAX_PARTITIONS,
        )
    }

    fn recorded_log(&self, log: &RecordedLog) -> Result<(), Invalid> {
        log.replicas
            .iter()
            .try_for_each(|&broker| within("a broker in `replicas`", broker, 1, self.brokers))?;
        let (from, until) = log.no_records.unwrap_or_default();
        [log.start, log.open_transaction.unwrap_or(0), from, until]
            .into_iter()
            .try_for_each(recorded_offset)?;
        if from > until || !log.end.points.is_sorted_by_key(|point| point.1) {
            return Err(Invalid::OffsetsGoBack);
        }
        trace(&log.end)
    }

    fn recorded_group(&self, group: &RecordedGroup) -> Result<(), Invalid> {
        for (topic, partitions) in &group.commits {
            partitions.iter().try_for_each(|(&number, commits)| {
                self.partition(topic, number).and(trace(commits))
            })?;
        }
        if group.rosters.is_sorted_by_key(|roster| roster.at) {
            Ok(())
        } else {
            Err(Invalid::RostersUnordered)
        }
    }

    fn topic(&self, topic: &str) -> Result<i32, Invalid> {
        self.topics
            .get(topic)
            .copied()
            .ok_or_else(|| missing("topic", topic, self.topics.keys()))
    }

    fn partition(&self, topic: &str, partition: i32) -> Result<(), Invalid> {
        within("partition", partition, 0, self.topic(topic)? - 1)
    }

    fn group(&self, group: &str) -> Result<(), Invalid> {
        self.groups
            .get(group)
            .map(drop)
            .ok_or_else(|| missing("group", group, self.groups.keys()))
    }

    fn connector(&self, group: &str) -> Result<(), Invalid> {
        self.group(group)?;
        match self.connectors.contains(group) {
            true => Ok(()),
            false => Err(Invalid::NoConnector {
                group: group.into(),
            }),
        }
    }
}

fn trace(trace: &Trace) -> Result<(), Invalid> {
    for &(time, offset) in &trace.points {
        within(
            "a recorded time",
            time,
            -MAX_RECORDED_MILLIS,
            MAX_RECORDED_MILLIS,
        )
        .and(recorded_offset(offset))?;
    }
    if !trace.points.is_sorted_by(|a, b| a.0 < b.0) {
        return Err(Invalid::PointsUnordered);
    }
    rate("then", trace.then)
}

fn recorded_offset(offset: i64) -> Result<(), Invalid> {
    within("a recorded offset", offset, 0, MAX_OFFSET)
}

fn missing<'a>(kind: &'static str, name: &str, known: impl Iterator<Item = &'a String>) -> Invalid {
    Invalid::Missing {
        kind,
        name: name.into(),
        known: known.cloned().collect(),
    }
}

pub fn is_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len())
}

fn name(kind: &'static str, name: &str) -> Result<(), Invalid> {
    let bytes = name.len();
    is_name(name)
        .then_some(())
        .ok_or(Invalid::NameLength { kind, bytes })
}

fn within<T: PartialOrd + std::fmt::Display>(
    what: &'static str,
    value: T,
    min: T,
    max: T,
) -> Result<(), Invalid> {
    if value >= min && value <= max {
        return Ok(());
    }
    Err(Invalid::OutOfRange {
        what,
        min: min.to_string(),
        max: max.to_string(),
        value: value.to_string(),
    })
}

fn rate(what: &'static str, value: f64) -> Result<(), Invalid> {
    within(what, value, 0.0, MAX_RATE)
}

fn poll_size(records: Option<u32>) -> Result<(), Invalid> {
    within("max_poll_records", records.unwrap_or(1), 1, u32::MAX)
}

fn at_least_a_second(key: &'static str, value: Duration) -> Result<(), Invalid> {
    if value.as_secs() >= 1 {
        Ok(())
    } else {
        Err(Invalid::UnderOneSecond { key })
    }
}

fn shares(skew: &BTreeMap<i32, f64>, partitions: i32) -> Result<(), Invalid> {
    for (&partition, &share) in skew {
        within("a partition in `skew`", partition, 0, partitions - 1)?;
        within("a share in `skew`", share, 0.0, 1.0)?;
    }
    within(
        "the sum of the shares in `skew`",
        (skew.values().sum::<f64>() * 1000.0).round() / 1000.0,
        0.0,
        1.0,
    )
}
