//! Restarts what has failed of a connector.

mod effect;

use super::kind::{Landed, Targets};
use super::{Draft, Kind, Lock, Progress};
use crate::context::{Context, Halt};
use crate::evidence::connectors::{status, workers};
use crate::model::action::AdminAction;
use crate::model::connector_change::{ConnectorRestart, Part};
use crate::model::words::{code, listed};

pub fn plan(cx: &mut Context, name: &str) -> Result<Draft, Halt> {
    workers(cx)?;
    let failed = status(cx, name)?.failed();
    if failed.is_empty() {
        return Ok(Draft {
            remarks: vec![format!("Nothing of {} has failed.", code(name))],
            ..Draft::admin(cx, name, [])?
        });
    }
    let restart = AdminAction::RestartConnector(ConnectorRestart {
        connector: name.to_owned(),
        failed,
    });
    Ok(Draft {
        warnings: vec![
            "A task goes on from its last stored offsets, so it may repeat some records. It fails \
             again if the cause is still there."
                .into(),
        ],
        ..Draft::admin(cx, name, [restart])?
    })
}

impl Kind for ConnectorRestart {
    fn locks(&self) -> Vec<Lock> {
        vec![Lock::Named("connector", self.connector.clone())]
    }

    fn targets(&self) -> Targets<'_> {
        Targets {
            connectors: vec![&self.connector],
            ..Targets::default()
        }
    }

    fn proposal(&self, progress: Progress) -> Option<String> {
        progress.with_result(format!(
            "Restart what has failed of {}: {}. A restart has no undo.",
            code(&self.connector),
            listed(self.failed.iter().map(Part::with_cause))
        ))
    }

    fn summary(&self, progress: Progress) -> String {
        let parts = listed(self.failed.iter().map(Part::name));
        let parts = format!("{parts} of {}", code(&self.connector));
        progress.did("restarted", "restart", &parts)
    }

    fn stays(&self) -> Option<String> {
        let name = code(&self.connector);
        Some(format!("The restart of {name} cannot be taken back."))
    }

    fn plan_undo(_: &mut Context, _: &[Landed<Self>], _: &mut Vec<Draft>) -> Result<(), Halt> {
        Ok(())
    }
}
