//! The group moves far below its own earlier pace.

use super::Symptoms;
use crate::diagnosis::facts::{Facts, Status, by_owner, flow};
use crate::diagnosis::loss::drops_records;
use crate::diagnosis::phrases::{NO_RESET_TO_LATEST, names, records};
use crate::diagnosis::rules::{Found, Weight};
use crate::model::finding::FindingKind;
use crate::model::words::rate;

/// Of the earlier pace.
const COLLAPSED: f64 = 0.3;

pub fn find(facts: &Facts, symptoms: &Symptoms) -> Option<Found> {
    let parts = &symptoms.lagging.widespread;
    let began = facts.fell_behind(parts).filter(|_| !parts.is_empty())?;
    // A member's partitions take turns, so those that wait say little of its pace.
    let owners = by_owner(parts.iter().copied());
    let theirs = facts.matching(|part| {
        part.status != Status::Abandoned
            && owners.contains_key(&part.row.member.as_deref())
            && (part.has_moved() || part.is_troubled())
    });
    let (earlier, now) = (
        facts.pace_before(&theirs, began.at)?,
        flow(&theirs).rate_out,
    );
    let is_dropping = drops_records(facts) && now < earlier / 2.0;
    if now >= earlier * COLLAPSED && !is_dropping || facts.may_have_been_away(&theirs, began.at) {
        return None;
    }
    let summary = format!(
        "The consumers' pace has fallen from {} to {}, and {} wait.",
        rate(earlier),
        rate(now),
        records(parts)
    );
    let mut evidence = format!(
        "That is on {}, where the input is {}.",
        names(&theirs),
        rate(flow(&theirs).rate_in)
    );
    let mut advice = "Find what each record now waits for: a slow database or API, timeouts and \
                      retries, or the latest deploy."
        .to_owned();
    if is_dropping {
        evidence += " Each commit covers one record.";
        advice += " An error handler that retries a record and then drops it, as Spring's default \
                   one does, looks just so: read the log, since each step may be a lost record.";
    }
    let avoid =
        format!("Do not add consumers: they would wait for the same thing. {NO_RESET_TO_LATEST}");
    let found = Found::new(
        FindingKind::ThroughputCollapsed,
        parts,
        summary,
        evidence,
        advice,
    );
    let found = found.or_if(
        parts.iter().any(|part| facts.is_close_to_eviction(part)),
        FindingKind::PollIntervalExceeded,
        "Polls take over half of `max.poll.interval.ms`. Look in the logs for an expired poll timeout.",
    );
    let found = found.or_if(
        theirs.iter().any(|part| part.is_repartition()),
        FindingKind::UnderProvisioned,
        "A Streams thread works on one stage at a time. Its `process-rate` shows the whole pace.",
    );
    Some(found.avoid(avoid).began(Some(began)).weight(Weight::Cause))
}
