//! Keys that the client does not know.

use super::consumer::Spelling;
use super::key::{
    AUTO_COMMIT, FETCH_WAIT, GROUP, LIBRDKAFKA_NAMES, POLL_RECORDS, RESET, SESSION, definitions,
};
use super::{Client, Finding, Severity};
use crate::model::words::code;

const MAX_KEY_LENGTH: usize = 120;

/// Keys of the other family or of clients long gone, and what takes their place.
const REPLACED: [(&str, &str); 9] = [
    ("auto.commit.enable", AUTO_COMMIT),
    ("metadata.broker.list", "bootstrap.servers"),
    ("zookeeper.connect", "bootstrap.servers"),
    ("zookeeper.session.timeout.ms", SESSION),
    ("sasl.mechanisms", "sasl.mechanism"),
    ("sasl.username", "sasl.jaas.config"),
    ("sasl.password", "sasl.jaas.config"),
    ("sasl.jaas.config", "sasl.username"),
    ("ssl.truststore.location", "ssl.ca.location"),
];

/// Starts of keys that plug-ins and language bindings read.
const OTHERS: [&str; 6] = [
    "config.providers.",
    "go.",
    "dotnet.",
    "schema.registry.",
    "basic.auth.",
    "spring.",
];

/// Letters and digits alone, so that `maxPollRecords` and `MAX_POLL_RECORDS` compare equal.
pub fn squashed(key: &str) -> String {
    key.chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|c| c.to_ascii_lowercase())
        .collect()
}

/// Such as `CONNECT_GROUP_ID`.
pub fn is_variable_name(key: &str) -> bool {
    key.contains('_')
        && key
            .chars()
            .all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
}

pub fn variable_name(key: &str) -> String {
    key.to_ascii_uppercase().replace(['.', '-'], "_")
}

/// The key that a variable stands for. Any other key stays as it is.
pub fn dotted(key: &str) -> String {
    if is_variable_name(key) {
        key.to_ascii_lowercase().replace('_', ".")
    } else {
        key.into()
    }
}

/// The candidate that `key` is a slip for: a few letters off, its words in another order, or its
/// unit left out.
pub fn meant<'a>(key: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let typed = Some(squashed(key)).filter(|typed| (6..=MAX_KEY_LENGTH).contains(&typed.len()))?;
    let words = |key: &str| {
        let mut words: Vec<String> = key
            .split(['.', '-', '_'])
            .map(squashed)
            .filter(|word| word != "ms")
            .collect();
        words.sort();
        words
    };
    let (typed_words, allowed) = (words(key), (typed.len() / 7).clamp(1, 3));
    let distances = candidates.filter_map(|candidate| {
        let plain = squashed(candidate);
        let distance = (plain.len().abs_diff(typed.len()) <= allowed)
            .then(|| strsim::osa_distance(&typed, &plain));
        let reordered = || (words(candidate) == typed_words).then_some(1);
        Some((
            distance
                .filter(|&distance| distance <= allowed)
                .or_else(reordered)?,
            candidate,
        ))
    });
    distances.min().map(|(_, candidate)| candidate)
}

/// What stands before a judged key, as `kafka.consumer.` does in `kafka.consumer.group.id`.
pub fn prefix_of(key: &str) -> Option<&str> {
    let prefix = definitions(Client::Java)
        .iter()
        .map(|it| it.key)
        .chain(["application.id"])
        .find_map(|it| key.strip_suffix(it))?;
    (prefix.ends_with('.') && is_quotable(key)).then_some(prefix)
}

/// A broken line of a password or a private key also reads as a key, but not as one of this shape.
pub fn is_quotable(key: &str) -> bool {
    key.len() <= MAX_KEY_LENGTH
        && key
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-[]%".contains(c))
}

pub fn misspelt(written: &str, reason: &str, remedy: String) -> Finding {
    let (kind, setting) = ("misspelt_key", written.to_owned());
    Finding {
        kind,
        severity: Severity::Warning,
        setting,
        reason: reason.into(),
        remedy,
    }
}

pub fn rename_to(key: &str) -> String {
    format!("Rename it to {}.", code(key))
}

/// `None` when the client acts on the key, or when it seems to be the application's own.
pub fn judge(client: Client, spelling: &Spelling, key: &str, written: &str) -> Option<Finding> {
    let is_librdkafka = client == Client::Librdkafka;
    if is_librdkafka && key == POLL_RECORDS {
        let reason = "librdkafka hands over one record at a time. It reads this key for share \
                      groups only, and older releases refuse it.";
        return Some(misspelt(
            written,
            reason,
            "Remove it; `queued.max.messages.kbytes` bounds the prefetch.".into(),
        ));
    }
    if is_librdkafka && key == REPLACED[0].0 {
        let reason =
            "Only librdkafka's legacy consumer reads this key, so it does not switch auto-commit.";
        return Some(misspelt(written, reason, rename_to(AUTO_COMMIT)));
    }
    if client.knows(key)
        || OTHERS.iter().any(|start| key.starts_with(start))
        || written.len() > MAX_KEY_LENGTH
    {
        return None;
    }
    let pairs = REPLACED
        .into_iter()
        .chain(LIBRDKAFKA_NAMES)
        .chain([(FETCH_WAIT, LIBRDKAFKA_NAMES[0].0)]);
    let replacement = pairs
        .into_iter()
        .find(|(old, new)| *old == key && client.knows(new))
        .map(|(_, new)| new);
    let other = if is_librdkafka {
        Client::Java
    } else {
        Client::Librdkafka
    };
    let first_word = |key: &'_ str| key.split_once('.').map(|(first, _)| first.to_owned());
    let is_kafka_like = [GROUP, RESET, SESSION, POLL_RECORDS, FETCH_WAIT, AUTO_COMMIT]
        .map(first_word)
        .contains(&first_word(key));
    let remedy = match (replacement, meant(key, client.keys())) {
        (Some(new), _) => format!("Use {} in its place.", code(spelling.key(client, new))),
        (None, _) if other.knows(key) && key.contains('.') => {
            format!("Remove it: it is a key of {}.", other.name())
        }
        (None, Some(meant)) => rename_to(&spelling.key(client, meant)),
        (None, None) => match prefix_of(key).filter(|_| !key.ends_with("application.id")) {
            Some(prefix) => format!(
                "Rename it to {}. If the application strips the prefix, audit with {}.",
                code(spelling.key(client, &key[prefix.len()..])),
                code(format!("-i prefix={prefix}"))
            ),
            None if is_kafka_like && is_quotable(written) => {
                "Remove it, unless the application reads it.".into()
            }
            None => return None,
        },
    };
    Some(match is_librdkafka {
        true => Finding {
            severity: Severity::Error,
            ..misspelt(
                written,
                "librdkafka does not know this key, and refuses to start when given it.",
                remedy,
            )
        },
        false => misspelt(
            written,
            "The Java client does not know this key and ignores it.",
            remedy,
        ),
    })
}
