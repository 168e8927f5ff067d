//! Rebuilds groups' recent past from the cluster itself.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::ControlFlow;
use std::time::Duration;

use super::offsets_log::{OffsetsLog, Reach, Scan};
use super::offsets_record::{self, Membership, OffsetsRecord};
use super::past_ends::PastEnds;
use crate::cluster::Reader;
use crate::cluster::deadline::Deadline;
use crate::host::clock::Clock;
use crate::host::threads::together;
use crate::model::evidence::{History, Move, PartitionHistory, PartitionSample, Sample};
use crate::model::group::OFFSETS_TOPIC;
use crate::model::reading::Reading;
use crate::model::time::{Timestamp, after, before, between, roughly};
use crate::model::words::{code, counted};

/// No further round of commits is read after this, so that the answer comes in seconds however busy
/// the log is.
const PATIENCE: Duration = Duration::from_millis(1500);
/// A close-up only sharpens the start, so a slow one is dropped.
const CLOSE_UP_PATIENCE: Duration = Duration::from_secs(1);
const MAX_COMMITS: usize = 2_000_000;
const MAX_CHANGES: usize = 1000;
/// The commit interval is the median gap among this many of each partition's latest commits.
const RHYTHM_COMMITS: usize = 30;
const MAX_CLOCK_SKEW: Duration = Duration::from_secs(5);
/// With less than this of the past, commits say no more than a few samples will.
const SHORTEST_PAST: Duration = Duration::from_secs(15);

/// A time in milliseconds, and the offset unless the commit was deleted.
type Logged = (i64, Option<i64>);

/// One group's records, the newest first.
#[derive(Default)]
struct GroupLog {
    /// By topic and partition.
    commits: HashMap<String, HashMap<i32, Vec<Logged>>>,
    membership: Vec<(Timestamp, Membership)>,
    newest: Option<Timestamp>,
}

/// The past that leads up to each sample; they must be of one moment. What cannot be read becomes a
/// gap. For a single group, the time that `began` finds in a first history is then read more
/// finely.
pub fn history<'a>(
    reader: &dyn Reader,
    clock: &dyn Clock,
    groups: &[(&str, &'a Sample)],
    since: Duration,
    within: Duration,
    began: impl FnOnce(&History) -> Option<Timestamp>,
) -> Vec<History> {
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
    let (mut ends, logs) = together(
        || PastEnds::read(reader, &rows, [from, until, now], deadline),
        || read_logs(reader, groups, from, deadline),
    );
    let now = clock.now();
    let begin = |(&(_, sample), log): (&(&str, &'a Sample), _)| {
        let mut history = History {
            until,
            ..History::default()
        };
        let log = usable(log, from, now, &mut history);
        (history, sample, log)
    };
    let begun: Vec<_> = groups.iter().zip(logs).map(begin).collect();
    if let [(history, sample, log)] = &begun[..]
        && let Some(time) = began(&assemble(history.clone(), sample, log, &ends))
    {
        ends.close_up(reader, &rows, time, deadline.left().min(CLOSE_UP_PATIENCE));
    }
    begun
        .into_iter()
        .map(|(history, sample, log)| assemble(history, sample, &log, &ends))
        .collect()
}

fn read_logs(
    reader: &dyn Reader,
    groups: &[(&str, &Sample)],
    from: Timestamp,
    deadline: Deadline,
) -> Vec<Reading<(GroupLog, Reach)>> {
    let log = match OffsetsLog::open(reader, deadline) {
        Ok(log) => log,
        Err(fault) => return groups.iter().map(|_| Err(fault.clone())).collect(),
    };
    let partitions: BTreeSet<i32> = groups
        .iter()
        .map(|(group, _)| log.partition_of(group))
        .collect();
    let partitions: Vec<i32> = partitions.into_iter().collect();
    let mut logs: HashMap<&str, GroupLog> = groups
        .iter()
        .map(|&(group, _)| (group, GroupLog::default()))
        .collect();
    let mut kept = 0;
    let scan = Scan {
        from: Some(from),
        before: None,
        settled_only: false,
        patience: PATIENCE,
    };
    let reaches = log.scan(&partitions, &scan, deadline, |record, time| {
        if let Some(log) = offsets_record::group_of(record).and_then(|group| logs.get_mut(group)) {
            log.newest = log.newest.max(Some(time));
            kept += 1;
            match offsets_record::decode(record) {
                Some(OffsetsRecord::Commit {
                    topic,
                    partition,
                    offset,
                }) => {
                    let topic = log.commits.entry(topic.to_owned()).or_default();
                    topic
                        .entry(partition)
                        .or_default()
                        .push((time.timestamp_millis(), offset));
                }
                Some(OffsetsRecord::Membership(membership)) => {
                    log.membership.push((time, membership))
                }
                None => {}
            }
        }
        if kept < MAX_COMMITS {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    });
    let reaches: BTreeMap<_, _> = partitions.into_iter().zip(reaches).collect();
    let own = |&(group, _): &(&str, &Sample)| {
        let reach = reaches[&log.partition_of(group)].clone()?;
        Ok((logs.remove(group).unwrap_or_default(), reach))
    };
    groups.iter().map(own).collect()
}

/// Notes in the history how far back the log can be trusted, and why no further.
fn usable(
    log: Reading<(GroupLog, Reach)>,
    from: Timestamp,
    now: Timestamp,
    history: &mut History,
) -> GroupLog {
    let mut refuse = |why: String| {
        history
            .gaps
            .push(format!("Past commits and rebalances are unknown: {why}."));
        GroupLog::default()
    };
    let (log, reach) = match log {
        Ok(read) => read,
        Err(fault) => {
            return refuse(format!(
                "{} could not be read ({fault})",
                code(OFFSETS_TOPIC)
            ));
        }
    };
    if let Some(newest) = log
        .newest
        .filter(|&newest| newest > after(now, MAX_CLOCK_SKEW))
    {
        return refuse(format!(
            "the broker's clock is {} ahead of this machine's",
            roughly(between(now, newest))
        ));
    }
    let (start, why) = match reach {
        Reach::Whole => (from, None),
        Reach::Compacted(start) => (start, Some("Kafka has compacted older ones")),
        Reach::Bounded(start) => (start, Some("there was no time to read further")),
    };
    let past = between(start, history.until);
    match why {
        Some(why) if past < SHORTEST_PAST => {
            return refuse(format!("they go back only {}, as {why}", roughly(past)));
        }
        Some(why) => history.gaps.push(format!(
            "Past commits go back only {}, as {why}.",
            roughly(past)
        )),
        None => {}
    }
    history.commits_from = Some(start);
    log
}

fn assemble(mut history: History, sample: &Sample, log: &GroupLog, ends: &PastEnds) -> History {
    history.times = ends.times.clone();
    let until = history.until.timestamp_millis();
    let marks: Vec<i64> = history
        .times
        .iter()
        .map(|time| until - time.timestamp_millis())
        .collect();
    let mut all_gaps = Vec::new();
    let mut failed = Vec::new();
    for row in &sample.partitions {
        let logged = log
            .commits
            .get(&row.id.topic)
            .and_then(|topic| topic.get(&row.id.partition));
        let commits = up_to_sample(logged.map_or(&[], Vec::as_slice), row, until);
        let gaps = commits
            .windows(2)
            .rev()
            .take(RHYTHM_COMMITS)
            .map(|pair| pair[0].0 - pair[1].0);
        let gaps: Vec<i64> = gaps.filter(|&gap| gap > 0).collect();
        let commit_interval_ms = median(gaps.clone());
        all_gaps.extend(gaps.into_iter().filter(|_| commit_interval_ms.is_some()));
        let past_ends = ends
            .of(&row.id)
            .and_then(|read| read.map_err(|fault| failed.push((&row.id, fault))).ok());
        let (ends, moves) = (
            past_ends.unwrap_or_default().to_vec(),
            thinned(commits, &marks),
        );
        history.partitions.push(PartitionHistory {
            id: row.id.clone(),
            ends,
            moves,
            commit_interval_ms,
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
    history.earlier_days = ends.earlier_days(&sample.partitions);
    let mut changes = offsets_record::changes(log.membership.iter().rev().cloned());
    changes
        .iter_mut()
        .for_each(|change| change.at = change.at.min(history.until));
    history.changes = changes.split_off(changes.len().saturating_sub(MAX_CHANGES));
    history
}

/// The commits since the last deletion, oldest first. Newer offsets than the sample's came after it
/// or were aborted.
fn up_to_sample(logged: &[Logged], row: &PartitionSample, until: i64) -> Vec<Move> {
    let Some(committed) = row.committed.offset() else {
        return Vec::new();
    };
    let live = logged
        .iter()
        .map_while(|&(time, offset)| Some(Move((until - time).max(0), offset?)));
    let mut commits: Vec<_> = live.skip_while(|commit| commit.1 > committed).collect();
    commits.reverse();
    commits
}

/// Drops repeats of an unchanged offset, and the commits that lie next to no mark and no rewind.
fn thinned(mut commits: Vec<Move>, marks: &[i64]) -> Vec<Move> {
    commits.dedup_by_key(|commit| commit.1);
    let marks_before = |commit: &Move| marks.partition_point(|&mark| mark > commit.0);
    let is_step = |pair: Option<&[Move]>| {
        pair.is_none_or(|pair| {
            marks_before(&pair[0]) != marks_before(&pair[1]) || pair[0].1 > pair[1].1
        })
    };
    let is_kept = |index: usize| {
        index == 0
            || is_step(commits.get(index - 1..=index))
            || is_step(commits.get(index..index + 2))
    };
    (0..commits.len())
        .filter(|&index| is_kept(index))
        .map(|index| commits[index])
        .collect()
}

/// One gap makes no rhythm.
fn median(mut gaps: Vec<i64>) -> Option<i64> {
    gaps.sort_unstable();
    (gaps.len() > 1).then(|| gaps[(gaps.len() - 1) / 2])
}
