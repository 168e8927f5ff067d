//! One partition's offsets over time, from history and samples together.
//!
//! Times throughout the diagnosis are seconds from the latest sample, so the past is negative.

use crate::model::evidence::{Committed, History, PartitionSample};

/// History dates a commit exactly, but the log end at that moment is interpolated.
const HISTORY_BLUR: f64 = 1.0;
/// A log that seems idle for this long, and then grows under our eyes, is being stamped with old
/// times.
const SUSPICIOUS_SILENCE: f64 = 10.0;

#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub at: f64,
    pub offset: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Commit {
    pub at: f64,
    pub offset: f64,
    /// How much earlier it may really have been made. `None` for an offset that was simply there
    /// when we began to look.
    pub blur: Option<f64>,
}

#[derive(Debug, Default)]
pub struct Trace {
    pub ends: Vec<Point>,
    /// Each differs from the one before.
    pub commits: Vec<Commit>,
    /// The partition's own usual time between commits.
    pub commit_interval: Option<f64>,
}

impl Trace {
    /// `history` comes with the time of its end, and `rows` are the partition in each sample since.
    pub fn new(history: Option<(&History, f64)>, rows: &[(f64, &PartitionSample)]) -> Self {
        // There may be a hundred thousand partitions with one reading each.
        let mut trace = Self {
            ends: Vec::with_capacity(rows.len()),
            commits: Vec::with_capacity(1),
            ..Self::default()
        };
        if let (Some((history, until)), Some((_, first))) = (history, rows.first()) {
            trace.add_history(history, until, first);
            trace.distrust_old_timestamps(rows);
        }
        let mut previous = None;
        for &(at, row) in rows {
            if let Some(end) = row.log_end {
                trace.add_end(at, end);
            }
            if let Some(offset) = row.committed.offset() {
                let since_history = (!trace.commits.is_empty()).then_some(HISTORY_BLUR);
                trace.add_commit(
                    at,
                    offset,
                    previous.map(|previous| at - previous).or(since_history),
                );
            }
            if row.committed != Committed::Unknown {
                previous = Some(at);
            }
        }
        trace
    }

    fn add_history(&mut self, history: &History, until: f64, row: &PartitionSample) {
        let Some(past) = history.partition(&row.id) else {
            return;
        };
        let relative = |time| until - history.until.signed_duration_since(time).as_seconds_f64();
        for (&time, end) in history.times.iter().zip(&past.ends) {
            if let Some(end) = *end {
                self.add_end(relative(time), end);
            }
        }
        let Some(from) = history.commits_from else {
            return;
        };
        self.commit_interval = past.commit_interval_ms.map(|ms| ms as f64 / 1000.0);
        for commit in &past.moves {
            self.add_commit(
                until - commit.0 as f64 / 1000.0,
                commit.1,
                Some(HISTORY_BLUR),
            );
        }
        if let (true, Some(offset)) = (past.moves.is_empty(), row.committed.offset()) {
            self.add_commit(relative(from), offset, None);
        }
    }

    fn distrust_old_timestamps(&mut self, rows: &[(f64, &PartitionSample)]) {
        let (Some(&(start, first)), Some((_, last))) = (rows.first(), rows.last()) else {
            return;
        };
        let seemed_idle =
            self.end_before(start - SUSPICIOUS_SILENCE) == first.log_end.map(|end| end as f64);
        if seemed_idle && last.log_end > first.log_end {
            self.ends.clear();
        }
    }

    /// A log that shrank was truncated or recreated, and its past says nothing of its present.
    fn add_end(&mut self, at: f64, offset: i64) {
        if self
            .ends
            .last()
            .is_some_and(|last| last.offset > offset as f64)
        {
            self.ends.clear();
        }
        self.ends.push(Point {
            at,
            offset: offset as f64,
        });
    }

    /// Progress is measured afresh after a rewind.
    fn add_commit(&mut self, at: f64, offset: i64, blur: Option<f64>) {
        let offset = offset as f64;
        match self.commits.last() {
            Some(last) if last.offset == offset => {}
            Some(last) if last.offset > offset => {
                self.commits = vec![Commit {
                    at,
                    offset,
                    blur: None,
                }]
            }
            _ => self.commits.push(Commit { at, offset, blur }),
        }
    }

    pub fn moves(&self) -> impl DoubleEndedIterator<Item = &Commit> {
        self.commits.iter().filter(|commit| commit.blur.is_some())
    }

    /// Interpolated between the readings on either side.
    pub fn end_at(&self, at: f64) -> Option<f64> {
        let next = self.ends.partition_point(|point| point.at < at);
        let after = self.ends.get(next)?;
        if after.at == at {
            return Some(after.offset);
        }
        let before = self.ends.get(next.checked_sub(1)?)?;
        Some(
            before.offset
                + (after.offset - before.offset) * (at - before.at) / (after.at - before.at),
        )
    }

    /// What the log had certainly reached by then.
    pub fn end_before(&self, at: f64) -> Option<f64> {
        self.ends
            .iter()
            .rev()
            .find(|point| point.at <= at)
            .map(|point| point.offset)
    }

    pub fn committed_at(&self, at: f64) -> Option<f64> {
        self.commits
            .iter()
            .rev()
            .find(|commit| commit.at <= at)
            .map(|commit| commit.offset)
    }

    /// Where the consumer was, which runs ahead of its commit until the next one, at most `grace`
    /// later.
    pub fn position_at(&self, at: f64, grace: f64) -> Option<f64> {
        let next = self.commits.partition_point(|commit| commit.at <= at);
        let before = self.commits.get(next.checked_sub(1)?)?;
        let Some(after) = self.commits.get(next) else {
            return Some(before.offset);
        };
        let start = before.at.max(after.at - grace);
        Some(
            before.offset
                + (after.offset - before.offset) * ((at - start) / (after.at - start)).max(0.0),
        )
    }

    /// Records a second since `from`, or since the first reading if that is later.
    pub fn rate_in(&self, from: f64) -> Option<f64> {
        let (first, last) = (self.ends.first()?, self.ends.last()?);
        let from = from.max(first.at);
        (last.at > from).then_some((last.offset - self.end_at(from)?) / (last.at - from))
    }

    /// The readings just before and just after the record at `offset` was written.
    pub fn arrival(&self, offset: f64) -> (Option<f64>, Option<f64>) {
        let next = self.ends.partition_point(|point| point.offset <= offset);
        let time = |index: usize| self.ends.get(index).map(|point| point.at);
        (next.checked_sub(1).and_then(time), time(next))
    }
}
