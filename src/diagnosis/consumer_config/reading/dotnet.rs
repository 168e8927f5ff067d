//! The names of .NET's `ConsumerConfig`, in any section of `appsettings.json` or of the
//! environment.

use std::collections::BTreeMap;

use crate::diagnosis::consumer_config::config::Document;
use crate::diagnosis::consumer_config::consumer::{Consumer, Property, Spelling};
use crate::diagnosis::consumer_config::key::{
    MESSAGE_MAX, RECEIVE_MAX, STRATEGY, Takes, definitions,
};
use crate::diagnosis::consumer_config::{Client, names};

const CLIENT: Client = Client::Librdkafka;

pub fn consumers(document: &Document) -> Vec<Consumer> {
    let mut sections: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for entry in document {
        let ends = [".", ":", "__"]
            .iter()
            .filter_map(|mark| Some(entry.0.rfind(mark)? + mark.len()));
        let (section, name) = entry.0.split_at(ends.max().unwrap_or(0));
        let is_pascal = name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
        if (is_pascal || section.ends_with("__")) && name.chars().all(|c| c.is_ascii_alphanumeric())
        {
            sections.entry(section).or_default().push((name, entry));
        }
    }
    sections
        .into_iter()
        .filter_map(|(section, entries)| consumer(section, &entries))
        .collect()
}

fn consumer(section: &str, written: &[(&str, &(String, String))]) -> Option<Consumer> {
    let judged = definitions(CLIENT);
    let known = || {
        judged
            .iter()
            .map(|definition| CLIENT.own_name(definition.key))
    };
    let mut consumer = Consumer::new(
        section,
        CLIENT,
        Spelling::DotNet(section.into()),
        Vec::new(),
    );
    for (name, (path, value)) in written {
        let is_named = |key: &&str| names::squashed(key) == names::squashed(name);
        if let Some(definition) = judged.iter().find(|it| is_named(&CLIENT.own_name(it.key))) {
            // An enum's `ReadCommitted` is the client's `read_committed`.
            let words = match definition.takes {
                Takes::Word(words) => words,
                _ if definition.key == STRATEGY => &["range", "roundrobin", "cooperative-sticky"],
                _ => &[],
            };
            let word = words
                .iter()
                .copied()
                .find(|word| names::squashed(word) == names::squashed(value));
            let entry = Property::new(
                CLIENT.own_name(definition.key),
                path,
                word.unwrap_or(value),
                0,
            );
            consumer
                .entries
                .extend((!value.is_empty()).then_some(entry));
        } else if !CLIENT.keys().any(|key| is_named(&key))
            && let Some(meant) = names::meant(name, known())
        {
            let reason = "`ConsumerConfig` has no such property, so it never reaches the client.";
            consumer.findings.push(names::misspelt(
                path,
                reason,
                names::rename_to(&consumer.spelling.key(CLIENT, meant)),
            ));
        }
    }
    // A producer's section can have these two.
    consumer
        .entries
        .iter()
        .any(|entry| ![MESSAGE_MAX, RECEIVE_MAX].contains(&entry.key.as_str()))
        .then_some(consumer)
}
