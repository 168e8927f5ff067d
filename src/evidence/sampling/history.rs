//! Rebuilds groups' recent past.

use std::collections::BTreeMap;
use std::time::Duration;

use super::group_log::{self, GroupLog, Logged, Unusable};
use super::past_ends::PastEnds;
use super::scraped;
use super::thinning::{leaps, thinned};
use crate::cluster::Reader;
use crate::cluster::deadline::Deadline;
use crate::host::clock::Clock;
use crate::host::threads::together;
use crate::model::evidence::{History, Move, PartitionHistory, PartitionSample, Sample};
use crate::model::median::median_by;
use crate::model::time::{Timestamp, before, between};
use crate::model::words::{code, counted};
use crate::prometheus::{self, PastOffsets, Scraped};

/// A close-up only sharpens the start, so a slow one is dropped.
const CLOSE_UP_PATIENCE: Duration = Duration::from_secs(1);
/// Sampling takes over from a Prometheus that is slower than this.
const PROMETHEUS_PATIENCE: Duration = Duration::from_millis(2500);
const MAX_CHANGES: usize = 1000;
const MAX_STAYS: usize = 300;
/// The commits around so many of the latest changes of members are kept.
const MAX_MARKED_CHANGES: usize = 40;
/// The commit interval is the median gap among this many of each partition's latest commits.
const RHYTHM_COMMITS: usize = 30;
/// The latest moves that are all kept: over all partitions, and the fewest and the most of each.
const WHOLE_MOVES: (usize, usize, usize) = (4000, 4, 40);

#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub reader: &'a dyn Reader,
    pub clock: &'a dyn Clock,
    /// Asked for the groups of which the offsets topic gives no past.
    pub prometheus: Option<&'a dyn PastOffsets>,
}

/// The past that leads up to each sample; they must be of one moment. What cannot be read becomes a
/// gap. For a single group, the time that `began` finds in a first history is then read more
/// finely.
pub fn history(
    sources: Sources,
    groups: &[(&str, &Sample)],
    since: Duration,
    within: Duration,
    began: impl FnOnce(&History) -> Option<Timestamp>,
) -> Vec<History> {
    let Sources { reader, clock, .. } = sources;
    let deadline = Deadline::after(within);
    let now = clock.now();
    let until = groups
        .iter()
        .filter_map(|(_, sample)| sample.at)
        .min()
        .unwrap_or(now);
    let from = before(until, since);
    let rows = groups
        .iter()
        .flat_map(|(_, sample)| &sample.partitions)
        .filter(|row| row.log_end.is_some());
    let rows: Vec<_> = rows
        .map(|row| (&row.id, row))
        .collect::<BTreeMap<_, _>>()
        .into_values()
        .collect();
    let (mut ends, (logs, scraped)) = together(
        || PastEnds::read(reader, &rows, [from, until, now], deadline),
        || pasts(sources, groups, [from, until], deadline),
    );
    let mut scraped = scraped.into_iter();
    let log = |(log, (_, sample)): (Result<_, Unusable>, &(&str, &Sample))| {
        log.unwrap_or_else(|why| {
            let scraped = scraped.next().map(|it| {
                let scraped = it.map_err(|error| error.to_string())?;
                scraped::log(reader, sample, scraped, (&ends, until), deadline)
            });
            let mut gaps = vec![format!("Past commits and rebalances are unknown: {why}.")];
            match scraped {
                Some(Ok(log)) => return log,
                Some(Err(why)) => gaps.push(format!("Prometheus gave no history: {why}.")),
                None => {}
            }
            GroupLog {
                gaps,
                ..GroupLog::default()
            }
        })
    };
    let logs: Vec<_> = logs.into_iter().zip(groups).map(log).collect();
    let partitions: usize = groups.iter().map(|(_, it)| it.partitions.len()).sum();
    let whole = (WHOLE_MOVES.0 / partitions.max(1)).clamp(WHOLE_MOVES.1, WHOLE_MOVES.2);
    if let ([(_, sample)], [log]) = (groups, &logs[..])
        && let Some(time) = began(&assemble(until, sample, log, &ends, whole))
    {
        ends.close_up(reader, &rows, time, deadline.left().min(CLOSE_UP_PATIENCE));
    }
    let each = groups.iter().zip(logs);
    each.map(|((_, sample), log)| assemble(until, sample, &log, &ends, whole))
        .collect()
}

type Pasts = (
    Vec<Result<GroupLog, Unusable>>,
    Vec<Result<Scraped, prometheus::Error>>,
);

/// Each group's log, and what Prometheus has of those whose log is unusable.
fn pasts(
    sources: Sources,
    groups: &[(&str, &Sample)],
    [from, until]: [Timestamp; 2],
    deadline: Deadline,
) -> Pasts {
    let Sources {
        reader,
        clock,
        prometheus,
    } = sources;
    let logs = group_log::read(reader, groups, [from, until], || clock.now(), deadline);
    let unknown = groups.iter().zip(&logs).filter(|(_, log)| log.is_err());
    let unknown: Vec<_> = unknown.map(|(&group, _)| group).collect();
    let within = deadline.half().min(PROMETHEUS_PATIENCE);
    let scraped = prometheus.filter(|_| !unknown.is_empty());
    let scraped = scraped.map(|it| it.past(&unknown, between(from, until), within));
    (logs, scraped.unwrap_or_default())
}

fn assemble(
    until: Timestamp,
    sample: &Sample,
    log: &GroupLog,
    ends: &PastEnds,
    whole_moves: usize,
) -> History {
    let mut history = History {
        until,
        times: ends.times.clone(),
        commits_from: log.from,
        changes: latest(&log.roll.changes, MAX_CHANGES).to_vec(),
        stays: latest(&log.roll.stays, MAX_STAYS).to_vec(),
        headcounts: latest(&log.roll.headcounts, MAX_CHANGES).to_vec(),
        whole_moves,
        scrape_interval_ms: log.scrape_interval.map(|it| it.as_millis() as i64),
        hidden_topics: hidden_topics(sample, log, until),
        earlier_days: ends.earlier_days(&sample.partitions),
        gaps: log.gaps.clone(),
        ..History::default()
    };
    let changes = latest(&history.changes, MAX_MARKED_CHANGES).iter();
    let marks = changes.map(|change| &change.at).chain(&history.times);
    let mut marks: Vec<i64> = marks.map(|&at| (until - at).num_milliseconds()).collect();
    marks.sort_unstable_by(|a, b| b.cmp(a));
    let mut all_gaps = Vec::new();
    let mut failed = Vec::new();
    for row in &sample.partitions {
        let logged = log
            .commits
            .get(&row.id.topic)
            .and_then(|topic| topic.get(&row.id.partition));
        let logged = logged.map_or(&[][..], Vec::as_slice);
        let mut commits = up_to_sample(logged, row, until.timestamp_millis());
        // A reading that finds the same offset is no commit.
        if log.scrape_interval.is_some() {
            commits.dedup_by_key(|commit| commit.1);
        }
        let pairs = || commits.windows(2).rev();
        let gaps = pairs()
            .take(RHYTHM_COMMITS)
            .map(|pair| pair[0].0 - pair[1].0);
        let gaps: Vec<i64> = gaps.filter(|&gap| gap > 0).collect();
        let repeated_ms = pairs()
            .find(|pair| pair[0].1 == pair[1].1)
            .map(|it| it[1].0);
        let commit_interval_ms = median(gaps.clone());
        all_gaps.extend(gaps.into_iter().filter(|_| commit_interval_ms.is_some()));
        let past_ends = ends
            .of(&row.id)
            .and_then(|read| read.map_err(|fault| failed.push((&row.id, fault))).ok());
        commits.dedup_by_key(|commit| commit.1);
        let leaps = leaps(&commits);
        history.partitions.push(PartitionHistory {
            id: row.id.clone(),
            ends: past_ends.unwrap_or_default().to_vec(),
            moves: thinned(&commits, &leaps, &marks, whole_moves),
            leaps,
            commit_interval_ms,
            repeated_ms,
        });
    }
    if let Some((id, fault)) = failed.first() {
        let partitions = counted(failed.len(), "partition");
        history.gaps.push(format!(
            "Past input is unknown on {partitions}, such as {}: {fault}.",
            code(id)
        ));
    }
    history.commit_interval_ms = median(all_gaps);
    history
}

fn latest<T>(all: &[T], most: usize) -> &[T] {
    &all[all.len().saturating_sub(most)..]
}

/// Kafka leaves a denied topic out of a group's commits without a word, but its log has them.
fn hidden_topics(sample: &Sample, log: &GroupLog, until: Timestamp) -> Vec<String> {
    let is_shown = |topic: &str| {
        let next = sample
            .partitions
            .partition_point(|row| *row.id.topic < *topic);
        (sample.partitions.get(next)).is_some_and(|row| row.id.topic == topic)
    };
    // A topic that the group began to read after the sample is not hidden.
    let is_live = |logged: &Vec<Logged>| {
        logged.first().is_some_and(|newest| newest.1.is_some())
            && logged
                .last()
                .is_some_and(|oldest| oldest.0 < until.timestamp_millis() - 1000)
    };
    let mut hidden: Vec<_> = (log.commits.iter())
        .filter(|_| log.scrape_interval.is_none() && sample.fault.is_none())
        .filter(|(topic, partitions)| !is_shown(topic) && partitions.values().any(is_live))
        .map(|(topic, _)| topic.clone())
        .collect();
    hidden.sort();
    hidden
}

/// The commits, oldest first. Newer offsets than the sample's came after it or were aborted. Those
/// from before a deletion count only if the group went on above them, since it then skipped what
/// lay between.
fn up_to_sample(logged: &[Logged], row: &PartitionSample, until: i64) -> Vec<Move> {
    let Some(committed) = row.committed.offset() else {
        return Vec::new();
    };
    let (mut commits, mut was_deleted) = (Vec::<Move>::new(), false);
    for &(time, offset) in logged {
        match (offset, commits.last()) {
            (None, _) => was_deleted = true,
            (Some(_), None) if was_deleted => break,
            (Some(offset), Some(later)) if was_deleted && offset > later.1 => break,
            (Some(offset), None) if offset > committed => {}
            (Some(offset), _) => {
                was_deleted = false;
                commits.push(Move((until - time).max(0), offset));
            }
        }
    }
    commits.reverse();
    commits
}

/// One gap makes no rhythm. Of two in the middle, the shorter counts.
fn median(gaps: Vec<i64>) -> Option<i64> {
    let is_rhythm = gaps.len() > 1;
    median_by(gaps, |a, b| b.cmp(a)).filter(|_| is_rhythm)
}
