//! Reads `__consumer_offsets` backwards, within bounds on time and bytes.

use std::ops::ControlFlow;
use std::time::Duration;

use super::logs::offset;
use crate::cluster::deadline::Deadline;
use crate::cluster::{Budget, OffsetQuery, Reader, RecordRange, only};
use crate::model::group::{OFFSETS_TOPIC, Placement};
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::record::Record;
use crate::model::time::Timestamp;

/// What one round holds in memory, over all partitions.
const ROUND: Budget = Budget {
    records: 40_000,
    bytes: 16 << 20,
};
const FIRST_CHUNK: i64 = 20_000;
const MAX_BYTES: usize = 512 << 20;
/// Transaction markers leave short holes between records written moments apart. Compaction leaves
/// the others.
const LONGEST_MARKER_RUN: i64 = 4;

pub struct OffsetsLog<'a> {
    reader: &'a dyn Reader,
    partitions: usize,
    placement: Placement,
}

/// What to read. No new round starts after `patience`.
pub struct Scan {
    pub from: Option<Timestamp>,
    /// Only records from before this time.
    pub before: Option<Timestamp>,
    /// Leaves out aborted commits, and reads on through compacted parts.
    pub settled_only: bool,
    pub patience: Duration,
}

/// How far back a scan got without missing a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Whole,
    /// Older records were compacted away or deleted.
    Compacted(Timestamp),
    /// The time or the bytes ran out.
    Bounded(Timestamp),
}

struct Cursor {
    partition: TopicPartition,
    floor: i64,
    until: i64,
    chunk: i64,
    /// Whether the floor is a log start that retention or a purge has moved.
    is_truncated: bool,
    oldest: Option<(i64, Timestamp)>,
    outcome: Option<Reading<Reach>>,
}

impl<'a> OffsetsLog<'a> {
    /// Reading a denied topic gives no records and no error, so it is described first.
    pub fn open(reader: &'a dyn Reader, deadline: Deadline) -> Reading<Self> {
        let mut topic = only(reader.topics(&[OFFSETS_TOPIC.into()], deadline.half()));
        if let Some(fault) = topic
            .as_mut()
            .err()
            .filter(|it| it.kind == FaultKind::Denied)
        {
            fault.detail += ", and history needs READ on it";
        }
        match topic?.partitions.len() {
            0 => Err(Fault::new(FaultKind::NotFound, "the cluster hides it")),
            count => Ok(Self {
                reader,
                partitions: count,
                placement: Placement::of(&reader.cluster(deadline.half())?.id),
            }),
        }
    }

    pub fn partition_of(&self, group: &str) -> i32 {
        self.placement.partition(group, self.partitions)
    }

    /// Visits each partition's records, the newest first, and says for each how far back that got.
    pub fn scan(
        &self,
        partitions: &[i32],
        scan: &Scan,
        deadline: Deadline,
        mut visit: impl FnMut(&Record, Timestamp) -> ControlFlow<()>,
    ) -> Vec<Reading<Reach>> {
        let patience = Deadline::after(scan.patience);
        let mut cursors = self.cursors(partitions, scan, deadline);
        let mut bytes = 0;
        loop {
            let mut open: Vec<_> = cursors
                .iter_mut()
                .filter(|cursor| cursor.outcome.is_none())
                .collect();
            let Some(most) = ROUND.records.checked_div(open.len()) else {
                break;
            };
            let budget = Budget {
                records: most.max(1),
                bytes: ROUND.bytes / open.len(),
            };
            let ranges: Vec<_> = open
                .iter()
                .map(|cursor| cursor.next_range(budget, scan.settled_only))
                .collect();
            let answers = self.reader.records(&ranges, deadline.left());
            for ((cursor, range), answer) in open.iter_mut().zip(&ranges).zip(answers) {
                match answer {
                    Ok(fetched) if fetched.complete => {
                        bytes += fetched.records.iter().map(size).sum::<usize>();
                        cursor.advance(range.from, &fetched.records, scan, &mut visit);
                    }
                    // The newest records of the range are the ones missing, so a shorter range is
                    // tried.
                    Ok(fetched) if range.until - range.from > 1 => {
                        cursor.chunk = (fetched.records.len() as i64 / 2).max(1)
                    }
                    Ok(_) => cursor.give_up(None),
                    Err(fault) => cursor.give_up(Some(fault)),
                }
            }
            if patience.left().is_zero() || deadline.left().is_zero() || bytes >= MAX_BYTES {
                open.into_iter()
                    .filter(|cursor| cursor.outcome.is_none())
                    .for_each(|cursor| cursor.give_up(None));
            }
        }
        cursors
            .into_iter()
            .filter_map(|cursor| cursor.outcome)
            .collect()
    }

    fn cursors(&self, partitions: &[i32], scan: &Scan, deadline: Deadline) -> Vec<Cursor> {
        let time = |time: Option<Timestamp>, otherwise| time.map_or(otherwise, OffsetQuery::Time);
        let visible_end = if scan.settled_only {
            OffsetQuery::StableEnd
        } else {
            OffsetQuery::End
        };
        let (start, end) = (OffsetQuery::Start, OffsetQuery::End);
        let asked = [
            start,
            end,
            visible_end,
            time(scan.from, start),
            time(scan.before, end),
        ];
        let ids = || {
            partitions
                .iter()
                .map(|&partition| TopicPartition::new(OFFSETS_TOPIC, partition))
        };
        let queries: Vec<_> = ids()
            .flat_map(|id| asked.map(|query| (id.clone(), query)))
            .collect();
        let answers = self.reader.offsets(&queries, deadline.half());
        let cursor = |(partition, answers): (TopicPartition, &[_; 5])| {
            let [start, end, visible_end, from, before] = answers.clone();
            let bounds = || {
                let (start, end) = (offset(start)?, offset(end)?);
                let until = before?.map_or(end, |found| found.offset);
                if offset(visible_end)? < until.min(end) && scan.settled_only {
                    let detail = "an open transaction hides the commits of that time; try again \
                                  once it has ended";
                    return Err(Fault::new(FaultKind::PendingTransaction, detail));
                }
                // A few records more are read, so that a hole right at the start shows too.
                let floor = from?.map_or(until, |found| {
                    (found.offset - LONGEST_MARKER_RUN * 2).max(start)
                });
                Ok((floor, until, start > 0 && floor == start))
            };
            let bounds = bounds();
            let &(floor, until, is_truncated) = bounds.as_ref().unwrap_or(&(0, 0, false));
            let outcome = (floor >= until).then(|| bounds.map(|_| Reach::Whole));
            Cursor {
                partition,
                floor,
                until,
                chunk: FIRST_CHUNK,
                is_truncated,
                oldest: None,
                outcome,
            }
        };
        ids().zip(answers.as_chunks().0).map(cursor).collect()
    }
}

impl Cursor {
    fn next_range(&self, budget: Budget, committed_only: bool) -> RecordRange {
        // One record short of the budget, so that reaching it always means that the range was cut.
        let length = self.chunk.min(budget.records as i64 - 1).max(1);
        let from = (self.until - length).max(self.floor);
        RecordRange {
            partition: self.partition.clone(),
            from,
            until: self.until,
            committed_only,
            budget,
        }
    }

    fn advance(
        &mut self,
        from: i64,
        records: &[Record],
        scan: &Scan,
        visit: &mut impl FnMut(&Record, Timestamp) -> ControlFlow<()>,
    ) {
        for (record, time) in records
            .iter()
            .rev()
            .filter_map(|record| Some((record, record.time?)))
        {
            if let Some((newer, newer_time)) = self.oldest.filter(|_| !scan.settled_only) {
                let is_hole = newer - record.offset > LONGEST_MARKER_RUN + 1
                    && (newer_time - time).num_seconds() > 0;
                if is_hole && Some(newer_time) > scan.from {
                    self.outcome = Some(Ok(Reach::Compacted(newer_time)));
                    return;
                }
            }
            self.oldest = Some((record.offset, time));
            if Some(time) >= scan.from && visit(record, time).is_break() {
                self.outcome = Some(Ok(Reach::Bounded(time)));
                return;
            }
        }
        (self.until, self.chunk) = (from, self.chunk.saturating_mul(4));
        if from <= self.floor {
            let starts_late = |&(offset, time): &(i64, Timestamp)| {
                Some(time) > scan.from
                    && (self.is_truncated || offset - self.floor > LONGEST_MARKER_RUN)
            };
            let reach = self
                .oldest
                .filter(starts_late)
                .map_or(Reach::Whole, |(_, time)| Reach::Compacted(time));
            self.outcome = Some(Ok(reach));
        }
    }

    /// What was read until now still counts.
    fn give_up(&mut self, fault: Option<Fault>) {
        let nothing =
            || fault.unwrap_or_else(|| Fault::new(FaultKind::Timeout, "no record came in time"));
        self.outcome = Some(
            self.oldest
                .map(|(_, time)| Reach::Bounded(time))
                .ok_or_else(nothing),
        );
    }
}

fn size(record: &Record) -> usize {
    record.key.iter().chain(&record.value).map(Vec::len).sum()
}
