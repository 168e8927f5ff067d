//! The families of Kafka client, and the keys that each knows.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::consumer::Property;
use super::key::{LIBRDKAFKA_NAMES, POLL_RECORDS, RESET, STRATEGY};

/// Consumer and producer keys of the Java client 2.8, 3.9 and 4.4, and those of librdkafka 2.16.
const JAVA_KEYS: &str = include_str!("keys/java.txt");
const LIBRDKAFKA_KEYS: &str = include_str!("keys/librdkafka.txt");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Client {
    Java,
    /// The Java client, set up by Spring Boot.
    Spring,
    Librdkafka,
    /// These too set up the Java client.
    Connect,
    Streams,
    Quarkus,
    Logstash,
}

impl Client {
    /// `None` when nothing in the file tells them apart.
    pub(super) fn detect(entries: &[Property]) -> Option<Self> {
        let entries = entries.iter().map(|entry| {
            (
                entry.key.as_str(),
                entry.value.as_deref().unwrap_or_default(),
            )
        });
        if entries
            .clone()
            .any(|(key, value)| key.ends_with(".deserializer") && value.contains('.'))
        {
            return Some(Self::Java);
        }
        let votes = entries.map(|(key, value)| match key {
            POLL_RECORDS => -1,
            STRATEGY if value.contains('.') => -1,
            STRATEGY => i32::from(!value.is_empty()),
            RESET => {
                i32::from(["smallest", "beginning", "largest", "end", "error"].contains(&value))
            }
            key if !key.contains('.') => 0,
            key => i32::from(Self::Librdkafka.knows(key)) - i32::from(Self::Java.knows(key)),
        });
        match votes.sum::<i32>() {
            0 => None,
            1.. => Some(Self::Librdkafka),
            _ => Some(Self::Java),
        }
    }

    pub fn keys(self) -> impl Iterator<Item = &'static str> {
        if self == Self::Librdkafka {
            LIBRDKAFKA_KEYS
        } else {
            JAVA_KEYS
        }
        .lines()
    }

    pub(super) fn knows(self, key: &str) -> bool {
        self.keys().any(|known| known == key)
    }

    /// The client's name for what Java calls `key`.
    pub(super) fn own_name(self, key: &str) -> &str {
        let own = LIBRDKAFKA_NAMES
            .iter()
            .find(|(_, java)| *java == key && !self.knows(key));
        own.map_or(key, |(own, _)| own)
    }

    /// Java's name for the setting that the client reads under `key`, if it reads one.
    pub(super) fn java_name(self, key: &str) -> Option<&str> {
        match LIBRDKAFKA_NAMES
            .iter()
            .find(|(own, java)| *own == key || *java == key)
        {
            Some((_, java)) => self.knows(key).then_some(*java),
            None => Some(key),
        }
    }

    /// Whether the application's own code runs the poll loop, and so has to commit and to close.
    pub(super) fn is_bare(self) -> bool {
        matches!(self, Self::Java | Self::Librdkafka)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Java => "the Java client",
            Self::Spring => "the Java client under Spring Boot",
            Self::Librdkafka => "librdkafka",
            Self::Connect => "the Java client under Kafka Connect",
            Self::Streams => "the Java client under Kafka Streams",
            Self::Quarkus => "the Java client under Quarkus",
            Self::Logstash => "the Java client under Logstash",
        }
    }
}
