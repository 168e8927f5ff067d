//! Times before a line, and in a column of a table.

use std::collections::HashMap;
use std::sync::LazyLock;

use chrono::{NaiveDateTime, NaiveTime, TimeDelta, Timelike};
use regex::Regex;

use crate::model::pattern::pattern;
use crate::model::time::Timestamp;

/// With a date in digits, as `date` prints it, or alone.
const TIME: &str = concat!(
    r"(?:[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}[T ]|[A-Z][a-z]{2} [A-Z][a-z]{2} +[0-9]{1,2} )?",
    r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?(?: [AP]M)?(?:Z| ?[+-][0-9]{2}:?[0-9]{2}| [A-Z]{3,4} [0-9]{4}| UTC)?",
);
/// Seconds since 1970 stay below this, and milliseconds above.
const EPOCH_MILLIS: i64 = 100_000_000_000;

static STAMP: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"^ *(?:{TIME}|\[{TIME}\]):?[ \t]")));
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"{TIME}(?:\s|$)|\S+")));

/// The length of a log's or a loop's timestamp at the start of the line.
pub(super) fn stamp(line: &str) -> usize {
    // Kafka's own errors are known by theirs.
    STAMP
        .find(line)
        .map(|stamp| stamp.end())
        .filter(|&end| !line[end.saturating_sub(2)..].starts_with("] ERROR"))
        .unwrap_or(0)
}

/// A time counts as one word.
pub(super) fn words(row: &str) -> Vec<&str> {
    WORD.find_iter(row)
        .map(|word| word.as_str().trim_end())
        .collect()
}

/// Puts rows, each given with its time's cell, oldest first. Where a time cannot be read for
/// certain, as in `01/02/2026`, rows with the same cell come together in the paste's order, and
/// none gets a time.
pub(super) fn in_order<T>(rows: Vec<(String, T)>) -> Vec<(Option<Timestamp>, T)> {
    let cells = || rows.iter().map(|(cell, _)| cell.as_str());
    let times = cells()
        .map(dated)
        .collect::<Option<Vec<_>>>()
        .or_else(|| of_one_day(cells()));
    let mut firsts = HashMap::new();
    let place = |(index, cell)| match &times {
        Some(times) => (Some(times[index]), 0),
        None => (None, *firsts.entry(cell).or_insert(index)),
    };
    let places: Vec<(Option<Timestamp>, usize)> = cells().enumerate().map(place).collect();
    let mut rows: Vec<_> = places
        .into_iter()
        .zip(rows.into_iter().map(|(_, row)| row))
        .collect();
    rows.sort_by_key(|(place, _)| *place);
    rows.into_iter()
        .map(|((time, _), row)| (time, row))
        .collect()
}

/// Only the differences are used, so a time without a zone may be in any.
fn dated(cell: &str) -> Option<Timestamp> {
    let naive = |format| {
        NaiveDateTime::parse_from_str(cell, format)
            .ok()
            .map(|time| time.and_utc())
    };
    match cell.parse::<i64>() {
        Ok(millis @ EPOCH_MILLIS..) => Timestamp::from_timestamp_millis(millis),
        Ok(seconds @ 1_000_000_000..) => Timestamp::from_timestamp(seconds, 0),
        _ => cell.parse().ok().or_else(|| {
            let formats = [
                "%F %T%.f",
                "%FT%T%.f",
                "%F %R",
                "%Y/%m/%d %T",
                "%a %b %e %T %Z %Y",
            ];
            formats.into_iter().find_map(naive)
        }),
    }
}

/// Times of day that lie more than half a day apart are on either side of midnight.
fn of_one_day<'a>(cells: impl Iterator<Item = &'a str>) -> Option<Vec<Timestamp>> {
    let times: Vec<NaiveTime> = cells.map(|cell| cell.parse().ok()).collect::<Option<_>>()?;
    let wraps = *times.iter().max()? - *times.iter().min()? > TimeDelta::hours(12);
    let day = |time: &NaiveTime| {
        Timestamp::UNIX_EPOCH + TimeDelta::days((wraps && time.hour() < 12).into())
    };
    Some(
        times
            .iter()
            .map(|time| day(time) + (*time - NaiveTime::MIN))
            .collect(),
    )
}
