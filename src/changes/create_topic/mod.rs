//! Creates a topic.

pub mod effect;
pub mod plan;
pub mod undo;

pub use plan::plan;

use super::kind::{Landed, Targets};
use super::{Draft, Kind, Lock, Progress};
use crate::context::{Context, Halt};
use crate::model::action::NewTopic;
use crate::model::words::{code, counted};

impl Kind for NewTopic {
    fn locks(&self) -> Vec<Lock> {
        vec![Lock::Topic(self.topic.clone())]
    }

    fn targets(&self) -> Targets<'_> {
        Targets::topics([&self.topic])
    }

    fn proposal(&self, progress: Progress) -> Option<String> {
        let settings = self
            .settings
            .iter()
            .map(|(key, value)| format!(", {}", code(format!("{key}={value}"))));
        progress.with_result(format!(
            "Create {} with {} of {} each{}. `lagbook undo` deletes it again while it is empty \
             and unused.",
            code(&self.topic),
            counted(self.partitions, "partition"),
            counted(self.replication_factor, "replica"),
            settings.collect::<String>()
        ))
    }

    fn summary(&self, progress: Progress) -> String {
        progress.did("created", "create", &code(&self.topic))
    }

    fn stays(&self) -> Option<String> {
        None
    }

    fn plan_undo(
        cx: &mut Context,
        landed: &[Landed<Self>],
        drafts: &mut Vec<Draft>,
    ) -> Result<(), Halt> {
        for Landed { action, .. } in landed {
            drafts.push(undo::delete_created(cx, &action.topic)?);
        }
        Ok(())
    }
}
