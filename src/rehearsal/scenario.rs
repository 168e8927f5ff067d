//! A scenario file: a cluster, its past, and what happens to it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::change::Event;
use super::error::ScenarioError;
use super::log::{Log, Millis};
use super::recording::{RecordedGroup, RecordedLog};
use super::stand_ins::{CommandStandIn, RequestStandIn};
use super::story::Story;
use super::{validate, yaml};
use crate::model::time::{DurationText, Timestamp, parse_datetime};

#[derive(Clone, Debug)]
pub struct Scenario {
    pub name: String,
    pub description: String,
    /// The group that the page was about.
    pub group: String,
    pub(super) spec: Spec,
    text: String,
}

impl Scenario {
    pub fn parse(text: &str) -> Result<Self, ScenarioError> {
        let spec: Spec = yaml::read_versioned(text)?;
        validate::scenario(&spec)?;
        let group = spec
            .group
            .clone()
            .or_else(|| spec.groups.keys().next().cloned())
            .unwrap_or_default();
        Ok(Self {
            name: spec.name.clone(),
            description: spec.description.trim().into(),
            group,
            spec,
            text: text.into(),
        })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn story(&self) -> &Story {
        &self.spec.demo
    }

    /// Whether it lets a real program run, or a real request leave.
    pub fn reaches_outside(&self) -> bool {
        self.spec.commands.iter().any(|command| command.real)
            || self.spec.requests.iter().any(|request| request.real)
    }

    /// With more `events`, `commands` and `requests` from a mapping. The added stand-ins are tried
    /// first. Its `apps`, if it has any, take the place of the scenario's.
    pub fn with(&self, more: &Value) -> Result<Self, ScenarioError> {
        let mut document: Value = yaml::read(&self.text)?;
        for key in ["events", "commands", "requests"] {
            let [own, added] =
                [&document, more].map(|map| map[key].as_array().cloned().unwrap_or_default());
            document[key] = if key == "events" {
                [own, added]
            } else {
                [added, own]
            }
            .concat()
            .into();
        }
        if more["apps"].is_array() {
            document["apps"] = more["apps"].clone();
        }
        Self::parse(&yaml::write(&document)?)
    }

    /// Differs between scenarios, so that a plan made on one is refused on another.
    pub(super) fn cluster_id(&self) -> String {
        format!(
            "rehearsal-{}",
            hex::encode(&Sha256::digest(&self.text)[..6])
        )
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Spec {
    #[serde(rename = "version")]
    _version: u32,
    pub name: String,
    #[serde(default)]
    pub description: String,
    pub group: Option<String>,
    #[serde(default = "default_now", deserialize_with = "datetime")]
    pub now: Timestamp,
    #[serde(default = "an_hour", with = "DurationText")]
    pub past: Duration,
    #[serde(default = "three")]
    pub brokers: i32,
    /// The first three brokers are the controllers too. Otherwise those run apart, and never fail.
    #[serde(default)]
    pub combined: bool,
    /// How long before `now` the brokers last applied retention.
    #[serde(default, with = "DurationText")]
    pub retention_checked: Duration,
    #[serde(default)]
    pub topics: BTreeMap<String, TopicSpec>,
    #[serde(default)]
    pub groups: BTreeMap<String, GroupSpec>,
    #[serde(default)]
    pub events: Vec<Event>,
    /// The groups that have an app.
    #[serde(default)]
    pub apps: Vec<String>,
    #[serde(default)]
    pub commands: Vec<CommandStandIn>,
    #[serde(default)]
    pub requests: Vec<RequestStandIn>,
    #[serde(default)]
    pub demo: Story,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TopicSpec {
    pub partitions: i32,
    /// Three, or as many as there are brokers.
    pub replication_factor: Option<i32>,
    /// Records a second, over all partitions.
    pub rate: f64,
    /// The share of the input that a partition takes; the others split the rest.
    pub skew: BTreeMap<i32, f64>,
    /// How far each partition's rate strays from minute to minute, as a share.
    pub noise: f64,
    /// How long the topic had been taking input when the scenario's past begins.
    #[serde(with = "DurationText")]
    pub age: Duration,
    pub settings: BTreeMap<String, String>,
    pub timestamps: TimestampUnit,
    /// Partitions that follow a recording, in place of `rate`.
    pub recorded: BTreeMap<i32, RecordedLog>,
}

impl Default for TopicSpec {
    fn default() -> Self {
        Self {
            partitions: 1,
            replication_factor: None,
            rate: 0.0,
            skew: BTreeMap::new(),
            noise: 0.0,
            age: Duration::from_secs(3 * 86_400),
            settings: BTreeMap::new(),
            timestamps: TimestampUnit::Milliseconds,
            recorded: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GroupSpec {
    pub topics: Vec<String>,
    pub members: usize,
    /// The most records a second that one member handles.
    pub pace: f64,
    #[serde(with = "DurationText")]
    pub commit_every: Duration,
    pub commits: bool,
    /// Java's auto-commit sends an unchanged offset again; librdkafka does not.
    pub repeats_commits: bool,
    pub protocol: Protocol,
    #[serde(rename = "static")]
    pub static_members: bool,
    #[serde(with = "DurationText")]
    pub session_timeout: Duration,
    /// With it, members handle one poll's records at a time, and commit only between polls.
    pub max_poll_records: Option<u32>,
    /// A member whose poll takes longer is evicted.
    #[serde(with = "DurationText")]
    pub max_poll_interval: Duration,
    pub auto_offset_reset: OffsetReset,
    /// One for all members, in place of their names.
    pub client_id: Option<String>,
    /// It commits the last record's own offset, and not the next one.
    pub commits_one_short: bool,
    /// No record is handled before it is this old.
    #[serde(with = "DurationText")]
    pub hold: Duration,
    /// Above zero, the group is a job that starts this often, and leaves when it has caught up.
    #[serde(with = "DurationText")]
    pub runs_every: Duration,
    /// The members are the tasks of a sink connector.
    pub connector: bool,
    /// How many records each partition is behind at first.
    pub backlog: u32,
    /// What the group does until it is stopped or started.
    pub recorded: Option<RecordedGroup>,
}

impl Default for GroupSpec {
    fn default() -> Self {
        Self {
            topics: Vec::new(),
            members: 1,
            pace: 1000.0,
            commit_every: Duration::from_secs(5),
            commits: true,
            repeats_commits: false,
            protocol: Protocol::Classic,
            static_members: false,
            session_timeout: Duration::from_secs(45),
            max_poll_records: None,
            max_poll_interval: Duration::from_secs(300),
            auto_offset_reset: OffsetReset::Earliest,
            client_id: None,
            commits_one_short: false,
            hold: Duration::ZERO,
            runs_every: Duration::ZERO,
            connector: false,
            backlog: 0,
            recorded: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    Classic,
    /// KIP-848.
    Consumer,
    /// Consumers that commit without joining, and so never show as members.
    Assign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OffsetReset {
    Earliest,
    Latest,
}

impl OffsetReset {
    pub(super) fn offset(self, log: &Log, now: Millis) -> i64 {
        match self {
            Self::Earliest => log.start,
            Self::Latest => log.stable_end(now),
        }
    }
}

/// What producers put in a record's timestamp, which Kafka reads as milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TimestampUnit {
    Milliseconds,
    Seconds,
}

fn datetime<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Timestamp, D::Error> {
    parse_datetime(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

/// 2026-03-09 03:00:00 UTC.
fn default_now() -> Timestamp {
    Timestamp::from_timestamp(1_773_025_200, 0).unwrap_or_default()
}

fn an_hour() -> Duration {
    Duration::from_secs(3600)
}

fn three() -> i32 {
    3
}
