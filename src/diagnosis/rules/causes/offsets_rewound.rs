//! A commit moved back, and the group reads records again.

use super::Symptoms;
use crate::diagnosis::facts::{Began, Facts, PartitionFacts};
use crate::diagnosis::phrases::{NO_RESET_TO_LATEST, clock, names};
use crate::diagnosis::rules::{Found, Weight};
use crate::model::finding::FindingKind;
use crate::model::group::GroupKind;
use crate::model::words::{code, counted};

pub fn find(facts: &Facts, symptoms: &Symptoms) -> Option<Found> {
    // A replay under way matters more than a longer one that is over.
    let replays = facts.parts.iter().flat_map(PartitionFacts::replays);
    let began = replays.map(|it| it.at - facts.grace()).reduce(f64::min);
    (began.and_then(|since| rewound_since(facts, symptoms, since)))
        .or_else(|| rewound_since(facts, symptoms, f64::NEG_INFINITY))
}

fn rewound_since(facts: &Facts, symptoms: &Symptoms, since: f64) -> Option<Found> {
    let length = |part: &PartitionFacts| part.longest_rewind(since).map_or(0.0, |it| it.length());
    let parts = facts.matching(|part| length(part) > 0.0);
    let records: f64 = parts.iter().map(|part| length(part)).sum();
    // A rebalance or an aborted transaction sets a commit back by a moment's work.
    let moment = facts.total.rate_in * (facts.grace() - facts.blur());
    if records <= moment.max(facts.thresholds.small_lag.into()) {
        return None;
    }
    let longest = *parts
        .iter()
        .max_by(|a, b| length(a).total_cmp(&length(b)))?;
    let rewind = longest.longest_rewind(since)?;
    let is_replaying = parts.iter().any(|part| {
        part.longest_rewind(since).map(|it| it.from as i64) > part.row.committed.offset()
    });
    let mut own = facts.evidence.history.iter().flat_map(|it| &it.set_back);
    let own = own.find(|it| it.id == longest.row.id && it.from == rewind.from as i64);
    let summary = format!(
        "The group was set back by {} on {} at {}, and {}.",
        counted(records as i64, "record"),
        names(&parts),
        clock(facts, rewind.at),
        if is_replaying {
            "has yet to read them all again"
        } else {
            "is past them again"
        },
    );
    let by = own.map(|it| format!(", by lagbook's run {}", code(&it.run)));
    let evidence = format!(
        "The commit on {} went from {} back to {}{}.",
        code(&longest.row.id),
        rewind.from,
        rewind.to,
        by.unwrap_or_default()
    );
    let advice = match (own, is_replaying) {
        (Some(_), true) => "Wait for the replay to finish.",
        (Some(_), false) => "The replay is over. Check the application's output for those records.",
        (None, _) => {
            "If nobody meant to replay, find who reset the group, or why it lost its commits, and \
             look for duplicates downstream."
        }
    };
    let has_caught_up = |part: &&PartitionFacts| {
        let mut commits = part.trace.moves();
        commits.any(|it| part.trace.age_at(it.at, it.offset + 1.0) <= facts.grace())
    };
    // It explains a backlog, but not why that stands still.
    use FindingKind::{CatchingUp, Healthy, Inconclusive, UnderProvisioned};
    let explains = matches!(symptoms.verdict(), CatchingUp | Healthy | Inconclusive)
        || symptoms.verdict() == UnderProvisioned && !parts.iter().all(has_caught_up)
        || facts.is_slowed_by_a_replay();
    let found = Found::new(
        FindingKind::OffsetsRewound,
        &parts,
        summary,
        evidence,
        advice,
    )
    .or_if(
        facts.is_slowed_by_a_replay(),
        FindingKind::CheckpointsStopped,
        "The job's own status shows whether its checkpoints are only slow, or fail.",
    )
    .began(Some(Began {
        // A job that was set back reads on until its first checkpoint shows that.
        at: match facts.latest.kind == GroupKind::Simple
            && facts.commit_interval.is_some()
            && own.is_none()
        {
            true => rewind.at.min(rewind.after + facts.rhythm()),
            false => rewind.at,
        },
        is_bound: false,
    }));
    let found = if is_replaying {
        found.avoid(NO_RESET_TO_LATEST)
    } else {
        found
    };
    Some(found.weight(if explains {
        Weight::Cause
    } else {
        Weight::Plain
    }))
}
