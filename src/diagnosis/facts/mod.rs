//! The measurements that every rule shares.

mod flow;
mod judging;
mod membership;
mod onset;
mod owners;
mod partition;
mod past;
mod polling;
mod routine;
mod scrapes;
mod skips;
mod standing;
mod trace;
mod worker;

use std::collections::{BTreeMap, HashMap};

use chrono::TimeDelta;

pub use flow::Flow;
pub use membership::{Cycle, Membership, Stay, is_rebalancing};
pub use onset::{Began, Surge};
pub use partition::{PartitionFacts, Status};
pub use routine::Routine;
pub use scrapes::Restarts;
pub use skips::{Jump, Sign};
pub use trace::Commit;
use trace::Trace;
pub use worker::{Round, Worker};

use super::Thresholds;
use crate::model::evidence::{Change, Evidence, Sample};
use crate::model::group::GroupKind;
use crate::model::median::median_by;
use crate::model::time::Timestamp;

/// Pastes without times are laid out this far apart, and no rate or duration that follows from it
/// is ever shown.
const UNTIMED_SPACING: f64 = 60.0;
/// Under a backlog, a checkpoint may take this many of its usual intervals.
const SLOWEST_CHECKPOINT: f64 = 8.0;

pub struct Facts<'a> {
    pub evidence: &'a Evidence,
    pub thresholds: &'a Thresholds,
    pub latest: &'a Sample,
    /// The samples since the history, each with its time.
    pub samples: Vec<(f64, &'a Sample)>,
    pub timed: bool,
    /// The seconds that the samples span, and that samples and commit history span together.
    pub watched: f64,
    pub seen: f64,
    pub has_commit_history: bool,
    pub commit_interval: Option<f64>,
    pub members: Membership<'a>,
    /// By member id, for those that were seen to commit. Partitions without an owner count as one.
    pub workers: BTreeMap<Option<&'a str>, Worker>,
    /// What explains the comings and goings, while they do no harm.
    pub routine: Option<Routine>,
    /// Every partition has read all that there is, and is committed at its last record.
    pub commits_one_short: bool,
    /// No members, and nothing else commits for the group.
    pub is_deserted: bool,
    pub parts: Vec<PartitionFacts<'a>>,
    pub total: Flow,
}

impl<'a> Facts<'a> {
    pub fn of(evidence: &'a Evidence, latest: &'a Sample, thresholds: &'a Thresholds) -> Self {
        let recent = evidence.samples_since_history();
        let timed = recent.iter().all(|sample| sample.at.is_some());
        let now = latest.at.unwrap_or_default();
        let relative = |time: Timestamp| (time - now).as_seconds_f64();
        let place = |(index, sample): (usize, &'a Sample)| match sample.at.filter(|_| timed) {
            Some(at) => (relative(at).min(0.0), sample),
            None => (
                (index + 1) as f64 * UNTIMED_SPACING - recent.len() as f64 * UNTIMED_SPACING,
                sample,
            ),
        };
        let samples: Vec<_> = recent.iter().enumerate().map(place).collect();
        let history = evidence.history.as_ref().filter(|_| timed);
        let commits_from = history.and_then(|history| history.commits_from);

        let owners: HashMap<_, _> = latest
            .members
            .iter()
            .flatten()
            .map(|member| (&member.id, member))
            .collect();
        let parts = latest.partitions.iter().map(|row| {
            let rows: Vec<_> = samples
                .iter()
                .filter_map(|&(at, sample)| Some((at, sample.partition(&row.id)?)))
                .collect();
            let trace = Trace::new(
                history.map(|history| (history, relative(history.until))),
                &rows,
            );
            let owner = row.member.as_ref().and_then(|id| owners.get(id).copied());
            let mut part = PartitionFacts::new(row, owner, trace, thresholds.marker_lag);
            if let Some(inspection) = &evidence.inspection {
                part.apply(inspection, now);
            }
            part
        });
        let watched = samples.first().map_or(0.0, |&(at, _)| at.abs());
        let mut facts = Self {
            evidence,
            thresholds,
            latest,
            timed,
            watched,
            seen: commits_from.map_or(watched, |from| -relative(from)),
            has_commit_history: commits_from.is_some(),
            commit_interval: history
                .and_then(|history| history.commit_interval_ms)
                .map(|ms| ms as f64 / 1000.0),
            members: Membership::of(evidence, &samples, thresholds.rebalances as usize),
            workers: BTreeMap::new(),
            routine: None,
            commits_one_short: false,
            is_deserted: false,
            parts: parts.collect(),
            total: Flow::default(),
            samples,
        };
        facts.judge();
        facts
    }

    pub fn with(&self, status: Status) -> Vec<&PartitionFacts<'a>> {
        self.matching(|part| part.status == status)
    }

    /// The most lag first.
    pub fn matching(
        &self,
        wanted: impl Fn(&PartitionFacts<'a>) -> bool,
    ) -> Vec<&PartitionFacts<'a>> {
        let mut parts: Vec<_> = self.parts.iter().filter(|part| wanted(part)).collect();
        parts.sort_by_key(|part| std::cmp::Reverse(part.lag()));
        parts
    }

    pub fn topics(&self) -> impl Iterator<Item = &[PartitionFacts<'a>]> {
        self.parts.chunk_by(|a, b| a.row.id.topic == b.row.id.topic)
    }

    /// The group's commit interval, or the assumed one. Scrapes show none shorter than their own.
    pub fn rhythm(&self) -> f64 {
        let assumed = self.thresholds.commit_interval.as_secs_f64();
        self.commit_interval.unwrap_or(assumed.max(self.blur()))
    }

    /// How much later than it happened the history may show something.
    pub fn blur(&self) -> f64 {
        let history = self.evidence.history.as_ref();
        let interval = history.and_then(|history| history.scrape_interval_ms);
        interval.map_or(0.0, |ms| ms as f64 / 1000.0)
    }

    /// Whether every commit and every change of members is known, and not only readings of them.
    pub fn has_whole_history(&self) -> bool {
        self.has_commit_history && self.blur() == 0.0
    }

    /// Without the whole history, one member that leaves may be one that keeps leaving.
    pub fn is_unsettled(&self) -> bool {
        let has_left_before = self.blur() > 0.0 && !self.members.last_run.is_empty();
        let is_unseen = !self.has_commit_history && !self.latest.pasted
            || has_left_before && self.routine.is_none();
        let left = self.members.last(Change::Left).filter(|_| is_unseen);
        self.members.cycles.len() > 1 || left.is_some_and(|at| -at < self.restart_allowance())
    }

    /// Within the history, the group moved on from a topic to others.
    pub fn has_left_a_topic(&self) -> bool {
        self.parts
            .iter()
            .any(|part| part.status == Status::Abandoned && part.has_moved())
    }

    /// A job that commits without members was set back, and its checkpoints queue behind the
    /// records that it reads again.
    pub fn is_slowed_by_a_replay(&self) -> bool {
        let is_replaying = |part: &PartitionFacts| {
            let before = part.longest_rewind(f64::NEG_INFINITY);
            before.map(|it| it.from as i64) > part.row.committed.offset()
                && part.unmoved_for() < self.rhythm() * SLOWEST_CHECKPOINT
        };
        let is_job = self.is_deserted && self.latest.kind == GroupKind::Simple;
        is_job && self.commit_interval.is_some() && self.parts.iter().any(is_replaying)
    }

    pub fn has_hidden_topics(&self) -> bool {
        let history = self.evidence.history.as_ref();
        history.is_some_and(|history| !history.hidden_topics.is_empty())
    }

    pub fn worker(&self, part: &PartitionFacts<'a>) -> Option<&Worker> {
        self.workers.get(&part.row.member.as_deref())
    }

    /// No rhythm was seen, and the samples are too brief to rule out a slow one.
    pub fn may_commit_seldom(&self) -> bool {
        let longest = self.thresholds.longest_commit_interval.as_secs_f64();
        self.commit_interval.is_none()
            && !self.has_commit_history
            && (self.watched <= longest || !self.timed)
    }

    /// The longest that a commit can be expected to take.
    pub fn grace(&self) -> f64 {
        self.rhythm() * 1.5 + 1.0
    }

    /// A commit that has not moved for this long is standing.
    pub fn stall_limit(&self) -> f64 {
        (self.rhythm() * self.thresholds.stall_commits)
            .max(self.thresholds.shortest_stall.as_secs_f64())
    }

    /// The seconds over which rates are measured.
    pub fn window(&self) -> f64 {
        let period = self.rhythm().max(self.members.period());
        let wanted = self.thresholds.rate_window.as_secs_f64().max(period * 4.0);
        if self.is_sparse() {
            wanted.max(self.watched)
        } else {
            wanted
        }
    }

    /// The samples are too far apart to show single commits.
    fn is_sparse(&self) -> bool {
        let spacing = self.watched / self.samples.len().saturating_sub(1).max(1) as f64;
        !self.has_commit_history && spacing >= self.thresholds.commit_interval.as_secs_f64() * 2.0
    }

    /// Rates in and out, where they could be measured.
    pub fn rates(&self) -> (Option<f64>, Option<f64>) {
        let has_input = self.timed && self.parts.iter().any(|part| part.trace.ends.len() > 1);
        let has_output = has_input && self.seen > 0.0 && self.total.knows_rate_out();
        let has_commits = self.parts.iter().any(|part| part.row.lag().is_some());
        (
            has_input.then_some(self.total.rate_in),
            (has_output && has_commits).then_some(self.total.rate_out),
        )
    }

    pub fn time(&self, at: f64) -> Option<Timestamp> {
        self.latest
            .at?
            .checked_add_signed(TimeDelta::try_milliseconds((at * 1000.0) as i64)?)
    }
}

pub fn flow(parts: &[&PartitionFacts]) -> Flow {
    parts.iter().map(|part| part.flow).sum()
}

/// Partitions without an owner come together under `None`.
pub fn by_owner<'p, 'a>(
    parts: impl IntoIterator<Item = &'p PartitionFacts<'a>>,
) -> BTreeMap<Option<&'a str>, Vec<&'p PartitionFacts<'a>>> {
    let mut owners: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for part in parts {
        owners
            .entry(part.row.member.as_deref())
            .or_default()
            .push(part);
    }
    owners
}

pub fn median(values: Vec<f64>) -> Option<f64> {
    median_by(values, f64::total_cmp)
}
