//! Copies records to a dead-letter topic.

mod bounds;
pub mod effect;
pub mod new_topic;
pub mod plan;

use super::bounds::Bounded;
use super::kind::{Landed, Targets};
use super::{Draft, Kind, Lock, Progress};
use crate::context::{Context, Halt};
use crate::model::action::CopyAction;
use crate::model::words::{code, counted};

impl Kind for CopyAction {
    fn locks(&self) -> Vec<Lock> {
        Vec::new()
    }

    fn targets(&self) -> Targets<'_> {
        Targets {
            sources: vec![&self.source.topic],
            ..Targets::topics([&self.destination.topic])
        }
    }

    fn proposal(&self, progress: Progress) -> Option<String> {
        let (first, last) = (self.records.first()?.offset, self.records.last()?.offset);
        let offsets = if first == last {
            format!("offset {first}")
        } else {
            format!("offsets {first} to {last}")
        };
        let mut text = format!(
            "Copy {offsets} of {} to {}.",
            code(&self.source),
            code(&self.destination)
        );
        if progress.state.is_begun() {
            text += &format!(
                " Read back there: {}.",
                counted(progress.applied().len(), "record")
            );
        }
        Some(text)
    }

    fn summary(&self, progress: Progress) -> String {
        format!(
            "copied {} to {}{}",
            progress.share("record"),
            code(&self.destination.topic),
            progress.unknown()
        )
    }

    fn bounded(&self) -> Option<&dyn Bounded> {
        Some(self)
    }

    fn stays(&self) -> Option<String> {
        Some(format!(
            "The records copied to {} stay there.",
            code(&self.destination.topic)
        ))
    }

    fn plan_undo(_: &mut Context, _: &[Landed<Self>], _: &mut Vec<Draft>) -> Result<(), Halt> {
        Ok(())
    }
}
