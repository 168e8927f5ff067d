//! What is known of one partition.

use chrono::Datelike;

use super::flow::Flow;
use super::skips::Jump;
use super::trace::{Rewind, Trace};
use crate::diagnosis::Thresholds;
use crate::model::evidence::{Committed, Inspection, PartitionSample, Unread};
use crate::model::group::Member;
use crate::model::time::Timestamp;

/// Producers' clocks may run this far ahead before their timestamps count as being in the future.
const CLOCK_TOLERANCE: f64 = 2.0;
/// After this long, the age of a record that has since been read says nothing of the backlog.
const STALE: f64 = 60.0;
/// Any time in seconds, read as milliseconds, lies in January 1970.
const FIRST_TRUE_YEAR: i32 = 1971;

pub struct PartitionFacts<'a> {
    pub row: &'a PartitionSample,
    pub owner: Option<&'a Member>,
    pub trace: Trace,
    pub status: Status,
    pub flow: Flow,
    /// The lag, or zero when only transaction markers are known or presumed to be left.
    pub unread: f64,
    /// When the oldest unread record was stamped, if it was inspected and its timestamp makes
    /// sense.
    pub head_time: Option<f64>,
    /// The inspection found a record, or found none, at the offset that is still committed.
    pub head_is_current: bool,
    /// That record's timestamp, if it cannot be true.
    pub false_stamp: Option<Timestamp>,
    /// Its owner works flat out, and commits between long polls.
    pub is_in_long_polls: bool,
    /// Since it stopped, its owner has twice read another to the end, so it waits for no turn.
    pub is_passed_over: bool,
    pub jumps: Vec<Jump>,
    /// The offsets from the commit up to this one may be only markers and aborted records, which
    /// nobody commits.
    markers_until: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// An offset could not be read, or the commit lies beyond the end.
    Unknown,
    Uncommitted,
    /// Its topic has commits from the past, and no member subscribes to it now.
    Abandoned,
    /// It has a backlog, and its commit has not moved for too long.
    Standing,
    /// It moves, and does not catch up.
    Behind,
    KeepingUp,
    /// Too little has been seen of it.
    Unclear,
}

impl<'a> PartitionFacts<'a> {
    pub fn new(
        row: &'a PartitionSample,
        owner: Option<&'a Member>,
        trace: Trace,
        marker_lag: u32,
    ) -> Self {
        let status = match row.committed {
            Committed::Never if row.log_end.is_some() => Status::Uncommitted,
            _ if row.lag().is_none() || row.is_beyond_end() => Status::Unknown,
            _ => Status::Unclear,
        };
        let unread = row
            .lag()
            .filter(|&lag| lag > marker_lag.into())
            .unwrap_or(0) as f64;
        let markers_until = row
            .committed
            .offset()
            .map(|offset| offset.saturating_add(marker_lag.into()));
        let flow = Flow::default();
        Self {
            row,
            owner,
            trace,
            status,
            flow,
            unread,
            head_time: None,
            head_is_current: false,
            false_stamp: None,
            is_in_long_polls: false,
            is_passed_over: false,
            jumps: Vec::new(),
            markers_until,
        }
    }

    pub fn apply(&mut self, inspection: &Inspection, now: Timestamp) {
        let Some(head) = inspection.head(&self.row.id) else {
            return;
        };
        let first_readable = self.row.committed.offset().max(self.row.log_start);
        self.head_is_current = first_readable == Some(head.from);
        match head.unread {
            Unread::Record(time) => {
                let is_past =
                    |&time: &Timestamp| (time - inspection.at).as_seconds_f64() <= CLOCK_TOLERANCE;
                self.false_stamp = time.filter(|time| time.year() < FIRST_TRUE_YEAR);
                self.head_time = time
                    .filter(|time| is_past(time) && self.false_stamp.is_none())
                    .map(|time| (time.min(inspection.at) - now).as_seconds_f64());
                if self.head_is_current {
                    (self.unread, self.markers_until) = (self.lag() as f64, None);
                } else {
                    // The commit has moved on since, so only the age as it was then is known.
                    let since = (now - inspection.at).as_seconds_f64();
                    self.head_time = self
                        .head_time
                        .filter(|_| since <= STALE)
                        .map(|time| time + since);
                }
            }
            Unread::Nothing if self.head_is_current && self.row.log_end == Some(head.until) => {
                self.unread = 0.0
            }
            Unread::Nothing if self.head_is_current => {
                self.markers_until = self.markers_until.max(Some(head.until))
            }
            Unread::Nothing => {}
        }
    }

    pub fn lag(&self) -> i64 {
        self.row.lag().unwrap_or(0)
    }

    /// The rewinds whose records the group has yet to read again, oldest first.
    pub fn replays(&self) -> impl Iterator<Item = &Rewind> {
        let rewinds = self.trace.rewinds.iter();
        rewinds.filter(|it| Some(it.from as i64) > self.row.committed.offset())
    }

    /// The first of the longest since that time. One from beyond the end of the log only put the
    /// commit right, and nothing is read again.
    pub fn longest_rewind(&self, since: f64) -> Option<Rewind> {
        let rewinds = self.trace.rewinds.iter().rev().copied();
        rewinds
            .filter(|it| it.at >= since && self.row.log_end >= Some(it.from as i64))
            .max_by(|a, b| a.length().total_cmp(&b.length()))
    }

    /// How long the commit is known not to have changed.
    pub fn unmoved_for(&self) -> f64 {
        self.trace.commits.last().map_or(0.0, |commit| -commit.seen)
    }

    /// The earliest and the latest time at which the oldest unread record can have arrived.
    pub fn arrival(&self) -> (Option<f64>, Option<f64>) {
        let first_unread = self
            .row
            .committed
            .offset()
            .or(self.row.log_start)
            .unwrap_or(0);
        self.trace.arrival(first_unread as f64)
    }

    /// When the oldest unread record arrived, if input was even between the readings on either
    /// side.
    pub fn likely_arrival(&self) -> f64 {
        let (Some(earliest), Some(latest)) = self.arrival() else {
            return self.waiting_since();
        };
        let ends = self.trace.end_at(earliest).zip(self.trace.end_at(latest));
        match (ends, self.row.committed.offset()) {
            (Some((before, after)), Some(offset))
                if !self.head_is_current || self.head_time.is_none() =>
            {
                earliest + (latest - earliest) * (offset as f64 + 1.0 - before) / (after - before)
            }
            _ => self.waiting_since(),
        }
    }

    /// By when the oldest unread record had arrived. A static backlog of unknown age counts as
    /// ancient.
    pub fn waiting_since(&self) -> f64 {
        let stamped = self.head_time.filter(|_| self.head_is_current);
        match (self.arrival(), stamped) {
            ((_, None), _) => 0.0,
            ((Some(earliest), Some(latest)), Some(stamped)) => stamped.clamp(earliest, latest),
            ((Some(_), Some(latest)), None) => latest,
            ((None, Some(latest)), Some(stamped)) => stamped.min(latest),
            ((None, Some(latest)), None) => {
                let rate_in = self.trace.rate_in(f64::NEG_INFINITY);
                rate_in.map_or(latest, |rate_in| latest.min(-self.unread / rate_in))
            }
        }
    }

    /// How long it has had something to commit and has not.
    pub fn stood_for(&self) -> f64 {
        let past_markers = match self
            .markers_until
            .map(|offset| self.trace.arrival(offset as f64))
        {
            Some((Some(_), Some(latest))) => latest,
            _ => f64::NEG_INFINITY,
        };
        self.unmoved_for()
            .min(-self.waiting_since().max(past_markers))
    }

    /// Whether an unchanged offset was committed within these last seconds, which shows a consumer
    /// that still polls.
    pub fn was_repeated_within(&self, seconds: f64) -> bool {
        let since = (-seconds).max(-self.unmoved_for());
        self.trace.repeated.is_some_and(|at| at > since)
    }

    pub fn has_moved(&self) -> bool {
        self.trace.moves().next().is_some()
    }

    /// The records that its log holds, if it has no commit.
    pub fn uncommitted(&self) -> i64 {
        let end = self
            .row
            .log_end
            .filter(|_| self.status == Status::Uncommitted);
        end.map_or(0, |end| end.saturating_sub(self.row.log_start.unwrap_or(0)))
    }

    /// A share group has no history, but all before its start offset is done.
    pub fn is_shared_and_fresh(&self, thresholds: &Thresholds) -> bool {
        let age = self
            .head_time
            .filter(|_| self.row.out_of_order && self.head_is_current);
        age.is_some_and(|stamped| -stamped <= thresholds.healthy_delay.as_secs_f64())
    }

    /// Streams writes such a topic between two of its stages, and deletes what it has read.
    pub fn is_repartition(&self) -> bool {
        self.row.id.topic.ends_with("-repartition")
    }

    pub fn has_records(&self) -> bool {
        self.row.log_end > self.row.log_start.or(Some(0))
    }

    pub fn is_troubled(&self) -> bool {
        matches!(self.status, Status::Standing | Status::Behind)
    }

    pub fn is_at_stable_end(&self, marker_lag: u32) -> bool {
        let ends = self.row.stable_end.zip(self.row.committed.offset());
        ends.is_some_and(|(stable, at)| {
            (0..=marker_lag.into()).contains(&stable.saturating_sub(at))
        })
    }

    /// An open transaction hides the rest of the log from a `read_committed` consumer at this
    /// commit.
    pub fn waits_for_transaction(&self, marker_lag: u32) -> bool {
        self.status == Status::Standing && self.is_at_stable_end(marker_lag)
    }
}
