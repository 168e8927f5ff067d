//! The settings that are judged, by their Java names, with each client's default and the values
//! that it takes.

use std::ops::RangeInclusive;

use super::Client;

pub const GROUP: &str = "group.id";
pub const INSTANCE: &str = "group.instance.id";
pub const PROTOCOL: &str = "group.protocol";
pub const REMOTE_ASSIGNOR: &str = "group.remote.assignor";
pub const STRATEGY: &str = "partition.assignment.strategy";
pub const SESSION: &str = "session.timeout.ms";
pub const HEARTBEAT: &str = "heartbeat.interval.ms";
pub const POLL_INTERVAL: &str = "max.poll.interval.ms";
pub const POLL_RECORDS: &str = "max.poll.records";
pub const FETCH_MIN: &str = "fetch.min.bytes";
pub const FETCH_MAX: &str = "fetch.max.bytes";
pub const FETCH_WAIT: &str = "fetch.max.wait.ms";
pub const PARTITION_FETCH: &str = "max.partition.fetch.bytes";
pub const REQUEST_TIMEOUT: &str = "request.timeout.ms";
pub const MESSAGE_MAX: &str = "message.max.bytes";
pub const RECEIVE_MAX: &str = "receive.message.max.bytes";
pub const AUTO_COMMIT: &str = "enable.auto.commit";
pub const COMMIT_INTERVAL: &str = "auto.commit.interval.ms";
pub const OFFSET_STORE: &str = "enable.auto.offset.store";
pub const RESET: &str = "auto.offset.reset";
pub const ISOLATION: &str = "isolation.level";
pub const ACK_MODE: &str = "ack-mode";

pub const JAVA_PACKAGE: &str = "org.apache.kafka.clients.consumer.";

/// librdkafka's name for a setting, and Java's.
pub const LIBRDKAFKA_NAMES: [(&str, &str); 2] = [
    ("fetch.wait.max.ms", FETCH_WAIT),
    ("fetch.message.max.bytes", PARTITION_FETCH),
];

pub struct Definition {
    pub key: &'static str,
    pub default: Option<&'static str>,
    pub takes: Takes,
}

pub enum Takes {
    Number(RangeInclusive<i64>),
    Flag,
    Word(&'static [&'static str]),
    Text,
}

const INT: i64 = i32::MAX as i64;
const HOUR: i64 = 3_600_000;
const ISOLATIONS: Takes = Takes::Word(&["read_committed", "read_uncommitted"]);
const ACK_MODES: Takes = Takes::Word(&[
    "batch",
    "record",
    "time",
    "count",
    "count_time",
    "manual",
    "manual_immediate",
]);

/// Those of the Java client 3.0 to 4.4, Spring Boot 3.5 and librdkafka 2.16.
pub fn definitions(client: Client) -> Vec<Definition> {
    let with = |key, default, takes| Definition {
        key,
        default: Some(default),
        takes,
    };
    let unset = |key| Definition {
        key,
        default: None,
        takes: Takes::Text,
    };
    let number = |key, default, range| with(key, default, Takes::Number(range));
    let mut all = vec![
        unset(GROUP),
        unset(INSTANCE),
        with(PROTOCOL, "classic", Takes::Word(&["classic", "consumer"])),
        unset(REMOTE_ASSIGNOR),
    ];
    all.extend(match client {
        Client::Java
        | Client::Spring
        | Client::Connect
        | Client::Streams
        | Client::Quarkus
        | Client::Logstash => vec![
            with(
                STRATEGY,
                "RangeAssignor,CooperativeStickyAssignor",
                Takes::Text,
            ),
            number(SESSION, "45000", 0..=INT),
            number(HEARTBEAT, "3000", 0..=INT),
            number(POLL_INTERVAL, "300000", 1..=INT),
            number(POLL_RECORDS, "500", 1..=INT),
            number(FETCH_MIN, "1", 0..=INT),
            number(FETCH_WAIT, "500", 0..=INT),
            number(FETCH_MAX, "52428800", 0..=INT),
            number(PARTITION_FETCH, "1048576", 0..=INT),
            number(REQUEST_TIMEOUT, "30000", 0..=INT),
            with(AUTO_COMMIT, "true", Takes::Flag),
            number(COMMIT_INTERVAL, "5000", 0..=INT),
            with(
                RESET,
                "latest",
                Takes::Word(&["earliest", "latest", "none"]),
            ),
            with(ISOLATION, "read_uncommitted", ISOLATIONS),
        ],
        Client::Librdkafka => vec![
            with(STRATEGY, "range,roundrobin", Takes::Text),
            number(SESSION, "45000", 1..=HOUR),
            number(HEARTBEAT, "3000", 1..=HOUR),
            number(POLL_INTERVAL, "300000", 1..=24 * HOUR),
            number(FETCH_MIN, "1", 1..=100_000_000),
            number(FETCH_WAIT, "500", 0..=300_000),
            number(FETCH_MAX, "52428800", 0..=INT - 512),
            number(PARTITION_FETCH, "1048576", 1..=1_000_000_000),
            number(MESSAGE_MAX, "1000000", 1000..=1_000_000_000),
            number(RECEIVE_MAX, "100000000", 1000..=INT),
            with(AUTO_COMMIT, "true", Takes::Flag),
            number(COMMIT_INTERVAL, "5000", 0..=24 * HOUR),
            with(OFFSET_STORE, "true", Takes::Flag),
            with(
                RESET,
                "largest",
                Takes::Word(&[
                    "earliest",
                    "latest",
                    "error",
                    "smallest",
                    "beginning",
                    "largest",
                    "end",
                ]),
            ),
            with(ISOLATION, "read_committed", ISOLATIONS),
        ],
    });
    all.extend((client == Client::Spring).then(|| with(ACK_MODE, "batch", ACK_MODES)));
    for definition in &mut all {
        let own = framework_defaults(client)
            .iter()
            .find(|(key, _)| *key == definition.key);
        definition.default = own.map(|(_, default)| *default).or(definition.default);
        if client == Client::Streams && definition.key == PROTOCOL {
            definition.takes = Takes::Word(&["classic", "streams"]);
        }
    }
    // Streams has an assignor of its own.
    all.retain(|definition| {
        client != Client::Streams || ![STRATEGY, REMOTE_ASSIGNOR].contains(&definition.key)
    });
    all
}

/// What a framework gives the Java client where the file says nothing. Most commit by themselves.
fn framework_defaults(client: Client) -> &'static [(&'static str, &'static str)] {
    match client {
        Client::Java | Client::Librdkafka => &[],
        Client::Spring | Client::Quarkus => &[(AUTO_COMMIT, "false")],
        Client::Connect => &[(AUTO_COMMIT, "false"), (RESET, "earliest")],
        Client::Streams => &[
            (AUTO_COMMIT, "false"),
            (RESET, "earliest"),
            (POLL_RECORDS, "1000"),
        ],
        Client::Logstash => &[
            (GROUP, "logstash"),
            (SESSION, "10000"),
            (REQUEST_TIMEOUT, "40000"),
        ],
    }
}

/// The look-back of the Java client's `by_duration:PT1H`.
pub fn reset_duration(value: &str) -> Option<std::time::Duration> {
    let duration = value
        .strip_prefix("by_duration:")
        .filter(|text| text.starts_with(['P', 'p']))?;
    crate::model::time::parse_duration(duration).ok()
}

impl Definition {
    /// The value in its plain form, if the client takes it.
    pub fn accept(&self, client: Client, value: &str) -> Option<String> {
        let (lower, is_java) = (value.to_lowercase(), client != Client::Librdkafka);
        match &self.takes {
            Takes::Number(range) => {
                // librdkafka reads the leading digits and drops the rest, which is never what was
                // meant.
                value
                    .parse::<i64>()
                    .ok()
                    .filter(|number| range.contains(number))
                    .map(|number| number.to_string())
            }
            Takes::Flag => match lower.as_str() {
                "true" | "false" => Some(lower),
                "t" | "1" if !is_java => Some("true".into()),
                "f" | "0" if !is_java => Some("false".into()),
                _ => None,
            },
            Takes::Word(_) if is_java && self.key == RESET && reset_duration(value).is_some() => {
                Some(value.into())
            }
            Takes::Word(words) => {
                let word = if is_java && self.key != PROTOCOL {
                    value
                } else {
                    &lower
                };
                words.contains(&word).then(|| word.to_owned())
            }
            Takes::Text => Some(value.into()),
        }
    }
}
