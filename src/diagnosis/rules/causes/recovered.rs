//! Healthy now, after an incident inside the history.

use super::Symptoms;
use crate::diagnosis::facts::{Began, Facts, Routine};
use crate::diagnosis::loss::skips;
use crate::diagnosis::phrases::{clock, span};
use crate::diagnosis::rules::{Found, Weight};
use crate::model::finding::FindingKind;
use crate::model::words::counted;

pub fn find(facts: &Facts, symptoms: &Symptoms) -> Option<Found> {
    if !symptoms.is_healthy()
        || !skips(facts).is_empty()
        || facts.has_left_a_topic()
        || matches!(facts.routine, Some(Routine::Job { .. }))
    {
        return None;
    }
    let episode = facts.episode()?;
    let summary = format!(
        "The group keeps up again, after falling behind from {} to {}.",
        clock(facts, episode.began),
        clock(facts, episode.ended)
    );
    let evidence = format!(
        "The lag peaked at about {}, and records waited for up to {}.",
        counted(episode.peak_lag as i64, "record"),
        span(episode.longest_wait)
    );
    let advice = "Nothing to do for the lag now. Find out what happened at that time, since it \
                  may come back.";
    let found =
        Found::new(FindingKind::Recovered, &[], summary, evidence, advice).began(Some(Began {
            at: episode.began,
            is_bound: episode.began <= -facts.seen,
        }));
    Some(found.weight(Weight::Cause))
}
