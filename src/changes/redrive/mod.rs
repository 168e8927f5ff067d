//! Sends dead letters back.

mod compaction;
mod earlier;
pub mod effect;
mod headers;
pub mod landed;
mod originals;
pub mod plan;
mod readers;
pub mod request;
mod route;
mod select;
mod table;

use super::kind::{Landed, Targets};
use super::{Draft, Kind, Lock, Progress};
use crate::context::{Context, Halt};
use crate::journal::PlanState;
use crate::model::action::RedriveAction;
use crate::model::section::Table;
use crate::model::words::code;

impl Kind for RedriveAction {
    /// Two redrives at once would each find that nothing has been sent yet.
    fn locks(&self) -> Vec<Lock> {
        vec![Lock::Topic(self.dlq.clone())]
    }

    fn targets(&self) -> Targets<'_> {
        Targets {
            sources: vec![&self.dlq],
            ..Targets::topics([&self.target.topic])
        }
    }

    fn proposal(&self, _: Progress) -> Option<String> {
        // The plan sums up all its partitions in one sentence.
        None
    }

    fn summary(&self, progress: Progress) -> String {
        format!(
            "sent {} from {} to {}{}",
            progress.share("record"),
            code(&self.dlq),
            code(&self.target),
            progress.unknown()
        )
    }

    fn table(&self, state: &PlanState, max_rows: usize) -> Option<Table> {
        Some(table::of(state, max_rows))
    }

    fn stays(&self) -> Option<String> {
        Some(format!(
            "The records redriven to {} stay there.",
            code(&self.target)
        ))
    }

    fn plan_undo(_: &mut Context, _: &[Landed<Self>], _: &mut Vec<Draft>) -> Result<(), Halt> {
        Ok(())
    }
}
