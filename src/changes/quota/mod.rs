//! Sets or lifts a quota on the bytes that a client produces or fetches.

mod effect;
pub mod plan;

use super::kind::{Landed, Targets};
use super::{Draft, Kind, Lock, Progress};
use crate::context::{Context, Halt};
use crate::model::admin::size_text;
use crate::model::quota::{QuotaChange, QuotaEntity};
use crate::model::words::{code, number};

impl Kind for QuotaChange {
    fn locks(&self) -> Vec<Lock> {
        let name = format!("{} of {}", self.key.name(), typed(&self.entity));
        vec![Lock::Named("quota", name)]
    }

    fn targets(&self) -> Targets<'_> {
        Targets {
            is_of_cluster: true,
            ..Targets::default()
        }
    }

    fn proposal(&self, progress: Progress) -> Option<String> {
        progress.with_result(format!(
            "Change {}. Each broker applies a quota by itself. `lagbook undo` reverses it.",
            told(self)
        ))
    }

    fn summary(&self, progress: Progress) -> String {
        progress.did("changed", "change", &told(self))
    }

    fn stays(&self) -> Option<String> {
        None
    }

    fn plan_undo(
        cx: &mut Context,
        landed: &[Landed<Self>],
        drafts: &mut Vec<Draft>,
    ) -> Result<(), Halt> {
        let changes = Vec::from_iter(landed.iter().map(|it| it.action));
        drafts.extend(plan::undo(cx, &changes)?);
        Ok(())
    }
}

/// As an approver types it: `billing`, or `alice/billing` for a user with a client id.
fn typed(entity: &QuotaEntity) -> String {
    let names = [entity.user.as_input(), entity.client_id.as_input()];
    Vec::from_iter(names.into_iter().flatten()).join("/")
}

fn told(change: &QuotaChange) -> String {
    format!(
        "the {} of {} from {} to {}",
        code(change.key.name()),
        change.entity,
        shown(change.from),
        shown(change.to)
    )
}

fn shown(rate: Option<f64>) -> String {
    rate.map_or("none".into(), |rate| {
        let bytes = rate as u64;
        format!("{} a second ({} bytes)", size_text(bytes), number(bytes))
    })
}
