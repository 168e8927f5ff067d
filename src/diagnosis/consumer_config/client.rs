//! The families of Kafka client, and the keys that each knows.

use serde::{Deserialize, Serialize};

use super::key::{LIBRDKAFKA_NAMES, POLL_RECORDS, RESET, STRATEGY};
use super::spring;

/// Consumer and producer keys of the Java client 2.8, 3.9 and 4.4, and those of librdkafka 2.16.
const JAVA_KEYS: &str = include_str!("keys/java.txt");
const LIBRDKAFKA_KEYS: &str = include_str!("keys/librdkafka.txt");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Client {
    Java,
    /// The Java client, set up by Spring Boot.
    Spring,
    Librdkafka,
}

impl Client {
    /// `None` when nothing in the file tells them apart.
    pub(super) fn detect(entries: &[(String, String)]) -> Option<Self> {
        if entries.iter().any(|(key, _)| spring::is_kafka_key(key)) {
            return Some(Self::Spring);
        }
        if entries.iter().any(|(key, value)| key.ends_with(".deserializer") && value.contains('.')) {
            return Some(Self::Java);
        }
        let votes = entries.iter().map(|(key, value)| match key.as_str() {
            POLL_RECORDS => -1,
            STRATEGY if value.contains('.') => -1,
            STRATEGY => 1,
            RESET => i32::from(["smallest", "beginning", "largest", "end", "error"].contains(&value.as_str())),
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
        if self == Self::Librdkafka { LIBRDKAFKA_KEYS } else { JAVA_KEYS }.lines()
    }

    pub(super) fn knows(self, key: &str) -> bool {
        self.keys().any(|known| known == key)
    }

    /// The way to write a setting that a file does not have yet.
    pub(super) fn spell(self, key: &str) -> String {
        match self {
            Self::Java => key.into(),
            Self::Spring => spring::spell(key),
            Self::Librdkafka => {
                let own = LIBRDKAFKA_NAMES.iter().find(|(_, java)| *java == key && !self.knows(key));
                own.map_or(key, |(own, _)| own).into()
            }
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Java => "the Java client",
            Self::Spring => "the Java client under Spring Boot",
            Self::Librdkafka => "librdkafka",
        }
    }
}
