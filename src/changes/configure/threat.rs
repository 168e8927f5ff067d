//! Which records a setting's new value lets the brokers delete.

use crate::model::admin::{Cleanup, text_setting, whole_setting};
use crate::model::topic::{Setting, Settings, TopicInfo};

/// A lower value closes the open segment sooner, and retention can then delete it.
const ROLLING: [&str; 3] = ["segment.ms", "segment.bytes", "segment.index.bytes"];
/// How long a compacted topic promises to keep a record that was replaced, or a tombstone.
const COMPACTION_DELAYS: [&str; 2] = ["min.compaction.lag.ms", "delete.retention.ms"];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Threat {
    /// Those older than so many milliseconds.
    pub age: Option<u64>,
    /// The oldest, down to so many bytes on each partition.
    pub size: Option<u64>,
    /// Any record that is there now.
    pub any: bool,
    /// Those that only the lost replicas of an offline partition have.
    pub offline: bool,
}

impl Threat {
    /// `None` when the value deletes nothing that would have stayed.
    pub fn of(topic: &TopicInfo, settings: &Settings, key: &str, value: &str) -> Option<Self> {
        let mut changed = settings.clone();
        let setting = Setting {
            value: Some(value.into()),
            overridden: true,
        };
        changed.insert(key.into(), setting);
        let (old, new) = (Cleanup::of(settings), Cleanup::of(&changed));
        let lowered = whole_setting(&changed, key)
            .filter(|&new| whole_setting(settings, key).is_none_or(|old| new < old));
        let rolls_sooner = lowered.is_some() && ROLLING.contains(&key);
        let tighter = |old: Option<u64>, new: Option<u64>| {
            new.filter(|&new| rolls_sooner || old.is_none_or(|old| new < old))
        };
        let delay = lowered.filter(|_| new.compacts && COMPACTION_DELAYS.contains(&key));
        let elects_uncleanly = key == "unclean.leader.election.enable"
            && value.eq_ignore_ascii_case("true")
            && text_setting(settings, key) != Some("true");
        let threat = Self {
            age: tighter(old.max_age, new.max_age).or(delay.map(i64::unsigned_abs)),
            size: tighter(old.max_bytes, new.max_bytes),
            any: new.compacts && !old.compacts || old.is_tiered && !new.is_tiered,
            offline: elects_uncleanly && topic.partitions.iter().any(|it| it.leader.is_none()),
        };
        (threat != Self::default()).then_some(threat)
    }
}
