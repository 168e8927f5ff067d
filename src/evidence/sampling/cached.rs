//! Dates the readings of an exporter that polls Kafka on a timer of its own.
//!
//! Prometheus stamps a reading with the time of the scrape, and stores it again at each scrape until
//! the next poll. Taken as they come, a group that keeps up would seem to be behind by their age.
//! The log ends in a reading tell when it was made.

use std::collections::BTreeSet;
use std::time::Duration;

use super::past_ends::PastEnds;
use crate::model::median::median_by;
use crate::model::time::{Timestamp, between};
use crate::prometheus::{ByPartition, Scraped};

/// In intervals between readings. A longer delay comes from records with old timestamps.
const LONGEST_DELAY: f64 = 1.5;

/// A scrape, and how long before it the logs had gone past the ends that it shows.
struct Scrape {
    age: Duration,
    delay: Option<Duration>,
    is_repeat: bool,
}

/// Without the scrapes that repeat an outdated reading, and with the others set back by their usual
/// delay.
pub fn redated(mut scraped: Scraped, ends: &PastEnds, until: Timestamp) -> Scraped {
    let scrapes = scrapes(&scraped, ends, until);
    let is_late = |it: &Scrape| it.is_repeat && it.delay > Some(scraped.interval / 2);
    // Deleted records date nothing, and the exporter's timer was the same before.
    let oldest_late = scrapes.iter().find(|it| is_late(it)).map(|it| it.age);
    let is_undated =
        |it: &Scrape| it.delay.is_none() && oldest_late.is_some_and(|age| it.age > age);
    let is_outdated = |it: &&Scrape| is_late(it) || it.is_repeat && is_undated(it);
    let fresh: Vec<_> = scrapes.iter().filter(|it| !is_outdated(it)).collect();
    let gaps = fresh.windows(2).map(|two| two[0].age - two[1].age);
    let Some(interval) = median_by(gaps.collect(), Ord::cmp) else {
        return scraped;
    };
    let delay = median_by(fresh.iter().filter_map(|it| it.delay).collect(), Ord::cmp);
    let delay = delay
        .unwrap_or_default()
        .min(interval.mul_f64(LONGEST_DELAY));

    let outdated = BTreeSet::from_iter(scrapes.iter().filter(is_outdated).map(|it| it.age));
    for points in scraped.commits.values_mut() {
        points.retain(|(age, _)| !outdated.contains(age));
        points.iter_mut().for_each(|(age, _)| *age += delay);
    }
    scraped.commits.retain(|_, points| !points.is_empty());
    for ages in scraped.owners.values_mut() {
        *ages = *ages.start() + delay..=*ages.end() + delay;
    }
    Scraped {
        interval,
        ..scraped
    }
}

/// Oldest first.
fn scrapes(scraped: &Scraped, ends: &PastEnds, until: Timestamp) -> Vec<Scrape> {
    let at = |series: &ByPartition, age: Duration| -> Vec<Option<i64>> {
        let points = series.values();
        points
            .map(|it| Some(it[it.binary_search_by(|it| age.cmp(&it.0)).ok()?].1))
            .collect()
    };
    let mut before = None;
    let scrape = |age| {
        let reading = (at(&scraped.ends, age), at(&scraped.commits, age));
        let shown = scraped.ends.keys().zip(&reading.0);
        let passed = shown.filter_map(|(id, &end)| ends.passed(id, end?));
        let passed = median_by(passed.map(|time| between(time, until)).collect(), Ord::cmp);
        Scrape {
            age,
            delay: passed.map(|passed| passed.saturating_sub(age)),
            is_repeat: before.replace(reading.clone()) == Some(reading),
        }
    };
    scraped.ages().into_iter().map(scrape).collect()
}
