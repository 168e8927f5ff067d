//! What a topic setting's new value puts at risk.

use crate::model::admin::{text_setting, whole_setting};
use crate::model::topic::{Settings, TopicInfo};
use crate::model::words::{code, counted};

/// A sentence each. The records that it deletes are counted elsewhere.
pub fn of(topic: &TopicInfo, settings: &Settings, key: &str, value: &str) -> Vec<String> {
    let (old, new) = (whole_setting(settings, key), value.parse::<i64>().ok());
    let is_lower = new < old;
    let is_on = value.eq_ignore_ascii_case("true");
    let risk = match key {
        "min.insync.replicas" => return minimum(topic, old, new.unwrap_or(1)),
        "cleanup.policy" => return policy(text_setting(settings, key).unwrap_or_default(), value),
        "retention.ms" | "retention.bytes" => return Vec::new(),
        "unclean.leader.election.enable" if is_on => {
            "A replica that is out of sync can then become leader. The records that it lacks are \
             lost, though they were acknowledged."
        }
        "unclean.leader.election.enable" => {
            "A partition with no replica in sync then stays offline until one comes back."
        }
        "max.message.bytes" if is_lower => {
            "Producers then fail with `RecordTooLargeException` on a larger batch."
        }
        "max.message.bytes" => {
            "Larger records take more memory in brokers and consumers, and a topic that gets \
             copies of them may refuse them."
        }
        "message.timestamp.type" if value == "LogAppendTime" => {
            "Brokers then replace each new record's timestamp. Applications that go by event time \
             get the time of arrival, and the producer's own is not kept."
        }
        "message.timestamp.type" => {
            "Retention then goes by the producers' timestamps. Wrong ones have records deleted too \
             early, or never."
        }
        "message.timestamp.before.max.ms"
        | "message.timestamp.after.max.ms"
        | "message.timestamp.difference.max.ms" => match is_lower {
            true => {
                "Producers then fail on a record that is stamped further from the broker's time."
            }
            false => "Records with wrong timestamps then get in, and mislead retention.",
        },
        "segment.ms" | "segment.bytes" | "segment.index.bytes" if is_lower => {
            "Segments then close sooner, so retention and compaction act sooner. Very many \
             segments can use up a broker's open files."
        }
        "segment.ms" | "segment.bytes" | "segment.index.bytes" => {
            "Retention and compaction wait for a segment to close, so the topic takes more disk."
        }
        "min.compaction.lag.ms"
        | "max.compaction.lag.ms"
        | "min.cleanable.dirty.ratio"
        | "delete.retention.ms" => {
            "The sooner compaction acts, the more a slow reader misses of a key's earlier values \
             and tombstones. The later it acts, the more disk the topic takes."
        }
        "compression.type" => {
            "Brokers spend processor time on each batch that they compress anew, and every \
             consumer must know the codec."
        }
        "local.retention.ms" | "local.retention.bytes" => {
            "On a tiered topic, readers of what is no longer local wait for remote storage, and \
             what stays local takes disk. On any other it has no effect."
        }
        "remote.storage.enable" if is_on => "Old segments are then copied to remote storage.",
        "remote.storage.enable" => "The segments in remote storage are then deleted.",
        "flush.ms" | "flush.messages" => {
            "Frequent flushes slow producers down. With rare ones, only the replicas guard \
             against a loss of power."
        }
        "leader.replication.throttled.replicas" | "follower.replication.throttled.replicas" => {
            "A throttled replica may never catch up, and an unthrottled one takes the network from \
             clients."
        }
        _ => {
            return vec![format!(
                "lagbook does not know what {} puts at risk. Read about it in Kafka's \
                 documentation first.",
                code(key)
            )];
        }
    };
    vec![risk.into()]
}

fn minimum(topic: &TopicInfo, old: Option<i64>, new: i64) -> Vec<String> {
    // From Kafka 3.7 a leader asks for no more replicas than the partition has.
    let short = |least: i64| {
        let led = topic.partitions.iter().filter(|it| it.leader.is_some());
        led.filter(|it| (it.in_sync.len() as i64) < least.min(it.replicas.len() as i64))
            .count()
    };
    let (blocked_now, blocked_then) = (short(old.unwrap_or(1)), short(new));
    let fewest = topic.partitions.iter().map(|it| it.replicas.len()).min();
    let fewest = fewest.unwrap_or(0) as i64;
    let mut risks = Vec::new();
    if Some(new) < old {
        risks.push(format!(
            "With `acks=all`, a record then counts as written once it is on {}. It is lost if {} \
             before the others catch up. Undo this once the replicas are in sync.",
            counted(new, "broker"),
            if new == 1 {
                "that one fails"
            } else {
                "those fail"
            }
        ));
    } else if new > fewest {
        risks.push(format!(
            "A partition has only {}. Before Kafka 3.7 it then refuses every write with \
             `acks=all`; later it does while any replica is out of sync.",
            counted(fewest, "replica")
        ));
    } else {
        risks.push(format!(
            "Producers with `acks=all` then fail once a partition has {} out of sync.",
            counted(fewest - new + 1, "replica")
        ));
    }
    if blocked_then > 0 {
        risks.push(format!(
            "As the replicas are now, producers with `acks=all` would fail on {}.",
            counted(blocked_then, "partition")
        ));
    } else if blocked_now > 0 {
        risks.push(format!(
            "Producers can write again to {} with too few replicas in sync.",
            counted(blocked_now, "partition")
        ));
    }
    risks
}

fn policy(old: &str, new: &str) -> Vec<String> {
    let changes = [
        (
            "compact",
            "Compaction then keeps only the last record of each key, and a record with no key is \
             refused.",
            "Records that were replaced then stay, and take disk.",
        ),
        (
            "delete",
            "Retention then deletes old records, even the last of their key. A reader that \
             rebuilds its state from the topic misses them.",
            "Retention then deletes nothing, and the topic can fill the disks.",
        ),
    ];
    let risks = changes.into_iter().filter_map(|(part, gained, lost)| {
        match (old.contains(part), new.contains(part)) {
            (false, true) => Some(gained),
            (true, false) => Some(lost),
            _ => None,
        }
    });
    risks.map(String::from).collect()
}
