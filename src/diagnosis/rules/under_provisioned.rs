//! Every partition moves, and all fall behind.

use super::{Found, Lagging};
use crate::diagnosis::facts::{Facts, flow};
use crate::diagnosis::outlook::consumers_needed;
use crate::diagnosis::phrases::{NO_NEW_PARTITIONS, NO_RESET_TO_LATEST, in_and_out, records};
use crate::model::finding::{FindingKind, Trend};
use crate::model::words::{counted, number};

pub fn find(facts: &Facts, lagging: &Lagging) -> Option<Found> {
    let parts = &lagging.widespread;
    if parts.is_empty() || lagging.surge.is_some() {
        return None;
    }
    let flow = flow(parts);
    let summary = match flow.trend() {
        Trend::Growing => format!(
            "The consumers are slower than the input, and {} wait.",
            records(parts)
        ),
        _ => format!(
            "The consumers only just match the input, so a backlog of {} stays.",
            records(parts)
        ),
    };
    let evidence = format!(
        "{} of {} behind, with {}.",
        number(parts.len()),
        counted(facts.parts.len(), "partition"),
        in_and_out(facts, &flow)
    );
    let advice = format!(
        "{} First rule out a limit that they share (a database, a quota, the brokers): more \
         consumers make that worse.",
        scaling(facts)
    );
    let found = Found::new(
        FindingKind::UnderProvisioned,
        parts,
        summary,
        evidence,
        advice,
    );
    Some(
        found
            .avoid(format!("{NO_NEW_PARTITIONS} {NO_RESET_TO_LATEST}"))
            .began(facts.fell_behind(parts)),
    )
}

/// How many consumers would keep up, or why more cannot help.
pub fn scaling(facts: &Facts) -> String {
    let lagging_topics = facts
        .topics()
        .filter(|topic| topic.iter().any(|part| part.is_troubled()));
    let most = lagging_topics.map(<[_]>::len).max().unwrap_or(0) as u64;
    let members = facts.latest.members.as_ref().map_or(0, Vec::len) as u64;
    let partitions = counted(most, "partition");
    match consumers_needed(facts) {
        _ if members >= most => {
            format!("More consumers cannot help, with {partitions}: make each one faster.")
        }
        Some(needed) if needed > most => format!(
            "It would take {needed} consumers, but {partitions} can feed only {most}: scale to \
             that and make each faster."
        ),
        Some(needed) => {
            format!(
                "Scale from {members} to at least {needed} consumers to match the input; up to \
                 {most} can help."
            )
        }
        None => format!("Add consumers; up to {most} can help."),
    }
}
