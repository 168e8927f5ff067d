//! Why a file's settings cannot be audited.

use std::collections::BTreeSet;

use super::reading::MAX_CONSUMERS;
use crate::model::words::{code, listed};

/// Completes a sentence that starts with the file's name.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("holds no Kafka client setting. {}", hint(.prefixes, .skipped.as_deref()))]
    NoSettings {
        /// Those under which the file has Kafka's keys.
        prefixes: BTreeSet<String>,
        /// What was left unread, in a sentence.
        skipped: Option<String>,
    },
    #[error(
        "holds more than the limit of {MAX_CONSUMERS} consumers; audit a part of it at a time."
    )]
    TooManyConsumers,
    #[error(
        "holds several consumers, and none in the group {}; theirs are {}.",
        code(.group),
        listed(.found.iter().map(code))
    )]
    NoSuchGroup { group: String, found: Vec<String> },
}

fn hint(prefixes: &BTreeSet<String>, skipped: Option<&str>) -> String {
    if !prefixes.is_empty() {
        let flags = prefixes
            .iter()
            .map(|prefix| code(format!("-i prefix={prefix}")));
        return format!("To read those under a prefix, give {}.", listed(flags));
    }
    let expected = "It should be the settings of a Java or librdkafka consumer, of Spring Boot, \
                    Quarkus, Kafka Streams, a Connect sink or Logstash, or a log with \
                    `ConsumerConfig values`.";
    skipped.unwrap_or(expected).into()
}
