//! Looks through a topic for the records that match, within a bound.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bstr::ByteSlice;

use super::listing::Listed;
use super::scan::{Scanner, Spans};
use crate::cluster::{Budget, Fetched, RecordRange};
use crate::context::{Context, Halt};
use crate::model::admin::PARTITIONERS;
use crate::model::partition::TopicPartition;
use crate::model::payload::Decoded;
use crate::model::reading::{Fault, FaultKind};
use crate::model::record::Record;
use crate::model::time::{Timestamp, after};
use crate::model::words::{code, counted, number};
use crate::schema_registry::Decoder;

/// Over all the partitions of one round.
const ROUND: Budget = Budget {
    records: 50_000,
    bytes: 32 << 20,
};
const MAX_AT_ONCE: usize = 100;
/// Stamps need not rise, so a partition is left only after so many in a row are too late.
pub const LATE_IN_A_ROW: usize = 1000;

/// A record must match all that are given.
pub struct Filter<'a> {
    pub key: Option<&'a str>,
    /// Its name, and its value if that matters.
    pub header: Option<(&'a str, Option<&'a str>)>,
    pub text: Option<&'a str>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

#[derive(Clone, Copy)]
pub struct Bound {
    pub matches: usize,
    pub records: usize,
    pub time: Duration,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reached {
    Matches,
    Records,
    Time,
}

#[derive(Default)]
pub struct Search {
    pub found: Vec<Listed>,
    pub searched: usize,
    /// What is yet to be searched.
    pub rest: Spans,
    pub reached: Option<Reached>,
    /// Some partition was left before its end, past `until`.
    pub passed_until: bool,
    /// Where the usual partitioners put the key.
    pub homes: BTreeSet<i32>,
    late: BTreeMap<i32, usize>,
}

impl Filter<'_> {
    fn matches(&self, record: &Record, decoder: &Decoder) -> bool {
        // As it is written, or as its schema shows it.
        let holds = |part: &Option<Vec<u8>>, test: &dyn Fn(&[u8]) -> bool| {
            part.as_deref().is_some_and(|bytes| {
                test(bytes)
                    || matches!(decoder.decode(bytes), Some(Decoded::Json { text, .. })
                        if test(text.as_bytes()) || test(text.trim_matches('"').as_bytes()))
            })
        };
        let has_header = |(name, value): (&str, Option<&str>)| {
            let mut named = record.headers.iter().filter(|it| it.name == name);
            named.any(|it| value.is_none_or(|value| it.value.as_deref() == Some(value.as_bytes())))
        };
        let has_text = |text: &str| {
            let contains = |bytes: &[u8]| bytes.contains_str(text);
            holds(&record.value, &contains) || holds(&record.key, &contains)
        };
        self.since.is_none_or(|since| record.time >= Some(since))
            && !self.is_late(record)
            && self.header.is_none_or(has_header)
            && (self.key).is_none_or(|key| holds(&record.key, &|bytes| bytes == key.as_bytes()))
            && self.text.is_none_or(has_text)
    }

    fn is_late(&self, record: &Record) -> bool {
        self.until.is_some_and(|until| record.time > Some(until))
    }
}

impl Search {
    pub fn new(spans: Spans, partitions: usize, filter: &Filter) -> Self {
        let places =
            |key: &str| PARTITIONERS.map(|(_, place)| place(key.as_bytes(), partitions as i32));
        Self {
            rest: spans.into_iter().filter(|(_, it)| !it.is_empty()).collect(),
            homes: filter.key.into_iter().flat_map(places).collect(),
            ..Self::default()
        }
    }

    /// What it has found stays, also when it is interrupted.
    pub fn run(
        &mut self,
        cx: &Context,
        scanner: &mut Scanner,
        filter: &Filter,
        bound: Bound,
    ) -> Result<(), Halt> {
        let (deadline, total) = (after(cx.now(), bound.time), self.offsets_left());
        loop {
            let due = self.due(scanner);
            if due.is_empty() {
                return Ok(());
            }
            self.reached =
                (self.reached(bound)).or((cx.now() >= deadline).then_some(Reached::Time));
            if self.reached.is_some() {
                return Ok(());
            }
            cx.progress(&format!(
                "Searching {}: {} of up to {}, {} found",
                code(scanner.topic),
                number(self.searched),
                counted(total.min(bound.records as i64), "record"),
                number(self.found.len())
            ));
            let budget = Budget {
                records: (ROUND.records.min(bound.records - self.searched)).div_ceil(due.len()),
                bytes: ROUND.bytes / due.len(),
            };
            let range = |partition: &i32| RecordRange {
                partition: TopicPartition::new(scanner.topic, *partition),
                from: self.rest[partition].start,
                until: self.rest[partition].end,
                committed_only: scanner.committed_only,
                budget,
            };
            let ranges: Vec<RecordRange> = due.iter().map(range).collect();
            let pages = scanner.reader.records(&ranges, cx.within()?);
            for (partition, page) in due.into_iter().zip(pages) {
                match page {
                    Ok(page) if page.complete || !page.records.is_empty() => {
                        self.take(partition, &page, scanner, filter, bound);
                    }
                    Ok(_) => {
                        let late = Fault::new(FaultKind::Timeout, "it gave no record in time");
                        scanner.faults.insert(partition, late);
                    }
                    Err(fault) => drop(scanner.faults.insert(partition, fault)),
                }
            }
        }
    }

    pub fn offsets_left(&self) -> i64 {
        let lengths = self.rest.values().map(|span| span.end - span.start);
        lengths.fold(0, i64::saturating_add)
    }

    /// The key's own partitions, until they are done.
    fn due(&self, scanner: &Scanner) -> Vec<i32> {
        let open = (self.rest.keys().copied()).filter(|it| !scanner.faults.contains_key(it));
        let (homes, others): (Vec<_>, Vec<_>) = open.partition(|it| self.homes.contains(it));
        let mut due = if homes.is_empty() { others } else { homes };
        due.truncate(MAX_AT_ONCE);
        due
    }

    fn reached(&self, bound: Bound) -> Option<Reached> {
        let matches = (self.found.len() >= bound.matches).then_some(Reached::Matches);
        matches.or((self.searched >= bound.records).then_some(Reached::Records))
    }

    fn take(
        &mut self,
        partition: i32,
        page: &Fetched,
        scanner: &Scanner,
        filter: &Filter,
        bound: Bound,
    ) {
        let Some(mut span) = self.rest.remove(&partition) else {
            return;
        };
        let (mut late, mut is_done) = (self.late.remove(&partition).unwrap_or(0), page.complete);
        for record in &page.records {
            if self.reached(bound).is_some() {
                is_done = false;
                break;
            }
            (span.start, self.searched) = (record.offset + 1, self.searched + 1);
            if filter.matches(record, &scanner.decoder) {
                let Scanner {
                    contents,
                    salt,
                    decoder,
                    ..
                } = scanner;
                self.found
                    .push(contents.list(partition, record, salt, decoder));
            }
            late = if filter.is_late(record) { late + 1 } else { 0 };
            if late == LATE_IN_A_ROW && !span.is_empty() {
                (self.passed_until, is_done) = (true, true);
                break;
            }
        }
        if !is_done && !span.is_empty() {
            self.rest.insert(partition, span);
            self.late.insert(partition, late);
        }
    }
}
