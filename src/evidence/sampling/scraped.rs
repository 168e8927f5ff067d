//! A group's past from Prometheus, for when the offsets topic cannot be read.

use std::collections::BTreeSet;
use std::time::Duration;

use super::cached::redated;
use super::group_log::{GroupLog, Logged};
use super::holes::{bridged, cut_at_long_hole, open_hole};
use super::past_ends::PastEnds;
use super::roll::Roll;
use crate::cluster::deadline::Deadline;
use crate::cluster::{OffsetQuery, Reader};
use crate::model::evidence::{PartitionSample, Sample};
use crate::model::group::{GroupKind, Member};
use crate::model::time::{Timestamp, before, roughly};
use crate::prometheus::{Points, Scraped};

/// For an exporter that gives only lag, the log ends that one group may look up.
const MAX_LOOKUPS: usize = 8000;
/// A lag and a log end of one time may be this share of an interval's input apart.
const JITTER: f64 = 0.25;
/// Fewer show no standstill, and sampling does better.
const FEWEST_READINGS: usize = 4;

/// The error says why the scrapes are of no use.
pub fn log(
    reader: &dyn Reader,
    sample: &Sample,
    mut scraped: Scraped,
    (ends, until): (&PastEnds, Timestamp),
    deadline: Deadline,
) -> Result<GroupLog, String> {
    let mut gaps = Vec::new();
    if scraped.is_cached {
        scraped = redated(scraped, ends, until);
    }
    if let Some(hole) = open_hole(&scraped, sample).map(roughly) {
        return Err(format!("its exporter last read Kafka {hole} ago"));
    }
    if let Some(hole) = cut_at_long_hole(&mut scraped).map(roughly) {
        let ages = scraped.ages();
        let past = roughly(ages.first().copied().unwrap_or_default());
        if ages.len() < FEWEST_READINGS {
            return Err(format!(
                "its exporter gave nothing for {hole}, until {past} ago"
            ));
        }
        gaps.push(format!(
            "Past commits go back only {past}, as the exporter gave nothing for {hole} before that."
        ));
    }
    let roll = named_members(sample, &scraped, until);
    let mut log = GroupLog {
        roll: (roll.or_else(|| counted_members(sample, &scraped, until))).unwrap_or_default(),
        scrape_interval: Some(scraped.interval),
        gaps,
        ..GroupLog::default()
    };
    add_commits(&mut log, reader, sample, &scraped, (ends, until), deadline);
    Ok(log)
}

fn add_commits(
    log: &mut GroupLog,
    reader: &dyn Reader,
    sample: &Sample,
    scraped: &Scraped,
    (ends, until): (&PastEnds, Timestamp),
    deadline: Deadline,
) {
    let most = MAX_LOOKUPS / scraped.lags.len().max(1);
    let lags = sample.partitions.iter().filter_map(|row| {
        let lags = scraped.lags.get(&row.id)?;
        Some((row, &lags[lags.len().saturating_sub(most)..]))
    });
    let queries: Vec<_> = (lags.clone())
        .flat_map(|(row, lags)| lags.iter().map(move |&(age, _)| (row, before(until, age))))
        .map(|(row, time)| (row.id.clone(), OffsetQuery::Time(time)))
        .collect();
    let mut answers = reader.offsets(&queries, deadline.left()).into_iter();
    let mut derived = lags.map(|(row, lags)| {
        let end = |_| {
            answers
                .next()?
                .ok()?
                .map(|found| found.offset)
                .or(row.log_end)
        };
        let ends: Vec<_> = lags.iter().map(end).collect();
        commits_from_lags(row, lags, &ends)
    });

    for row in &sample.partitions {
        let derived = scraped
            .lags
            .contains_key(&row.id)
            .then(|| derived.next())
            .flatten();
        let Some(committed) = row.committed.offset() else {
            continue;
        };
        let points = scraped.commits.get(&row.id).or(derived.as_ref());
        let logged = |&(age, offset): &(Duration, i64)| -> Logged {
            (before(until, age).timestamp_millis(), Some(offset))
        };
        let now = (Duration::ZERO, committed);
        let readings = points.into_iter().flatten().copied().chain([now]).collect();
        let possible = |age, offset: i64| {
            let at = before(until, age);
            let count = log.roll.headcounts.iter().rfind(|it| it.0 <= at);
            count.is_none_or(|it| it.1 > 0)
                && (ends.passed(&row.id, offset - 1)).is_some_and(|written| written <= at)
        };
        let readings = bridged(&readings, scraped.interval, possible);
        let topic = log.commits.entry(row.id.topic.clone()).or_default();
        topic.insert(
            row.id.partition,
            readings.iter().rev().map(logged).collect(),
        );
        let first = points
            .and_then(|it| it.first())
            .map(|it| before(until, it.0));
        log.from = log.from.into_iter().chain(first).min();
    }
}

/// A member is there from the first scrape at which it owned a partition to the last, since a
/// rebalance leaves partitions without an owner for a while.
fn named_members(sample: &Sample, scraped: &Scraped, until: Timestamp) -> Option<Roll> {
    let members = (sample.members.as_ref()).filter(|_| !scraped.owners.is_empty())?;
    // One that no scrape can have shown, such as an idle member, has not just joined.
    let would_show = |member: &Member| {
        let mut own = member.assignment.iter();
        scraped.owners.contains_key(&member.id) || own.any(|id| scraped.commits.contains_key(id))
    };
    let all_are_new = !members.iter().any(would_show);
    let now = members.iter().filter(|it| all_are_new || would_show(it));
    let now = BTreeSet::from_iter(now.map(|it| &it.id));
    let present = |age| {
        let owners = scraped.owners.iter();
        let there = owners
            .filter(|(id, ages)| ages.contains(&age) || age < *ages.end() && now.contains(id));
        (before(until, age), there.map(|it| it.0).collect())
    };
    let past = scraped.ages().into_iter().map(present);
    Some(Roll::of_ids(past.chain([(until, now.clone())])))
}

/// Exporters count the members of classic groups only, and show any other as empty.
fn counted_members(sample: &Sample, scraped: &Scraped, until: Timestamp) -> Option<Roll> {
    let members = (sample.members.as_ref()).filter(|_| sample.kind == GroupKind::Classic)?;
    let counts = scraped.members.iter();
    let counts = counts.map(|&(age, count)| (before(until, age), count));
    let now = scraped.members.first().map(|_| (until, members.len()));
    Some(Roll::of_counts(counts.chain(now)))
}

/// A difference that jitter explains is no commit.
fn commits_from_lags(
    row: &PartitionSample,
    lags: &[(Duration, i64)],
    ends: &[Option<i64>],
) -> Points {
    let (mut later, mut later_end) = (row.committed.offset(), row.log_end);
    let mut commits = Points::new();
    for (&(age, lag), &end) in lags.iter().zip(ends).rev() {
        let Some(end) = end else { break };
        let input = later_end.map_or(0, |later| later.saturating_sub(end).max(0));
        let offset = end.saturating_sub(lag).max(0);
        let is_same = |later: &i64| later.abs_diff(offset) as f64 <= input as f64 * JITTER + 1.0;
        let offset = later.filter(is_same).unwrap_or(offset);
        commits.push((age, offset));
        (later, later_end) = (Some(offset), Some(end));
    }
    commits.reverse();
    commits
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::evidence::Committed;
    use crate::model::partition::TopicPartition;

    #[test]
    fn a_commit_that_stands_does_not_wobble_with_the_lag() {
        let row = PartitionSample {
            committed: Committed::At(1000),
            log_end: Some(1600),
            ..PartitionSample::unknown(TopicPartition::new("orders", 0))
        };
        let lags = [(60, 5), (45, 140), (30, 310), (15, 445)];
        let lags = lags.map(|(age, lag)| (Duration::from_secs(age), lag));
        let commits = commits_from_lags(&row, &lags, &[855, 1150, 1300, 1450].map(Some));
        assert!(commits.iter().map(|it| it.1).eq([850, 1000, 1000, 1000]));
    }
}
