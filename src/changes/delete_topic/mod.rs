//! Deletes a topic.

pub mod effect;
pub mod plan;
pub mod usage;

pub use plan::plan;

use super::kind::{Landed, Targets};
use super::{Draft, Kind, Lock, Progress};
use crate::context::{Context, Halt};
use crate::model::action::TopicDeletion;
use crate::model::words::{code, counted};

impl Kind for TopicDeletion {
    fn locks(&self) -> Vec<Lock> {
        vec![Lock::Topic(self.topic.clone())]
    }

    fn targets(&self) -> Targets<'_> {
        Targets::topics([&self.topic])
    }

    fn proposal(&self, progress: Progress) -> Option<String> {
        let settings: Vec<String> = self
            .settings
            .iter()
            .map(|(key, value)| code(format!("{key}={value}")))
            .collect();
        progress.with_result(format!(
            "Delete {}, its records, and every group's commits on it. This cannot be undone. It \
             has {} of {} each, and {}.",
            code(&self.topic),
            counted(self.replicas.len(), "partition"),
            counted(self.replicas.first().map_or(0, Vec::len), "replica"),
            if settings.is_empty() {
                "no settings of its own".into()
            } else {
                settings.join(", ")
            }
        ))
    }

    fn summary(&self, progress: Progress) -> String {
        progress.did("deleted", "delete", &code(&self.topic))
    }

    fn stays(&self) -> Option<String> {
        Some(format!("{} stays deleted.", code(&self.topic)))
    }

    fn plan_undo(_: &mut Context, _: &[Landed<Self>], _: &mut Vec<Draft>) -> Result<(), Halt> {
        Ok(())
    }
}
