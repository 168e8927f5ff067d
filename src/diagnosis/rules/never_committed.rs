//! Assigned, with no commit.

use super::Found;
use crate::diagnosis::facts::{Facts, PartitionFacts, Status};
use crate::diagnosis::phrases::{agree, owned};
use crate::model::finding::FindingKind;
use crate::model::words::{code, counted, number};

/// An empty partition has nothing to commit, and a quiet one's first record gets time to be
/// committed.
pub fn is_excused(facts: &Facts, part: &PartitionFacts) -> bool {
    let just_arrived = part.arrival().0.is_some() && -part.waiting_since() < facts.stall_limit();
    !part.has_records() || just_arrived
}

pub fn find(facts: &Facts) -> Option<Found> {
    let has_commits = facts
        .parts
        .iter()
        .any(|part| part.status != Status::Uncommitted);
    let bare = facts.matching(|part| {
        part.status == Status::Uncommitted && !(has_commits && is_excused(facts, part))
    });
    if bare.is_empty() || facts.is_deserted {
        return None;
    }
    let summary = format!(
        "{} {} no commit, so the lag there is unknown.",
        owned(&bare),
        agree(&bare, "has", "have")
    );
    let held = bare.iter().filter_map(|part| {
        part.row
            .log_end?
            .checked_sub(part.row.log_start.unwrap_or(0))
    });
    let evidence = format!(
        "No commit on {} of {}, which hold up to {}.",
        number(bare.len()),
        counted(facts.parts.len(), "partition"),
        counted(held.fold(0, i64::saturating_add), "record"),
    );
    let advice = if has_commits {
        format!(
            "The group commits elsewhere, so its consumer may be stuck on the first record of {}: \
             read its log. Or it started at the end (`auto.offset.reset`) and nothing has come \
             since.",
            code(&bare[0].row.id)
        )
    } else {
        "Check that this is the `group.id` that the application uses, and that it commits to Kafka \
         at all. Until it does, `auto.offset.reset` decides where each restart begins."
            .into()
    };
    let avoid = "Do not restart the consumers before you know that setting: `latest` skips \
                 whatever is unread.";
    Some(
        Found::new(
            FindingKind::NeverCommitted,
            &bare,
            summary,
            evidence,
            advice,
        )
        .avoid(avoid),
    )
}
