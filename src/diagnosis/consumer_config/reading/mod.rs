//! Finds the consumers in a file. Each framework has its own names, layers and defaults, and a file
//! of its own here.

pub(super) mod cloud_stream;
mod connect;
mod dotnet;
mod environment;
mod logged;
mod logstash;
mod plain;
mod quarkus;
pub(super) mod spring;
mod streams;

use super::config::{Choices, Document, File};
use super::consumer::Consumer;
use super::error::ConfigError;
use super::{Client, names};

pub(super) const MAX_CONSUMERS: usize = 50;
const ONLY_THE_ENVIRONMENT: &str =
    "What the application's own files set: only its environment was read.";

/// Never none.
pub(super) fn consumers(file: File, choices: &Choices) -> Result<Vec<Consumer>, ConfigError> {
    let (found, file, skipped) = match file {
        File::Log(dumps) => (logged::consumers(&dumps), Document::new(), None),
        File::Logstash(inputs) => (
            inputs.iter().map(logstash::consumer).collect(),
            Document::new(),
            None,
        ),
        File::Documents(documents) => {
            let (file, skipped) = spring::active(documents, &choices.spring_profiles);
            (in_document(&file, choices), file, skipped)
        }
    };
    if found.is_empty() {
        return Err(nothing_found(&file, skipped));
    }
    let topics = plain::named_topics(&file);
    let complete = |mut consumer: Consumer| {
        consumer.gaps.splice(..0, skipped.clone());
        consumer.topics.get_or_insert_with(|| topics.clone());
        consumer.entries.sort_by_key(|entry| entry.layer);
        consumer
    };
    Ok(found.into_iter().map(complete).collect())
}

fn in_document(file: &Document, choices: &Choices) -> Vec<Consumer> {
    let environments = environment::sections(file);
    let prefix = choices
        .prefix
        .as_deref()
        .map(|prefix| prefix.trim_end_matches(['.', '_']));
    let mut found = of_frameworks(file, choices);
    for (place, variables) in &environments {
        found.extend(
            of_frameworks(variables, choices)
                .into_iter()
                .map(|mut consumer| {
                    consumer.place = format!("{place}.{}", consumer.place)
                        .trim_matches('.')
                        .into();
                    consumer.gaps.extend(
                        (consumer.client != Client::Connect).then(|| ONLY_THE_ENVIRONMENT.into()),
                    );
                    consumer
                }),
        );
    }
    found.retain(|consumer| {
        choices
            .client
            .is_none_or(|client| client == consumer.client)
    });
    if let Some(prefix) = prefix {
        let is_picked = |place: &str| {
            place
                .strip_prefix(prefix)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        found.retain(|consumer| is_picked(&consumer.place));
    }
    if !found.is_empty() || prefix.is_none() && choices.client == Some(Client::Spring) {
        return found;
    }

    let root = prefix.map(|prefix| {
        format!(
            "{}.",
            names::dotted(&format!("{prefix}_")).trim_end_matches(['.', '_'])
        )
    });
    let root = root.unwrap_or_default();
    let nested = environments
        .iter()
        .filter(|_| prefix.is_some())
        .map(|(place, variables)| (place.as_str(), variables));
    let read = |(place, document): (&str, &Document)| {
        let mut consumer = streams::of_properties(document, &root, choices.client)
            .or_else(|| plain::consumer(document, &root, choices.client))?;
        consumer.place = place.into();
        consumer
            .gaps
            .extend((!place.is_empty()).then(|| ONLY_THE_ENVIRONMENT.into()));
        Some(consumer)
    };
    [("", file)]
        .into_iter()
        .chain(nested)
        .filter_map(read)
        .collect()
}

fn of_frameworks(document: &Document, choices: &Choices) -> Vec<Consumer> {
    let mut found = spring::consumers(document);
    found.extend(quarkus::consumers(document, &choices.spring_profiles));
    found.extend(connect::consumer(
        document,
        choices.client == Some(Client::Connect) && choices.prefix.is_none(),
    ));
    // In a file of Kafka's own keys, a name like .NET's is a slip.
    if found.is_empty()
        && !document
            .iter()
            .any(|(key, _)| key.contains('.') && Client::Librdkafka.knows(key))
    {
        found = dotnet::consumers(document);
    }
    found
}

/// Judging the defaults of a file that was not understood would be a false all-clear.
fn nothing_found(file: &Document, skipped: Option<String>) -> ConfigError {
    let environments = environment::sections(file);
    let keys = file
        .iter()
        .chain(environments.iter().flat_map(|(_, variables)| variables))
        .map(|(key, _)| key);
    let prefix = |key: &String| {
        Some(
            key.get(..names::prefix_of(&names::dotted(key))?.len())?
                .to_owned(),
        )
    };
    ConfigError::NoSettings {
        prefixes: keys.filter_map(prefix).collect(),
        skipped,
    }
}
