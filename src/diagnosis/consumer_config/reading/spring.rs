//! Spring Boot's names, units, profiles and placeholders, turned into the Kafka client's settings.

use std::collections::HashMap;

use super::{cloud_stream, streams};
use crate::diagnosis::consumer_config::config::Document;
use crate::diagnosis::consumer_config::consumer::{Consumer, Property, Spelling};
use crate::diagnosis::consumer_config::key::*;
use crate::diagnosis::consumer_config::names::{self, squashed};
use crate::diagnosis::consumer_config::{Client, Finding};
use crate::model::time::parse_duration;
use crate::model::words::{code, listed};

const ROOT: &str = "spring.kafka.";
const CONSUMER_MAP: &str = "spring.kafka.consumer.properties.";
const COMMON_MAP: &str = "spring.kafka.properties.";
const STREAMS: &str = "spring.kafka.streams.";
const STREAMS_MAP: &str = "spring.kafka.streams.properties.";
const NO_SUCH_PROPERTY: &str = "Spring Boot has no such property, so it never reaches the client.";
const MAX_SUBSTITUTIONS: usize = 32;
const MAX_VALUE_LENGTH: usize = 4096;

#[derive(Clone, Copy)]
enum Unit {
    Plain,
    Millis,
    Bytes,
    Flag,
    Enum,
}

const NAMED: [(&str, &str, Unit); 16] = [
    ("bootstrap-servers", "bootstrap.servers", Unit::Plain),
    (
        "consumer.bootstrap-servers",
        "bootstrap.servers",
        Unit::Plain,
    ),
    (
        "consumer.auto-commit-interval",
        COMMIT_INTERVAL,
        Unit::Millis,
    ),
    ("consumer.auto-offset-reset", RESET, Unit::Plain),
    ("consumer.client-id", "client.id", Unit::Plain),
    ("consumer.enable-auto-commit", AUTO_COMMIT, Unit::Flag),
    ("consumer.fetch-max-wait", FETCH_WAIT, Unit::Millis),
    ("consumer.fetch-min-size", FETCH_MIN, Unit::Bytes),
    ("consumer.group-id", GROUP, Unit::Plain),
    ("consumer.heartbeat-interval", HEARTBEAT, Unit::Millis),
    ("consumer.isolation-level", ISOLATION, Unit::Enum),
    ("consumer.key-deserializer", "key.deserializer", Unit::Plain),
    ("consumer.max-poll-interval", POLL_INTERVAL, Unit::Millis),
    ("consumer.max-poll-records", POLL_RECORDS, Unit::Plain),
    (
        "consumer.value-deserializer",
        "value.deserializer",
        Unit::Plain,
    ),
    ("listener.ack-mode", ACK_MODE, Unit::Enum),
];

/// Starts of Spring's other keys under `spring.kafka.`, which say nothing that is judged.
const UNJUDGED: [&str; 12] = [
    "admin",
    "client-id",
    "consumer.security",
    "consumer.ssl",
    "jaas",
    "listener",
    "producer",
    "retry",
    "security",
    "ssl",
    "streams",
    "template",
];

fn is_kafka_key(key: &str) -> bool {
    after(key, ROOT)
        .or(after(key, "spring.cloud.stream"))
        .is_some()
}

/// `max-poll-interval` is missing from earlier releases of Spring Boot, while the map always works.
pub fn spell(key: &str) -> String {
    match NAMED
        .iter()
        .find(|(_, kafka, _)| *kafka == key && key != POLL_INTERVAL)
    {
        Some((name, ..)) => format!("{ROOT}{name}"),
        None => format!("{CONSUMER_MAP}{key}"),
    }
}

/// What follows `start`, going by Spring's relaxed binding.
pub fn after<'a>(key: &'a str, start: &str) -> Option<&'a str> {
    let mut rest = key;
    for wanted in start.chars().filter(char::is_ascii_alphanumeric) {
        let mut letters = rest.trim_start_matches(['.', '-', '_']).chars();
        letters
            .next()
            .filter(|letter| letter.eq_ignore_ascii_case(&wanted))?;
        rest = letters.as_str();
    }
    (rest.is_empty() || rest.starts_with(['.', '[', '_']))
        .then(|| rest.trim_matches(['.', '[', ']', '_']))
}

/// The entries of the documents that apply under the profiles, and a sentence on those that do not.
pub fn active(documents: Vec<Document>, chosen: &[String]) -> (Document, Option<String>) {
    let values = |document: &Document, starts: &[&str]| {
        let is_meant = |key: &str| {
            starts
                .iter()
                .any(|start| after(key, start).is_some_and(is_index))
        };
        let values = document.iter().filter(|(key, _)| is_meant(key));
        values
            .map(|(_, value)| value.as_str())
            .collect::<Vec<_>>()
            .join(",")
    };
    let condition = |document: &Document| {
        values(
            document,
            &["spring.config.activate.on-profile", "spring.profiles"],
        )
    };
    let named = documents
        .iter()
        .filter(|document| condition(document).is_empty());
    let named = named
        .map(|document| values(document, &["spring.profiles.active"]))
        .rfind(|names| !names.is_empty());
    let named = named
        .and_then(|names| resolve(&names, &HashMap::new()))
        .unwrap_or_else(|| "default".into());
    let profiles: Vec<&str> = match chosen {
        [] => named.split(',').map(str::trim).collect(),
        chosen => chosen.iter().map(String::as_str).collect(),
    };
    let holds = |term: &str| match term.trim().strip_prefix('!') {
        Some(name) => !profiles.contains(&name.trim()),
        None => profiles.contains(&term.trim()),
    };
    let (mut entries, mut skipped) = (Vec::new(), Vec::new());
    for document in documents {
        let condition = condition(&document);
        let applies = !condition.contains('(')
            && condition
                .split([',', '|'])
                .any(|all| all.split('&').all(holds));
        if condition.is_empty() || applies {
            entries.extend(document);
        } else if document.iter().any(|(key, _)| is_kafka_key(key)) {
            skipped.push(code(condition));
        }
    }
    let gap = (!skipped.is_empty()).then(|| {
        format!(
            "The settings for the profiles {} were left out; choose with `-i \
             spring_profiles=NAME`.",
            listed(skipped)
        )
    });
    (entries, gap)
}

fn is_index(rest: &str) -> bool {
    rest.chars().all(|c| c.is_ascii_digit())
}

/// The values that a placeholder can name.
pub type Values<'a> = HashMap<String, &'a str>;

pub fn values(document: &Document) -> Values<'_> {
    document
        .iter()
        .map(|(key, value)| (squashed(key), value.as_str()))
        .collect()
}

/// Boot's own consumer, the input bindings of Spring Cloud Stream, and a Kafka Streams application.
pub fn consumers(document: &Document) -> Vec<Consumer> {
    let has = |start: &str| document.iter().any(|(key, _)| after(key, start).is_some());
    let (entries, findings) = translate(document);
    let mut found = cloud_stream::consumers(document, &entries);
    let is_for_listeners = match found.is_empty() {
        true => has("spring.kafka.consumer") || has("spring.kafka.listener") || !has(STREAMS),
        false => entries.iter().any(|entry| entry.key == GROUP),
    };
    let is_for_client = entries
        .iter()
        .any(|entry| Client::Java.knows(&entry.key) || entry.key == ACK_MODE);
    let is_other_binder = has("spring.cloud.stream.kafka.streams") && !has("spring.kafka.consumer");
    if is_for_listeners && !is_other_binder && (is_for_client || !findings.is_empty()) {
        found.insert(
            0,
            Consumer::new(
                "spring.kafka.consumer",
                Client::Spring,
                Spelling::Spring,
                entries,
            ),
        );
    }
    found.extend(has(STREAMS).then(|| of_streams(document)));
    if let Some(first) = found.first_mut() {
        first.findings.splice(..0, findings);
        let unread = "The bindings of Spring Cloud Stream's binder for Kafka Streams, which are \
                      consumers of their own.";
        first
            .gaps
            .extend(has("spring.cloud.stream.kafka.streams").then(|| unread.into()));
    }
    found
}

fn of_streams(document: &Document) -> Consumer {
    let file = values(document);
    let entry = |(written, value): &(String, String)| {
        let is = |name: &str| after(written, name) == Some("");
        let (key, layer) = match (after(written, STREAMS_MAP), after(written, COMMON_MAP)) {
            (Some(key), _) => (map_key(key), 3),
            _ if is("spring.kafka.streams.application-id") => (streams::APPLICATION.into(), 2),
            (_, Some(key)) => (map_key(key), 1),
            _ if is("spring.application.name") => (streams::APPLICATION.into(), 0),
            _ => return None,
        };
        Some(Property::resolved(&key, written, value, layer, &file))
    };
    let mut consumer = streams::consumer(
        STREAMS,
        Spelling::Prefixed(STREAMS_MAP.into()),
        document.iter().filter_map(entry).collect(),
    );
    for (written, _) in document
        .iter()
        .filter(|(key, _)| after(key, STREAMS_MAP).is_none() && names::is_quotable(key))
    {
        let judged = definitions(Client::Streams)
            .into_iter()
            .map(|definition| definition.key);
        if let Some(meant) = after(written, STREAMS)
            .and_then(|name| names::meant(after(name, "consumer").unwrap_or(name), judged))
        {
            let remedy = names::rename_to(&consumer.spelling.key(Client::Streams, meant));
            consumer
                .findings
                .push(names::misspelt(written, NO_SUCH_PROPERTY, remedy));
        }
    }
    consumer
}

/// The client's settings, and the keys that Spring would ignore.
fn translate(document: &Document) -> (Vec<Property>, Vec<Finding>) {
    let file = values(document);
    let (mut entries, mut findings) = (Vec::new(), Vec::new());
    for (written, raw) in document {
        let Some(name) = after(written, ROOT) else {
            continue;
        };
        let named = NAMED
            .iter()
            .find(|(known, ..)| after(name, known).is_some_and(is_index));
        let (layer, key, unit) = match (
            after(written, CONSUMER_MAP),
            after(written, COMMON_MAP),
            named,
        ) {
            (Some(key), ..) => (3, map_key(key), Unit::Plain),
            (_, Some(key), _) => (1, map_key(key), Unit::Plain),
            (.., Some(&(_, key, unit))) => (2, key.to_owned(), unit),
            _ => {
                findings.extend(ignored(written, name));
                continue;
            }
        };
        // Spring leaves a typed property unset when its value is empty.
        if raw.is_empty() && !matches!(unit, Unit::Plain) {
            continue;
        }
        let raw = if names::is_variable_name(written) {
            raw.trim_matches(['"', '\''])
        } else {
            raw
        };
        let value = resolve(raw, &file).map(|value| convert(value, unit));
        entries.push(Property {
            key,
            written: written.clone(),
            value,
            is_variable: raw.contains("${"),
            layer,
        });
    }
    (entries, findings)
}

/// An environment variable's `SESSION_TIMEOUT_MS` binds as `session.timeout.ms`.
fn map_key(key: &str) -> String {
    if key.contains(char::is_lowercase) {
        key.into()
    } else {
        key.to_lowercase().replace('_', ".")
    }
}

fn ignored(written: &str, name: &str) -> Option<Finding> {
    let own = || {
        names::meant(name, NAMED.iter().map(|(name, ..)| *name)).map(|name| format!("{ROOT}{name}"))
    };
    if !names::is_quotable(written)
        || UNJUDGED.iter().any(|start| after(name, start).is_some()) && own().is_none()
    {
        return None;
    }
    let tail = after(name, "consumer").unwrap_or(name);
    let kafka = || {
        names::meant(
            after(tail, "properties").unwrap_or(tail),
            Client::Java.keys(),
        )
        .map(spell)
    };
    let remedy = match own().or_else(kafka) {
        Some(meant) => names::rename_to(&meant),
        None if after(name, "consumer").is_some() => {
            "Remove it, unless the application reads it.".into()
        }
        None => return None,
    };
    Some(names::misspelt(written, NO_SUCH_PROPERTY, remedy))
}

/// Fills in `${name:default}`. `None` when a value comes from outside the file.
pub fn resolve(value: &str, file: &Values) -> Option<String> {
    let mut value = value.to_owned();
    for _ in 0..MAX_SUBSTITUTIONS {
        let Some(start) = value.rfind("${") else {
            return Some(value).filter(|value| !value.contains("#{"));
        };
        let end = start + value[start..].find('}')?;
        let inside = &value[start + 2..end];
        let (name, default) = inside
            .split_once(':')
            .map_or((inside, None), |(name, default)| (name, Some(default)));
        // A shell and Compose write `${name:-default}`.
        let default = default.map(|it| {
            it.strip_prefix('-')
                .filter(|rest| *rest != "1")
                .unwrap_or(it)
        });
        // A variable named like the key that it fills would otherwise find itself.
        let own = file
            .get(&squashed(name))
            .copied()
            .filter(|found| !found.contains(&format!("${{{name}")));
        let filling = own
            .or(default)
            .filter(|filling| filling.len() <= MAX_VALUE_LENGTH)?
            .to_owned();
        value.replace_range(start..=end, &filling);
    }
    None
}

/// A value that does not convert stays as it is, and is then refused like any other bad value.
fn convert(value: String, unit: Unit) -> String {
    let lower = value.to_lowercase();
    let converted = match unit {
        Unit::Plain => None,
        Unit::Millis => parse_duration(&lower)
            .ok()
            .map(|duration| duration.as_millis().to_string()),
        Unit::Bytes => [("kb", 10), ("mb", 20), ("gb", 30), ("b", 0)]
            .iter()
            .find_map(|(suffix, shift)| {
                Some(
                    lower
                        .strip_suffix(suffix)?
                        .trim()
                        .parse::<i64>()
                        .ok()?
                        .checked_mul(1 << shift)?
                        .to_string(),
                )
            }),
        Unit::Flag => match lower.as_str() {
            "on" | "yes" | "1" => Some("true".into()),
            "off" | "no" | "0" => Some("false".into()),
            _ => None,
        },
        Unit::Enum => Some(lower.replace('-', "_")),
    };
    converted.unwrap_or(value)
}
