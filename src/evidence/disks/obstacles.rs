//! Why retention does not keep a topic small.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::probe::{ProbedLog, ProbedTopic};
use crate::model::admin::size_text;
use crate::model::partition::TopicPartition;
use crate::model::time::{roughly, spell_duration, utc};
use crate::model::words::{code, run_command};

/// Brokers apply retention every 5 minutes.
const GRACE_MS: u64 = 10 * 60_000;
/// Less than these would make more segments than is good for a broker.
const SHORTEST_SEGMENT_MS: u64 = 10 * 60_000;
const SMALLEST_SEGMENT: u64 = 1 << 20;

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    FutureTimestamps,
    SegmentNotRolling,
    CompactedOnlyGrows,
    NoLimit,
}

#[derive(Serialize, JsonSchema)]
pub struct Obstacle {
    pub kind: Kind,
    pub topic: String,
    pub summary: String,
    pub advice: String,
}

type Found = Option<(Kind, String, String)>;

/// The first that applies.
pub(super) fn find(name: &str, topic: &ProbedTopic) -> Option<Obstacle> {
    let rules: [fn(&str, &ProbedTopic) -> Found; 4] = [future, unrolled, compacted, unlimited];
    let (kind, summary, advice) = rules.iter().find_map(|rule| rule(name, topic))?;
    Some(Obstacle {
        kind,
        topic: name.into(),
        summary,
        advice,
    })
}

fn set(topic: &str, key: &str, value: &str) -> String {
    let inputs = [("topic", topic), ("key", key), ("value", value)];
    run_command("set-topic-config", &inputs)
}

fn takes_input(log: &ProbedLog) -> bool {
    log.input != Some(0.0)
}

fn future(name: &str, topic: &ProbedTopic) -> Found {
    topic.cleanup.max_age?;
    let stamps = (topic.logs.iter()).filter_map(|(number, log)| Some((log.future?, *number)));
    let (stamp, number) = stamps.max()?;
    let summary = format!(
        "{} has a record stamped {}, in the future. `retention.ms` deletes neither its segment nor \
         any later one until that stamp is old enough.",
        code(TopicPartition::new(name, number)),
        utc(stamp)
    );
    let advice = format!(
        "A size limit deletes whatever the stamps say: give `shorten-retention` one, such as \
         `retention=50GB`. Fix the producer's timestamps, or have the broker stamp new records \
         with {}.",
        set(name, "message.timestamp.type", "LogAppendTime")
    );
    Some((Kind::FutureTimestamps, summary, advice))
}

fn unrolled(name: &str, topic: &ProbedTopic) -> Found {
    let cleanup = &topic.cleanup;
    let (segment_age, segment_bytes) = (cleanup.segment_age?, cleanup.segment_bytes?);
    // A log of several segments does roll.
    let mut logs = (topic.logs.iter()).filter(|(_, log)| log.bytes / 2 < segment_bytes);
    let (held, key, value) = logs.find_map(|(&number, log)| {
        let id = code(TopicPartition::new(name, number));
        let overdue = cleanup.max_age.zip(log.age).filter(|&(limit, age)| {
            let allowed = limit.saturating_add((limit / 2).max(GRACE_MS));
            segment_age > limit / 2 && age > Duration::from_millis(allowed)
        });
        if let Some((limit, age)) = overdue {
            let held = format!(
                "{id} holds a record that is {} old, though its retention is {}",
                roughly(age),
                spell_duration(Duration::from_millis(limit))
            );
            return Some((held, "segment.ms", (limit / 4).max(SHORTEST_SEGMENT_MS)));
        }
        let limit = cleanup.max_bytes?;
        (log.bytes / 2 > limit).then(|| {
            let (size, most) = (size_text(log.bytes), size_text(limit));
            let held = format!("{id} holds {size}, though its retention is {most}");
            (held, "segment.bytes", (limit / 4).max(SMALLEST_SEGMENT))
        })
    })?;
    let summary = format!(
        "{held}. Brokers delete only whole segments, and this topic's roll only after {} or at {}.",
        spell_duration(Duration::from_millis(segment_age)),
        size_text(segment_bytes)
    );
    let advice = format!(
        "If the retention was just lowered, wait 5 minutes. Otherwise roll sooner, from the next \
         write on, with {}.",
        set(name, key, &value.to_string())
    );
    Some((Kind::SegmentNotRolling, summary, advice))
}

fn compacted(name: &str, topic: &ProbedTopic) -> Found {
    let cleanup = &topic.cleanup;
    if cleanup.deletes || !cleanup.compacts {
        return None;
    }
    let segments = |log: &ProbedLog| log.bytes / cleanup.segment_bytes.unwrap_or(u64::MAX).max(1);
    // Kafka's own topics have few keys, so only their size shows that compaction has stopped.
    let grows = |log: &ProbedLog| match name.starts_with("__") {
        true => segments(log) >= 3,
        false => log.has_first_record && (takes_input(log) || segments(log) > 0),
    };
    let (number, log) = topic.logs.iter().find(|(_, log)| grows(log))?;
    let summary = format!(
        "{} is only compacted, so retention does not apply, and it grows with each new key. \
         Partition {number} holds {}{}.",
        code(name),
        size_text(log.bytes),
        match log.has_first_record {
            true => ", and compaction has not removed even its first record",
            false => "",
        }
    );
    let advice = "If its keys repeat, look in the broker's `log-cleaner.log` for a cleaner that has \
                  died, and for a hanging transaction with `lagbook health`. If they do not, its \
                  producer must delete old keys, or its `cleanup.policy` needs `delete` too.";
    Some((Kind::CompactedOnlyGrows, summary, advice.into()))
}

fn unlimited(name: &str, topic: &ProbedTopic) -> Found {
    let cleanup = &topic.cleanup;
    let is_unlimited = !cleanup.compacts && cleanup.max_age.or(cleanup.max_bytes).is_none();
    (is_unlimited && topic.logs.values().any(takes_input)).then(|| {
        let summary = format!(
            "{} takes input, and has no limit of age or size.",
            code(name)
        );
        let inputs = [("topic", name), ("retention", "7d")];
        let advice = format!(
            "Unless it must keep everything, set one, as with {}.",
            run_command("shorten-retention", &inputs)
        );
        (Kind::NoLimit, summary, advice)
    })
}
