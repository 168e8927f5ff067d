//! A commit above the log end, on a second read too.

use super::Found;
use crate::diagnosis::facts::Facts;
use crate::diagnosis::phrases::{agree, names, offset};
use crate::model::evidence::PartitionSample;
use crate::model::finding::FindingKind;
use crate::model::words::code;

pub fn find(facts: &Facts) -> Option<Found> {
    // A live sample has read such a partition twice already; a paste needs a second paste.
    let beyond = facts.matching(|part| {
        let rows = facts.samples.iter().filter_map(|(_, sample)| sample.partition(&part.row.id));
        let mut earlier = rows.rev().skip(1);
        part.row.is_beyond_end() && (!facts.latest.pasted || earlier.next().is_some_and(PartitionSample::is_beyond_end))
    });
    let first = beyond.first()?;
    let summary = format!(
        "{} {} committed beyond the end of the log, so the topic was probably recreated or truncated.",
        names(&beyond),
        agree(&beyond, "is", "are"),
    );
    let evidence = format!(
        "{} is committed at {}, and its log ends at {}, on two reads.",
        code(&first.row.id),
        offset(first),
        first.row.log_end?
    );
    let advice = "Find out what happened to the topic. Then stop the consumers and plan a reset, \
                  to the earliest offset if the topic is new.";
    let avoid = "Do not trust a lag of 0 here: the group may skip every record until the log passes its commit.";
    Some(Found::new(FindingKind::OffsetBeyondEnd, &beyond, summary, evidence, advice).avoid(avoid))
}
