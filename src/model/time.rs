//! Durations and times as people type and read them.

use std::sync::LazyLock;
use std::time::Duration;

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};
use fundu::{CustomDurationParser, CustomTimeUnit, TimeUnit};
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::pattern::pattern;
use super::words::code;

pub type Timestamp = DateTime<Utc>;

/// A century, which keeps all arithmetic on times far from overflow.
const MAX_DURATION: Duration = Duration::from_secs(100 * 365 * SECONDS_PER_DAY);
const SECONDS_PER_DAY: u64 = 86_400;

/// Months and years have no fixed length, and `1M` could be meant as a minute.
const UNITS: [CustomTimeUnit; 5] = [
    CustomTimeUnit::with_default(TimeUnit::Day, &["d"]),
    CustomTimeUnit::with_default(TimeUnit::Hour, &["h"]),
    CustomTimeUnit::with_default(TimeUnit::Minute, &["m", "min"]),
    CustomTimeUnit::with_default(TimeUnit::Second, &["s"]),
    CustomTimeUnit::with_default(TimeUnit::MilliSecond, &["ms"]),
];
static PARSER: LazyLock<CustomDurationParser> = LazyLock::new(|| {
    CustomDurationParser::builder()
        .time_units(&UNITS)
        .parse_multiple(None)
        .disable_exponent()
        .build()
});
/// The parser would take a number with no unit for seconds.
static EACH_WITH_UNIT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^([0-9]+([.][0-9]+)? ?[a-z]+ ?)+$"));
static ISO_8601: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^P([0-9.]+D)?(T([0-9.]+[HMS])*)?$"));

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TimeError {
    #[error("{} is negative; a duration counts back from now, so leave out the minus sign", code(.text))]
    Negative { text: String },
    #[error("{} is longer than the limit of 100 years", code(.text))]
    TooLong { text: String },
    #[error("{} is not a duration; write it like 30s, 5m, 1h30m, 2d or PT30M", code(.text))]
    NotDuration { text: String },
    #[error("{} is outside the years 1970 to 9999", code(.text))]
    OutOfRange { text: String },
    #[error("{} is not a date and time; write it like 2026-03-09T03:00:00Z or 2026-03-09T08:30:00+05:30", code(.text))]
    NotDatetime { text: String },
}

/// Reads `90s`, `1h30m`, `500ms`, `2d`, and ISO 8601 such as `PT30M`, to the nearest millisecond.
pub fn parse_duration(text: &str) -> Result<Duration, TimeError> {
    let terms = match text.trim() {
        "0" => return Ok(Duration::ZERO),
        signed
            if signed.starts_with('-')
                || signed.starts_with(['P', 'p']) && signed.contains('-') =>
        {
            return Err(TimeError::Negative { text: text.into() });
        }
        iso if ISO_8601.is_match(iso) => iso.to_ascii_lowercase().replace(['p', 't'], ""),
        terms => terms.into(),
    };
    let parsed = EACH_WITH_UNIT
        .is_match(&terms)
        .then(|| PARSER.parse(&terms.replace(' ', "")).ok())
        .flatten();
    match parsed.and_then(|duration| Duration::try_from(duration).ok()) {
        Some(exact) if exact <= MAX_DURATION => Ok(Duration::from_millis(
            (exact.as_micros() as u64 + 500) / 1000,
        )),
        Some(_) => Err(TimeError::TooLong { text: text.into() }),
        None => Err(TimeError::NotDuration { text: text.into() }),
    }
}

/// Reads RFC 3339 and Kafka's `2026-03-09T03:00:00.000`. A time with no zone is UTC, as in Kafka.
pub fn parse_datetime(text: &str) -> Result<Timestamp, TimeError> {
    let trimmed = text.trim().to_ascii_uppercase();
    let bare = trimmed
        .strip_suffix("UTC")
        .or(trimmed.strip_suffix('Z'))
        .unwrap_or(&trimmed);
    let bare = bare.trim_end().replacen(' ', "T", 1);
    let time = ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M"]
        .iter()
        .find_map(|form| {
            let zoned =
                DateTime::parse_from_str(&bare, &format!("{form}%#z")).map(|time| time.to_utc());
            zoned
                .or_else(|_| NaiveDateTime::parse_from_str(&bare, form).map(|time| time.and_utc()))
                .ok()
        });
    let midnight = || {
        Some(
            NaiveDate::parse_from_str(&bare, "%Y-%m-%d")
                .ok()?
                .and_time(NaiveTime::MIN)
                .and_utc(),
        )
    };
    match time.or_else(midnight) {
        Some(time) if time.timestamp() >= 0 && time.year() <= 9999 => Ok(time),
        Some(_) => Err(TimeError::OutOfRange { text: text.into() }),
        None => Err(TimeError::NotDatetime { text: text.into() }),
    }
}

/// Reads a time, or a duration back from `now`.
pub fn parse_moment(text: &str, now: Timestamp) -> Result<Timestamp, TimeError> {
    parse_duration(text)
        .map(|ago| before(now, ago))
        .or_else(|_| parse_datetime(text))
}

/// The exact form that [`parse_duration`] reads back: `1h30m`.
pub fn spell_duration(duration: Duration) -> String {
    // humantime would turn many days into months.
    let days = duration.as_secs() / SECONDS_PER_DAY;
    let rest = Duration::new(
        duration.as_secs() % SECONDS_PER_DAY,
        duration.subsec_millis() * 1_000_000,
    );
    let spelt = humantime::format_duration(rest)
        .to_string()
        .replace(' ', "");
    match days {
        0 => spelt,
        _ if rest.is_zero() => format!("{days}d"),
        _ => format!("{days}d{spelt}"),
    }
}

/// For a time limit that was worked out from a deadline: `3s`, and not `2s999ms`.
pub fn spell_limit(limit: Duration) -> String {
    let step = if limit.as_secs() == 0 { 10 } else { 100 };
    let millis = limit.as_millis().next_multiple_of(step);
    spell_duration(Duration::from_millis(millis as u64))
}

/// The two largest units, for reading: "3 h 10 min".
pub fn roughly(duration: Duration) -> String {
    let seconds = duration.as_secs_f64().round() as u64;
    let pair = |large: u64, large_unit: &str, small: u64, small_unit: &str| match small {
        0 => format!("{large} {large_unit}"),
        _ => format!("{large} {large_unit} {small} {small_unit}"),
    };
    match seconds {
        0 if !duration.is_zero() => "under 1 s".into(),
        0..60 => format!("{seconds} s"),
        60..3600 => pair(seconds / 60, "min", seconds % 60, "s"),
        3600..86_400 => pair(seconds / 3600, "h", seconds % 3600 / 60, "min"),
        _ => pair(seconds / 86_400, "d", seconds % 86_400 / 3600, "h"),
    }
}

/// "2026-03-09 03:00:00 UTC".
pub fn utc(time: Timestamp) -> String {
    time.format("%Y-%m-%d %H:%M:%S UTC").to_string()
}

/// From `earlier` to `later`, and zero when they are the other way round.
pub fn between(earlier: Timestamp, later: Timestamp) -> Duration {
    (later - earlier).to_std().unwrap_or_default()
}

pub fn after(time: Timestamp, duration: Duration) -> Timestamp {
    TimeDelta::from_std(duration)
        .ok()
        .and_then(|delta| time.checked_add_signed(delta))
        .unwrap_or(Timestamp::MAX_UTC)
}

/// Stops at 1970, where Kafka's timestamps begin.
pub fn before(time: Timestamp, duration: Duration) -> Timestamp {
    let earlier = TimeDelta::from_std(duration)
        .ok()
        .and_then(|delta| time.checked_sub_signed(delta));
    earlier
        .unwrap_or(Timestamp::UNIX_EPOCH)
        .max(Timestamp::UNIX_EPOCH)
}

/// For `#[serde(with = "…")]` on a [`Duration`] that is spelt as people write it.
#[derive(JsonSchema)]
#[schemars(inline, with = "String", description = "", extend("format" = "duration"))]
pub struct DurationText;

impl DurationText {
    pub fn serialize<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&spell_duration(*duration))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        parse_duration(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

/// The same for an optional one, beside `#[serde(default)]`.
#[derive(JsonSchema)]
#[schemars(inline, with = "Option<DurationText>", description = "")]
pub struct OptionalDurationText;

impl OptionalDurationText {
    pub fn serialize<S: Serializer>(
        duration: &Option<Duration>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        duration.map(spell_duration).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<Duration>, D::Error> {
        DurationText::deserialize(deserializer).map(Some)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_in_both_spellings() {
        for (text, millis) in [
            ("30m", 1_800_000),
            ("PT30M", 1_800_000),
            ("p1dt0.5s", 86_400_500),
            ("1h 30min", 5_400_000),
            ("250ms", 250),
            ("0", 0),
            ("1.5d", 129_600_000),
            ("P1.5D", 129_600_000),
            ("1.5h30m", 7_200_000),
            ("0.001 h", 3600),
            ("66.666666666666671s", 66_667),
            ("36500d", 3_153_600_000_000),
        ] {
            let duration = parse_duration(text).unwrap();
            assert_eq!(duration, Duration::from_millis(millis), "{text}");
            assert_eq!(parse_duration(&spell_duration(duration)), Ok(duration));
        }
        for text in [
            "",
            "30",
            "P",
            "PT",
            "P1M",
            "1M",
            "-5m",
            "PT-5M",
            "999999999999999999999d",
        ] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
        for text in [
            "1h30", "1 5m", "1e3s", "1e", "1w", "inf", "+5m", "1h\n5m", "03:00:00", "PT1D",
            "PT5MS", "PT1.2.3S",
        ] {
            assert_eq!(
                parse_duration(text),
                Err(TimeError::NotDuration { text: text.into() })
            );
        }
    }

    #[test]
    fn durations_are_spelt_with_days_as_the_largest_unit() {
        for text in ["0s", "1ms", "1h30m", "400d", "45d1h1m1s1ms"] {
            assert_eq!(spell_duration(parse_duration(text).unwrap()), text);
        }
    }

    #[test]
    fn a_limit_is_rounded_up() {
        for (millis, spelt) in [(2999, "3s"), (2500, "2s500ms"), (49, "50ms")] {
            assert_eq!(spell_limit(Duration::from_millis(millis)), spelt);
        }
    }

    #[test]
    fn a_time_without_a_zone_is_utc() {
        for text in [
            "2026-03-09T03:00:00.000",
            "2026-03-09T03:00:00Z",
            "2026-03-09 03:00",
            "2026-03-09 03:00:00 UTC",
            "2026-03-09T08:30:00+05:30",
            "2026-03-09T05:00:00.000+02",
            "2026-03-09T01:00:00.000-0200",
        ] {
            assert_eq!(
                parse_datetime(text).map(utc).as_deref(),
                Ok("2026-03-09 03:00:00 UTC"),
                "{text}"
            );
        }
        for text in ["09/03/2026", "2026-02-30T00:00:00", "1969-12-31T23:59:59Z"] {
            assert!(parse_datetime(text).is_err(), "{text}");
        }
    }

    #[test]
    fn rough_durations_keep_two_units() {
        let rough = |seconds| roughly(Duration::from_secs(seconds));
        assert_eq!(
            [rough(45), rough(120), rough(11_405), rough(90_000)],
            ["45 s", "2 min", "3 h 10 min", "1 d 1 h"]
        );
    }
}
