//! Reads ranges of records.

use std::collections::{BTreeMap, VecDeque};

use super::client::{Client, TICK};
use super::faults::{Subject, is_leadership, is_passing};
use super::ffi::{Code, Fetcher, Role};
use super::handle::Handle;
use crate::cluster::deadline::Deadline;
use crate::cluster::{Fetched, OffsetQuery, RecordRange};
use crate::model::partition::TopicPartition;
use crate::model::reading::Reading;
use crate::model::record::Record;

/// Bounds on what is asked of one partition in one fetch. A larger batch still arrives whole.
const FETCH_BYTES: (usize, usize) = (64 * 1024, 1024 * 1024);
const GUESSED_RECORD_BYTES: usize = 4096;

impl Client {
    pub fn records(&self, ranges: &[RecordRange], deadline: Deadline) -> Vec<Reading<Fetched>> {
        // Isolation is a setting of the handle. The handles connect while the logs' bounds are read.
        let handles = [false, true].map(|committed_only| {
            let ranges: Vec<&RecordRange> = ranges.iter().filter(|it| it.committed_only == committed_only).collect();
            (!ranges.is_empty()).then(|| self.open_fetcher(&ranges, committed_only))
        });
        let mut reads = self.plan(ranges, deadline);
        let (committed, uncommitted) =
            reads.iter_mut().filter(|it| it.is_open()).partition(|it| it.range.committed_only);
        std::thread::scope(|scope| {
            for (handle, reads) in handles.iter().zip::<[Vec<&mut Read>; 2]>([uncommitted, committed]) {
                match handle {
                    Some(Ok(handle)) => drop(scope.spawn(|| fetch(handle, reads, deadline))),
                    Some(Err(fault)) => reads.into_iter().for_each(|read| read.outcome = Err(fault.clone())),
                    None => {}
                }
            }
        });
        reads.into_iter().map(Read::finish).collect()
    }

    fn open_fetcher(&self, ranges: &[&RecordRange], committed_only: bool) -> Reading<Handle> {
        let wanted = |it: &&RecordRange| it.budget.bytes.min(it.budget.records.saturating_mul(GUESSED_RECORD_BYTES));
        let bytes = ranges.iter().map(wanted).max().unwrap_or(0).clamp(FETCH_BYTES.0, FETCH_BYTES.1).to_string();
        let settings = [
            ("isolation.level", if committed_only { "read_committed" } else { "read_uncommitted" }),
            ("enable.auto.commit", "false"),
            ("enable.auto.offset.store", "false"),
            ("auto.offset.reset", "error"),
            ("enable.partition.eof", "true"),
            ("max.partition.fetch.bytes", &bytes),
            ("fetch.max.bytes", "8388608"),
            ("queued.max.messages.kbytes", "16384"),
            ("queued.min.messages", "10000"),
            ("fetch.wait.max.ms", "10"),
            ("fetch.queue.backoff.ms", "5"),
            ("fetch.error.backoff.ms", "100"),
            ("enable.sparse.connections", "false"),
        ];
        self.open(Role::Consumer, &settings)
    }

    /// Checks each range against its log first. A fetch says nothing of a denied topic, a missing leader or a start
    /// behind an open transaction: it only waits.
    fn plan<'r>(&self, ranges: &'r [RecordRange], deadline: Deadline) -> Vec<Read<'r>> {
        let bounds = |range: &RecordRange| {
            let visible_end = if range.committed_only { OffsetQuery::StableEnd } else { OffsetQuery::End };
            [OffsetQuery::Start, OffsetQuery::End, visible_end].map(|query| (range.partition.clone(), query))
        };
        let queries: Vec<_> = ranges.iter().flat_map(bounds).collect();
        // A silent broker must leave time to fetch from the others.
        let answers = self.offsets(&queries, deadline.at_most(deadline.left() * 3 / 4));
        let plan = |(range, answers): (&'r RecordRange, &[_])| {
            let subject = Subject::CLUSTER.on(&range.partition);
            let bound = |index: usize| {
                let answer: &Reading<Option<crate::cluster::OffsetAt>> = &answers[index];
                answer.clone()?.map(|at| at.offset).ok_or_else(|| subject.unanswered())
            };
            let until = bound(0).and_then(|start| match (start..=bound(1)?).contains(&range.from) {
                true => Ok(range.until.min(bound(2)?)),
                false => Err(subject.fault(Code::OffsetOutOfRange)),
            });
            let outcome = until.clone().map(|until| Fetched {
                records: Vec::new(),
                complete: until <= range.from,
                ends_early: until < range.until,
            });
            Read { range, until: until.unwrap_or(0), bytes: 0, outcome }
        };
        ranges.iter().zip(answers.chunks(3)).map(plan).collect()
    }
}

struct Read<'r> {
    range: &'r RecordRange,
    until: i64,
    bytes: usize,
    outcome: Reading<Fetched>,
}

impl Read<'_> {
    fn is_open(&self) -> bool {
        self.outcome.as_ref().is_ok_and(|fetched| !fetched.complete)
    }

    fn subject(&self) -> Subject<'_> {
        Subject::CLUSTER.on(&self.range.partition).needing("READ")
    }

    /// True when the range needs nothing more.
    fn take(&mut self, offset: i64, message: Result<Record, Code>) -> bool {
        let Ok(fetched) = &mut self.outcome else { return true };
        match message {
            Ok(record) if record.offset < self.until => {
                fetched.complete = record.offset + 1 == self.until;
                self.bytes += size(&record);
                fetched.records.push(record);
                fetched.complete
                    || fetched.records.len() >= self.range.budget.records
                    || self.bytes >= self.range.budget.bytes
            }
            Ok(_) | Err(Code::PartitionEOF) => {
                fetched.complete = true;
                fetched.ends_early |= offset < self.until;
                true
            }
            Err(error) if is_passing(error) || is_leadership(error) => false,
            Err(error) => {
                self.outcome = Err(self.subject().fault(error));
                true
            }
        }
    }

    fn finish(self) -> Reading<Fetched> {
        match &self.outcome {
            Ok(Fetched { records, complete: false, .. }) if records.is_empty() => {
                Err(self.subject().fault(Code::OperationTimedOut))
            }
            _ => self.outcome,
        }
    }
}

fn size(record: &Record) -> usize {
    let length = |bytes: &Option<Vec<u8>>| bytes.as_ref().map_or(0, Vec::len);
    let headers: usize = record.headers.iter().map(|header| header.name.len() + length(&header.value)).sum();
    length(&record.key) + length(&record.value) + headers
}

/// All partitions are read at once, and the ranges of one partition in turn.
fn fetch(handle: &Handle, reads: Vec<&mut Read>, deadline: Deadline) {
    let mut fetcher = Fetcher::new(handle.native());
    let mut queues: BTreeMap<TopicPartition, VecDeque<&mut Read>> = BTreeMap::new();
    reads.into_iter().for_each(|read| queues.entry(read.range.partition.clone()).or_default().push_back(read));
    queues.retain(|partition, queue| fetcher.start(partition, queue[0].range.from));
    while !queues.is_empty() && !deadline.passed() {
        let Some((partition, offset, message)) = fetcher.next(deadline.left().min(TICK)) else { continue };
        let Some(queue) = queues.get_mut(&partition) else { continue };
        if queue[0].take(offset, message) {
            queue.pop_front();
            fetcher.stop(&partition);
            if !queue.front().is_some_and(|next| fetcher.start(&partition, next.range.from)) {
                queues.remove(&partition);
            }
        }
    }
}
