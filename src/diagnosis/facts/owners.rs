//! Judges the partitions of a member that commits on a timer in the light of one another.

use std::collections::BTreeSet;

use super::{Facts, PartitionFacts, Status, by_owner, flow};

/// A busy consumer works through one partition's fetched records before the next, but not for
/// longer than this.
const MAX_TURN: f64 = 300.0;

impl Facts<'_> {
    /// Whether one of these partitions has lately committed its way through records that had waited
    /// long.
    fn works_on_backlog(&self, parts: &[&PartitionFacts]) -> bool {
        let limit = self.stall_limit();
        parts
            .iter()
            .filter(|part| part.status != Status::Standing)
            .any(|part| {
                let had_waited = |at: f64, offset| {
                    part.trace
                        .end_before(at - limit)
                        .is_some_and(|end| end > offset)
                };
                let mut lately = part
                    .trace
                    .moves()
                    .rev()
                    .take_while(|commit| -commit.at <= limit * 2.0);
                lately.any(|commit| {
                    part.status == Status::Behind || had_waited(commit.at, commit.offset)
                })
            })
    }

    /// A standing partition is not stuck while its owner is busy with another partition's backlog.
    pub(super) fn excuse_waiting_turns(&mut self) {
        if self.is_deserted || self.members.cycles.len() > 1 {
            return;
        }
        let owners = by_owner(&self.parts);
        let busy = owners
            .into_iter()
            .filter(|(_, parts)| self.works_on_backlog(parts));
        let busy: BTreeSet<_> = busy.map(|(owner, _)| owner).collect();
        for part in &mut self.parts {
            let waits = part.status == Status::Standing
                && !part.is_passed_over
                && busy.contains(&part.row.member.as_deref());
            if waits
                && part.stood_for() < MAX_TURN
                && !part.waits_for_transaction(self.thresholds.marker_lag)
            {
                part.status = Status::Unclear;
            }
        }
    }

    /// Slow partitions are noisy one by one, so each owner's are also judged together.
    pub(super) fn mark_lagging_owners(&mut self) {
        let is_open = |part: &PartitionFacts| {
            matches!(
                part.status,
                Status::Behind | Status::KeepingUp | Status::Unclear
            )
        };
        let owners = by_owner(self.parts.iter().filter(|part| is_open(part)));
        // An owner whose only backlog does not move is not slow: that partition may be about to
        // prove stuck.
        let is_slow = |parts: &[&PartitionFacts]| {
            let moving: Vec<_> = parts
                .iter()
                .copied()
                .filter(|part| part.stood_for() <= self.grace())
                .collect();
            flow(parts).is_behind() && (!flow(&moving).keeps_up() || self.works_on_backlog(&moving))
        };
        let lagging: BTreeSet<_> = owners
            .into_iter()
            .filter(|(_, parts)| is_slow(parts))
            .map(|(owner, _)| owner)
            .collect();
        for part in &mut self.parts {
            let has_backlog = part.flow.backlog
                > part.flow.tolerance() / 4.0 + f64::from(self.thresholds.marker_lag);
            if is_open(part) && has_backlog && lagging.contains(&part.row.member.as_deref()) {
                part.status = Status::Behind;
            }
        }
    }
}
