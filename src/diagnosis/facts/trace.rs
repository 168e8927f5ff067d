//! One partition's offsets over time, from history and samples together.
//!
//! Times throughout the diagnosis are seconds from the latest sample, so the past is negative.

use std::borrow::Cow;

use super::median;
use crate::model::evidence::{Committed, History, Move, PartitionHistory, PartitionSample};

/// History dates a commit exactly, but the log end at that moment is interpolated.
const HISTORY_BLUR: f64 = 1.0;
const SCRAPE_JITTER: f64 = 0.5;
/// One return to an earlier commit is a replay or an undo.
const RETURNS: usize = 2;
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
    /// When it was read. Only for a scraped commit is that later than `at`.
    pub seen: f64,
}

/// A commit that went back.
#[derive(Clone, Copy, Debug)]
pub struct Rewind {
    pub at: f64,
    /// The time of the commit before.
    pub after: f64,
    pub from: f64,
    pub to: f64,
}

impl Rewind {
    pub fn length(&self) -> f64 {
        self.from - self.to
    }
}

#[derive(Debug, Default)]
pub struct Trace {
    pub ends: Vec<Point>,
    /// Each differs from the one before.
    pub commits: Vec<Commit>,
    /// The partition's own usual time between commits.
    pub commit_interval: Option<f64>,
    /// Before this time, commits that lay between those in `commits` may have been left out.
    pub whole_since: Option<f64>,
    /// The offsets of earlier commits that are known to follow on the one before.
    pub leaps: Vec<i64>,
    /// When an unchanged offset was last committed again.
    pub repeated: Option<f64>,
    /// Oldest first. `commits` begins at the latest.
    pub rewinds: Vec<Rewind>,
    /// The commits before the latest rewind, oldest first.
    pub earlier: Vec<Commit>,
    /// The latest commit leaves an offset to which the consumer keeps coming back.
    pub may_come_back: bool,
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
        let past = history
            .zip(rows.first())
            .and_then(|((history, until), (_, first))| {
                Some((history, until, history.partition(&first.id)?, *first))
            });
        if let Some((history, until, past, first)) = past {
            // A log that has been emptied seems to have had its present end at every time.
            let is_emptied = first.log_start == first.log_end && past.moves.len() > 1;
            for (&time, end) in history.times.iter().zip(&past.ends).filter(|_| !is_emptied) {
                let at = until - (history.until - time).as_seconds_f64();
                end.iter().for_each(|&end| trace.add_end(at, end));
            }
            trace.distrust_old_timestamps(rows);
        }
        for &(at, row) in rows {
            row.log_end.iter().for_each(|&end| trace.add_end(at, end));
        }
        if let Some((history, until, past, first)) = past {
            trace.add_past_commits(history, until, past, first);
        }
        let mut previous = None;
        for &(at, row) in rows {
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

    fn add_past_commits(
        &mut self,
        history: &History,
        until: f64,
        past: &PartitionHistory,
        row: &PartitionSample,
    ) {
        let Some(from) = history.commits_from else {
            return;
        };
        let seconds = |ms: i64| ms as f64 / 1000.0;
        self.commit_interval = past.commit_interval_ms.map(seconds);
        self.leaps = past.leaps.clone();
        self.repeated = past.repeated_ms.map(|ms| until - seconds(ms));
        let left_out = past.moves.len().saturating_sub(history.whole_moves.max(1));
        self.whole_since = (left_out > 0).then(|| until - seconds(past.moves[left_out].0));
        let moves = without_retries(&past.moves);
        self.may_come_back = moves.len() < past.moves.len() && moves.last() == past.moves.last();
        for commit in moves.iter() {
            let at = until - seconds(commit.0);
            match history.scrape_interval_ms.map(seconds) {
                None => self.add_commit(at, commit.1, Some(HISTORY_BLUR)),
                Some(_) if self.commits.is_empty() => self.add_commit(at, commit.1, None),
                Some(interval) => self.add_scraped(at, commit.1, interval),
            }
        }
        // Streams deletes what it has committed of a repartition topic. If all that is left came after
        // that commit, there was no lag then.
        let purged = self
            .commits
            .iter()
            .find(|it| Some(it.offset as i64) == row.log_start);
        if let Some(&Commit { at, offset, .. }) =
            purged.filter(|it| it.offset > 0.0 && it.blur.is_some())
            && !past.ends.is_empty()
            && self
                .ends
                .first()
                .is_some_and(|first| first.at > at && first.offset >= offset)
        {
            self.ends.insert(0, Point { at, offset });
        }
        if let (true, Some(offset)) = (past.moves.is_empty(), row.committed.offset()) {
            let at = until - (history.until - from).as_seconds_f64();
            self.add_commit(at, offset, None);
        }
    }

    /// The commit came at some time since the scrape before, and after its last record. A consumer
    /// that keeps up commits just then, and any other is dated to the middle.
    fn add_scraped(&mut self, seen: f64, offset: i64, interval: f64) {
        // The last reading is the sample, which comes at any time after a scrape.
        let since = self.commits.last().map_or(0.0, |last| seen - last.seen);
        let unchanged = ((since - SCRAPE_JITTER) / interval).floor().max(0.0);
        let earliest = seen - (since - unchanged * interval).min(interval);
        let was_behind = self.end_at(earliest) > Some(offset as f64 + 1.0);
        let at = match self.written_at(offset as f64).filter(|_| !was_behind) {
            Some(written) if written >= earliest - interval / 3.0 => written.max(earliest),
            _ => (earliest + seen) / 2.0,
        };
        self.add(Commit {
            at: at.min(seen),
            offset: offset as f64,
            blur: Some(interval / 2.0),
            seen,
        });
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

    fn add_commit(&mut self, at: f64, offset: i64, blur: Option<f64>) {
        self.add(Commit {
            at,
            offset: offset as f64,
            blur,
            seen: at,
        });
    }

    /// Progress is measured afresh after a rewind.
    fn add(&mut self, commit: Commit) {
        match self.commits.last() {
            Some(last) if last.offset == commit.offset => {}
            Some(last) if last.offset > commit.offset => {
                self.rewinds.push(Rewind {
                    at: commit.at,
                    after: last.at,
                    from: last.offset,
                    to: commit.offset,
                });
                self.earlier.append(&mut self.commits);
                self.commits.push(Commit {
                    blur: None,
                    ..commit
                });
            }
            _ => self.commits.push(commit),
        }
    }

    pub fn moves(&self) -> impl DoubleEndedIterator<Item = &Commit> + Clone {
        self.commits.iter().filter(|commit| commit.blur.is_some())
    }

    /// Across rewinds.
    pub fn all_commits(&self) -> impl Iterator<Item = &Commit> + Clone {
        self.earlier.iter().chain(&self.commits)
    }

    /// Whether each of the latest commits covered just one record.
    pub fn moves_by_ones(&self) -> bool {
        let latest = self.commits.windows(2).rev().take(8);
        let steps: Vec<_> = latest.map(|it| it[1].offset - it[0].offset).collect();
        steps.len() >= 4 && median(steps) == Some(1.0)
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

    pub fn commit_by(&self, at: f64) -> Option<&Commit> {
        self.commits.iter().rfind(|commit| commit.at <= at)
    }

    pub fn committed_at(&self, at: f64) -> Option<f64> {
        self.commit_by(at).map(|commit| commit.offset)
    }

    /// Where the consumer was, which runs ahead of its commit until the next one, at most `grace`
    /// later.
    pub fn position_at(&self, at: f64, grace: f64) -> Option<f64> {
        let next = self.commits.partition_point(|commit| commit.at <= at);
        let before = self.commits.get(next.checked_sub(1)?)?;
        let Some(after) = self.commits.get(next) else {
            return Some(before.offset);
        };
        let had_work = self.arrival(before.offset).0.unwrap_or(before.at);
        let start = before
            .at
            .max(after.at - grace)
            .max(had_work.min(after.at - 0.1));
        Some(
            before.offset
                + (after.offset - before.offset) * ((at - start) / (after.at - start)).max(0.0),
        )
    }

    /// When the log reached this end, if input was even between the readings on either side.
    pub fn written_at(&self, end: f64) -> Option<f64> {
        let next = self.ends.partition_point(|point| point.offset < end);
        let (before, after) = (self.ends.get(next.checked_sub(1)?)?, self.ends.get(next)?);
        let share = (end - before.offset) / (after.offset - before.offset);
        Some(before.at + (after.at - before.at) * share)
    }

    /// How long the record before this end had been in the log at that time, at least.
    pub fn age_at(&self, at: f64, end: f64) -> f64 {
        let written = self.arrival(end - 1.0).1;
        written.map_or(0.0, |written| (at - written).max(0.0))
    }

    /// Records a second since `from`, or since the first reading if that is later.
    pub fn rate_in(&self, from: f64) -> Option<f64> {
        let (first, last) = (self.ends.first()?, self.ends.last()?);
        let from = from.max(first.at);
        (last.at > from).then_some((last.offset - self.end_at(from)?) / (last.at - from))
    }

    /// Records committed a second since `from`, or since the first commit if that is later.
    pub fn rate_out(&self, from: f64) -> f64 {
        let (Some(first), Some(last)) = (self.commits.first(), self.commits.last()) else {
            return 0.0;
        };
        let from = from.max(first.at);
        (last.offset - self.committed_at(from).unwrap_or(first.offset)) / (-from).max(1.0)
    }

    /// The readings just before and just after the record at `offset` was written.
    pub fn arrival(&self, offset: f64) -> (Option<f64>, Option<f64>) {
        let next = self.ends.partition_point(|point| point.offset <= offset);
        let time = |index: usize| self.ends.get(index).map(|point| point.at);
        (next.checked_sub(1).and_then(time), time(next))
    }
}

/// A consumer that seeks back to retry a record can commit what it has fetched before it does. If
/// the latest commits keep returning to one offset, nothing after that was processed.
fn without_retries(moves: &[Move]) -> Cow<'_, [Move]> {
    let retried = |end: usize| {
        let &Move(_, offset) = moves.get(end.checked_sub(1)?)?;
        let pairs = moves[..end - 1].rchunks_exact(2);
        let returns = pairs.take_while(|two| two[0].1 == offset && two[1].1 > offset);
        let returns = returns.count();
        (returns >= RETURNS).then(|| [&moves[..end - returns * 2], &moves[end..]].concat())
    };
    let ends = [moves.len(), moves.len().saturating_sub(1)];
    (ends.into_iter().find_map(retried)).map_or(Cow::Borrowed(moves), Cow::Owned)
}
