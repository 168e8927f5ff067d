//! A commit at the last stable offset, below the high watermark.

use super::Found;
use crate::diagnosis::facts::Facts;
use crate::diagnosis::phrases::{names, records, stood};
use crate::model::finding::FindingKind;
use crate::model::words::{code, run_command};

pub fn find(facts: &Facts) -> Option<Found> {
    let blocked = facts.matching(|part| {
        !facts.is_deserted && part.waits_for_transaction(facts.thresholds.marker_lag)
    });
    let first = *blocked.first()?;
    let summary = format!(
        "A producer's open transaction holds back {} on {}.",
        records(&blocked),
        names(&blocked)
    );
    let evidence = format!(
        "{} has stood at its last stable offset, {}, {}; its log ends at {}.",
        code(&first.row.id),
        first.row.stable_end?,
        stood(facts, &[first]),
        first.row.log_end?,
    );
    let (id, partition) = (&first.row.id, first.row.id.partition.to_string());
    let advice = format!(
        "{} names the producer, and plans an abort only if the transaction hangs. Once it ends, \
         the consumers go on by themselves.",
        run_command(
            "abort-transaction",
            &[("topic", &id.topic), ("partition", &partition)]
        )
    );
    let avoid = "Do not reset offsets or restart the consumers: they are waiting as \
                 `read_committed` tells them to.";
    let found = Found::new(
        FindingKind::OpenTransaction,
        &blocked,
        summary,
        evidence,
        advice,
    );
    Some(found.avoid(avoid).began(facts.stopped(&[first])))
}
