//! Spring Cloud Stream's input bindings, which lay their settings over Spring Boot's.

use std::collections::BTreeSet;

use super::plain;
use super::spring::{self, after};
use crate::diagnosis::consumer_config::Client;
use crate::diagnosis::consumer_config::config::Document;
use crate::diagnosis::consumer_config::consumer::{Consumer, Property, Spelling};
use crate::diagnosis::consumer_config::key::{ACK_MODE, COMMIT_INTERVAL, GROUP, RESET};

const BINDINGS: &str = "spring.cloud.stream.bindings.";
const KAFKA_BINDINGS: &str = "spring.cloud.stream.kafka.bindings.";

/// `boot` are Spring Boot's own entries.
pub fn consumers(document: &Document, boot: &[Property]) -> Vec<Consumer> {
    let input = |(key, _): &'_ (String, String)| {
        let (name, rest) = after(key, BINDINGS)
            .or(after(key, KAFKA_BINDINGS))?
            .split_once('.')?;
        (name.contains("-in-")
            || name == "input"
            || rest == "group"
            || rest.starts_with("consumer."))
        .then(|| name.to_owned())
    };
    let mut names: BTreeSet<String> = document.iter().filter_map(input).collect();
    let has = |start| document.iter().any(|(key, _)| after(key, start).is_some());
    if names.is_empty() && has("spring.cloud.stream.kafka.binder.consumer-properties") {
        names.insert("BINDING".into());
    }
    // The binder for Kafka Streams has other keys and other defaults.
    if has("spring.cloud.stream.kafka.streams") {
        names.clear();
    }
    names
        .iter()
        .take(super::MAX_CONSUMERS + 1)
        .map(|name| binding(document, boot, name))
        .collect()
}

fn binding(document: &Document, boot: &[Property], name: &str) -> Consumer {
    let (core, kafka) = (
        format!("{BINDINGS}{name}"),
        format!("{KAFKA_BINDINGS}{name}.consumer"),
    );
    let own = format!("{kafka}.configuration.");
    let shared = |rest: &str| format!("spring.cloud.stream.kafka.{rest}");
    // Each is a map of the client's settings, or the one setting named. Boot's layers are 1 to 3.
    let sources = [
        ("spring.cloud.stream.default.group".into(), Some(GROUP), 0),
        (format!("{core}.group"), Some(GROUP), 0),
        (shared("binder.configuration"), None, 4),
        (shared("binder.consumer-properties"), None, 5),
        (shared("default.consumer.configuration"), None, 6),
        (own.clone(), None, 7),
        (shared("default.consumer.start-offset"), Some(RESET), 8),
        (format!("{kafka}.start-offset"), Some(RESET), 9),
        (format!("{kafka}.ack-mode"), Some(ACK_MODE), 9),
    ];
    let values = spring::values(document);
    let mut entries = Vec::new();
    for (start, named, layer) in &sources {
        let found = document
            .iter()
            .filter_map(|(written, value)| Some((after(written, start)?, written, value)));
        let found = found.filter(|(rest, ..)| rest.is_empty() == named.is_some());
        let mut found: Vec<Property> = found
            .map(|(rest, written, value)| {
                Property::resolved(named.unwrap_or(rest), written, value, *layer, &values)
            })
            .collect();
        for entry in found
            .iter_mut()
            .filter(|_| matches!(*named, Some(RESET | ACK_MODE)))
        {
            entry.value = entry
                .value
                .take()
                .map(|value| value.to_lowercase().replace('-', "_"));
        }
        entries.extend(found);
    }
    let has_group = entries.iter().any(|entry| entry.layer == 0);
    // The binder takes neither its group nor its way to acknowledge from Boot.
    entries.extend(
        boot.iter()
            .filter(|entry| ![GROUP, ACK_MODE].contains(&entry.key.as_str()))
            .cloned(),
    );

    let mut consumer = Consumer::new(
        &core,
        Client::Spring,
        Spelling::Binding(name.into()),
        entries,
    );
    consumer.defaults = vec![
        (COMMIT_INTERVAL, "100"),
        (RESET, if has_group { "earliest" } else { "latest" }),
    ];
    let destinations = document
        .iter()
        .filter(|(key, _)| after(key, &format!("{core}.destination")) == Some(""));
    consumer.topics = Some(plain::topics(destinations.map(|(_, value)| value.as_str())));
    consumer
}

pub fn spell(binding: &str, key: &str) -> String {
    match key {
        GROUP => format!("{BINDINGS}{binding}.group"),
        ACK_MODE => format!("{KAFKA_BINDINGS}{binding}.consumer.{key}"),
        _ => format!("{KAFKA_BINDINGS}{binding}.consumer.configuration.{key}"),
    }
}
