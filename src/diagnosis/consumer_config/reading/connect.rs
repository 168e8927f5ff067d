//! Kafka Connect: a worker's file, or a sink connector's.

use super::plain;
use crate::diagnosis::consumer_config::config::Document;
use crate::diagnosis::consumer_config::consumer::{Consumer, Property, Spelling};
use crate::diagnosis::consumer_config::key::{
    GROUP, HEARTBEAT, REQUEST_TIMEOUT, SESSION, definitions,
};
use crate::diagnosis::consumer_config::{Client, names};
use crate::model::words::code;

/// A properties file, the variables of the usual images, the REST API's JSON and Strimzi's
/// resources.
const ROOTS: [&str; 4] = ["", "connect.", "config.", "spec.config."];
const OF_A_WORKER: [&str; 7] = [
    "config.storage.topic",
    "offset.storage.topic",
    "status.storage.topic",
    "offset.storage.file.filename",
    "key.converter",
    "value.converter",
    "plugin.path",
];
/// A worker reads these for the group of workers.
const SHARED: [&str; 4] = [GROUP, SESSION, HEARTBEAT, REQUEST_TIMEOUT];
const WORKER: &str = "consumer.";
const CONNECTOR: &str = "consumer.override.";

pub fn consumer(document: &Document, is_chosen: bool) -> Option<Consumer> {
    ROOTS
        .into_iter()
        .find_map(|root| under(document, root, false))
        .or_else(|| under(document, "", is_chosen))
}

fn under(document: &Document, root: &str, is_chosen: bool) -> Option<Consumer> {
    let all = plain::under(document, root);
    let find = |key: &str| all.iter().rfind(|entry| entry.key == key);
    let starts = |prefix: &str| all.iter().find(|entry| entry.key.starts_with(prefix));
    let topics = find("topics").or(find("topics.regex"));
    // A source connector has no consumer.
    let sink = starts(CONNECTOR)
        .or(topics.filter(|_| find("connector.class").is_some() || root == "spec.config."));
    let worker = || {
        let variable = starts(WORKER).filter(|entry| names::is_variable_name(&entry.written));
        let own = OF_A_WORKER
            .into_iter()
            .find_map(find)
            .or(variable)
            .or(all.first().filter(|_| is_chosen));
        own.filter(|_| find("connector.class").is_none())
    };
    let sign = sink.or_else(worker)?;
    let prefix = if sink.is_some() { CONNECTOR } else { WORKER };
    let reaching = all.iter().filter_map(|entry| {
        Some(Property {
            key: entry.key.strip_prefix(prefix)?.into(),
            ..entry.clone()
        })
    });
    let place = format!("{root}{prefix}");
    let mut consumer = Consumer::new(
        &place,
        Client::Connect,
        Spelling::like(&sign.written, &place),
        reaching.collect(),
    );

    let judged = definitions(Client::Connect);
    for entry in all
        .iter()
        .filter(|entry| !entry.key.starts_with(prefix) && names::is_quotable(&entry.written))
    {
        let key = entry.key.strip_prefix(WORKER).unwrap_or(&entry.key);
        if judged.iter().any(|definition| definition.key == key)
            && (sink.is_some() || !SHARED.contains(&key))
        {
            let reason = format!(
                "It does not reach a sink's consumer: that needs the prefix {}.",
                code(prefix)
            );
            let remedy = names::rename_to(&consumer.spelling.key(Client::Connect, key));
            consumer
                .findings
                .push(names::misspelt(&entry.written, &reason, remedy));
        }
    }
    if sink.is_some() {
        let name = find("name").map(|entry| (entry.written.clone(), entry.value.clone()));
        let outer = document
            .iter()
            .find(|(key, _)| key == "name" || key == "metadata.name");
        if let Some((written, Some(name))) =
            name.or(outer.map(|(key, name)| (key.clone(), Some(name.clone()))))
        {
            consumer
                .entries
                .iter_mut()
                .for_each(|entry| entry.layer = 1);
            consumer.entries.push(Property::new(
                GROUP,
                &written,
                &format!("connect-{name}"),
                0,
            ));
        }
        consumer.gaps.push(
            "The worker's `consumer.` settings, which apply where the connector has none.".into(),
        );
    } else {
        consumer.gaps.push(
            "Each connector's `consumer.override.` settings, which beat the worker's.".into(),
        );
    }
    consumer.topics = Some(plain::topics(
        find("topics").and_then(|entry| entry.value.as_deref()),
    ));
    Some(consumer)
}
