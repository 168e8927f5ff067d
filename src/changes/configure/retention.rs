//! A topic's two limits on what it keeps.

use std::time::Duration;

use crate::model::admin::{parse_size, size_text};
use crate::model::time::{parse_duration, spell_duration};
use crate::model::words::code;

pub const BY_AGE: &str = "retention.ms";
pub const BY_SIZE: &str = "retention.bytes";

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{} is not a retention; write it like 14d, 36h or forever, or as a size such as 50GB", code(.given))]
pub struct BadRetention {
    given: String,
}

/// The setting and its value, from `14d`, `forever`, milliseconds, or a size such as `50GB`.
pub fn parse(text: &str) -> Result<(&'static str, i64), BadRetention> {
    let text = text.trim();
    if ["forever", "unlimited", "infinite", "-1"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word))
    {
        return Ok((BY_AGE, -1));
    }
    let age = text
        .parse()
        .ok()
        .filter(|ms| *ms >= 0)
        .or(parse_duration(text).ok().map(|age| age.as_millis() as i64));
    age.map(|ms| (BY_AGE, ms))
        .or(parse_size(text).map(|bytes| (BY_SIZE, bytes as i64)))
        .ok_or_else(|| BadRetention { given: text.into() })
}

/// For comparing: a negative value means no limit.
pub fn reach(value: i64) -> u64 {
    u64::try_from(value).unwrap_or(u64::MAX)
}

pub fn describe(key: &str, value: i64) -> String {
    match u64::try_from(value) {
        Err(_) => "no limit".into(),
        Ok(ms) if key == BY_AGE => spell_duration(Duration::from_millis(ms)),
        Ok(bytes) => format!("{} a partition", size_text(bytes)),
    }
}
