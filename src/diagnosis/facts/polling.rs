//! Judges the members whose polls decide when they commit, each as a whole.

use super::flow::{Flow, Gauge};
use super::worker::USUAL_POLL_RECORDS;
use super::{Facts, PartitionFacts, Round, Status, Worker, by_owner};
use crate::model::evidence::{Change, MISSED_SCRAPE};
use crate::model::group::GroupKind;

/// A member works through what it has fetched of one partition before the next, but not for longer
/// than this.
const MAX_TURN: f64 = 1800.0;
/// Under load, Java's KIP-848 consumer was seen to let up to four polls pass between auto-commits.
const KIP_848_LEEWAY: f64 = 2.5;
const MAX_FIRST_POLL: f64 = 120.0;

impl<'a> Facts<'a> {
    pub(super) fn find_workers(&mut self) {
        let read = self
            .parts
            .iter()
            .filter(|it| it.status != Status::Abandoned);
        let owners = by_owner(read.filter(|_| self.timed && self.seen > 0.0));
        let is_blurred = self.blur() > 0.0;
        // All members joined after that. One empty reading may be a restart, which tells less.
        let outage = self.members.last_outage();
        let outage =
            outage.filter(|it| is_blurred && it.end - it.start > self.blur() * MISSED_SCRAPE);
        let refilled = outage.map(|it| it.end);
        let workers = owners.into_iter().map(|(id, parts)| {
            // Where scrapes do not show its joining, its work is counted from their first reading.
            let first = parts.iter().filter_map(|part| part.trace.commits.first());
            let first = first.filter(|_| is_blurred && id.is_some()).map(|it| it.at);
            let joined = id.and_then(|id| self.members.joined(id));
            let joined = joined.or(refilled.filter(|_| id.is_some()));
            let since = joined.map(|at| at - self.blur() / 2.0);
            let since = since.or(first.reduce(f64::min));
            (id, Worker::of(&parts, since, is_blurred))
        });
        self.workers = workers
            .filter(|(_, it)| it.rounds.iter().any(|round| round.step > 0.0))
            .collect();
    }

    /// The latest rounds in which this member worked flat out.
    pub fn busy_rounds<'w>(&self, worker: &'w Worker) -> &'w [Round] {
        // A gap in which the group had no members was no work.
        let refilled = self.members.last_outage().map(|it| it.end);
        let joined = self
            .members
            .last(Change::Joined)
            .filter(|_| !self.has_commit_history);
        let since = refilled.or(joined).unwrap_or(f64::NEG_INFINITY);
        worker.busy_rounds(
            since - self.blur(),
            self.thresholds.rate_window.as_secs_f64(),
        )
    }

    /// The time over which to measure a member that is at work on a long poll, and not overdue.
    fn polling_span(&self, worker: &Worker, parts: &[&PartitionFacts]) -> Option<(f64, f64)> {
        let busy = self.busy_rounds(worker);
        let (first, last) = (busy.first()?, busy.last()?);
        // Scrapes show a classic member's eviction, and not a KIP-848 member's.
        let is_surely_there = self.latest.kind == GroupKind::Classic
            && !self.is_uncounted()
            && self.members.last(Change::Left) < Some(first.at - first.gap);
        let stall_commits = self.thresholds.stall_commits * self.leeway();
        let patience = worker.patience(busy, stall_commits, is_surely_there);
        let is_at_work = -last.at <= patience.max(self.stall_limit()) + self.blur();
        // The rounds of a member that commits each record span only moments.
        let earlier = last.at - self.thresholds.rate_window.as_secs_f64();
        let was_behind = |part: &&PartitionFacts| {
            let committed = part.trace.committed_at(earlier);
            committed.is_some_and(|offset| part.trace.age_at(earlier, offset + 1.0) > self.grace())
        };
        let from = match busy.len() == worker.rounds.len() && parts.iter().any(was_behind) {
            true => (worker.since.map_or(earlier, |at| at.max(earlier))).min(first.at - first.gap),
            false => first.at - first.gap,
        };
        (is_at_work && worker.is_paced_by_polls(busy, self.stall_limit()))
            .then_some((from, last.at))
    }

    /// Scrapes hide when a member joined and how its steps grew, so its silence is measured against
    /// the long polls of its peers.
    pub(super) fn patience_by_peers(&self) -> f64 {
        let is_peer = |id: &Option<&str>| id.is_some() && self.blur() > 0.0;
        let workers = self
            .workers
            .iter()
            .filter_map(|(id, it)| is_peer(id).then_some(it));
        let at_work = workers.filter(|it| self.polling_span(it, &[]).is_some());
        let gaps = at_work.flat_map(|it| self.busy_rounds(it)).map(|it| it.gap);
        gaps.fold(0.0, f64::max) * self.thresholds.stall_commits * self.leeway()
    }

    /// The flow of each partition whose owner is such a member. Its pace is shared out as its input
    /// is, since the order in which it takes its partitions says nothing of them.
    pub(super) fn polled_flows(&self, gauge: &Gauge) -> Vec<Option<Flow>> {
        let mut flows = vec![None; self.parts.len()];
        if self.latest.has_no_members() || self.workers.is_empty() {
            return flows;
        }
        let is_open = |part: &&PartitionFacts| {
            let is_read = part.row.member.is_some() || part.row.out_of_order;
            is_read
                && part.status == Status::Unclear
                && part.stood_for() < MAX_TURN
                && !self.is_held(part)
        };
        for (id, parts) in by_owner(self.parts.iter().filter(is_open)) {
            let span = self
                .workers
                .get(&id)
                .and_then(|it| self.polling_span(it, &parts));
            let Some((from, until)) = span else { continue };
            let own_pace = |part: &PartitionFacts| {
                let ends = part
                    .trace
                    .committed_at(until)
                    .zip(part.trace.committed_at(from));
                ends.map_or(0.0, |(last, first)| (last - first) / (until - from))
            };
            // Streams deletes what it has read of a repartition topic, and so its past input.
            let rate_in = |part: &PartitionFacts| match part.trace.ends.first() {
                Some(first) if first.at > from.max(gauge.from) && part.row.log_start > Some(0) => {
                    own_pace(part)
                }
                _ => part.trace.rate_in(gauge.from.max(from)).unwrap_or(0.0),
            };
            let [pace, input, backlog] = parts.iter().fold([0.0; 3], |sum, part| {
                [
                    sum[0] + own_pace(part),
                    sum[1] + rate_in(part),
                    sum[2] + part.unread,
                ]
            });
            if backlog <= pace * self.thresholds.healthy_delay.as_secs_f64() {
                continue;
            }
            let spare = pace - input.min(pace);
            for part in parts {
                let for_input = if input > 0.0 {
                    rate_in(part) / input
                } else {
                    0.0
                };
                let rate_out = (pace - spare) * for_input + spare * part.unread / backlog;
                let index = self.parts.partition_point(|it| it.row.id < part.row.id);
                flows[index] = Some(Flow::busy(rate_in(part), rate_out, part.unread, gauge));
            }
        }
        flows
    }

    /// How long a member that has just joined may take over its first poll, which is full if there
    /// is a backlog. It is taken to read at least as fast as its input comes.
    pub(super) fn first_poll(&self, part: &PartitionFacts) -> f64 {
        let owners = self.latest.members.as_ref().map_or(1, Vec::len).max(1) as f64;
        let input = part.trace.rate_in(-self.window()).unwrap_or(0.0);
        let input = input * (self.parts.len() as f64 / owners).max(1.0);
        let records = part.unread.min(USUAL_POLL_RECORDS);
        if input > 0.0 {
            (records / input * 1.5).min(MAX_FIRST_POLL) * self.leeway()
        } else {
            0.0
        }
    }

    /// Its owner's `max.poll.interval.ms`, in seconds.
    pub fn poll_limit(&self, part: &PartitionFacts) -> Option<f64> {
        let stay = self.members.stay_of(part.row.member.as_ref()?)?;
        Some(f64::from(stay.member.rebalance_timeout_ms?) / 1000.0)
    }

    /// Whether its owner's last poll, or the one in hand, has taken over half of that.
    pub fn is_close_to_eviction(&self, part: &PartitionFacts) -> bool {
        let last = self
            .workers
            .get(&part.row.member.as_deref())
            .and_then(|it| it.rounds.last());
        let polls = last
            .filter(|_| part.is_in_long_polls)
            .zip(self.poll_limit(part));
        polls.is_some_and(|(last, limit)| last.gap.max(-last.at) > limit / 2.0)
    }

    fn leeway(&self) -> f64 {
        if self.latest.kind == GroupKind::Consumer {
            KIP_848_LEEWAY
        } else {
            1.0
        }
    }

    fn is_held(&self, part: &PartitionFacts) -> bool {
        part.is_at_stable_end(self.thresholds.marker_lag) && part.stood_for() > self.stall_limit()
    }
}
