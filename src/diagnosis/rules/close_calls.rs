//! Evidence that lies near the line between two causes may mean either.

use std::ops::Range;

use super::{Lagging, crash_loop};
use crate::diagnosis::facts::{Facts, PartitionFacts, flow};
use crate::diagnosis::loss::has_doubtful_jump;
use crate::diagnosis::phrases::group_command;
use crate::model::finding::FindingKind::{
    CatchingUp, Deploying, Healthy, Recovered, SlowPolls, ThroughputCollapsed, UnderProvisioned,
};
use crate::model::finding::{Alternative, FindingKind};
use crate::model::group::GroupKind;

/// Of the input.
const CLOSE_PACE: f64 = 0.2;
/// Commits that are this many seconds apart give only a few readings of the pace.
const SELDOM: f64 = 10.0;
const FIRST_ROUNDS: usize = 2;
/// Of the earlier pace.
const ALMOST_COLLAPSED: Range<f64> = 0.26..0.42;

pub fn of(
    facts: &Facts,
    lagging: &Lagging,
    verdict: FindingKind,
    cause: FindingKind,
) -> Vec<Alternative> {
    let doubts = match cause {
        UnderProvisioned | CatchingUp | SlowPolls => [
            gain_or_loss(facts, verdict),
            collapse(facts, lagging, ThroughputCollapsed),
        ],
        ThroughputCollapsed => [collapse(facts, lagging, UnderProvisioned), None],
        Healthy | Deploying | Recovered => [skip(facts), None],
        _ => [None, None],
    };
    let check = "The exporter does not count this group's members. The deployment's events show a \
                 scale-down.";
    let lost = (facts.is_uncounted() && verdict == UnderProvisioned).then(|| Alternative {
        kind: FindingKind::MembersLost,
        check: check.into(),
    });
    let paused = crash_loop::may_have_paused(facts, verdict);
    doubts.into_iter().chain([lost, paused]).flatten().collect()
}

fn skip(facts: &Facts) -> Option<Alternative> {
    has_doubtful_jump(facts).then(|| Alternative {
        kind: FindingKind::OffsetsSkipped,
        check: "A backlog went in one commit. Look for its records in the application's output."
            .into(),
    })
}

/// Long polls and rare commits give a pace too rough to tell a slow gain from a slow loss.
fn gain_or_loss(facts: &Facts, verdict: FindingKind) -> Option<Alternative> {
    let is_rough = |part: &PartitionFacts| {
        part.is_in_long_polls || part.is_troubled() && facts.rhythm() >= SELDOM
    };
    let flow = flow(&facts.matching(is_rough));
    let is_close = (flow.rate_in - flow.rate_out).abs() < flow.rate_in * CLOSE_PACE;
    // A KIP-848 member may have spent its first round waiting for a peer to hand partitions over.
    let is_starting = facts.latest.kind == GroupKind::Consumer
        && flow.rate_out < flow.rate_in
        && facts.workers.iter().any(|(id, worker)| {
            let is_new = id.is_some_and(|id| facts.members.joined(id).is_some());
            is_new && worker.rounds.len() <= FIRST_ROUNDS
        });
    let why = match is_close {
        true => "The pace is close to the input.",
        false => "The members have only just started.",
    };
    (is_close || is_starting).then(|| Alternative {
        kind: match verdict {
            CatchingUp => UnderProvisioned,
            _ => CatchingUp,
        },
        check: format!(
            "{why} {} shows which way it goes.",
            group_command(facts, "triage", &["--watch"])
        ),
    })
}

fn collapse(facts: &Facts, lagging: &Lagging, kind: FindingKind) -> Option<Alternative> {
    let parts = &lagging.widespread;
    let earlier = facts.pace_before(parts, facts.fell_behind(parts)?.at)?;
    let is_close = ALMOST_COLLAPSED.contains(&(flow(parts).rate_out / earlier));
    is_close.then(|| Alternative {
        kind,
        check: "The pace is about a third of what it was. The application's own timings show \
                whether each record now waits for something that all consumers share."
            .into(),
    })
}
