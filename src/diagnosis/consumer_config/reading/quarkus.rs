//! Quarkus: the incoming channels of its Kafka connector, and its Kafka Streams extension.

use super::{plain, spring, streams};
use crate::diagnosis::consumer_config::config::Document;
use crate::diagnosis::consumer_config::consumer::{Consumer, Property, Spelling};
use crate::diagnosis::consumer_config::key::{AUTO_COMMIT, GROUP, definitions};
use crate::diagnosis::consumer_config::{Client, Finding, Severity, names};
use crate::model::words::code;

const INCOMING: &str = "mp.messaging.incoming.";
const APPLICATION: &str = "quarkus.application.name";
/// What all channels share, the weakest first.
const SHARED: [&str; 2] = ["kafka.", "mp.messaging.connector.smallrye-kafka."];
const STREAMS: [&str; 2] = ["kafka-streams.", "quarkus.kafka-streams."];

pub fn consumers(document: &Document, profiles: &[String]) -> Vec<Consumer> {
    let all = active(document, profiles);
    let mut channels: Vec<&str> = all.iter().filter_map(channel_of).collect();
    channels.sort_unstable();
    channels.dedup();
    // One more than is audited, so that the limit shows.
    let channels = channels.into_iter().filter_map(|name| channel(&all, name));
    let mut found: Vec<Consumer> = channels.take(super::MAX_CONSUMERS + 1).collect();
    if all
        .iter()
        .any(|entry| STREAMS.iter().any(|prefix| entry.key.starts_with(prefix)))
    {
        let mut entries = layered(&all, &STREAMS, streams::APPLICATION);
        // The extension's own keys have hyphens where those of Streams have dots.
        entries.retain(|entry| {
            !entry.written.contains("quarkus.kafka-streams.") || entry.key == "application-id"
        });
        entries
            .iter_mut()
            .filter(|it| it.key == "application-id")
            .for_each(|it| it.key = streams::APPLICATION.into());
        found.push(streams::consumer(
            STREAMS[0],
            Spelling::Prefixed(STREAMS[0].into()),
            entries,
        ));
    }
    found
}

/// A key that starts with `%prod.` beats the same key without, and those of other profiles do not
/// apply.
fn active(document: &Document, chosen: &[String]) -> Vec<Property> {
    let values = spring::values(document);
    let is_active = |profile: &str| {
        if chosen.is_empty() {
            profile == "prod"
        } else {
            chosen.iter().any(|it| it == profile)
        }
    };
    let entry = |(written, value): &(String, String)| {
        let (key, layer) = match written
            .strip_prefix('%')
            .and_then(|rest| rest.split_once('.'))
        {
            Some((profiles, key)) => (
                Some(key)
                    .filter(|_| profiles.split(',').any(is_active))?
                    .to_owned(),
                1,
            ),
            None => (names::dotted(written), 0),
        };
        Some(Property::resolved(&key, written, value, layer, &values))
    };
    document.iter().filter_map(entry).collect()
}

fn channel_of(entry: &Property) -> Option<&str> {
    let rest = entry.key.strip_prefix(INCOMING)?;
    // In a variable's name, nothing but the setting shows where the channel's name ends.
    if names::is_variable_name(&entry.written) {
        let keys = definitions(Client::Quarkus)
            .into_iter()
            .map(|definition| definition.key)
            .chain(["connector"]);
        return keys
            .filter_map(|key| rest.strip_suffix(key)?.strip_suffix('.'))
            .next();
    }
    rest.get(
        ..if rest.starts_with('"') {
            rest.find("\".")? + 1
        } else {
            rest.find('.')?
        },
    )
}

/// The entries under each prefix, above the application's name as the value of `named`.
fn layered(all: &[Property], prefixes: &[&str], named: &str) -> Vec<Property> {
    let name = all
        .iter()
        .filter(|entry| entry.key == APPLICATION)
        .map(|it| Property {
            key: named.into(),
            ..it.clone()
        });
    let under = prefixes
        .iter()
        .zip(1..)
        .flat_map(|(prefix, layer): (_, u8)| {
            all.iter().filter_map(move |entry| {
                Some(Property {
                    key: entry.key.strip_prefix(prefix)?.into(),
                    layer: layer * 2 + entry.layer,
                    ..entry.clone()
                })
            })
        });
    let mut entries: Vec<Property> = name.chain(under).collect();
    entries.sort_by_key(|entry| entry.layer);
    entries
}

fn channel(all: &[Property], name: &str) -> Option<Consumer> {
    let place = format!("{INCOMING}{name}.");
    let mut entries = layered(all, &[SHARED[0], SHARED[1], &place], GROUP);
    let find = |key: &str| entries.iter().rfind(|entry| entry.key == key);
    let value = |key: &str| find(key).and_then(|entry| entry.value.as_deref());
    if value("connector").is_some_and(|connector| !connector.contains("smallrye-kafka"))
        || value("enabled") == Some("false")
    {
        return None;
    }
    let spelling = Spelling::like(&entries.last()?.written, &place);
    let topics = match find("topics").or(find("topic")) {
        Some(entry) => plain::topics(entry.value.as_deref()),
        None => plain::topics([name.trim_matches('"')]),
    };
    let never_commits =
        value("commit-strategy") == Some("ignore") && value(AUTO_COMMIT) != Some("true");
    let finding = never_commits.then(|| Finding {
        kind: "no_commits",
        severity: Severity::Warning,
        setting: spelling.key(Client::Quarkus, "commit-strategy"),
        reason: "With `ignore` and without auto-commit nothing commits, so each start follows \
                 `auto.offset.reset`."
            .into(),
        remedy: code(spelling.line(
            &spelling.key(Client::Quarkus, "commit-strategy"),
            "throttled",
        )),
    });
    // The connector's own attributes have hyphens, or one word, or start with these.
    entries.retain(|Property { key, .. }| {
        key.contains('.')
            && !key.contains('-')
            && !["throttled.", "checkpoint.", "ordered."]
                .iter()
                .any(|it| key.starts_with(it))
    });
    let mut consumer = Consumer::new(&place, Client::Quarkus, spelling, entries);
    consumer.topics = Some(topics);
    consumer.findings.extend(finding);
    Some(consumer)
}
