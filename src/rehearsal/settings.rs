//! Which topic settings a simulated broker takes.

use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::words::code;

const WHOLE_NUMBERS: [&str; 22] = [
    "compression.gzip.level",
    "compression.lz4.level",
    "compression.zstd.level",
    "delete.retention.ms",
    "file.delete.delay.ms",
    "flush.messages",
    "flush.ms",
    "index.interval.bytes",
    "local.retention.bytes",
    "local.retention.ms",
    "max.compaction.lag.ms",
    "max.message.bytes",
    "message.timestamp.after.max.ms",
    "message.timestamp.before.max.ms",
    "min.compaction.lag.ms",
    "min.insync.replicas",
    "retention.bytes",
    "retention.ms",
    "segment.bytes",
    "segment.index.bytes",
    "segment.jitter.ms",
    "segment.ms",
];

/// `None` removes the topic's own value.
pub fn check(key: &str, value: Option<&str>) -> Reading<()> {
    let is_valid: fn(&str) -> bool = match key {
        "cleanup.policy" => {
            |value| (value.split(',')).all(|it| matches!(it.trim(), "compact" | "delete"))
        }
        "message.timestamp.type" => |value| matches!(value, "CreateTime" | "LogAppendTime"),
        "min.cleanable.dirty.ratio" => |value| value.parse::<f64>().is_ok(),
        "preallocate"
        | "remote.log.copy.disable"
        | "remote.log.delete.on.disable"
        | "remote.storage.enable"
        | "unclean.leader.election.enable" => |value| value.to_lowercase().parse::<bool>().is_ok(),
        "compression.type"
        | "follower.replication.throttled.replicas"
        | "leader.replication.throttled.replicas" => |_| true,
        _ if WHOLE_NUMBERS.contains(&key) => |value| value.parse::<i64>().is_ok(),
        _ => return invalid(format!("a topic has no setting {}", code(key))),
    };
    match value.filter(|value| !is_valid(value)) {
        Some(value) => invalid(format!("{} is no value for {}", code(value), code(key))),
        None => Ok(()),
    }
}

fn invalid(detail: String) -> Reading<()> {
    Err(Fault::new(FaultKind::Other, detail))
}
