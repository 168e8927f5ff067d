//! One group's outputs as samples, oldest first.

use std::cmp::Ordering;

use super::draft::Draft;
use crate::model::evidence::Sample;
use crate::model::words::{code, listed};

/// Output without offsets is a sample only when there is no other.
pub(super) fn samples(mut drafts: Vec<Draft>) -> Vec<Sample> {
    let mut gaps = Vec::new();
    if drafts.iter().any(Draft::has_offsets) {
        let afterword = drafts
            .pop_if(|last| !last.has_offsets())
            .and_then(|last| last.state);
        drafts.retain(Draft::has_offsets);
        match drafts.last_mut().zip(afterword) {
            // A notice goes to standard error, and so can come out below its table.
            Some((last, state)) if last.state.is_none() && !last.has_members() => {
                last.state = Some(state)
            }
            Some((last, state)) if last.state != Some(state) => {
                gaps.push(format!(
                    "Later output in the paste gives the group's state as {state:?}, without \
                     offsets."
                ));
            }
            _ => {}
        }
    }
    let mut samples: Vec<Sample> = drafts.into_iter().map(Draft::into_sample).collect();
    let is_timed = samples.len() > 1
        && samples
            .windows(2)
            .all(|pair| pair[0].at.is_some() && pair[0].at < pair[1].at);
    if !is_timed {
        samples.iter_mut().for_each(|sample| sample.at = None);
        if is_newest_first(&samples) {
            samples.reverse();
            gaps.push(
                "The log ends fall from one output to the next, so the outputs were taken to be \
                 newest first."
                    .into(),
            );
        } else if samples.len() > 1 && samples.windows(2).all(|pair| pair[0] == pair[1]) {
            gaps.push(
                "The outputs are identical; if they are copies of one, they show no trend.".into(),
            );
        }
    }
    if let Some((last, earlier)) = samples.split_last_mut() {
        let all = earlier
            .iter()
            .flat_map(|sample| &sample.partitions)
            .map(|row| &row.id);
        let gone: std::collections::BTreeSet<_> =
            all.filter(|id| last.partition(id).is_none()).collect();
        if !gone.is_empty() {
            let names = listed(gone.into_iter().map(code));
            gaps.push(format!(
                "The latest output lacks {names}, which an earlier one has."
            ));
        }
        last.gaps.extend(gaps);
    }
    samples
}

/// A log end that falls below its commit is a topic that was recreated or truncated, not an earlier
/// moment.
fn is_newest_first(samples: &[Sample]) -> bool {
    let moves = |direction| {
        samples
            .windows(2)
            .any(|pair| log_ends_move(&pair[0], &pair[1], direction))
    };
    let is_cut = |pair: &[Sample]| {
        let was_inside = |id| {
            pair[0]
                .partition(id)
                .is_some_and(|row| !row.is_beyond_end())
        };
        let kept_commit = |id, commit| {
            pair[0]
                .partition(id)
                .is_some_and(|row| row.committed.offset() <= commit)
        };
        let mut beyond = pair[1].partitions.iter().filter(|row| row.is_beyond_end());
        beyond.any(|row| was_inside(&row.id) && kept_commit(&row.id, row.committed.offset()))
    };
    moves(Ordering::Less) && !moves(Ordering::Greater) && !samples.windows(2).any(is_cut)
}

fn log_ends_move(earlier: &Sample, later: &Sample, direction: Ordering) -> bool {
    let change = |id, end: Option<i64>| Some(end?.cmp(&earlier.partition(id)?.log_end?));
    later
        .partitions
        .iter()
        .any(|partition| change(&partition.id, partition.log_end) == Some(direction))
}
