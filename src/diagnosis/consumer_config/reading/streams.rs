//! Kafka Streams, whose main consumer is the one that lags.

use super::plain;
use crate::diagnosis::consumer_config::config::Document;
use crate::diagnosis::consumer_config::consumer::{Consumer, Property, Spelling};
use crate::diagnosis::consumer_config::key::{AUTO_COMMIT, GROUP, ISOLATION, STRATEGY};
use crate::diagnosis::consumer_config::{Client, names};

pub const APPLICATION: &str = "application.id";
const GUARANTEE: &str = "processing.guarantee";
const OWN_KEYS: &str = include_str!("../keys/streams.txt");
const OTHER_CLIENTS: [&str; 5] = [
    "producer.",
    "admin.",
    "restore.consumer.",
    "global.consumer.",
    "topic.",
];
/// The strongest first. Each is worth more than any layer of a framework.
const PREFIXES: [(&str, u8); 3] = [("main.consumer.", 20), ("consumer.", 10), ("", 0)];

pub fn of_properties(document: &Document, root: &str, chosen: Option<Client>) -> Option<Consumer> {
    let entries = plain::under(document, root);
    let has = |key: &str| entries.iter().any(|entry| entry.key == key);
    // A plain consumer's application may have an id of its own.
    let is_streams = [
        GUARANTEE,
        "num.stream.threads",
        "default.key.serde",
        "default.value.serde",
    ]
    .into_iter()
    .any(has)
        || has(APPLICATION)
            && !has(GROUP)
            && !has("value.deserializer")
            && entries.iter().any(is_for_kafka);
    let first = entries
        .iter()
        .find(|entry| is_for_kafka(entry) || is_own(&entry.key))?;
    let spelling = Spelling::like(&first.written, root);
    chosen
        .map_or(is_streams, |client| client == Client::Streams)
        .then(|| consumer(root, spelling, entries))
}

fn is_for_kafka(entry: &Property) -> bool {
    entry.key.contains('.') && Client::Java.knows(&entry.key) || entry.key.starts_with("consumer.")
}

fn is_own(key: &str) -> bool {
    OWN_KEYS.lines().any(|own| own == key)
        || OTHER_CLIENTS.iter().any(|start| key.starts_with(start))
}

/// `entries` are those that Streams is given.
pub fn consumer(place: &str, spelling: Spelling, mut entries: Vec<Property>) -> Consumer {
    entries.sort_by_key(|entry| entry.layer);
    let guarantee = entries
        .iter()
        .rfind(|entry| entry.key == GUARANTEE)
        .and_then(|entry| entry.value.as_deref());
    let is_exactly_once = guarantee.is_some_and(|guarantee| guarantee.starts_with("exactly_once"));
    let mut consumer = Consumer::new(place, Client::Streams, spelling, Vec::new());
    consumer
        .defaults
        .extend(is_exactly_once.then_some((ISOLATION, "read_committed")));
    for entry in entries {
        if entry.key == APPLICATION {
            consumer.entries.push(Property {
                key: GROUP.into(),
                ..entry
            });
            continue;
        }
        let found = PREFIXES
            .into_iter()
            .find_map(|(prefix, layer)| Some((entry.key.strip_prefix(prefix)?, layer)));
        let Some((key, layer)) = found.filter(|_| !is_own(&entry.key)) else {
            continue;
        };
        let differs = |fixed: &str| entry.value.as_deref().is_some_and(|value| value != fixed);
        let ignored = match key {
            GROUP => Some("the group is its `application.id`"),
            STRATEGY => Some("it has an assignor of its own"),
            AUTO_COMMIT if differs("false") => {
                Some("it commits by itself, every `commit.interval.ms`")
            }
            ISOLATION if is_exactly_once && differs("read_committed") => {
                Some("exactly-once reads only what is committed")
            }
            _ => None,
        };
        match ignored {
            Some(why) => {
                let reason = format!("Kafka Streams ignores it: {why}.");
                consumer.findings.push(names::misspelt(
                    &entry.written,
                    &reason,
                    "Remove it.".into(),
                ));
            }
            None => consumer.entries.push(Property {
                key: key.into(),
                layer: layer + entry.layer,
                ..entry.clone()
            }),
        }
    }
    consumer
}
