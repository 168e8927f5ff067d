//! The settings of the largest topics, and a few offsets and times of their largest partitions.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::cluster::{OffsetAt, OffsetQuery};
use crate::context::{Context, Halt};
use crate::host::threads::together;
use crate::model::admin::Cleanup;
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind};
use crate::model::time::{Timestamp, after, before, between};
use crate::model::words::{code, listed};

pub const MAX_TOPICS: usize = 200;
const MAX_PARTITIONS: usize = 400;
/// The input is that of the records stamped this recently.
pub const WINDOW: Duration = Duration::from_secs(10 * 60);
/// A new log's input is spread over at least this long.
const SHORTEST_WINDOW: Duration = Duration::from_secs(60);
/// How far ahead a producer's clock may be before its stamps count as wrong.
const CLOCK_SKEW: Duration = Duration::from_secs(10 * 60);

/// A topic's partitions with the size of the largest replica of each, the largest first.
pub type Sizes = Vec<(i32, u64)>;

#[derive(Default)]
pub struct Probes {
    pub topics: BTreeMap<String, ProbedTopic>,
    pub gaps: Vec<String>,
}

pub struct ProbedTopic {
    pub cleanup: Cleanup,
    pub logs: BTreeMap<i32, ProbedLog>,
}

pub struct ProbedLog {
    pub bytes: u64,
    /// Of its first record.
    pub age: Option<Duration>,
    /// Compaction has not removed its first record.
    pub has_first_record: bool,
    /// The stamp of the first record that lies in the future.
    pub future: Option<Timestamp>,
    /// Bytes a second. Not known when the stamps are in the future.
    pub input: Option<f64>,
}

/// `topics` are the largest first, and the `answering` brokers gave their sizes.
pub fn take(
    cx: &mut Context,
    topics: &[(&str, Sizes)],
    answering: &BTreeSet<i32>,
) -> Result<Probes, Halt> {
    let topics = &topics[..topics.len().min(MAX_TOPICS)];
    let names: Vec<String> = topics.iter().map(|(name, _)| name.to_string()).collect();
    let (reader, within) = (cx.reader()?, cx.within()?);
    let (layouts, (settings, clock)) = together(
        || reader.topics(&names, within),
        || (reader.topic_settings(&names, within), cx.cluster_clock()),
    );
    let now = clock?.to_cluster(cx.now());

    let (mut probes, mut unread) = (Probes::default(), Vec::new());
    let (mut candidates, mut absent) = (Vec::new(), BTreeSet::new());
    for (((name, sizes), layout), settings) in topics.iter().zip(layouts).zip(settings) {
        let (layout, settings) = match layout.and_then(|layout| Ok((layout, settings?))) {
            Ok(both) => both,
            // Its files stay for a while after it is deleted.
            Err(fault) if fault.kind == FaultKind::NotFound => continue,
            Err(fault) => {
                unread.push((code(name), fault));
                continue;
            }
        };
        let holders = layout.partitions.iter().flat_map(|info| &info.replicas);
        absent.extend(holders.filter(|id| !answering.contains(id)).copied());
        let (cleanup, logs) = (Cleanup::local(&settings), BTreeMap::new());
        (probes.topics).insert(name.to_string(), ProbedTopic { cleanup, logs });
        // A look-up by time in a tiered log can wait for remote storage.
        let is_askable = |partition: i32| {
            let info = layout.partitions.get(partition as usize);
            let leader = info.and_then(|info| info.leader);
            !cleanup.is_tiered && leader.is_some_and(|id| answering.contains(&id))
        };
        let askable = (sizes.iter()).filter(|(number, bytes)| *bytes > 0 && is_askable(*number));
        let ranked = askable.take(MAX_PARTITIONS).enumerate();
        candidates.extend(ranked.map(|(rank, &(number, bytes))| (rank, *name, number, bytes)));
    }
    // Each topic's largest partition, and then the largest of the rest.
    candidates.sort_by_key(|&(rank, .., bytes)| (rank > 0, std::cmp::Reverse(bytes)));
    candidates.truncate(MAX_PARTITIONS);

    let times = [
        Timestamp::UNIX_EPOCH,
        before(now, WINDOW),
        after(now, CLOCK_SKEW),
    ];
    let [oldest, recent, future] = times.map(OffsetQuery::Time);
    let each = [OffsetQuery::Start, oldest, recent, future, OffsetQuery::End];
    let queries = candidates.iter().flat_map(|&(_, name, number, _)| {
        each.map(|query| (TopicPartition::new(name, number), query))
    });
    let answers = reader.offsets(&Vec::from_iter(queries), cx.within()?);
    for (&(_, name, number, bytes), answers) in candidates.iter().zip(answers.as_chunks::<5>().0) {
        if let Some(fault) = answers.iter().find_map(|it| it.as_ref().err()) {
            unread.push((code(TopicPartition::new(name, number)), fault.clone()));
        } else if let Some(topic) = probes.topics.get_mut(name) {
            let found = answers.clone().map(|it| it.ok().flatten());
            topic.logs.insert(number, ProbedLog::new(bytes, found, now));
        }
    }
    probes.note(&unread, &absent);
    Ok(probes)
}

impl Probes {
    fn note(&mut self, unread: &[(String, Fault)], absent: &BTreeSet<i32>) {
        if !absent.is_empty() {
            self.gaps.push(format!(
                "The replicas on broker {} are not counted.",
                listed(absent.iter().map(i32::to_string))
            ));
        }
        if let Some((_, fault)) = unread.first() {
            self.gaps.push(format!(
                "The growth and retention of {} are not known: {fault}.",
                listed(unread.iter().map(|(place, _)| place.clone()))
            ));
        }
    }
}

impl ProbedLog {
    fn new(bytes: u64, found: [Option<OffsetAt>; 5], now: Timestamp) -> Self {
        let [start, oldest, recent, future, end] = found;
        let [start, end] = [start, end].map(|bound| bound.map_or(0, |it| it.offset));
        let age = oldest.and_then(|it| it.time).map(|at| between(at, now));
        let written = recent.map_or(0, |first| (end - first.offset).max(0));
        let share = written as f64 / (end - start).max(1) as f64;
        let window = match age.filter(|_| recent == oldest) {
            Some(age) => age.clamp(SHORTEST_WINDOW, WINDOW),
            None => WINDOW,
        };
        Self {
            bytes,
            age,
            has_first_record: oldest.is_some_and(|it| it.offset == start),
            future: future.and_then(|it| it.time),
            input: (future.is_none() || future != recent)
                .then(|| bytes as f64 * share / window.as_secs_f64()),
        }
    }
}
