//! Reads the first or the last records of many partitions, in bounded memory and time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;
use std::time::Duration;

use super::listing::{Contents, Listed};
use crate::cluster::{Budget, OffsetQuery, Reader, RecordRange};
use crate::context::{Context, Halt};
use crate::model::digest::Salt;
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind};
use crate::model::time::{Timestamp, after, spell_duration};
use crate::schema_registry::Decoder;

/// Fetched in one round, and kept between rounds.
pub const MEMORY: usize = 64 << 20;
const MAX_AT_ONCE: usize = 200;
const PAGE_RECORDS: usize = 10_000;
/// For one look through a topic, which compaction or aborted transactions can make long.
const PATIENCE: Duration = Duration::from_secs(120);
/// How much further back each look for the last records reaches.
const WIDENING: i64 = 4;

/// Offsets by partition.
pub type Spans = BTreeMap<i32, Range<i64>>;
type Found = BTreeMap<i32, Vec<Listed>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    First,
    Last,
}

pub struct Scanner<'a> {
    pub reader: &'a dyn Reader,
    pub topic: &'a str,
    pub contents: Contents,
    pub salt: Salt,
    pub decoder: Decoder<'a>,
    pub committed_only: bool,
    /// The partitions that could not be read, or not to the end.
    pub faults: BTreeMap<i32, Fault>,
}

impl Scanner<'_> {
    /// An offset for each partition that answers. A time with no later record gives none.
    pub fn offsets(
        &mut self,
        cx: &Context,
        partitions: impl Iterator<Item = i32>,
        query: OffsetQuery,
    ) -> Result<BTreeMap<i32, Option<i64>>, Halt> {
        let queries: Vec<_> = partitions
            .map(|partition| (TopicPartition::new(self.topic, partition), query))
            .collect();
        let mut offsets = BTreeMap::new();
        for ((id, _), answer) in queries
            .iter()
            .zip(self.reader.offsets(&queries, cx.within()?))
        {
            match answer {
                Ok(found) => drop(offsets.insert(id.partition, found.map(|found| found.offset))),
                Err(fault) => drop(self.faults.insert(id.partition, fault)),
            }
        }
        Ok(offsets)
    }

    pub fn visible_end(&self) -> OffsetQuery {
        if self.committed_only {
            OffsetQuery::StableEnd
        } else {
            OffsetQuery::End
        }
    }

    /// What can be read of each partition now.
    pub fn logs(&mut self, cx: &Context, partitions: &[i32]) -> Result<Spans, Halt> {
        let starts = self.offsets(cx, partitions.iter().copied(), OffsetQuery::Start)?;
        let ends = self.offsets(cx, starts.keys().copied(), self.visible_end())?;
        Ok(ends
            .into_iter()
            .filter_map(|(partition, end)| Some((partition, starts[&partition]?..end?)))
            .collect())
    }

    /// Each log from its first record that is stamped at or after the time.
    pub fn since(&mut self, cx: &Context, logs: &Spans, time: Timestamp) -> Result<Spans, Halt> {
        let firsts = self.offsets(cx, logs.keys().copied(), OffsetQuery::Time(time))?;
        let spans = firsts.into_iter().map(|(partition, first)| {
            let end = logs[&partition].end;
            (partition, first.map_or(end, |first| first.min(end))..end)
        });
        Ok(spans.collect())
    }

    /// At most `count` records of all the spans together, oldest first.
    pub fn read(
        &mut self,
        cx: &Context,
        spans: &Spans,
        count: usize,
        keep: Keep,
    ) -> Result<Vec<Listed>, Halt> {
        let deadline = after(cx.now(), PATIENCE);
        let spans: Vec<_> = spans
            .clone()
            .into_iter()
            .filter(|(_, span)| !span.is_empty())
            .collect();
        let at_once = (MEMORY / (count * self.contents.max_bytes).max(1)).clamp(1, MAX_AT_ONCE);
        let mut kept = Vec::new();
        for batch in spans.chunks(at_once) {
            let batch = batch.iter().cloned().collect();
            let found = match keep {
                Keep::First => self.forward(cx, batch, count, keep, deadline)?,
                Keep::Last => self.backward(cx, batch, count, deadline)?,
            };
            kept = merge(
                std::iter::once(kept).chain(found.into_values()),
                count,
                keep,
            );
        }
        Ok(kept)
    }

    /// Up to `count` records of each span.
    fn forward(
        &mut self,
        cx: &Context,
        mut open: Spans,
        count: usize,
        keep: Keep,
        deadline: Timestamp,
    ) -> Result<Found, Halt> {
        let mut found = Found::new();
        while !open.is_empty() {
            if cx.now() > deadline {
                let late = Fault::new(
                    FaultKind::Timeout,
                    format!("reading took over {}", spell_duration(PATIENCE)),
                );
                for partition in open.into_keys() {
                    self.faults.insert(partition, late.clone());
                    found.remove(&partition);
                }
                break;
            }
            let ranges = open.iter().map(|(partition, span)| {
                let lacking = count - found.get(partition).map_or(0, Vec::len);
                let records = if keep == Keep::First {
                    lacking
                } else {
                    PAGE_RECORDS
                };
                RecordRange {
                    partition: TopicPartition::new(self.topic, *partition),
                    from: span.start,
                    until: span.end,
                    committed_only: self.committed_only,
                    budget: Budget {
                        records,
                        bytes: MEMORY / open.len(),
                    },
                }
            });
            let ranges: Vec<_> = ranges.collect();
            open.clear();
            for (range, page) in ranges
                .iter()
                .zip(self.reader.records(&ranges, cx.within()?))
            {
                let partition = range.partition.partition;
                let Ok(page) = page.map_err(|fault| self.faults.insert(partition, fault)) else {
                    continue;
                };
                let records = found.entry(partition).or_default();
                let newest = &page.records[page.records.len().saturating_sub(count)..];
                records.extend(newest.iter().map(|record| {
                    self.contents
                        .list(partition, record, &self.salt, &self.decoder)
                }));
                records.drain(..records.len().saturating_sub(count));
                let wants_more = !page.complete && (keep == Keep::Last || records.len() < count);
                let rest = page.records.last().map(|last| last.offset + 1..range.until);
                open.extend(
                    rest.filter(|rest| wants_more && !rest.is_empty())
                        .map(|rest| (partition, rest)),
                );
            }
        }
        Ok(found)
    }

    /// Markers and compaction leave offsets with no record, so the last `count` offsets may not be
    /// enough.
    fn backward(
        &mut self,
        cx: &Context,
        mut unread: Spans,
        count: usize,
        deadline: Timestamp,
    ) -> Result<Found, Halt> {
        let (mut found, mut width) = (Found::new(), count as i64);
        while !unread.is_empty() {
            let windows = unread.iter_mut().map(|(&partition, span)| {
                let window = span.start.max(span.end.saturating_sub(width))..span.end;
                span.end = window.start;
                (partition, window)
            });
            for (partition, earlier) in
                self.forward(cx, windows.collect(), count, Keep::Last, deadline)?
            {
                found.entry(partition).or_default().splice(..0, earlier);
            }
            unread.retain(|partition, span| {
                let lacks = found
                    .get(partition)
                    .is_none_or(|records| records.len() < count);
                lacks && !span.is_empty() && !self.faults.contains_key(partition)
            });
            width = width.saturating_mul(WIDENING);
        }
        Ok(found)
    }
}

/// Interleaves lists by time. Each keeps its own order, whatever its producers' clocks said.
fn merge(lists: impl Iterator<Item = Vec<Listed>>, count: usize, keep: Keep) -> Vec<Listed> {
    let mut lists: Vec<Vec<Listed>> = lists.collect();
    if keep == Keep::First {
        lists.iter_mut().for_each(|list| list.reverse());
    }
    let sign = if keep == Keep::First { 1 } else { -1 };
    let rank = |list: &[Listed], index: usize| {
        let next = list.last()?;
        let time = next.time.map_or(0, |time| time.timestamp_millis());
        Some(Reverse((
            sign * time,
            sign * i64::from(next.partition),
            index,
        )))
    };
    let mut heads: BinaryHeap<_> = lists
        .iter()
        .enumerate()
        .filter_map(|(index, list)| rank(list, index))
        .collect();
    let mut merged = Vec::new();
    while let Some(Reverse((.., index))) = heads.pop().filter(|_| merged.len() < count) {
        merged.extend(lists[index].pop());
        heads.extend(rank(&lists[index], index));
    }
    if keep == Keep::Last {
        merged.reverse();
    }
    merged
}
