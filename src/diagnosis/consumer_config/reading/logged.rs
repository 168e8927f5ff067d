//! The settings that a Java consumer logs as it starts.

use crate::diagnosis::consumer_config::Client;
use crate::diagnosis::consumer_config::config::Document;
use crate::diagnosis::consumer_config::consumer::{Consumer, Property, Spelling};
use crate::diagnosis::consumer_config::key::{GROUP, INSTANCE, JAVA_PACKAGE, definitions};

/// One for each that differs: a log has every thread, and every restart.
pub fn consumers(dumps: &[Document]) -> Vec<Consumer> {
    let mut all: Vec<Vec<Property>> = dumps
        .iter()
        .filter(|dump| !dump.is_empty())
        .map(entries)
        .collect();
    // Kafka Streams restores its state with consumers that have no group.
    let has_group = |entries: &Vec<Property>| entries.iter().any(|entry| entry.key == GROUP);
    if all.iter().any(has_group) {
        all.retain(has_group);
    }
    let mut seen = std::collections::HashSet::new();
    all.retain(|entries| {
        let shared = entries.iter().map(|entry| {
            (
                entry.key.clone(),
                entry.value.clone().filter(|_| entry.key != INSTANCE),
            )
        });
        seen.insert(shared.collect::<Vec<_>>())
    });
    let consumer =
        |entries| Consumer::new("", Client::Java, Spelling::Prefixed(String::new()), entries);
    all.into_iter()
        .map(|entries| Consumer {
            is_logged: true,
            ..consumer(entries)
        })
        .collect()
}

/// A log has every setting, so only one that differs from its default is known to be set.
fn entries(dump: &Document) -> Vec<Property> {
    let judged = definitions(Client::Java);
    let entry = |(key, value): &(String, String)| {
        let default = judged
            .iter()
            .find(|definition| definition.key == key)?
            .default;
        let value = match value
            .strip_prefix('[')
            .and_then(|list| list.strip_suffix(']'))
        {
            Some(list) => list.replace("class ", "").replace(", ", ","),
            None => value.clone(),
        };
        let is_default = default.is_some_and(|default| {
            value
                .replace(JAVA_PACKAGE, "")
                .eq_ignore_ascii_case(default)
        });
        (!is_default && !["null", ""].contains(&value.as_str()))
            .then(|| Property::new(key, key, &value, 0))
    };
    dump.iter().filter_map(entry).collect()
}
