//! A file for each rule. A rule reads the facts and gives at most one finding.

mod broker_fault;
mod catching_up;
mod crash_loop;
mod data_loss;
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

use super::facts::{Began, Facts, PartitionFacts};
use crate::model::finding::{Finding, FindingKind};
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

pub struct Found {
    pub finding: Finding,
    pub began: Option<Began>,
}

/// The findings, most urgent first. There is always one that can be a verdict.
pub fn apply(facts: &Facts) -> Vec<Found> {
    let lagging = Lagging::of(facts);
    let mut found: Vec<Found> = RULES.iter().filter_map(|rule| rule(facts)).collect();
    found.extend(
        LAGGING_RULES
            .iter()
            .filter_map(|rule| rule(facts, &lagging)),
    );
    if found.is_empty() {
        found.push(healthy::find(facts).unwrap_or_else(|| inconclusive::explain(facts)));
    }
    found.extend(notes::RULES.iter().filter_map(|rule| rule(facts)));
    found.sort_by_key(|found| found.finding.kind);
    found
}

impl Found {
    fn new(
        kind: FindingKind,
        parts: &[&PartitionFacts],
        summary: String,
        evidence: String,
        advice: impl Into<String>,
    ) -> Self {
        let partitions = parts.iter().map(|part| part.row.id.clone()).collect();
        Self {
            finding: Finding {
                kind,
                partitions,
                summary,
                evidence,
                advice: advice.into(),
                avoid: None,
            },
            began: None,
        }
    }

    fn avoid(mut self, avoid: impl Into<String>) -> Self {
        self.finding.avoid = Some(avoid.into());
        self
    }

    fn began(self, began: Option<Began>) -> Self {
        Self { began, ..self }
    }
}
