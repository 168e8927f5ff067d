//! A topic's layout, contents and input, and the groups that read it.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::group_scan;
use super::readers::{Group, Groups};
use super::topics::{leader_sizes, partition_ids, read_topic};
use crate::cluster::{Budget, OffsetQuery, RecordRange, only};
use crate::context::{Context, Halt};
use crate::model::admin::own_settings;
use crate::model::group::GroupState;
use crate::model::partition::TopicPartition;
use crate::model::reading::Reading;
use crate::model::time::{Timestamp, after, before, between};
use crate::model::topic::TopicInfo;

/// The last offsets may hold transaction markers, which are not records.
const TAIL: Budget = Budget {
    records: 8,
    bytes: 8 << 20,
};

/// How long the log ends are watched, to test the records' stamps against.
pub const WATCH: Duration = Duration::from_secs(2);

/// How far ahead a producer's clock may be before its stamps are distrusted.
const CLOCK_SKEW: Duration = Duration::from_secs(30);

#[derive(Serialize, JsonSchema)]
pub struct InspectedTopic {
    /// Its name.
    pub topic: String,
    /// The offsets between log starts and log ends: an upper bound on its records.
    pub records: Option<i64>,
    /// The size of one copy.
    pub bytes: Option<u64>,
    /// Records a second.
    pub rate: Option<f64>,
    /// The busiest partition's input, as a multiple of an even share.
    pub skew: Option<f64>,
    /// Those set on the topic itself, by name.
    pub settings: Option<BTreeMap<String, String>>,
    pub partitions: Vec<InspectedPartition>,
    /// Their `uncommitted_partitions` hold records, and are not in their `lag`.
    pub groups: Vec<ReadingGroup>,
    /// What could not be seen, a sentence each.
    pub gaps: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct InspectedPartition {
    pub partition: i32,
    pub leader: Option<i32>,
    pub replicas: Vec<i32>,
    pub in_sync: Vec<i32>,
    pub log_start: Option<i64>,
    pub log_end: Option<i64>,
    pub earliest: Option<Timestamp>,
    pub latest: Option<Timestamp>,
    pub bytes: Option<u64>,
    pub rate: Option<f64>,
    /// Its stamps are not the times of arrival, so its rate is that at which its log end moved.
    #[serde(skip)]
    pub is_watched: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct ReadingGroup {
    pub group: String,
    pub state: Option<GroupState>,
    pub members: Option<usize>,
    pub lag: Option<i64>,
    pub uncommitted_partitions: usize,
}

pub fn inspect(cx: &mut Context, name: String, window: Duration) -> Result<InspectedTopic, Halt> {
    let (topic, mut gaps) = (read_topic(cx, &name)?, Vec::new());
    // Commits are read before log ends, so that a lag is never negative.
    let groups = Groups::all(cx.reader()?, cx.within()?)?;
    gaps.extend(group_scan::hidden_groups(cx.reader()?, cx.within()?));
    let partitions = partitions(cx, &topic, window, &mut gaps)?;
    let settings = only(
        cx.reader()?
            .topic_settings(std::slice::from_ref(&name), cx.within()?),
    );
    let rate: Option<f64> = partitions.iter().map(|row| row.rate).sum();
    let busiest = partitions
        .iter()
        .filter_map(|row| row.rate)
        .reduce(f64::max);
    Ok(InspectedTopic {
        records: partitions.iter().try_fold(0_i64, |sum, row| {
            Some(sum.saturating_add(row.log_end? - row.log_start?))
        }),
        bytes: partitions
            .iter()
            .try_fold(0_u64, |sum, row| Some(sum.saturating_add(row.bytes?))),
        skew: rate
            .filter(|rate| *rate > 0.0)
            .zip(busiest)
            .map(|(all, most)| most / all * partitions.len() as f64),
        settings: known("Settings", vec![settings], &mut gaps)
            .swap_remove(0)
            .as_ref()
            .map(own_settings),
        groups: groups
            .reading(&name)
            .map(|group| reader(group, &name, &partitions))
            .collect(),
        gaps: [gaps, groups.gaps].concat(),
        topic: name,
        rate,
        partitions,
    })
}

/// Notes the first fault among the readings.
fn known<T>(what: &str, readings: Vec<Reading<T>>, gaps: &mut Vec<String>) -> Vec<Option<T>> {
    gaps.extend(
        readings
            .iter()
            .find_map(|it| it.as_ref().err())
            .map(|fault| format!("{what} are not all known: {fault}.")),
    );
    readings.into_iter().map(Result::ok).collect()
}

fn partitions(
    cx: &mut Context,
    topic: &TopicInfo,
    window: Duration,
    gaps: &mut Vec<String>,
) -> Result<Vec<InspectedPartition>, Halt> {
    let ends: Vec<_> = partition_ids(topic)
        .map(|id| (id, OffsetQuery::End))
        .collect();
    let (earlier_ends, watched_from) = (cx.reader()?.offsets(&ends, cx.within()?), cx.now());
    cx.sleep(WATCH)?;
    let since = before(cx.now(), window);
    let times = [Timestamp::UNIX_EPOCH, since].map(OffsetQuery::Time);
    let queries = [OffsetQuery::Start, times[0], times[1], OffsetQuery::End];
    let asked: Vec<_> = partition_ids(topic)
        .flat_map(|id| queries.map(|query| (id.clone(), query)))
        .collect();
    let offsets = known("Offsets", cx.reader()?.offsets(&asked, cx.within()?), gaps);
    let watched = between(watched_from, cx.now());
    let sizes = known("Sizes", leader_sizes(cx, topic)?, gaps);
    let rows = topic
        .partitions
        .iter()
        .zip(offsets.as_chunks().0)
        .zip(sizes);
    let rows = rows.map(|((info, [start, oldest, recent, end]), bytes)| {
        let [log_start, log_end] =
            [start, end].map(|bound| bound.flatten().map(|found| found.offset));
        let written = recent
            .zip(log_end)
            .map(|(first, end)| first.map_or(0, |first| (end - first.offset).max(0)));
        InspectedPartition {
            partition: info.partition,
            leader: info.leader,
            replicas: info.replicas.clone(),
            in_sync: info.in_sync.clone(),
            log_start,
            log_end,
            earliest: oldest.flatten().and_then(|found| found.time),
            latest: None,
            bytes,
            rate: written.map(|written| written as f64 / window.as_secs_f64()),
            is_watched: false,
        }
    });
    let mut rows: Vec<InspectedPartition> = rows.collect();
    let tails = rows.iter_mut().filter_map(|row| {
        let (partition, until) = (
            TopicPartition::new(&topic.topic, row.partition),
            row.log_end?,
        );
        let from = row
            .log_start
            .filter(|start| *start < until)?
            .max(until - TAIL.records as i64);
        Some((
            RecordRange {
                partition,
                from,
                until,
                committed_only: false,
                budget: TAIL,
            },
            row,
        ))
    });
    let (ranges, filled): (Vec<_>, Vec<_>) = tails.unzip();
    let tails = known(
        "The latest records' times",
        cx.reader()?.records(&ranges, cx.within()?),
        gaps,
    );
    for (row, tail) in filled.into_iter().zip(tails) {
        row.latest = tail.and_then(|tail| tail.records.last()?.time);
    }
    let future = after(cx.now(), CLOCK_SKEW);
    for ((row, earlier), [_, _, recent, _]) in
        rows.iter_mut().zip(earlier_ends).zip(offsets.as_chunks().0)
    {
        let arrived = earlier
            .ok()
            .flatten()
            .zip(row.log_end)
            .map(|(earlier, end)| (end - earlier.offset).max(0));
        let first_stamp = recent.flatten().and_then(|found| found.time);
        let is_ahead = [first_stamp, row.latest]
            .into_iter()
            .flatten()
            .any(|stamp| stamp > future);
        // As when a producer replays old events.
        let is_behind = arrived > Some(0)
            && row
                .latest
                .map_or(row.rate == Some(0.0), |stamp| stamp < since);
        if is_ahead || is_behind {
            (row.rate, row.is_watched) = (
                arrived.map(|arrived| arrived as f64 / watched.as_secs_f64()),
                true,
            );
        }
    }
    Ok(rows)
}

/// The lag is over the partitions that have a commit, and unknown when none has.
fn reader(group: &Group, topic: &str, partitions: &[InspectedPartition]) -> ReadingGroup {
    let lags = partitions.iter().filter_map(|row| {
        let commit = *group
            .commits
            .get(&TopicPartition::new(topic, row.partition))?;
        Some(
            row.log_start
                .zip(row.log_end)
                .map(|(start, end)| (end - commit.max(start)).max(0)),
        )
    });
    let lag = lags
        .reduce(|sum, lag| Some(sum?.saturating_add(lag?)))
        .flatten();
    let uncommitted = partitions.iter().filter(|row| {
        row.log_start != row.log_end
            && !group
                .commits
                .contains_key(&TopicPartition::new(topic, row.partition))
    });
    ReadingGroup {
        uncommitted_partitions: uncommitted.count(),
        group: group.name.clone(),
        state: group.info.as_ref().map(|info| info.state),
        members: group.members(),
        lag,
    }
}
