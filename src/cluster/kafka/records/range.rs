//! One range of records, as it fills.

use crate::cluster::kafka::errors::{Code, Error, Subject};
use crate::cluster::{Fetched, RecordRange};
use crate::model::reading::Reading;
use crate::model::record::Record;

/// Bounds on what is asked of one partition in one fetch. A larger batch still arrives whole.
const FETCH_BYTES: (usize, usize) = (64 * 1024, 1024 * 1024);
const GUESSED_RECORD_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Open,
    /// Nothing more came, and where the log ends has yet to be asked.
    AtLogEnd,
    Done,
}

pub struct Read<'r> {
    pub range: &'r RecordRange,
    pub progress: Progress,
    /// The first offset that has not been seen.
    pub next: i64,
    until: i64,
    bytes: usize,
    outcome: Reading<Fetched>,
}

impl<'r> Read<'r> {
    pub fn new(range: &'r RecordRange, visible_end: Reading<i64>) -> Self {
        let until = range
            .until
            .min(*visible_end.as_ref().unwrap_or(&range.from));
        let outcome = visible_end.map(|_| Fetched {
            records: Vec::new(),
            complete: until <= range.from,
            ends_early: until < range.until,
        });
        let progress = if until <= range.from {
            Progress::Done
        } else {
            Progress::Open
        };
        Self {
            range,
            progress,
            next: range.from,
            until,
            bytes: 0,
            outcome,
        }
    }

    pub fn fetch_bytes(&self) -> usize {
        let budget = self.range.budget;
        budget
            .bytes
            .min(budget.records.saturating_mul(GUESSED_RECORD_BYTES))
            .clamp(FETCH_BYTES.0, FETCH_BYTES.1)
    }

    /// Records from before `next` are passed over, since a batch comes whole.
    pub fn take(&mut self, record: Record) {
        let (offset, budget) = (record.offset, self.range.budget);
        let Ok(fetched) = &mut self.outcome else {
            return;
        };
        if self.progress != Progress::Open || offset < self.next {
            return;
        }
        if offset < self.until {
            let headers = record
                .headers
                .iter()
                .map(|it| it.name.len() + it.value.as_ref().map_or(0, Vec::len));
            self.bytes += record.size() + headers.sum::<usize>();
            fetched.records.push(record);
        }
        let is_spent = fetched.records.len() >= budget.records || self.bytes >= budget.bytes;
        self.pass(offset.saturating_add(1));
        if is_spent {
            self.progress = Progress::Done;
        }
    }

    /// Everything before this offset has been seen.
    pub fn pass(&mut self, offset: i64) {
        if self.progress == Progress::Open {
            self.next = self.next.max(offset);
            if self.next >= self.until {
                self.end_at(self.next);
            }
        }
    }

    /// There is nothing more to read, in a log that ends here or later.
    pub fn end_at(&mut self, end: i64) {
        self.progress = Progress::Done;
        if let Ok(fetched) = &mut self.outcome {
            fetched.complete = true;
            fetched.ends_early |= end < self.until;
        }
    }

    /// A fault that may pass leaves what has been read, as a range cut short.
    pub fn fail(&mut self, error: Error) {
        self.progress = Progress::Done;
        if !error.is_transient()
            || self
                .outcome
                .as_ref()
                .is_ok_and(|fetched| fetched.records.is_empty())
        {
            self.outcome = Err(self.subject().fault(error));
        }
    }

    pub fn finish(self) -> Reading<Fetched> {
        match &self.outcome {
            Ok(Fetched {
                records,
                complete: false,
                ..
            }) if records.is_empty() => Err(self.subject().fault(Code::RequestTimedOut)),
            _ => self.outcome,
        }
    }

    fn subject(&self) -> Subject<'r> {
        Subject::CLUSTER.on(&self.range.partition).needing("READ")
    }
}
