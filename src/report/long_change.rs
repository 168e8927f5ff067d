//! How far a change that takes long has got.

use serde::Serialize;

use crate::changes::Progress;
use crate::journal::{Event, Outcome, RunState};
use crate::model::time::Timestamp;

/// The `progress` of a run's JSON.
#[derive(Serialize)]
pub(super) struct LongChange<'a> {
    /// When it was last looked at.
    pub at: Timestamp,
    pub summary: &'a str,
    /// Of the action's items, such as the partitions of a reassignment.
    done: usize,
    total: usize,
    bytes_done: Option<u64>,
    bytes_total: Option<u64>,
}

pub(super) fn of(run: &RunState) -> Option<LongChange<'_>> {
    let (state, (index, headway)) =
        (run.plans.iter()).find_map(|state| Some((state, state.headway()?)))?;
    let (at, _) = run.timeline.iter().rfind(|(_, event)| {
        matches!(
            event,
            Event::WriteRead {
                outcome: Outcome::UnderWay(_),
                ..
            }
        )
    })?;
    let progress = Progress { state, index };
    Some(LongChange {
        at: *at,
        summary: &headway.summary,
        done: progress.applied().len(),
        total: progress.action().items().len(),
        bytes_done: headway.bytes_done,
        bytes_total: headway.bytes_total,
    })
}
