//! Lag is small against throughput, or only transaction markers.

use super::{Found, never_committed};
use crate::diagnosis::facts::{Facts, PartitionFacts, Status, is_rebalancing};
use crate::diagnosis::phrases::{in_and_out, records, span};
use crate::model::finding::FindingKind;
use crate::model::words::counted;

/// Every partition must be known to keep up: one that could not be read or judged rules it out.
pub fn find(facts: &Facts) -> Option<Found> {
    let is_fine = |part: &PartitionFacts| match part.status {
        Status::KeepingUp | Status::Abandoned => true,
        Status::Uncommitted => never_committed::is_excused(facts, part),
        Status::Unknown | Status::Standing | Status::Behind | Status::Unclear => false,
    };
    let read = facts.with(Status::KeepingUp);
    let is_incomplete = facts.latest.fault.is_some()
        || facts.has_hidden_topics()
        || facts.latest.pasted && !facts.latest.gaps.is_empty();
    let is_unsettled =
        facts.routine.is_none() && is_rebalancing(facts.latest) || facts.is_unsettled();
    if read.is_empty() || is_incomplete || is_unsettled || !facts.parts.iter().all(is_fine) {
        return None;
    }
    let partitions = counted(read.len(), "partition");
    let lag = if read.iter().all(|part| part.lag() == 0) {
        format!("There is no lag on {partitions}")
    } else if read.iter().all(|part| part.unread == 0.0) && !facts.commits_one_short {
        format!(
            "The lag of {} on {partitions} is no more than transaction markers leave",
            records(&read)
        )
    } else {
        format!("The lag is {} on {partitions}", records(&read))
    };
    let rates = facts
        .rates()
        .1
        .map(|_| format!(", with {}", in_and_out(facts, &facts.total)))
        .unwrap_or_default();
    let sawtooth = match facts.commit_interval {
        _ if facts.blur() > 0.0 => " Its past comes from Prometheus.".into(),
        Some(interval) if interval >= 1.0 && read.iter().any(|part| part.unread > 0.0) => {
            format!(
                " It rises between commits, which come every {}.",
                span(interval)
            )
        }
        _ => String::new(),
    };
    let advice =
        "Nothing to do for the lag. Offsets cannot show whether the application does its work.";
    Some(Found::new(
        FindingKind::Healthy,
        &[],
        "The group keeps up.".into(),
        format!("{lag}{rates}.{sawtooth}"),
        advice,
    ))
}
