//! Settings that go to the client as they are written.

use crate::diagnosis::consumer_config::config::Document;
use crate::diagnosis::consumer_config::consumer::{Consumer, Property, Spelling};
use crate::diagnosis::consumer_config::key::definitions;
use crate::diagnosis::consumer_config::{Client, names};

/// The Python and Go bindings lift what is under this key over the other settings.
const TOPIC_DEFAULTS: &str = "default.topic.config.";
const ASSUMED: &str = "Nothing in the file tells which client reads it, so the Java client is \
                       assumed; otherwise give `-i client=librdkafka`.";

/// The entries whose keys start with `root`, without it.
pub fn under(document: &Document, root: &str) -> Vec<Property> {
    let entry = |(written, value): &(String, String)| {
        // With no prefix to say so, a name in capitals is a slip and no variable.
        let key = if root.is_empty() {
            written.clone()
        } else {
            names::dotted(written)
        };
        Some(Property::new(key.strip_prefix(root)?, written, value, 0))
    };
    document.iter().filter_map(entry).collect()
}

pub fn consumer(document: &Document, root: &str, chosen: Option<Client>) -> Option<Consumer> {
    let mut entries = under(document, root);
    let is_nested = entries
        .iter()
        .any(|entry| entry.key.starts_with(TOPIC_DEFAULTS));
    let detected = chosen
        .or(is_nested.then_some(Client::Librdkafka))
        .or_else(|| Client::detect(&entries));
    let client = detected.unwrap_or(Client::Java);
    for entry in &mut entries {
        if !names::is_variable_name(&entry.written) {
            entry.written = entry.key.clone();
        }
        if let Some(key) = entry
            .key
            .strip_prefix(TOPIC_DEFAULTS)
            .filter(|_| client == Client::Librdkafka)
        {
            (entry.key, entry.layer) = (key.to_owned(), 1);
        }
    }
    let judged = definitions(client);
    let is_for_client = |key: &str| {
        key.contains('.') && client.knows(key)
            || judged.iter().any(|definition| definition.key == key)
    };
    let first = entries.iter().find(|entry| is_for_client(&entry.key))?;
    let spelling = match names::is_variable_name(&first.written) {
        true => Spelling::Variable(root.into()),
        false => Spelling::Prefixed(String::new()),
    };
    let mut consumer = Consumer::new("", client, spelling, entries);
    consumer
        .gaps
        .extend(detected.is_none().then(|| ASSUMED.into()));
    Some(consumer)
}

/// The values of the application's own keys that end in `topic` or `topics`.
pub fn named_topics(file: &Document) -> Vec<String> {
    let is_for_input = |key: &str| {
        let key = names::squashed(key);
        let key = key
            .trim_end_matches(|c: char| c.is_ascii_digit())
            .trim_end_matches("name")
            .trim_end_matches('s');
        let others = ["produc", "template", "out", "dlq", "dead", "storage"];
        key.ends_with("topic") && !others.iter().any(|word| key.contains(word))
    };
    topics(
        file.iter()
            .filter(|(key, _)| is_for_input(key))
            .map(|(_, value)| value.as_str()),
    )
}

pub fn topics<'a>(lists: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let is_topic = |name: &&str| !name.is_empty() && names::is_quotable(name);
    lists
        .into_iter()
        .flat_map(|list| list.split(','))
        .map(str::trim)
        .filter(is_topic)
        .map(Into::into)
        .collect()
}
