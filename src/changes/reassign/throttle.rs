//! The settings that slow a reassignment down. They are those of Kafka's own tool, whose `--verify`
//! clears them too.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::admin::{ReplicaMove, Resource, parse_size};
use crate::model::words::code;

const SLOWEST: u64 = 1000;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the throttle {} is not 1KB a second or more; write it like 50MB or 52428800", code(.given))]
pub struct BadRate {
    given: String,
}

/// Bytes a second, from `10MB`, `10MB/s` or a bare number.
pub fn parse_rate(text: &str) -> Result<u64, BadRate> {
    let amount = text.trim().trim_end_matches("/s");
    match amount
        .parse::<i64>()
        .ok()
        .and_then(|rate| u64::try_from(rate).ok())
        .or_else(|| parse_size(amount))
    {
        Some(rate @ SLOWEST..) => Ok(rate),
        _ => Err(BadRate { given: text.into() }),
    }
}

/// By resource and key. Only the moves that copy data are slowed.
pub fn settings(moves: &[ReplicaMove], rate: u64) -> BTreeMap<(Resource, String), String> {
    let mut values: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for row in moves.iter().filter(|row| row.added().next().is_some()) {
        for (side, brokers) in [
            ("leader", row.from.clone()),
            ("follower", row.added().collect()),
        ] {
            for broker in brokers {
                let replicas = (
                    Resource::Topic(row.id.topic.clone()),
                    format!("{side}.replication.throttled.replicas"),
                );
                values
                    .entry(replicas)
                    .or_default()
                    .push(format!("{}:{broker}", row.id.partition));
                for side in ["leader", "follower"] {
                    let key = format!("{side}.replication.throttled.rate");
                    values.insert((Resource::Broker(broker), key), vec![rate.to_string()]);
                }
            }
        }
    }
    values
        .into_iter()
        .map(|(key, value)| (key, value.join(",")))
        .collect()
}

/// The throttled replicas of both lists.
pub fn joined(present: &str, wanted: &str) -> String {
    let entries = [present, wanted]
        .into_iter()
        .flat_map(|list| list.split(','))
        .map(str::trim);
    let entries: BTreeSet<&str> = entries.filter(|entry| !entry.is_empty()).collect();
    if entries.contains("*") {
        "*".into()
    } else {
        Vec::from_iter(entries).join(",")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replicas_that_are_throttled_stay_so() {
        assert_eq!(
            [
                joined("0:2,1:3", "1:1,0:2"),
                joined("", "0:1"),
                joined("*", "0:1")
            ],
            ["0:2,1:1,1:3", "0:1", "*"]
        );
    }

    #[test]
    fn a_rate_is_bytes_a_second_and_never_a_crawl() {
        assert_eq!(
            ["5000", "5KB", "5 kB/s"].map(parse_rate),
            [Ok(5000), Ok(5000), Ok(5000)]
        );
        assert!(
            ["50", "-5000", "fast", "50Mb", "18446744073709551615"]
                .iter()
                .all(|text| parse_rate(text).is_err())
        );
    }
}
