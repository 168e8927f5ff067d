//! Comings and goings that are meant: a deploy, and a job that runs on a schedule.

use super::membership::MAX_PERIOD;
use super::{Facts, PartitionFacts, Status, median};
use crate::model::evidence::Change;

/// A deploy is mentioned for this long after its last restart.
const DEPLOY_REMEMBERED: f64 = 600.0;
/// A deploy may start the new member this long before it stops the old one.
const OVERLAP: f64 = 30.0;
/// While members restart, records may wait this many times the healthy delay.
const RESTART_ALLOWANCE: f64 = 3.0;
/// Members that come back sooner than this are being restarted, and follow no schedule.
const SHORTEST_JOB_PERIOD: f64 = 30.0;
/// A job's runs may be this much early or late.
const PUNCTUALITY: f64 = 0.25;
/// Members that leave within this long were stopped as one.
const TOGETHER: f64 = 3.0;

/// When members came to an empty group, and when it was empty again.
type Visit = (f64, Option<f64>);

#[derive(Clone, Copy, Debug)]
pub enum Routine {
    Deploy {
        began: f64,
        ended: f64,
        restarts: usize,
    },
    Job {
        runs: usize,
        period: f64,
        last_start: f64,
    },
}

impl Facts<'_> {
    pub(super) fn routine(&self) -> Option<Routine> {
        let found = (self.job(&self.counted_visits()))
            .or_else(|| self.job_between_scrapes())
            .or_else(|| self.deploy())
            .or_else(|| self.deploy_by_counts());
        found.filter(|routine| self.is_harmless(routine))
    }

    /// The longest that records may wait for a restart without it being harm.
    pub fn restart_allowance(&self) -> f64 {
        self.thresholds.healthy_delay.as_secs_f64() * RESTART_ALLOWANCE + self.rhythm()
    }

    fn is_harmless(&self, routine: &Routine) -> bool {
        let is_prompt = |part: &PartitionFacts| {
            part.status == Status::Abandoned
                || part.unread == 0.0
                || -part.waiting_since() <= self.restart_allowance()
        };
        matches!(routine, Routine::Job { .. }) || self.parts.iter().all(is_prompt)
    }

    /// A job's backlog waits for its next run, and a deploy's is worked off soon after it.
    pub(super) fn excuses_lag(&self, routine: &Routine) -> bool {
        match *routine {
            Routine::Job { .. } => true,
            Routine::Deploy { ended, .. } => -ended <= self.restart_allowance(),
        }
    }

    /// The members were each replaced once, and then all left together. That is no run of restarts.
    pub(super) fn was_stopped_after_a_deploy(&self) -> bool {
        let members = &self.members;
        let (Some(first), Some(stop)) = (members.cycles.first(), members.last(Change::Left)) else {
            return false;
        };
        let mut newcomers = members
            .stays
            .iter()
            .filter(|stay| stay.joined > first.began)
            .peekable();
        self.latest.has_no_members()
            && newcomers.peek().is_some()
            && newcomers.all(|stay| {
                stay.left
                    .is_some_and(|left| stop - left <= TOGETHER && left - stay.joined > TOGETHER)
            })
    }

    /// Members were replaced, and none of the newcomers has left.
    fn deploy(&self) -> Option<Routine> {
        let stays = &self.members.stays;
        let mut leaves: Vec<f64> = stays.iter().filter_map(|stay| stay.left).collect();
        leaves.sort_by(f64::total_cmp);
        let earlier = leaves.windows(2).rposition(|it| it[1] - it[0] > MAX_PERIOD);
        let leaves = &leaves[earlier.map_or(0, |index| index + 1)..];
        let began = *leaves.first()?;
        let newcomers: Vec<_> = (stays.iter())
            .filter(|stay| !stay.was_found && stay.joined >= began - OVERLAP)
            .collect();
        let ended = newcomers.last()?.joined.max(*leaves.last()?);
        let counts = self
            .members
            .headcounts
            .windows(2)
            .filter(|it| it[0].0 >= began && it[0].1 == 0);
        if counts
            .map(|it| it[1].0 - it[0].0)
            .any(|empty| empty > self.restart_allowance())
        {
            return None;
        }
        let is_lately = -ended <= DEPLOY_REMEMBERED && !self.latest.has_no_members();
        (is_lately && newcomers.iter().all(|stay| stay.left.is_none())).then_some(Routine::Deploy {
            began,
            ended,
            restarts: newcomers.len().min(leaves.len()),
        })
    }

    /// Scrapes give no names. The count dipped at most once for each member, never to none, and has
    /// since stayed whole for twice as long as it ever did between two dips.
    fn deploy_by_counts(&self) -> Option<Routine> {
        let dips = self.dips();
        let (began, ended) = (dips.first()?.began, dips.last()?.at);
        let members = self.latest.members.as_ref()?.len();
        let pauses = dips.windows(2).map(|it| it[1].began - it[0].at);
        let longest = pauses.fold(self.blur(), f64::max);
        let counts = self.members.headcounts.iter();
        let is_whole = counts.filter(|it| it.0 >= began).all(|it| it.1 > 0)
            && self.members.headcount_at(began - 1.0) == Some(members)
            && self.members.changes.last() == Some(&(ended, Change::Joined));
        let is_brief = dips
            .iter()
            .all(|it| it.at - it.began <= self.restart_allowance());
        let is_over = (longest * 2.0..=DEPLOY_REMEMBERED).contains(&-ended);
        (is_whole && is_brief && is_over && dips.len() <= members).then_some(Routine::Deploy {
            began,
            ended,
            restarts: dips.len(),
        })
    }

    fn counted_visits(&self) -> Vec<Visit> {
        let mut visits: Vec<Visit> = Vec::new();
        for &(at, count) in &self.members.headcounts {
            match visits.last_mut() {
                Some((_, left @ None)) if count == 0 => *left = Some(at),
                Some((_, Some(_))) | None if count > 0 => visits.push((at, None)),
                _ => {}
            }
        }
        visits
    }

    fn job_between_scrapes(&self) -> Option<Routine> {
        if self.blur() == 0.0 {
            return None;
        }
        (self.job(&self.visits_by_commits()))
            .or_else(|| self.job(&self.counted_and_missed_visits()))
    }

    /// Where scrapes miss the members, each cluster of commits is a visit.
    fn visits_by_commits(&self) -> Vec<Visit> {
        let moves = self.parts.iter().flat_map(|part| part.trace.moves());
        let mut times: Vec<_> = moves.map(|commit| commit.at).collect();
        times.sort_by(f64::total_cmp);
        let clusters = times.chunk_by(|before, at| at - before < self.blur() * 1.4);
        let visits = clusters.filter_map(|times| Some((*times.first()?, times.last().copied())));
        visits.filter(|_| self.has_unseen_visits()).collect()
    }

    /// A visit between two scrapes leaves only its commits.
    fn counted_and_missed_visits(&self) -> Vec<Visit> {
        let mut visits = self.counted_visits();
        let was_empty = |at| self.members.headcount_at(at) == Some(0);
        let moves = self.parts.iter().flat_map(|part| part.trace.moves());
        let missed =
            moves.filter(|it| was_empty(it.seen) && was_empty(it.seen - self.blur() / 2.0));
        visits.extend(missed.map(|it| (it.seen - self.blur() / 2.0, Some(it.seen))));
        visits.sort_by(|a, b| a.0.total_cmp(&b.0));
        visits.dedup();
        visits
    }

    /// Members come at even times, read all that there was, and stay away for longer than they
    /// stayed. The next run is not late, and the one under way is not long.
    fn job(&self, visits: &[Visit]) -> Option<Routine> {
        let visits = &visits[visits.len().saturating_sub(6)..];
        let gaps: Vec<f64> = visits.windows(2).map(|it| it[1].0 - it[0].0).collect();
        let period = median(gaps.clone())?;
        let slack = period * PUNCTUALITY + self.blur();
        let done: Vec<_> = visits
            .iter()
            .filter_map(|&(came, left)| Some((came, left?)))
            .collect();
        let read_all = |&(came, left): &(f64, f64)| {
            let markers = f64::from(self.thresholds.marker_lag);
            self.parts.iter().all(|part: &PartitionFacts| {
                let end = part.trace.end_before(came - self.blur());
                let committed = part.trace.committed_at(left + 1.0);
                end.is_none_or(|end| end <= committed.unwrap_or(0.0) + markers)
            })
        };
        let &(last_start, left) = visits.last()?;
        let longest = done.iter().map(|it| it.1 - it.0).fold(0.0, f64::max);
        let is_on_time = match left {
            Some(_) => -last_start <= period + slack,
            None => -last_start <= longest * 2.0 + self.grace(),
        };
        let is_job = done.len() >= 2
            && period >= SHORTEST_JOB_PERIOD
            && longest <= period / 2.0 + self.blur()
            && gaps.iter().all(|gap| (gap - period).abs() <= slack)
            && done.iter().all(read_all);
        (is_job && is_on_time).then_some(Routine::Job {
            runs: visits.len(),
            period,
            last_start,
        })
    }
}
