//! The options of Logstash's `kafka` input.

use super::{plain, spring};
use crate::diagnosis::consumer_config::config::Document;
use crate::diagnosis::consumer_config::consumer::{Consumer, Property, Spelling};
use crate::diagnosis::consumer_config::key::{
    HEARTBEAT, JAVA_PACKAGE, PROTOCOL, SESSION, STRATEGY, definitions,
};
use crate::diagnosis::consumer_config::{Client, Finding, Severity, names};

const ASSIGNORS: [(&str, &str); 4] = [
    ("range", "RangeAssignor"),
    ("round_robin", "RoundRobinAssignor"),
    ("sticky", "StickyAssignor"),
    ("cooperative_sticky", "CooperativeStickyAssignor"),
];

pub fn consumer(options: &Document) -> Consumer {
    let judged = definitions(Client::Logstash);
    let mut consumer = Consumer::new("", Client::Logstash, Spelling::Logstash, Vec::new());
    let is_classic = !options
        .iter()
        .any(|(name, value)| name.replace('_', ".") == PROTOCOL && value == "consumer");
    for (name, value) in options {
        let key = name.replace('_', ".");
        let Some(definition) = judged
            .iter()
            .find(|definition| definition.key == key && !name.contains('.'))
        else {
            consumer
                .findings
                .extend(
                    names::meant(name, judged.iter().map(|it| it.key)).map(|meant| {
                        let reason = "Logstash does not know this option, and refuses to start \
                                      when given it.";
                        let remedy =
                            names::rename_to(&Spelling::Logstash.key(Client::Logstash, meant));
                        Finding {
                            severity: Severity::Error,
                            ..names::misspelt(name, reason, remedy)
                        }
                    }),
                );
            continue;
        };
        let mut entry = Property::resolved(&key, name, value, 0, &spring::Values::new());
        let class = ASSIGNORS
            .iter()
            .find(|(short, _)| key == STRATEGY && entry.value.as_deref() == Some(short));
        entry.value = class
            .map(|(_, class)| format!("{JAVA_PACKAGE}{class}"))
            .or(entry.value);
        // Under the new protocol, the plug-in drops these two while they have its defaults.
        let is_dropped = !is_classic && [SESSION, HEARTBEAT].contains(&definition.key);
        consumer
            .entries
            .extend((!is_dropped || entry.value.as_deref() != definition.default).then_some(entry));
    }
    consumer.topics = Some(plain::topics(
        options
            .iter()
            .filter(|(name, _)| name == "topics")
            .map(|(_, it)| it.as_str()),
    ));
    consumer
}
