//! Refuses a scenario that names what does not exist, or that would take too long to play.

use std::collections::BTreeMap;
use std::time::Duration;

use super::change::Change;
use super::offsets_topic;
use super::recording::{RecordedGroup, RecordedLog, Trace};
use super::scenario::{GroupSpec, Spec, TopicSpec};
use crate::model::names::did_you_mean;
use crate::model::time::spell_duration;
use crate::model::words::{code, number};

const MOST_BROKERS: i32 = 100;
const MOST_MEMBERS: usize = 200;
/// For the partitions of all topics, and again for those that all groups read.
const MOST_PARTITIONS: i64 = 1000;
const MOST_EVENTS: usize = 10_000;
const FASTEST_RATE: f64 = 10_000_000.0;
const LARGEST_OFFSET: i64 = 1 << 60;
const LONGEST_PAST: Duration = Duration::from_secs(14 * 86_400);
const FARTHEST_RECORDED: i64 = 400 * 86_400_000;
const LONGEST_NAME: usize = 249;

pub fn scenario(spec: &Spec) -> Result<(), String> {
    name("scenario", &spec.name)?;
    within("brokers", spec.brokers, 1, MOST_BROKERS)?;
    within("the number of events", spec.events.len(), 0, MOST_EVENTS)?;
    if spec.past > LONGEST_PAST {
        return Err(format!("`past` is longer than the limit of {}", spell_duration(LONGEST_PAST)));
    }
    if spec.now.timestamp() < spec.past.as_secs() as i64 {
        return Err("`now` less `past` is before 1970; choose a later `now`".into());
    }
    let mut known = Known::new(spec.brokers);
    for (topic, with) in &spec.topics {
        known.add_topic(topic, with).map_err(|cause| format!("topic {}: {cause}", code(topic)))?;
    }
    for (group, with) in &spec.groups {
        known.add_group(group, with).map_err(|cause| format!("group {}: {cause}", code(group)))?;
    }
    let mut events: Vec<_> = spec.events.iter().enumerate().collect();
    events.sort_by_key(|(_, event)| event.at);
    for (index, event) in events {
        if -event.at > spec.past.as_millis() as i64 {
            let past = spell_duration(spec.past);
            return Err(format!("event {} comes before the past of {past} begins; lengthen `past`", index + 1));
        }
        known.admit(&event.change).map_err(|cause| format!("event {}: {cause}", index + 1))?;
    }
    for (index, command) in spec.commands.iter().enumerate() {
        let admitted = command.does.iter().try_for_each(|event| match event.change {
            Change::AddTopic { .. } | Change::AddGroup { .. } => Err("a command cannot add a topic or a group".into()),
            _ => known.admit(&event.change),
        });
        admitted.map_err(|cause| format!("command {}: {cause}", index + 1))?;
    }
    for chapter in &spec.demo.remedy {
        let admitted = chapter.does.iter().try_for_each(|event| known.admit(&event.change));
        admitted.map_err(|cause| format!("chapter {}: {cause}", code(&chapter.title)))?;
    }
    spec.group.as_ref().map_or(Ok(()), |group| known.group(group))
}

/// The names that a change may use.
pub struct Known {
    pub brokers: i32,
    /// With each one's number of partitions.
    pub topics: BTreeMap<String, i32>,
    /// With the number of partitions that each one reads.
    pub groups: BTreeMap<String, i64>,
}

impl Known {
    fn new(brokers: i32) -> Self {
        Self { brokers, topics: BTreeMap::new(), groups: BTreeMap::new() }
    }

    pub fn admit(&mut self, change: &Change) -> Result<(), String> {
        match change {
            Change::Stop { group } | Change::Settle { group } => self.group(group),
            Change::Start { group, members } => {
                self.group(group).and(within("members", members.unwrap_or(1), 1, MOST_MEMBERS))
            }
            Change::Pace { group, pace, member } => {
                self.group(group).and(rate("pace", *pace)).and(within("member", member.unwrap_or(1), 1, MOST_MEMBERS))
            }
            Change::Churn { group, every, .. } => self.group(group).and(at_least_a_second("every", *every)),
            Change::Poison { group, topic, partition, offset, .. }
            | Change::Commit { group, topic, partition, offset, .. } => {
                self.group(group).and(self.partition(topic, *partition))?;
                if let Change::Commit { metadata, .. } = change {
                    within("the size of metadata", metadata.len(), 0, offsets_topic::LARGEST_METADATA)?;
                }
                within("offset", offset.unwrap_or(0), 0, LARGEST_OFFSET)
            }
            Change::PendingCommit { group, topic, partition } => {
                self.group(group).and(self.partition(topic, *partition))
            }
            Change::Input { topic, rate: input, skew } => {
                let partitions = self.topic(topic)?;
                rate("rate", input.unwrap_or(0.0)).and(skew.as_ref().map_or(Ok(()), |skew| shares(skew, partitions)))
            }
            Change::Burst { topic, partition, .. } => self.partition(topic, partition.unwrap_or(0)),
            Change::DeleteRecords { topic, partition, .. }
            | Change::OpenTransaction { topic, partition }
            | Change::CloseTransaction { topic, partition } => self.partition(topic, *partition),
            Change::AddTopic { topic, with } => self.add_topic(topic, with),
            Change::AddGroup { group, with } => self.add_group(group, with),
            Change::RecreateTopic { topic, .. } => self.topic(topic).map(drop),
            Change::BrokerDown { broker } | Change::BrokerUp { broker } => within("broker", *broker, 1, self.brokers),
            Change::Deny { topic, group, .. } | Change::Allow { topic, group } => {
                if topic.is_none() && group.is_none() {
                    return Err("name a `topic` or a `group`".into());
                }
                let topic = topic.as_deref().filter(|topic| *topic != offsets_topic::NAME);
                topic.map(|topic| self.topic(topic)).transpose()?;
                group.as_ref().map_or(Ok(()), |group| self.group(group))
            }
            Change::NextWrite { .. } => Ok(()),
        }
    }

    fn add_topic(&mut self, topic: &str, spec: &TopicSpec) -> Result<(), String> {
        name("topic", topic)?;
        if !topic.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)) {
            return Err("a topic's name has only letters, digits, `.`, `_` and `-`".into());
        }
        if topic == offsets_topic::NAME || self.topics.contains_key(topic) {
            return Err(format!("there is already a topic {}", code(topic)));
        }
        within("partitions", i64::from(spec.partitions), 1, MOST_PARTITIONS)?;
        within("replication_factor", spec.replication_factor.unwrap_or(1), 1, self.brokers)?;
        rate("rate", spec.rate).and(within("noise", spec.noise, 0.0, 1.0)).and(shares(&spec.skew, spec.partitions))?;
        if let Some(retention) = spec.settings.get("retention.ms").filter(|value| value.parse::<i64>().is_err()) {
            return Err(format!("`retention.ms` is {}, not a whole number of milliseconds", code(retention)));
        }
        self.topics.insert(topic.into(), spec.partitions);
        for (&partition, log) in &spec.recorded {
            self.partition(topic, partition).and(self.recorded_log(log))?;
        }
        let total = self.topics.values().map(|&count| i64::from(count)).sum();
        within("the number of partitions in all topics", total, 0, MOST_PARTITIONS)
    }

    fn add_group(&mut self, group: &str, spec: &GroupSpec) -> Result<(), String> {
        name("group", group)?;
        if self.groups.contains_key(group) {
            return Err(format!("there is already a group {}", code(group)));
        }
        if spec.topics.is_empty() {
            return Err("list the `topics` that it reads".into());
        }
        within("members", spec.members, 0, MOST_MEMBERS)?;
        rate("pace", spec.pace).and(at_least_a_second("commit_every", spec.commit_every))?;
        spec.recorded.iter().try_for_each(|recorded| self.recorded_group(recorded))?;
        let read = spec.topics.iter().map(|topic| self.topic(topic).map(i64::from)).sum::<Result<_, _>>()?;
        self.groups.insert(group.into(), read);
        within("the number of partitions that all groups read", self.groups.values().sum(), 0, MOST_PARTITIONS)
    }

    fn recorded_log(&self, log: &RecordedLog) -> Result<(), String> {
        log.replicas.iter().try_for_each(|&broker| within("a broker in `replicas`", broker, 1, self.brokers))?;
        let (from, until) = log.no_records.unwrap_or_default();
        [log.start, log.open_transaction.unwrap_or(0), from, until].into_iter().try_for_each(recorded_offset)?;
        if from > until || !log.end.points.is_sorted_by_key(|point| point.1) {
            return Err("the offsets of a recorded log cannot go back".into());
        }
        trace(&log.end)
    }

    fn recorded_group(&self, group: &RecordedGroup) -> Result<(), String> {
        for (topic, partitions) in &group.commits {
            partitions.iter().try_for_each(|(&number, commits)| self.partition(topic, number).and(trace(commits)))?;
        }
        if group.rosters.is_sorted_by_key(|roster| roster.at) {
            Ok(())
        } else {
            Err("put the `rosters` in order of time".into())
        }
    }

    fn topic(&self, topic: &str) -> Result<i32, String> {
        self.topics.get(topic).copied().ok_or_else(|| missing("topic", topic, self.topics.keys()))
    }

    fn partition(&self, topic: &str, partition: i32) -> Result<(), String> {
        within("partition", partition, 0, self.topic(topic)? - 1)
    }

    fn group(&self, group: &str) -> Result<(), String> {
        self.groups.get(group).map(drop).ok_or_else(|| missing("group", group, self.groups.keys()))
    }
}

fn trace(trace: &Trace) -> Result<(), String> {
    for &(time, offset) in &trace.points {
        within("a recorded time", time, -FARTHEST_RECORDED, FARTHEST_RECORDED).and(recorded_offset(offset))?;
    }
    if !trace.points.is_sorted_by(|a, b| a.0 < b.0) {
        return Err("each of the recorded `points` must be later than the one before".into());
    }
    rate("then", trace.then)
}

fn recorded_offset(offset: i64) -> Result<(), String> {
    within("a recorded offset", offset, 0, LARGEST_OFFSET)
}

fn missing<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a String>) -> String {
    let next = did_you_mean(name, known.map(String::as_str)).unwrap_or_else(|| format!("add it under `{what}s`"));
    format!("the scenario has no {what} {}; {next}", code(name))
}

fn name(what: &str, name: &str) -> Result<(), String> {
    match name.len() {
        1..=LONGEST_NAME => Ok(()),
        length => Err(format!("a {what}'s name takes 1 to {LONGEST_NAME} bytes, not {}", number(length))),
    }
}

fn within<T: PartialOrd + std::fmt::Display>(what: &str, value: T, least: T, most: T) -> Result<(), String> {
    if value >= least && value <= most {
        return Ok(());
    }
    let what = if what.contains(' ') { what.to_owned() } else { code(what) };
    Err(format!("{what} must be from {least} to {most}, not {value}"))
}

fn rate(what: &str, value: f64) -> Result<(), String> {
    within(what, value, 0.0, FASTEST_RATE)
}

fn at_least_a_second(what: &str, value: Duration) -> Result<(), String> {
    if value.as_secs() >= 1 { Ok(()) } else { Err(format!("{} must be at least 1s", code(what))) }
}

fn shares(skew: &BTreeMap<i32, f64>, partitions: i32) -> Result<(), String> {
    for (&partition, &share) in skew {
        within("a partition in `skew`", partition, 0, partitions - 1)?;
        within("a share in `skew`", share, 0.0, 1.0)?;
    }
    within("the sum of the shares in `skew`", (skew.values().sum::<f64>() * 1000.0).round() / 1000.0, 0.0, 1.0)
}
