//! At this pace, unread data expires soon.

use super::Found;
use crate::diagnosis::expiry::{Limit, expiry, first_expiry};
use crate::diagnosis::facts::Facts;
use crate::diagnosis::outlook::catch_up;
use crate::diagnosis::phrases::{NO_RESET_TO_LATEST, about, group_command, names, span};
use crate::model::admin::size_text;
use crate::model::finding::FindingKind;
use crate::model::words::code;

pub fn find(facts: &Facts) -> Option<Found> {
    let horizon = facts.thresholds.retention_horizon.as_secs_f64();
    let first = first_expiry(facts).filter(|first| first.seconds < horizon)?;
    let at_risk =
        facts.matching(|part| expiry(facts, part).is_some_and(|expiry| expiry.seconds < horizon));
    let when = if first.seconds < 1.0 {
        "at any moment".into()
    } else {
        format!("in {}", about(first.seconds))
    };
    let summary = format!(
        "Unread records on {} may start to expire {when}.",
        names(&at_risk)
    );
    let limit = match first.limit {
        Limit::Age { kept, unread } => {
            format!(
                "records for {}, and the oldest unread one is {} old",
                span(kept),
                span(unread)
            )
        }
        Limit::Size { kept, unread } => format!(
            "{} a partition, and about {} of {} is unread",
            size_text(kept as u64),
            size_text(unread as u64),
            code(&first.part.row.id)
        ),
    };
    let evidence = format!(
        "{} keeps {limit}. {}",
        code(&first.part.row.id.topic),
        catch_up(facts).map_or("The group is not catching up.".into(), |time| format!(
            "Catching up takes {}.",
            about(time)
        )),
    );
    let advice = format!(
        "Raise the topic's retention now, if the runbook `disk-usage` shows room: {} plans that. \
         Then fix the cause of the lag.",
        group_command(facts, "fix", &[])
    );
    Some(
        Found::new(
            FindingKind::RetentionRisk,
            &at_risk,
            summary,
            evidence,
            advice,
        )
        .avoid(NO_RESET_TO_LATEST),
    )
}
