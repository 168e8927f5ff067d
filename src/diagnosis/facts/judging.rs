//! Gives each partition its flow and its status.

use super::flow::{Flow, Gauge};
use super::{Facts, PartitionFacts, Status, is_rebalancing, median};

use crate::model::evidence::Change;
use crate::model::group::{GroupKind, GroupState};

impl Facts<'_> {
    pub(super) fn judge(&mut self) {
        if self.commit_interval.is_none() && !self.is_sparse() {
            self.commit_interval = self.sampled_commit_interval();
        }
        self.mark_abandoned();
        self.forgive_commits_one_short();
        self.find_workers();
        self.find_jumps();
        self.mark_passed_over();
        // A stop for a reset is a person's repair, and ends the run of restarts before it.
        if let Some(reset) = self.last_reset() {
            self.members.cycles.retain(|cycle| cycle.began > reset);
        }
        self.routine = self.routine();
        if self.routine.is_some() || self.was_stopped_after_a_deploy() {
            self.members.cycles.clear();
        }
        let mut standing = self.standing();
        self.is_deserted = self.routine.is_none() && self.is_deserted(standing.contains(&true));
        if self.is_deserted {
            standing = self
                .parts
                .iter()
                .map(|part| part.status == Status::Unclear && part.unread > 0.0)
                .collect();
        }

        let grace = self.grace();
        // Scrapes hide a gap that is growing until it has outlasted one of them.
        let next_commit = grace + self.blur();
        let gauge = Gauge {
            thresholds: self.thresholds,
            from: -self.window(),
            progress_from: self.progress_from(),
            rhythm: self.rhythm(),
            grace: (self.commit_interval.is_some() || self.has_commit_history)
                .then_some(next_commit),
            sparse: self.is_sparse(),
            timed: self.timed,
        };
        let is_excused = self.routine.is_some_and(|it| self.excuses_lag(&it));
        let is_restarting = self.members.cycles.len() > 1;
        let polled = self.polled_flows(&gauge);
        let stopped = Vec::from_iter(self.parts.iter().map(|it| self.has_just_stopped(it)));
        for (index, (part, polled)) in self.parts.iter_mut().zip(polled).enumerate() {
            let stands = standing[index];
            let is_frozen = stands && (is_restarting || part.is_passed_over);
            if let Some(flow) = polled.filter(|_| !is_excused && !is_frozen) {
                (part.flow, part.is_in_long_polls) = (flow, true);
                part.status = if part.unread > 0.0 {
                    Status::Behind
                } else {
                    Status::KeepingUp
                };
            } else if part.status == Status::Unclear {
                part.flow = Flow::measure(&part.trace, part.unread, &gauge);
                let is_idle =
                    part.unmoved_for() > grace || part.lag() > self.thresholds.marker_lag.into();
                if part.unread == 0.0 && part.lag() > 0 && is_idle {
                    // Aborted records came in, and nobody has to read them.
                    part.flow = Flow::idle(&part.trace, &gauge);
                }
                part.status = match part.flow {
                    _ if is_excused || part.is_shared_and_fresh(self.thresholds) => {
                        Status::KeepingUp
                    }
                    _ if stands => Status::Standing,
                    flow if flow.is_behind() && part.stood_for() <= next_commit => Status::Behind,
                    flow if flow.keeps_up()
                        && !part.trace.may_come_back
                        && !stopped[index]
                        && !outgrew_its_commits(part, &gauge)
                        && !was_flooded(part, &gauge) =>
                    {
                        Status::KeepingUp
                    }
                    _ => Status::Unclear,
                };
            } else if part.status != Status::Abandoned {
                part.flow = Flow::standing(&part.trace, 0.0, &gauge);
            }
        }
        self.excuse_waiting_turns();
        for part in self
            .parts
            .iter_mut()
            .filter(|part| part.status == Status::Standing)
        {
            part.flow = Flow::standing(&part.trace, part.unread, &gauge);
        }
        if !is_excused {
            self.mark_lagging_owners();
        }
        self.total = self.parts.iter().map(|part| part.flow).sum();
    }

    /// Some applications commit a record's own offset, and not the next one.
    fn forgive_commits_one_short(&mut self) {
        let is_read = |it: &&PartitionFacts| it.status == Status::Unclear && it.has_records();
        let is_idle = |it: &&PartitionFacts| it.stood_for() > self.stall_limit() || it.lag() == 0;
        let idle: Vec<_> = self.parts.iter().filter(is_read).filter(is_idle).collect();
        let is_one_short =
            |it: &PartitionFacts| it.lag() == 1 && it.unread > 0.0 && it.owner.is_some();
        self.commits_one_short = idle.len() > 1 && idle.iter().all(|it| is_one_short(it));
        for part in self
            .parts
            .iter_mut()
            .filter(|it| self.commits_one_short && is_one_short(it))
        {
            part.unread = 0.0;
        }
    }

    fn sampled_commit_interval(&self) -> Option<f64> {
        let gaps = self.parts.iter().flat_map(|part| {
            let moves = || {
                part.trace
                    .moves()
                    .filter(|commit| commit.at > -self.watched)
            };
            moves()
                .zip(moves().skip(1))
                .map(|(earlier, later)| later.at - earlier.at)
        });
        median(gaps.collect())
    }

    fn mark_abandoned(&mut self) {
        // While a group rebalances, partitions are unowned for a moment. Pastes seldom give the
        // state.
        let is_settled = self.latest.state == GroupState::Stable
            || self.latest.pasted && !is_rebalancing(self.latest);
        if !is_settled || self.parts.iter().all(|part| part.row.member.is_none()) {
            return;
        }
        // A group that moves to new topics leaves the old ones as it first commits on those.
        let owned = self.parts.iter().filter(|part| part.row.member.is_some());
        let switched = owned
            .filter_map(|part| part.trace.commits.first())
            .map(|it| it.at)
            .reduce(f64::min);
        let switched = switched
            .filter(|_| self.has_commit_history)
            .unwrap_or(f64::NEG_INFINITY);
        let is_idle = |part: &PartitionFacts| {
            let mut rows = self
                .samples
                .iter()
                .filter_map(|(_, sample)| sample.partition(&part.row.id));
            rows.all(|row| row.member.is_none() && !row.out_of_order)
                && part.trace.moves().all(|commit| commit.at < switched)
        };
        for topic in self
            .parts
            .chunk_by_mut(|a, b| a.row.id.topic == b.row.id.topic)
        {
            if topic.iter().all(is_idle) {
                topic
                    .iter_mut()
                    .for_each(|part| part.status = Status::Abandoned);
            }
        }
    }

    fn is_deserted(&self, any_stands: bool) -> bool {
        if !self.latest.has_no_members() || self.members.cycles.len() > 1 {
            return false;
        }
        if self.commits_without_members() {
            let is_fresh = |part: &PartitionFacts| {
                part.trace
                    .moves()
                    .any(|commit| -commit.at <= self.stall_limit())
            };
            return any_stands && !self.parts.iter().any(is_fresh);
        }
        // Such a group never has members, so only its commits can show that it has stopped.
        let never_has_members = self.latest.kind == GroupKind::Simple;
        let has_backlog = self.parts.iter().any(|part| part.unread > 0.0);
        !never_has_members || any_stands || self.has_commit_history && has_backlog
    }

    /// One move alone may be a reset, unless it happened while we watched.
    pub fn commits_without_members(&self) -> bool {
        let occupied = self
            .samples
            .iter()
            .rev()
            .position(|(_, sample)| !sample.has_no_members());
        let first_empty = occupied.map(|index| self.samples[self.samples.len() - index.max(1)].0);
        let since = self
            .members
            .last(Change::Left)
            .into_iter()
            .chain(first_empty)
            .fold(f64::NEG_INFINITY, f64::max);
        self.latest.has_no_members()
            && self.parts.iter().any(|part| {
                let mut moves = part
                    .trace
                    .moves()
                    .rev()
                    .take_while(|commit| commit.at > since);
                moves.next().is_some_and(|last| last.at > -self.watched) || moves.next().is_some()
            })
    }

    /// Progress from before the latest join or stall says nothing of the pace now.
    fn progress_from(&self) -> f64 {
        let from = -self.window();
        if self.members.cycles.len() > 1 {
            return from;
        }
        let limit = self.stall_limit();
        let commits = || {
            self.parts
                .iter()
                .flat_map(|part| part.trace.moves())
                .map(|commit| commit.at)
        };
        let was_stalled = |at: f64| {
            let was_due = |part: &PartitionFacts| {
                let committed = part.trace.committed_at(at - limit);
                committed.is_some()
                    && part.trace.end_before(at - limit).map(|end| end - 1.0) > committed
            };
            !commits().any(|commit| at - limit < commit && commit <= at)
                && self.parts.iter().any(was_due)
        };
        let readings = self
            .parts
            .first()
            .into_iter()
            .flat_map(|part| &part.trace.ends)
            .map(|point| point.at);
        let stalled = readings
            .rev()
            .take_while(|&at| at >= from)
            .find(|&at| self.timed && was_stalled(at));
        let resumed =
            stalled.and_then(|stalled| commits().filter(|&at| at > stalled).reduce(f64::min));
        let joined = self
            .members
            .last(Change::Joined)
            .filter(|_| !self.is_sparse());
        resumed.into_iter().chain(joined).fold(from, f64::max)
    }
}

/// A group that commits seldom may just have had little to read. Its long interval excuses no more
/// lag than one of its commits usually covers.
fn outgrew_its_commits(part: &PartitionFacts, gauge: &Gauge) -> bool {
    let covered = match part.trace.commits[..] {
        [.., before, last] => last.offset - before.offset,
        _ => 0.0,
    };
    part.unread > covered * 2.0
        && part.stood_for() > gauge.thresholds.longest_commit_interval.as_secs_f64()
}

/// However young it is, lag that would outlast the whole window at the pace of the commits is no
/// sawtooth.
fn was_flooded(part: &PartitionFacts, gauge: &Gauge) -> bool {
    let pace = part.trace.rate_out(gauge.from);
    part.unread > f64::from(gauge.thresholds.small_lag).max(pace * -gauge.from)
}
