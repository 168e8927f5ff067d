//! A file for each rule. A rule reads the facts and gives at most one finding.

mod broker_fault;
mod catching_up;
mod causes;
mod close_calls;
mod crash_loop;
mod data_loss;
mod found;
mod healthy;
mod hot_partition;
mod inconclusive;
mod lagging;
mod never_committed;
mod no_consumers;
mod notes;
mod offset_beyond_end;
mod open_transaction;
mod producer_surge;
mod rebalancing;
mod retention_risk;
mod slow_member;
mod stalled_group;
mod stuck_partition;
mod under_provisioned;

use super::facts::Facts;
use crate::model::finding::{Finding, FindingKind};
pub use causes::{Raise, is_short_of_consumers, quota_to_raise};
use found::Weight;
pub use found::{Basis, Found};
use lagging::Lagging;

type Rule = fn(&Facts) -> Option<Found>;

const RULES: [Rule; 11] = [
    broker_fault::find,
    data_loss::find,
    offset_beyond_end::find,
    retention_risk::find,
    crash_loop::find,
    no_consumers::find,
    rebalancing::find,
    open_transaction::find,
    stuck_partition::find,
    stalled_group::find,
    never_committed::find,
];

/// These share out the partitions that move and are behind.
const LAGGING_RULES: [fn(&Facts, &Lagging) -> Option<Found>; 5] = [
    hot_partition::find,
    slow_member::find,
    producer_surge::find,
    under_provisioned::find,
    catching_up::find,
];

pub struct Findings {
    /// The verdict's comes first.
    pub all: Vec<Found>,
    /// The place of the one that explains the most.
    pub cause: usize,
}

/// First the symptoms, which give the verdict, and then their causes.
pub fn apply(facts: &Facts) -> Findings {
    let lagging = Lagging::of(facts);
    let mut all: Vec<Found> = RULES.iter().filter_map(|rule| rule(facts)).collect();
    all.extend(
        LAGGING_RULES
            .iter()
            .filter_map(|rule| rule(facts, &lagging)),
    );
    if all.iter().all(|found| found.weight == Weight::Past) {
        all.push(healthy::find(facts).unwrap_or_else(|| inconclusive::explain(facts)));
    }
    all.sort_by_key(|found| (found.weight == Weight::Past, found.finding.kind));
    let causes = causes::find(facts, &lagging, &all);
    all.extend(causes);
    all.extend(notes::RULES.iter().filter_map(|rule| rule(facts)));
    all[1..].sort_by_key(|found| found.finding.kind);

    let cause = most_specific(&all);
    let doubts = close_calls::of(
        facts,
        &lagging,
        all[0].finding.kind,
        all[cause].finding.kind,
    );
    all[cause].alternatives.extend(doubts);
    if cause > 0 {
        let (verdict, rest) = all.split_at_mut(1);
        verdict[0].yield_to(&rest[cause - 1]);
    }
    // No finding may advise more consumers where its cause says that they cannot help.
    let limit = all
        .iter()
        .position(|it| !is_short_of_consumers(it.finding.kind));
    if let Some(Finding { advice, avoid, .. }) = limit.map(|place| all[place].finding.clone()) {
        let scales = |it: &&mut Found| {
            matches!(
                it.finding.kind,
                FindingKind::UnderProvisioned | FindingKind::SlowPolls
            )
        };
        for found in all.iter_mut().filter(scales) {
            (found.finding.advice, found.finding.avoid) = (advice.clone(), avoid.clone());
        }
    }
    Findings { all, cause }
}

/// What has lost records or soon will leads the report, whatever brought it about.
fn most_specific(all: &[Found]) -> usize {
    let is_urgent = all[0].finding.kind <= FindingKind::RetentionRisk;
    let explains = |found: &Found| match found.weight {
        Weight::Cause | Weight::Past if is_urgent => {
            found.finding.kind == FindingKind::BadTimestamps
        }
        Weight::Cause | Weight::Past | Weight::Harm(_) => true,
        Weight::Plain => false,
    };
    let causes = all.iter().enumerate().filter(|(_, found)| explains(found));
    let rank = |found: &Found| (found.weight == Weight::Past, found.finding.kind);
    causes
        .min_by_key(|(_, found)| rank(found))
        .map_or(0, |(place, _)| place)
}
