//! Chooses the set of series that is about this cluster. No label says so, only the offsets do.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use super::exporters::REPLICA_LABELS;
use super::sets::Set;
use super::{ByPartition, Error, Points, Scraped};
use crate::model::evidence::{Committed, PartitionSample, Sample};

/// A scrape this young may have read Kafka after the sample did.
const OVERLAP: Duration = Duration::from_secs(10);
/// A series is stale after this many intervals and [`INGESTION`].
const MISSED_SCRAPES: u32 = 3;
const INGESTION: Duration = Duration::from_secs(30);
/// How many of the newest points give a series' pace.
const RECENT: usize = 20;
/// How many times faster than its best recent pace an offset may have moved since the last scrape.
const SURGE: f64 = 15.0;
/// So that a partition that was idle may have had a few records, or a small share of its offset.
const SPARE_RECORDS: f64 = 20.0;
const SPARE_SHARE: f64 = 0.001;

pub fn choose(sets: Vec<Result<Set, Error>>, sample: &Sample) -> Result<Scraped, Error> {
    let (mut fitting, mut errors) = (Vec::new(), Vec::new());
    for set in sets {
        match set.and_then(|set| check(set, sample)) {
            Ok(set) => fitting.push(set),
            Err(error) => errors.push(error),
        }
    }
    if fitting.iter().any(|set| set.exporter.gives_commits) {
        fitting.retain(|set| set.exporter.gives_commits);
    }
    // The most partitions, then the longest past, then the newest scrape.
    fitting.sort_by_cached_key(|set| {
        let (scraped, positions) = (&set.scraped, positions(&set.scraped));
        let oldest = positions.values().filter_map(|it| it.first()).max();
        let minutes = oldest.map(|(age, _)| age.as_secs() / 60);
        (
            positions.len(),
            scraped.ends.len(),
            minutes,
            Reverse(newest(positions)),
        )
    });
    let Some(best) = fitting.pop() else {
        return Err(errors
            .into_iter()
            .min_by_key(rank)
            .unwrap_or(Error::NoSeries));
    };
    match fitting.iter().find(|other| !are_replicas(&best, other)) {
        Some(other) => Err(Error::Ambiguous {
            labels: differing_labels(&best, other),
        }),
        None => Ok(best.scraped),
    }
}

/// The lowest says most about why there is no history.
fn rank(error: &Error) -> (u8, Duration) {
    match error {
        Error::Ambiguous { .. } | Error::OneScrape => (0, Duration::ZERO),
        Error::OtherCluster => (1, Duration::ZERO),
        Error::Stale { age } => (2, *age),
        _ => (3, Duration::ZERO),
    }
}

fn positions(scraped: &Scraped) -> &ByPartition {
    match scraped.commits.is_empty() {
        true => &scraped.lags,
        false => &scraped.commits,
    }
}

fn newest(series: &ByPartition) -> Option<Duration> {
    series.values().filter_map(|it| Some(it.last()?.0)).min()
}

fn recent(points: &Points) -> &[(Duration, i64)] {
    &points[points.len().saturating_sub(RECENT)..]
}

fn check(mut set: Set, sample: &Sample) -> Result<Set, Error> {
    let scraped = &mut set.scraped;
    let missed = scraped.interval.saturating_mul(MISSED_SCRAPES);
    let fresh = missed.saturating_add(INGESTION + scraped.delay);
    match newest(positions(scraped)) {
        None if sample.partitions.is_empty() => return Err(Error::NothingToCompare),
        None => return Err(Error::OtherCluster),
        Some(age) if age > fresh => return Err(Error::Stale { age }),
        Some(_) => {}
    }
    if set.exporter.is_spread && scraped.commits.values().any(zigzags) {
        return Err(Error::Ambiguous { labels: Vec::new() });
    }
    let commit = |row: &PartitionSample| match row.committed {
        Committed::Never => Some(-1),
        other => other.offset(),
    };
    let end = |row: &PartitionSample| row.log_end;
    drop_later_scrapes(&mut scraped.commits, sample, commit);
    drop_later_scrapes(&mut scraped.ends, sample, end);

    let compare = |series: &ByPartition, read: &dyn Fn(&PartitionSample) -> Option<i64>| {
        let mut distance = Distance::default();
        for row in &sample.partitions {
            let (Some(points), Some(now)) = (series.get(&row.id), read(row)) else {
                continue;
            };
            // A commit that stood still may take up the pace of the input.
            let input = scraped.ends.get(&row.id).map_or(0.0, pace);
            if let Some(&last) = points.last().filter(|(age, _)| *age <= fresh) {
                distance.add(last, now, pace(points).max(input), scraped.interval);
            }
        }
        distance
    };
    let (commits, ends) = (
        compare(&scraped.commits, &commit),
        compare(&scraped.ends, &end),
    );
    let lags = compare(&scraped.lags, &PartitionSample::lag);
    let all = [&commits, &ends, &lags];
    if commits.is_beyond || ends.is_beyond || all.iter().any(|it| it.records > it.allowed) {
        return Err(Error::OtherCluster);
    }
    if all.iter().all(|it| it.partitions == 0) {
        return Err(Error::NothingToCompare);
    }
    Ok(set)
}

/// Between the last scrape and the sample, over all partitions, since traffic moves between them.
#[derive(Default)]
struct Distance {
    partitions: usize,
    records: f64,
    allowed: f64,
    is_beyond: bool,
}

impl Distance {
    fn add(&mut self, (age, value): (Duration, i64), now: i64, pace: f64, interval: Duration) {
        // The exporter's own reading may be older than the scrape.
        let seconds = SURGE * age.as_secs_f64() + 2.0 * interval.as_secs_f64();
        self.partitions += 1;
        self.records += now.abs_diff(value) as f64;
        self.allowed += pace * seconds + SPARE_RECORDS + SPARE_SHARE * value as f64;
        self.is_beyond |= value > now;
    }
}

/// The fastest recent change, in records a second.
fn pace(points: &Points) -> f64 {
    let steps = recent(points).windows(2);
    steps
        .map(|two| two[1].1.abs_diff(two[0].1) as f64 / (two[0].0 - two[1].0).as_secs_f64())
        .fold(0.0, f64::max)
}

/// A series' first point stays, so that a young set from another cluster is still found out.
fn drop_later_scrapes(
    series: &mut ByPartition,
    sample: &Sample,
    read: impl Fn(&PartitionSample) -> Option<i64>,
) {
    for (id, points) in series {
        let Some(now) = sample.partition(id).and_then(&read) else {
            continue;
        };
        while let [_, .., (age, value)] = points[..]
            && age < OVERLAP
            && value > now
        {
            points.pop();
        }
    }
}

/// Two clusters whose brokers differ only in their targets' labels come as one series of both.
fn zigzags(points: &Points) -> bool {
    let falls = recent(points).windows(2).filter(|two| two[1].1 < two[0].1);
    falls.count() > 2
}

fn are_replicas(a: &Set, b: &Set) -> bool {
    let shift = (a.scraped.interval.max(b.scraped.interval)).saturating_mul(MISSED_SCRAPES);
    let agree = |ours: &ByPartition, theirs: &ByPartition| {
        (ours.iter()).all(|(id, ours)| theirs.get(id).is_none_or(|it| follows(ours, it, shift)))
    };
    if a.scraped.commits.is_empty() && (a.scraped.ends.is_empty() || b.scraped.ends.is_empty()) {
        // Lag rises and falls between scrapes, so two views of it cannot be compared.
        let is_replica_label = |label: &String| REPLICA_LABELS.contains(&label.as_str());
        return differing_labels(a, b).iter().all(is_replica_label);
    }
    agree(&a.scraped.commits, &b.scraped.commits) && agree(&a.scraped.ends, &b.scraped.ends)
}

/// Whether each recent value lies among those that the other series had at about that time.
fn follows(ours: &Points, theirs: &Points, shift: Duration) -> bool {
    recent(ours).iter().all(|&(age, value)| {
        let near = || theirs.iter().filter(move |it| it.0.abs_diff(age) <= shift);
        // Near the other's ends and gaps, nothing can be said.
        let mut far = near().filter(|it| it.0.abs_diff(age) >= shift / 2);
        let is_covered = far.clone().any(|it| it.0 > age) && far.any(|it| it.0 < age);
        !is_covered || near().any(|it| it.1 <= value) && near().any(|it| it.1 >= value)
    })
}

fn differing_labels(a: &Set, b: &Set) -> Vec<String> {
    let names: BTreeSet<&String> = a.source.keys().chain(b.source.keys()).collect();
    (names.into_iter())
        .filter(|name| a.source.get(*name) != b.source.get(*name))
        .cloned()
        .collect()
}
