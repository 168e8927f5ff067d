//! Produces given records.

pub mod effect;
pub mod find;
pub mod plan;

use super::kind::{Landed, Targets};
use super::{Draft, Kind, Lock, Progress};
use crate::context::{Context, Halt};
use crate::model::action::ProduceAction;
use crate::model::words::{code, counted};

impl Kind for ProduceAction {
    fn locks(&self) -> Vec<Lock> {
        Vec::new()
    }

    fn targets(&self) -> Targets<'_> {
        Targets::topics([&self.topic])
    }

    fn proposal(&self, progress: Progress) -> Option<String> {
        progress.with_result(format!(
            "Produce {} to {}, where consumers will see {}. This cannot be undone.",
            counted(self.records.len(), "record"),
            code(&self.topic),
            if self.records.len() == 1 {
                "it"
            } else {
                "them"
            }
        ))
    }

    fn summary(&self, progress: Progress) -> String {
        format!(
            "produced {} to {}",
            progress.share("record"),
            code(&self.topic)
        )
    }

    fn stays(&self) -> Option<String> {
        Some(format!(
            "The records produced to {} stay there.",
            code(&self.topic)
        ))
    }

    fn plan_undo(_: &mut Context, _: &[Landed<Self>], _: &mut Vec<Draft>) -> Result<(), Halt> {
        Ok(())
    }
}
