//! Evidence in, findings out. Nothing here reads a cluster or a clock.

mod aftermath;
pub mod consumer_config;
mod decision;
mod expiry;
mod facts;
mod fleet;
mod loss;
mod outlook;
mod phrases;
pub mod remedy;
mod rules;
mod shape;
pub mod suspects;
mod thresholds;

pub use aftermath::{Aftermath, Capacity, aftermath};
pub use decision::{is_decided, may_only_commit_seldom};
pub use fleet::shared_causes;
pub use thresholds::{ThresholdError, Thresholds};

use crate::model::connector::GROUP_PREFIX;
use crate::model::evidence::{Evidence, History, Sample};
use crate::model::finding::{Alternative, Certainty, Diagnosis, FindingKind};
use crate::model::time::Timestamp;
use facts::Facts;
use rules::{Basis, Findings};

/// A history that was cut shorter than this may have missed what brought the trouble about.
const LONG_ENOUGH_SECONDS: f64 = 300.0;

pub fn classify(evidence: &Evidence, thresholds: &Thresholds) -> Diagnosis {
    let nothing = Sample::default();
    diagnose(&Facts::of(
        evidence,
        evidence.latest().unwrap_or(&nothing),
        thresholds,
    ))
}

/// When the trouble began, going by this history, unless that is only a bound.
pub fn began_in(evidence: &Evidence, history: &History) -> Option<Timestamp> {
    let diagnosis = classify_with(evidence, history);
    diagnosis.began.filter(|_| !diagnosis.began_is_bound)
}

/// Whether a tool may have moved the group's commits, going by this history.
pub fn shows_resets(evidence: &Evidence, history: &History) -> bool {
    let steps = history.partitions.iter().flat_map(|it| it.moves.windows(2));
    let back = steps.map(|step| (step[0].1 as f64 - step[1].1 as f64).max(0.0));
    if back.sum::<f64>() > Thresholds::default().small_lag.into() {
        return true;
    }
    let was_empty = evidence.latest().is_some_and(Sample::has_no_members)
        || history.headcounts.iter().skip(1).any(|count| count.1 == 0)
        || history.headcounts.first().is_none_or(|first| first.1 == 0);
    let has_moved = history.partitions.iter().any(|it| it.moves.len() > 1);
    was_empty && has_moved && !classify_with(evidence, history).skipped.is_empty()
}

fn classify_with(evidence: &Evidence, history: &History) -> Diagnosis {
    let evidence = Evidence {
        history: Some(history.clone()),
        ..evidence.clone()
    };
    classify(&evidence, &Thresholds::default())
}

fn diagnose(facts: &Facts) -> Diagnosis {
    let Findings { all, cause } = rules::apply(facts);
    let (verdict, lead) = (all[0].finding.kind, &all[cause]);
    // A finding such as a retention risk has no start of its own, and takes that of its cause.
    let began = (lead
        .began
        .or_else(|| all.iter().find_map(|found| found.began)))
    .filter(|_| !facts.latest.pasted && (verdict != FindingKind::Healthy || cause > 0));
    let alternatives = [
        lead.alternatives.clone(),
        connect_alternatives(facts, verdict),
    ]
    .concat();
    let is_proven = match lead.basis {
        Basis::Stated => true,
        Basis::Inferred => {
            let saw_the_start = began.is_some_and(|began| !began.is_bound);
            let knows_input = facts
                .parts
                .iter()
                .any(|it| it.trace.ends.len() > facts.samples.len());
            // A pace that has only just changed may be a moment's hiccup.
            let is_of_pace =
                (FindingKind::HotPartition..=FindingKind::UnderProvisioned).contains(&verdict);
            let is_brief = is_of_pace
                && began.is_some_and(|it| -it.at < facts.thresholds.rate_window.as_secs_f64());
            facts.has_whole_history()
                && !is_brief
                && knows_input
                && (saw_the_start || facts.seen >= LONG_ENOUGH_SECONDS)
        }
        Basis::Guessed => false,
    };
    let specific_cause = (cause > 0).then_some(lead.finding.kind);
    let mut findings: Vec<_> = all.into_iter().map(|found| found.finding).collect();
    findings.shrink_to_fit();
    let (rate_in, rate_out) = facts.rates();
    Diagnosis {
        verdict,
        specific_cause,
        certainty: match is_proven && alternatives.is_empty() {
            true => Certainty::Certain,
            false => Certainty::Likely,
        },
        alternatives,
        shape: shape::shape(facts, verdict),
        trend: shape::trend(facts, verdict),
        began: began.and_then(|began| facts.time(began.at)),
        began_is_bound: began.is_some_and(|began| began.is_bound),
        rate_in,
        rate_out,
        data_risk: loss::data_risk(facts, specific_cause.unwrap_or(verdict)),
        skipped: loss::skipped_ranges(facts),
        history_source: facts.evidence.history.as_ref().and_then(History::source),
        gaps: outlook::gaps(facts, &findings),
        outlook: outlook::outlook(facts, &findings),
        findings,
    }
}

/// A connector that has failed or is paused looks like any consumer that has left or stalled.
fn connect_alternatives(facts: &Facts, verdict: FindingKind) -> Vec<Alternative> {
    use FindingKind::{
        ConnectorFailed, ConnectorPaused, NoConsumers, StalledGroup, StuckPartition,
    };
    let inspection = facts.evidence.inspection.as_ref();
    let is_unseen = facts.evidence.group.starts_with(GROUP_PREFIX)
        && inspection.is_none_or(|inspection| inspection.connector.is_none());
    let kind = match verdict {
        NoConsumers | StuckPartition if is_unseen => ConnectorFailed,
        StalledGroup if is_unseen => ConnectorPaused,
        _ => return Vec::new(),
    };
    let check = "This looks like a sink connector's group. The state of its tasks tells, and \
                 `--connect URL` reads that from a worker that answers.";
    vec![Alternative {
        kind,
        check: check.into(),
    }]
}
