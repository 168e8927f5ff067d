//! Deletes a group. Its commits go first, as a change of offsets with a backup and an undo.

mod effect;
pub mod plan;

use super::kind::{Landed, Targets};
use super::{Draft, Kind, Lock, Progress};
use crate::context::{Context, Halt};
use crate::model::action::GroupDeletion;
use crate::model::words::code;

impl Kind for GroupDeletion {
    fn locks(&self) -> Vec<Lock> {
        vec![Lock::Group(self.group.clone())]
    }

    fn targets(&self) -> Targets<'_> {
        Targets {
            groups: vec![&self.group],
            ..Targets::default()
        }
    }

    fn proposal(&self, progress: Progress) -> Option<String> {
        let undo = match self.had_commits {
            true => "",
            false => " It has no commit, so there is nothing to undo.",
        };
        progress.with_result(format!("Delete the group {}.{undo}", code(&self.group)))
    }

    fn summary(&self, progress: Progress) -> String {
        let group = format!("the group {}", code(&self.group));
        progress.did("deleted", "delete", &group)
    }

    fn stays(&self) -> Option<String> {
        let group = code(&self.group);
        (!self.had_commits).then(|| format!("The group {group} had no commit to put back."))
    }

    /// The group comes back with its commits.
    fn plan_undo(_: &mut Context, _: &[Landed<Self>], _: &mut Vec<Draft>) -> Result<(), Halt> {
        Ok(())
    }
}
