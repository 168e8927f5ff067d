//! Scrapes miss most comings and goings of members. These are the traces that they keep.

use std::collections::BTreeMap;

use super::trace::Commit;
use super::{Cycle, Facts, PartitionFacts, Status, is_rebalancing};
use crate::model::evidence::{Change, MISSED_SCRAPE};
use crate::model::group::{GroupKind, GroupState};

/// So many readings in a row, each with a new commit, show a partition that never pauses.
const STEADY_READINGS: usize = 4;
/// A commit is at the end of its log if the next record had waited less than this.
const AT_THE_END: f64 = 3.0;

/// What shows that members restart while a commit stays frozen.
#[derive(Clone, Copy, Debug)]
pub enum Restarts {
    /// The group is empty, and its other commits still move.
    UnseenVisits,
    /// The count of members fell and rose.
    Counted,
    /// A KIP-848 group is between two assignments.
    UnderWay,
    /// A member died without leaving, and stays on the roll beside its successor.
    Ghost,
    /// The other members' partitions have moved only in fits since.
    Fits,
}

impl<'a> Facts<'a> {
    /// The group is empty whenever it is seen, and yet members come and commit.
    pub fn has_unseen_visits(&self) -> bool {
        let takes_members = matches!(self.latest.kind, GroupKind::Classic | GroupKind::Consumer);
        self.blur() > 0.0 && takes_members && self.latest.has_no_members()
    }

    pub fn restarts_between_scrapes(&self, frozen: &PartitionFacts) -> Option<Restarts> {
        let since = -frozen.stood_for();
        let restart = self.members.last_run.last();
        Some(match (self.latest.kind, self.latest.state) {
            _ if self.blur() == 0.0 => return None,
            _ if self.has_unseen_visits() && !self.is_deserted => Restarts::UnseenVisits,
            _ if restart.is_some_and(|it| it.began > since) => Restarts::Counted,
            (GroupKind::Consumer, GroupState::Unknown) => Restarts::UnderWay,
            _ if self.has_ghost(since) => Restarts::Ghost,
            // Names would have shown the newcomers.
            _ if !self.members.stays.is_empty() => return None,
            _ if self.others_move_in_fits(frozen, since) => Restarts::Fits,
            _ => return None,
        })
    }

    /// The count rose just as the commits stopped, and the group still rebalances.
    fn has_ghost(&self, since: f64) -> bool {
        let near = self.rhythm() + self.blur();
        let mut changes = self.members.changes.iter();
        is_rebalancing(self.latest)
            && changes.any(|&(at, change)| change == Change::Joined && (at - since).abs() <= near)
    }

    /// A member that hangs or retries disturbs nobody else. One that crashes hands its record round.
    fn others_move_in_fits(&self, frozen: &PartitionFacts, since: f64) -> bool {
        let is_in_fits = |part: &PartitionFacts| {
            let pauses = self.pauses(part);
            self.was_steady(part, since) && pauses.iter().any(|it| it[1].seen > since)
        };
        let others = self.matching(|part| {
            let is_read = matches!(
                part.status,
                Status::KeepingUp | Status::Behind | Status::Unclear
            );
            is_read && part.row.member != frozen.row.member
        });
        !others.is_empty() && others.into_iter().all(is_in_fits)
    }

    /// Scrapes blur the single polls that would otherwise tell which partitions wait for their turn.
    pub(super) fn mark_passed_over(&mut self) {
        let mut drained = BTreeMap::new();
        for part in self.parts.iter().filter(|_| self.blur() > 0.0) {
            let is_at_end = |it: &&Commit| part.trace.age_at(it.at, it.offset + 1.0) < AT_THE_END;
            if let Some(commit) = part.trace.moves().rev().filter(is_at_end).nth(1) {
                let latest = drained.entry(&part.row.member).or_insert(commit.at);
                *latest = latest.max(commit.at);
            }
        }
        let blur = self.blur();
        for part in &mut self.parts {
            let since = blur - part.stood_for();
            part.is_passed_over = drained.get(&part.row.member).is_some_and(|&at| at > since);
        }
    }

    /// A consumer that has caught up goes on committing. After a tool's commit, the group waits for
    /// its members to start. Here it never paused but just before this reading, and just after.
    pub(super) fn stands_alone(&self, commit: Commit) -> bool {
        let is_alone = |part: &PartitionFacts| match self.pauses(part)[..] {
            [.., [stop, step], [again, _]] if step.seen == commit.seen => {
                again.seen == commit.seen && self.was_steady(part, stop.seen)
            }
            _ => false,
        };
        let mut read = self.parts.iter().filter(|part| part.has_moved());
        self.is_uncounted() && read.all(is_alone)
    }

    /// Where no members are counted, a long gap may have been an outage. One slow poll would have
    /// held no more than what waited when it began.
    pub fn may_have_been_away(&self, parts: &[&PartitionFacts], since: f64) -> bool {
        let was_away = |part: &&PartitionFacts| {
            steps(part).any(|[before, after]| {
                let end = part.trace.end_at(before.seen + self.blur());
                after.seen > since
                    && after.seen - before.seen > self.stall_limit() * 2.0
                    && end.is_some_and(|end| after.offset > end)
            })
        };
        self.is_uncounted() && parts.iter().any(was_away)
    }

    /// Most exporters see the members of classic groups only.
    pub fn is_uncounted(&self) -> bool {
        self.blur() > 0.0 && self.members.headcounts.is_empty()
    }

    /// The commits on either side of each scrape that showed none, though records were due.
    fn pauses(&self, part: &PartitionFacts) -> Vec<[Commit; 2]> {
        let is_pause = |&[before, after]: &[Commit; 2]| {
            let due = (part.trace).age_at(before.seen + self.blur(), before.offset + 1.0);
            after.seen - before.seen > self.blur() * MISSED_SCRAPE && due >= self.blur() / 2.0
        };
        steps(part).filter(is_pause).collect()
    }

    /// Each scrape showed a new commit, and now one is missing while records wait. That is too short
    /// to call a standstill, and no longer healthy.
    pub(super) fn has_just_stopped(&self, part: &PartitionFacts) -> bool {
        let delay = self.thresholds.healthy_delay.as_secs_f64();
        part.unread > f64::from(self.thresholds.marker_lag)
            && part.stood_for() > self.blur()
            && -part.waiting_since() > delay
            && self.was_steady(part, 0.0)
    }

    /// Whether each of the last scrapes up to then showed a new commit.
    fn was_steady(&self, part: &PartitionFacts, until: f64) -> bool {
        let before = steps(part).rev().filter(|it| it[1].seen <= until);
        let steady = before.take_while(|it| it[1].seen - it[0].seen < self.blur() * MISSED_SCRAPE);
        steady.count() >= STEADY_READINGS
    }

    /// The latest run of dips in the count of members, where scrapes count them and name none.
    pub(super) fn dips(&self) -> &[Cycle] {
        match self.blur() > 0.0 && self.members.stays.is_empty() {
            true => &self.members.last_run,
            false => &[],
        }
    }
}

/// Commits with none left out between them.
fn steps(part: &PartitionFacts) -> impl DoubleEndedIterator<Item = [Commit; 2]> {
    let whole = part.trace.whole_since.unwrap_or(f64::NEG_INFINITY);
    let steps = part.trace.commits.windows(2).map(|it| [it[0], it[1]]);
    steps.filter(move |it| it[0].seen >= whole)
}
