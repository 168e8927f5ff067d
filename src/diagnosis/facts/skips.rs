//! Commits that jumped over records.

use super::trace::Commit;
use super::{Facts, PartitionFacts};
use crate::model::evidence::{Change, MISSED_SCRAPE};
use crate::model::group::GroupKind::{Classic, Consumer, Streams};

/// A consumer may come back faster than it ever was at its limit, but not this many times.
const MAX_SPEED_UP: f64 = 20.0;
/// Where the first of the records are gone as well, this many times is enough.
const SPEED_UP_PAST_DELETED: f64 = 3.0;

#[derive(Clone, Copy, Debug)]
pub struct Jump {
    pub at: f64,
    pub from: i64,
    pub until: i64,
    pub sign: Sign,
}

/// What shows that nobody processed the records, the surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    /// The group had no members, so a tool made the commit.
    NoMembers,
    /// Retention had taken the records at the commit, and `auto.offset.reset` applied.
    Deleted,
    /// The step is far beyond what the group did when it worked flat out.
    TooFast,
    /// Scrapes that count no members show the group at rest, this one step, and rest again.
    Alone,
    /// Nothing: a long backlog went in one step, as it does with a very fast consumer too.
    OneStep,
}

impl Facts<'_> {
    pub(super) fn find_jumps(&mut self) {
        if !self.has_commit_history {
            return;
        }
        let jumps: Vec<_> = self.parts.iter().map(|it| self.jumps_of(it)).collect();
        for (part, jumps) in self.parts.iter_mut().zip(jumps) {
            part.jumps = jumps;
        }
    }

    /// Without the records that a later rewind gave back.
    fn jumps_of(&self, part: &PartitionFacts) -> Vec<Jump> {
        let commits: Vec<_> = part.trace.all_commits().copied().collect();
        let mut lowest_since = f64::INFINITY;
        let mut jumps = Vec::new();
        for step in commits.windows(2).rev() {
            lowest_since = lowest_since.min(step[1].offset);
            if lowest_since > step[0].offset {
                let jump = self.jump(part, step[0], step[1]);
                jumps.extend(jump.map(|it| Jump {
                    until: lowest_since as i64,
                    ..it
                }));
            }
        }
        jumps.reverse();
        jumps
    }

    /// When a tool last moved a commit, in either direction.
    pub(super) fn last_reset(&self) -> Option<f64> {
        let jumps = self.parts.iter().flat_map(|part| &part.jumps);
        let skips = jumps
            .filter(|it| it.sign == Sign::NoMembers)
            .map(|it| it.at);
        let rewound = self.parts.iter().filter(|it| !it.trace.earlier.is_empty());
        let rewinds = rewound.filter_map(|it| Some(it.trace.commits.first()?.at));
        let rewinds = rewinds.filter(|&at| self.members.headcount_at(at) == Some(0));
        skips.chain(rewinds).reduce(f64::max)
    }

    fn jump(&self, part: &PartitionFacts, before: Commit, commit: Commit) -> Option<Jump> {
        let jump = |sign| Jump {
            at: commit.at,
            from: before.offset as i64,
            until: commit.offset as i64,
            sign,
        };
        if self.is_by_a_tool(part, commit) {
            // A commit beyond the end passes over nothing yet, and has a verdict of its own.
            return (!part.row.is_beyond_end()).then(|| jump(Sign::NoMembers));
        }
        let (trace, step) = (&part.trace, commit.offset - before.offset);
        let is_one_step =
            trace.whole_since < Some(commit.at) || trace.leaps.contains(&(commit.offset as i64));
        if !is_one_step {
            return None;
        }
        let is_deleted = part.row.log_start > Some(before.offset as i64) && !part.is_repartition();
        let waited = match is_deleted {
            true => commit.at - before.at,
            false => trace.age_at(commit.at, before.offset + 1.0),
        };
        let was_away = self.blur() > 0.0 && self.members.headcount_at(before.seen) == Some(0);
        let rest = commit.seen - before.seen;
        let was_at_rest =
            rest > self.stall_limit() || was_away && rest > self.blur() * MISSED_SCRAPE;
        let is_at_end = trace.age_at(commit.at, commit.offset + 1.0) <= self.grace();
        // The rhythm of scrapes is not the group's.
        let usual_wait = self.restart_allowance().max(self.stall_limit()) - self.blur();
        if waited <= usual_wait && !(was_away && was_at_rest) || !is_at_end {
            return None;
        }
        let joined = (self.members.changes.iter())
            .rfind(|&&(at, change)| change == Change::Joined && before.at < at && at <= commit.at);
        let worked = match joined {
            Some(&(at, _)) => commit.at - at + self.blur(),
            None if was_at_rest && self.blur() > 0.0 => self.blur(),
            None if was_at_rest => self.grace(),
            None => commit.at - before.at,
        };
        let speed = step / worked.max(1.0);
        let (usual, flat_out) = self.paces(part, commit.at);
        if is_deleted && was_at_rest && speed > usual * SPEED_UP_PAST_DELETED {
            Some(jump(Sign::Deleted))
        } else if flat_out.is_some_and(|pace| speed > pace.max(usual) * MAX_SPEED_UP) {
            Some(jump(Sign::TooFast))
        } else if was_at_rest && self.stands_alone(commit) {
            Some(jump(Sign::Alone))
        } else {
            // Scrapes cannot tell how much of their interval the step took, and may miss a restart.
            let is_unexplained = match self.blur() > 0.0 {
                true => joined.is_some() || was_at_rest,
                false => joined.is_some() && speed > usual * MAX_SPEED_UP,
            };
            is_unexplained.then(|| jump(Sign::OneStep))
        }
    }

    /// The group has members at other times, had none then, and made no run of such commits as a
    /// job that never joins does.
    fn is_by_a_tool(&self, part: &PartitionFacts, commit: Commit) -> bool {
        let members = &self.members;
        // A member's last commit can have the same time as its leaving.
        let next = members.headcounts.partition_point(|it| it.0 < commit.seen);
        let came = members
            .headcounts
            .get(next)
            .map_or(f64::INFINITY, |it| it.0);
        let emptied = match next.checked_sub(1).map(|index| members.headcounts[index]) {
            Some((at, 0)) => at,
            None if self.was_empty_at_first() => f64::NEG_INFINITY,
            _ => return false,
        };
        // The scrapes that first show the group empty, and then with members, show their work too.
        let margin = self.blur() / 10.0;
        let is_unmanned = |it: &Commit| emptied + margin < it.seen && it.seen < came - margin;
        let moves = part.trace.all_commits().filter(|it| it.blur.is_some());
        let unmanned = moves.filter(|it| is_unmanned(it)).count();
        if margin == 0.0 {
            return unmanned <= 2;
        }
        // Between any two scrapes, a member can come, commit and go.
        members.last_run.len() <= 1 && is_unmanned(&commit) && unmanned == 1
    }

    /// Whether a group of members had none from the start of the history until it shows some.
    fn was_empty_at_first(&self) -> bool {
        self.members.headcounts.is_empty()
            && self.blur() == 0.0
            && self.latest.has_no_members()
            && matches!(self.latest.kind, Classic | Consumer | Streams)
    }

    /// The partition's mean pace in its other steps, and its best one while it had a backlog.
    fn paces(&self, part: &PartitionFacts, except: f64) -> (f64, Option<f64>) {
        let steps = || (part.trace.commits.windows(2)).filter(|it| it[1].at != except);
        let (records, seconds) = steps().fold((0.0, 0.0), |sum, it| {
            (
                sum.0 + it[1].offset - it[0].offset,
                sum.1 + it[1].at - it[0].at,
            )
        });
        let delay = self.thresholds.healthy_delay.as_secs_f64();
        let flat_out = steps()
            .filter(|it| {
                it.iter()
                    .all(|it| part.trace.age_at(it.at, it.offset + 1.0) > delay)
            })
            .map(|it| (it[1].offset - it[0].offset) / (it[1].at - it[0].at).max(1.0));
        let input = part.trace.rate_in(f64::NEG_INFINITY).unwrap_or(0.0);
        let usual = if seconds > 0.0 {
            records / seconds
        } else {
            input
        };
        (usual, flat_out.reduce(f64::max))
    }
}
