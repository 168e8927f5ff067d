//! A broker's fault that blocks this group: a partition or a coordinator that cannot be reached, or
//! input that `min.insync.replicas` stops.

use std::collections::BTreeSet;

use super::{Basis, Found};
use crate::diagnosis::facts::{Began, Facts, PartitionFacts};
use crate::diagnosis::phrases::{brokers_are, names};
use crate::model::evidence::is_outage;
use crate::model::finding::FindingKind;
use crate::model::words::{counted, number};

pub fn find(facts: &Facts) -> Option<Found> {
    let unread = facts.matching(|part| part.row.fault.as_ref().is_some_and(is_outage));
    let coordinator = facts.latest.fault.as_ref().filter(|fault| is_outage(fault));
    let starved = facts.matching(|part| is_starved(facts, part));
    let down = &facts.latest.brokers_down;
    let silent: BTreeSet<i32> = unread.iter().filter_map(|part| part.row.leader).collect();
    let cause = if !down.is_empty() {
        format!("{} down", brokers_are(down))
    } else if !silent.is_empty() {
        format!("{} not answering", brokers_are(&Vec::from_iter(silent)))
    } else if !unread.is_empty() {
        "A broker is down or electing leaders".into()
    } else if coordinator.is_some() {
        "The group's coordinator is not answering".into()
    } else {
        "Replicas are out of sync".into()
    };
    let all = counted(facts.parts.len(), "partition");
    let (parts, effect, evidence, began) = match (unread.first(), coordinator) {
        (Some(first), _) => (
            &unread,
            format!("{} cannot be read", names(&unread)),
            format!(
                "{} of {all} gave no offsets: {}.",
                number(unread.len()),
                first.row.fault.as_ref()?
            ),
            unread
                .iter()
                .filter_map(|it| it.trace.moves().next_back())
                .map(|it| it.at)
                .reduce(f64::max),
        ),
        (None, Some(fault)) => (
            &unread,
            "the group cannot be read, and its consumers probably cannot commit".into(),
            format!("The cluster answers, but not for this group: {fault}."),
            None,
        ),
        (None, None) if !starved.is_empty() => (
            &starved,
            format!(
                "`min.insync.replicas` stops the input to {}",
                names(&starved)
            ),
            format!(
                "{} of {all} have too few replicas in sync to take writes with `acks=all`, so a \
                 small lag proves nothing.",
                number(starved.len())
            ),
            starved
                .iter()
                .filter_map(|it| it.trace.written_at(it.trace.ends.last()?.offset))
                .reduce(f64::max),
        ),
        (None, None) => return None,
    };
    let advice = "Fix the broker first, then triage again. `lagbook health` shows all \
                  that it affects. If it is gone for good, use the runbook `drain-broker`.";
    let found = Found::new(
        FindingKind::BrokerFault,
        parts,
        format!("{cause}; {effect}."),
        evidence,
        advice,
    );
    // A broker that is merely slow, or a network, also gives no answer in time.
    let is_stated = !down.is_empty() || unread.iter().any(|part| part.row.leader.is_none());
    let basis = if is_stated && !parts.is_empty() {
        Basis::Stated
    } else {
        Basis::Guessed
    };
    let began = began.map(|at| Began {
        at,
        is_bound: false,
    });
    Some(found.basis(basis).began(began).avoid(
        "Do not restart consumers or reset offsets for this: they go on when the broker is back.",
    ))
}

/// Producers that ask for one acknowledgement may go on writing.
fn is_starved(facts: &Facts, part: &PartitionFacts) -> bool {
    let inspection = facts.evidence.inspection.as_ref();
    inspection.is_some_and(|it| it.below_min_in_sync.binary_search(&part.row.id).is_ok())
        && part
            .trace
            .rate_in(-facts.stall_limit())
            .is_none_or(|rate| rate == 0.0)
}
