//! What can happen to a rehearsal's cluster.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeSeed, Error, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::scenario::{GroupSpec, TimestampUnit, TopicSpec};
use crate::model::time::{DurationText, TimeError, parse_duration};
use crate::model::words::code;

/// Members are counted from 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Change {
    /// Static members stay listed for their session timeout.
    Stop {
        group: String,
    },
    /// Starts, restarts or scales the consumers, from their commits.
    Start {
        group: String,
        members: Option<usize>,
    },
    /// Adds or removes members, and leaves the others running.
    Scale {
        group: String,
        members: usize,
    },
    /// Restarts one member, or each in turn.
    Restart {
        group: String,
        member: Option<usize>,
        #[serde(default = "half_a_minute", with = "DurationText")]
        every: Duration,
        /// How long each is away.
        #[serde(default = "ten_seconds", with = "DurationText")]
        down: Duration,
    },
    /// One member, or all, vanish, and keep their partitions for their session timeout.
    Kill {
        group: String,
        member: Option<usize>,
    },
    /// Restarts the consumers with other settings.
    Configure {
        group: String,
        max_poll_records: Option<u32>,
        commits_one_short: Option<bool>,
    },
    /// A second application uses the group's id, in place of any earlier one.
    Join {
        group: String,
        client_id: String,
        topics: Vec<String>,
        members: Option<usize>,
    },
    /// Ends `join`.
    Leave {
        group: String,
    },
    /// The consumers read on and commit nothing, as when a job's checkpoints fail.
    StopCommits {
        group: String,
    },
    ResumeCommits {
        group: String,
    },
    /// A tool's reset, which Kafka refuses while the group has members.
    ResetToLatest {
        group: String,
    },
    /// The same, to the records of so long ago.
    Rewind {
        group: String,
        #[serde(with = "DurationText")]
        by: Duration,
    },
    /// `running` also restarts the tasks that have failed.
    Connector {
        group: String,
        state: ConnectorState,
    },
    /// One of a connector's tasks, counted from 0, or all.
    FailTasks {
        group: String,
        task: Option<usize>,
        /// The exception's class.
        cause: Option<String>,
    },
    /// Sets the fetch quota of one client id, or the default one. Without a rate it is lifted.
    Quota {
        client_id: Option<String>,
        bytes_per_second: Option<u32>,
    },
    /// A pace of 0 is a stall.
    Pace {
        group: String,
        pace: f64,
        member: Option<usize>,
    },
    /// Replaces a member again and again. Nothing is consumed while a rebalance `lasts`.
    Churn {
        group: String,
        #[serde(with = "DurationText")]
        every: Duration,
        #[serde(with = "DurationText")]
        lasts: Duration,
    },
    /// Ends `churn`.
    Settle {
        group: String,
    },
    /// A record that the group cannot get past, by default the next one written. Its consumer
    /// hangs, or crashes.
    Poison {
        group: String,
        topic: String,
        partition: i32,
        offset: Option<i64>,
        #[serde(default)]
        crash: bool,
        /// How many sound records come before it in its batch, and so stay uncommitted too.
        #[serde(default)]
        bystanders: u16,
    },
    /// Sets a commit whatever the group's state, or removes it when there is no `offset`.
    Commit {
        group: String,
        topic: String,
        partition: i32,
        offset: Option<i64>,
        #[serde(default)]
        metadata: String,
    },
    /// A commit inside a transaction that stays open until `close_transaction` on that partition.
    PendingCommit {
        group: String,
        topic: String,
        partition: i32,
    },
    Input {
        topic: String,
        rate: Option<f64>,
        skew: Option<BTreeMap<i32, f64>>,
    },
    /// How producers stamp the records from now on.
    Timestamps {
        topic: String,
        unit: TimestampUnit,
    },
    /// So many records at once, on one partition or on each.
    Burst {
        topic: String,
        records: u32,
        partition: Option<i32>,
    },
    DeleteRecords {
        topic: String,
        partition: i32,
        before: i64,
    },
    /// With a `transactional_id`, a coordinator knows it.
    OpenTransaction {
        topic: String,
        partition: i32,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        transactional_id: Option<String>,
    },
    CloseTransaction {
        topic: String,
        partition: i32,
    },
    AddTopic {
        topic: String,
        with: TopicSpec,
    },
    AddGroup {
        group: String,
        with: Box<GroupSpec>,
    },
    /// A new id and empty logs. Kafka removes the topic's commits; a truncation keeps them.
    RecreateTopic {
        topic: String,
        #[serde(default)]
        keep_commits: bool,
    },
    /// So much is left of a broker's disk now. It moves with the replicas' sizes from then on.
    Disk {
        broker: i32,
        free_bytes: u64,
    },
    BrokerDown {
        broker: i32,
    },
    BrokerUp {
        broker: i32,
    },
    /// With `writes_only`, the topic or group can still be looked at.
    Deny {
        topic: Option<String>,
        group: Option<String>,
        #[serde(default)]
        writes_only: bool,
    },
    Allow {
        topic: Option<String>,
        group: Option<String>,
    },
    /// Each one serves one write, in order.
    NextWrite {
        is: WriteFate,
    },
}

fn half_a_minute() -> Duration {
    Duration::from_secs(30)
}

fn ten_seconds() -> Duration {
    Duration::from_secs(10)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConnectorState {
    Running,
    Paused,
    Stopped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WriteFate {
    /// It lands and is answered, as usual.
    Answered,
    /// The broker says no.
    Rejected,
    /// It lands, but gets no answer.
    Unanswered,
    /// It gets no answer, and lands a minute after the wait for one ended.
    Late,
    /// It gets no answer and never lands.
    Lost,
}

/// A change, and `at` how many milliseconds from the scenario's `now` it comes.
#[derive(Clone, Debug)]
pub struct Event {
    pub at: i64,
    pub change: Change,
}

// By hand, since serde's `flatten` would lose positions and pass over a second change in silence.
impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(EventVisitor)
    }
}

struct EventVisitor;

impl<'de> Visitor<'de> for EventVisitor {
    type Value = Event;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an event, such as `{ at: -20m, stop: { group: billing } }`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Event, A::Error> {
        let (mut at, mut change) = (0, None);
        while let Some(key) = map.next_key::<String>()? {
            if key == "at" {
                at = signed_millis(&map.next_value::<String>()?).map_err(A::Error::custom)?;
            } else if change.is_some() {
                return Err(A::Error::custom(format!(
                    "an event holds one change; give {} its own",
                    code(key)
                )));
            } else {
                change = Some(Change::deserialize(MapAccessDeserializer::new(
                    PeekedKey {
                        key: Some(key),
                        map: &mut map,
                    },
                ))?);
            }
        }
        Ok(Event {
            at,
            change: change
                .ok_or_else(|| A::Error::custom("the event does not say what happens"))?,
        })
    }
}

fn signed_millis(text: &str) -> Result<i64, TimeError> {
    let (sign, amount) = text
        .strip_prefix('-')
        .map_or((1, text.trim_start_matches('+')), |amount| (-1, amount));
    Ok(sign * parse_duration(amount)?.as_millis() as i64)
}

/// A map's entry whose key has been read already.
struct PeekedKey<'a, A> {
    key: Option<String>,
    map: &'a mut A,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for PeekedKey<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        self.key
            .take()
            .map(|key| seed.deserialize(key.into_deserializer()))
            .transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.map.next_value_seed(seed)
    }
}
