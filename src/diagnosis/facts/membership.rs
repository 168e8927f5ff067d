//! Members coming and going.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Facts;
use crate::model::evidence::{Change, Evidence, LoggedMember, MemberChange, Sample};
use crate::model::group::GroupState;
use crate::model::time::Timestamp;

/// A crash loop's back-off and the default `max.poll.interval.ms` both come round within this.
pub const MAX_PERIOD: f64 = 360.0;
/// However quick the rhythm, a pause this short does not end it.
const MIN_CALM: f64 = 15.0;
/// The most that one pause of a run exceeds the one before.
const BACK_OFF: f64 = 2.5;
/// Members that stay this many times longer than ever in a run have ended it.
const LONGER_STAY: f64 = 2.0;
/// A cooperative rebalance takes a second round, which is part of the same event.
const SECOND_ROUND: f64 = 10.0;
/// Commits are dated to the millisecond, and the members of the same scrape more finely.
const ROUNDING: f64 = 0.002;

#[derive(Debug, Default)]
pub struct Membership<'a> {
    /// Oldest first.
    pub changes: Vec<(f64, Change)>,
    /// The latest unbroken run of them, oldest first. It is empty once the group has calmed down.
    pub cycles: Vec<Cycle>,
    /// The latest run, also when it is over.
    pub last_run: Vec<Cycle>,
    /// The members that the history saw.
    pub stays: Vec<Stay<'a>>,
    /// The number of members each time that it changed.
    pub headcounts: Vec<(f64, usize)>,
    needed: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Stay<'a> {
    pub joined: f64,
    /// It was among the first that the history saw, and may have joined long before.
    pub was_found: bool,
    pub left: Option<f64>,
    pub member: &'a LoggedMember,
}

/// A member left and one joined, or the group rebalanced with no newcomer. Growing or shrinking
/// alone is neither.
#[derive(Clone, Copy, Debug)]
pub struct Cycle {
    pub began: f64,
    pub at: f64,
}

impl<'a> Membership<'a> {
    pub fn of(evidence: &'a Evidence, samples: &[(f64, &Sample)], needed: usize) -> Self {
        let now = evidence
            .latest()
            .and_then(|sample| sample.at)
            .unwrap_or_default();
        let dated = |change: &MemberChange| ((change.at - now).as_seconds_f64(), change.change);
        let mut changes: Vec<_> = evidence
            .history
            .iter()
            .flat_map(|history| &history.changes)
            .map(dated)
            .collect();
        // Kafka logs a new group as empty just before its first member.
        if let [(created, Change::Left), (joined, Change::Joined), ..] = changes[..]
            && joined - created < SECOND_ROUND
        {
            changes.remove(0);
        }
        let past_is_known = !changes.is_empty();
        let until = samples.first().map_or(0.0, |&(at, _)| at);
        let watched: Vec<_> = evidence
            .changes
            .iter()
            .map(dated)
            .filter(|&(at, _)| at > until)
            .collect();
        if watched.is_empty() {
            changes.extend(
                samples
                    .windows(2)
                    .flat_map(|pair| between(pair[0].1, pair[1].1, pair[1].0)),
            );
        }
        changes.extend(watched);

        // In a group found empty, or one whose newcomer does not stay, somebody is taken to have
        // left before.
        let is_visit = matches!(changes[..], [(_, Change::Joined), (_, Change::Left), ..]);
        let left = samples
            .first()
            .filter(|(_, first)| !past_is_known && (is_visit || first.has_no_members()));
        let left = left.map(|&(at, _)| at);
        let last_run = latest_run(cycles(&changes, left));
        let is_over = !goes_on(&last_run) || has_settled(&last_run, &changes);
        let relative = |time: Timestamp| (time - now).as_seconds_f64();
        let history = evidence.history.iter();
        let headcounts: Vec<_> = (history.clone().flat_map(|history| &history.headcounts))
            .map(|&(time, count)| (relative(time), count))
            .collect();
        let first_seen = headcounts.first().filter(|first| first.1 > 0);
        let stays = history.flat_map(|history| &history.stays).map(|stay| Stay {
            joined: relative(stay.joined),
            // Of a group that logs each member apart, only those that came earlier lack a client id.
            was_found: first_seen.is_some_and(|first| first.0 == relative(stay.joined))
                && (stay.member.session_timeout_ms.is_some() || stay.member.client_id.is_empty()),
            left: stay.left.map(relative),
            member: &stay.member,
        });
        Self {
            cycles: if is_over {
                Vec::new()
            } else {
                last_run.clone()
            },
            last_run,
            stays: stays.collect(),
            headcounts,
            changes,
            needed,
        }
    }

    /// The cycles, if there are enough of them to say that membership keeps changing.
    pub fn churn(&self) -> Option<&[Cycle]> {
        (self.cycles.len() >= self.needed.max(1)).then_some(&self.cycles)
    }

    /// The mean time from one cycle to the next, and zero when there are not two.
    pub fn period(&self) -> f64 {
        match self.cycles[..] {
            [first, .., last] => (last.at - first.at) / (self.cycles.len() - 1) as f64,
            _ => 0.0,
        }
    }

    pub fn last(&self, wanted: Change) -> Option<f64> {
        self.changes
            .iter()
            .rev()
            .find(|&&(_, change)| change == wanted)
            .map(|&(at, _)| at)
    }

    pub fn headcount_at(&self, at: f64) -> Option<usize> {
        let latest = self
            .headcounts
            .iter()
            .rfind(|count| count.0 <= at + ROUNDING);
        latest.map(|count| count.1)
    }

    pub fn stay_of(&self, id: &str) -> Option<&Stay<'a>> {
        self.stays.iter().rfind(|stay| stay.member.id == id)
    }

    /// When the group last became empty, and when members came again.
    pub fn last_outage(&self) -> Option<Range<f64>> {
        let mut counts = self.headcounts.windows(2).rev();
        counts.find(|it| it[0].1 == 0).map(|it| it[0].0..it[1].0)
    }

    /// If the history saw it come.
    pub fn joined(&self, id: &str) -> Option<f64> {
        let stay = self.stay_of(id).filter(|stay| !stay.was_found);
        stay.map(|stay| stay.joined)
    }

    /// How long the membership is known to have stayed as it is.
    pub fn quiet_for(&self, facts: &Facts) -> f64 {
        self.changes.last().map_or(facts.seen, |&(at, _)| -at)
    }
}

fn between(before: &Sample, after: &Sample, at: f64) -> Vec<(f64, Change)> {
    fn ids(sample: &Sample) -> Option<BTreeSet<&String>> {
        Some(
            sample
                .members
                .as_ref()?
                .iter()
                .map(|member| &member.id)
                .collect(),
        )
    }
    let Some((earlier, later)) = ids(before).zip(ids(after)) else {
        return Vec::new();
    };
    let changes = MemberChange::between(&earlier, &later, Default::default());
    changes
        .into_iter()
        .map(|change| (at, change.change))
        .collect()
}

fn cycles(changes: &[(f64, Change)], mut left: Option<f64>) -> Vec<Cycle> {
    let mut cycles = Vec::new();
    let mut last_change = f64::NEG_INFINITY;
    for &(at, change) in changes {
        match change {
            Change::Left => left = Some(at),
            Change::Joined => cycles.extend(left.take().map(|began| Cycle { began, at })),
            Change::Rebalanced if at - last_change > SECOND_ROUND => {
                cycles.push(Cycle { began: at, at })
            }
            Change::Rebalanced => {}
        }
        if change != Change::Rebalanced {
            last_change = at;
        }
    }
    // Members that restart together are one cycle.
    cycles.dedup_by(|later, earlier| later.at - earlier.at < 1.0);
    cycles
}

fn gaps(cycles: &[Cycle]) -> Vec<f64> {
    let pairs = cycles.windows(2);
    pairs.map(|pair| pair[1].at - pair[0].at).collect()
}

fn latest_run(mut cycles: Vec<Cycle>) -> Vec<Cycle> {
    let all = gaps(&cycles);
    let latest_gap = all.last().copied().unwrap_or(0.0);
    let longest = (latest_gap * 5.0).clamp(MIN_CALM * 2.0, MAX_PERIOD);
    let first = all.iter().rposition(|&gap| gap > longest);
    cycles.split_off(first.map_or(0, |index| index + 1))
}

/// Whether the run's next cycle is still to be expected.
fn goes_on(run: &[Cycle]) -> bool {
    // A back-off doubles its pause each time. A far longer one was a person stopping the group to
    // mend it.
    let period = match gaps(run)[..] {
        [.., before, latest] if latest > before * BACK_OFF => before,
        [.., before, latest] => before.max(latest),
        [only] => only,
        [] => 0.0,
    };
    run.last()
        .is_some_and(|last| -last.at <= (period * BACK_OFF).max(MIN_CALM))
}

/// Restarts by hand come far apart because the group stays stopped, which says nothing of how long
/// members last.
fn has_settled(run: &[Cycle], changes: &[(f64, Change)]) -> bool {
    let longest_stay = run
        .windows(2)
        .map(|pair| pair[1].began - pair[0].at)
        .fold(0.0, f64::max);
    let calm = (longest_stay * LONGER_STAY).max(MIN_CALM);
    changes
        .last()
        .is_some_and(|&(at, change)| change != Change::Left && -at > calm)
}

pub fn is_rebalancing(sample: &Sample) -> bool {
    matches!(
        sample.state,
        GroupState::PreparingRebalance | GroupState::CompletingRebalance
    )
}
