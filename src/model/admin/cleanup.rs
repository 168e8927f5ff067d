//! What a topic's settings let the brokers delete.

use super::settings::{text_setting, whole_setting};
use crate::model::topic::Settings;

/// Sizes are for each partition, and times are in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cleanup {
    pub deletes: bool,
    pub compacts: bool,
    /// Old segments go to remote storage.
    pub is_tiered: bool,
    /// `None` where there is no limit, or the policy does not apply it.
    pub max_age: Option<u64>,
    pub max_bytes: Option<u64>,
    pub segment_age: Option<u64>,
    pub segment_bytes: Option<u64>,
}

impl Cleanup {
    pub fn of(settings: &Settings) -> Self {
        let policy = text_setting(settings, "cleanup.policy").unwrap_or("delete");
        let deletes = policy.contains("delete");
        let tiered = text_setting(settings, "remote.storage.enable");
        Self {
            deletes,
            compacts: policy.contains("compact"),
            is_tiered: tiered.is_some_and(|it| it.eq_ignore_ascii_case("true")),
            max_age: limit(settings, "retention.ms").filter(|_| deletes),
            max_bytes: limit(settings, "retention.bytes").filter(|_| deletes),
            segment_age: limit(settings, "segment.ms"),
            segment_bytes: limit(settings, "segment.bytes"),
        }
    }

    /// With the limits on the brokers' own disks, which a tiered topic may set lower.
    pub fn local(settings: &Settings) -> Self {
        let whole = Self::of(settings);
        let local = |key| limit(settings, key).filter(|_| whole.is_tiered);
        Self {
            max_age: local("local.retention.ms").or(whole.max_age),
            max_bytes: local("local.retention.bytes").or(whole.max_bytes),
            ..whole
        }
    }
}

/// A negative value sets none.
fn limit(settings: &Settings, key: &str) -> Option<u64> {
    whole_setting(settings, key)?.try_into().ok()
}
