//! Adds partitions to a topic.

pub mod effect;
pub mod keys;
pub mod plan;

pub use plan::plan;

use super::kind::{Landed, Targets};
use super::{Draft, Kind, Lock, Progress};
use crate::context::{Context, Halt};
use crate::model::action::NewPartitions;
use crate::model::words::{code, counted, number};

impl Kind for NewPartitions {
    fn locks(&self) -> Vec<Lock> {
        vec![Lock::Topic(self.topic.clone())]
    }

    fn targets(&self) -> Targets<'_> {
        Targets::topics([&self.topic])
    }

    fn proposal(&self, progress: Progress) -> Option<String> {
        let (topic, from, to) = (
            code(&self.topic),
            number(self.from),
            counted(self.to, "partition"),
        );
        progress.with_result(format!(
            "Grow {topic} from {from} to {to}. This cannot be undone."
        ))
    }

    fn summary(&self, progress: Progress) -> String {
        progress.did(
            "grew",
            "grow",
            &format!("{} to {}", code(&self.topic), counted(self.to, "partition")),
        )
    }

    fn stays(&self) -> Option<String> {
        Some(format!(
            "The partitions added to {} stay.",
            code(&self.topic)
        ))
    }

    fn plan_undo(_: &mut Context, _: &[Landed<Self>], _: &mut Vec<Draft>) -> Result<(), Halt> {
        Ok(())
    }
}
