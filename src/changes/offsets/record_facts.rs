//! Looks at a few records to say when a move's records were written, and whether its counts are
//! exact.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::cluster::{Budget, RecordRange};
use crate::context::{Context, Halt};
use crate::host::threads::together;
use crate::model::plan::Move;

/// Only the largest moves are looked at, so that a plan of 10,000 partitions costs no more than one
/// of 50.
const MAX_PROBED: usize = 50;
/// Enough offsets to find a record among transaction markers.
const TAIL: i64 = 4;
const PATIENCE: Duration = Duration::from_secs(3);

/// A topic's counts stay "up to" unless its settings and its records both show that every offset
/// holds a record.
pub fn annotate(cx: &mut Context, moves: &mut [Move]) -> Result<(), Halt> {
    let mut probed: Vec<&mut Move> = moves
        .iter_mut()
        .filter(|row| row.range().is_some())
        .collect();
    probed.sort_by_key(|row| row.range().map(|range| range.start - range.end));
    probed.truncate(MAX_PROBED);
    let ranges: Vec<RecordRange> = probed.iter().flat_map(|row| probes(row)).collect();
    let topics: Vec<String> = probed
        .iter()
        .map(|row| row.id.topic.clone())
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect();
    let (reader, within) = (cx.reader()?, cx.within()?.min(PATIENCE));
    let (settings, answers) = together(
        || reader.topic_settings(&topics, within),
        || reader.records(&ranges, within),
    );

    let uncompacted = topics
        .into_iter()
        .zip(settings)
        .filter_map(|(topic, settings)| {
            let policy = settings.ok()?.remove("cleanup.policy")?.value?;
            (!policy.contains("compact")).then_some(topic)
        });
    let mut exact: BTreeSet<String> = uncompacted.collect();
    for ((row, ranges), answers) in probed
        .into_iter()
        .zip(ranges.chunks(3))
        .zip(answers.chunks(3))
    {
        let records = |index: usize| {
            answers
                .get(index)
                .and_then(|answer| answer.as_ref().ok())
                .map_or(&[][..], |read| &read.records)
        };
        let first = records(0).first().and_then(|record| record.time);
        row.span = first.zip(records(1).last().and_then(|record| record.time));
        if ranges.iter().enumerate().any(|(index, range)| {
            index > 0 && records(index).len() as i64 != range.until - range.from
        }) {
            exact.remove(&row.id.topic);
        }
    }
    for row in moves {
        row.up_to = !exact.contains(&row.id.topic);
    }
    Ok(())
}

/// The move's first record, its last few offsets, and the log's last few, where a transaction
/// leaves its marker.
fn probes(row: &Move) -> [RecordRange; 3] {
    let range = row.range().unwrap_or_default();
    let probe = |from: i64, until: i64, records: i64| RecordRange {
        partition: row.id.clone(),
        from,
        until,
        committed_only: false,
        budget: Budget {
            records: records as usize,
            bytes: 8 << 20,
        },
    };
    [
        probe(range.start, range.end, 1),
        probe((range.end - TAIL).max(range.start), range.end, TAIL),
        probe((row.log_end - TAIL).max(row.log_start), row.log_end, TAIL),
    ]
}
