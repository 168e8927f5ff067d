//! Asks for the restart, and waits until the tasks show as running.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::changes::checks::drift;
use crate::changes::connect_effect::{LATE_LANDING, PATIENCE, send, unread};
use crate::changes::effect::Effect;
use crate::cluster::{WriteFault, Writer};
use crate::context::{Context, Halt};
use crate::evidence::connectors::{await_status, status, workers};
use crate::journal::Outcome;
use crate::model::connector::{Connector, WorkState};
use crate::model::connector_change::{ConnectRequest, ConnectorRestart, Part};
use crate::model::words::{code, listed};

/// The old failure shows until a worker takes the request up, and a new one looks the same.
const OLD_STATUS_LASTS: Duration = Duration::from_secs(20);

impl Effect for ConnectorRestart {
    /// Connect restarts whatever has failed by then, so that must be what was approved.
    fn check(&self, cx: &mut Context, _: &[usize]) -> Result<(), Halt> {
        workers(cx)?;
        let failed = status(cx, &self.connector)?.failed();
        if tasks(&failed) == tasks(&self.failed) {
            return Ok(());
        }
        let now = match listed(failed.iter().map(Part::name)) {
            names if names.is_empty() => "nothing".into(),
            names => names,
        };
        let name = code(&self.connector);
        Err(drift(format!(
            "what has failed of {name} has changed to {now}"
        )))
    }

    fn apply(
        &self,
        cx: &mut Context,
        writer: Option<&dyn Writer>,
        _: &str,
        _: &[usize],
    ) -> Vec<Outcome> {
        cx.progress(&format!("Restarting {}", code(&self.connector)));
        let doubt = match send(cx, writer, &self.connector, &ConnectRequest::RestartFailed) {
            Err(WriteFault::Rejected(fault)) => return vec![Outcome::Unchanged(fault.detail)],
            Err(WriteFault::Unanswered(fault)) => Some(fault.detail),
            Ok(_) => None,
        };
        let found = follow(self, cx, OLD_STATUS_LASTS);
        vec![
            found.map_or_else(unread, |found| match (judge(self, &found), doubt) {
                (Outcome::Applied, _) => Outcome::Applied,
                (_, Some(doubt)) => Outcome::Unknown(doubt),
                (outcome, None) => outcome,
            }),
        ]
    }

    fn settle(&self, cx: &mut Context, _: &str, _: &[usize]) -> Result<Vec<Outcome>, Halt> {
        workers(cx)?;
        let found = follow(self, cx, LATE_LANDING)?;
        Ok(vec![match found.failed() == self.failed {
            true => Outcome::Unchanged("the same tasks still show as failed".into()),
            false => judge(self, &found),
        }])
    }

    /// It touches only what has failed.
    fn is_repeatable(&self) -> bool {
        true
    }
}

fn tasks(parts: &[Part]) -> BTreeSet<Option<i32>> {
    parts.iter().map(|part| part.task).collect()
}

/// Those of the plan's parts that have not come up.
fn not_up(restart: &ConnectorRestart, found: &Connector) -> Vec<Part> {
    let planned = tasks(&restart.failed);
    let is_up = |part: &Part| matches!(part.status.state, WorkState::Running | WorkState::Paused);
    let parts = found.parts().filter(|part| planned.contains(&part.task));
    parts.filter(|part| !is_up(part)).collect()
}

fn is_failed(part: &Part) -> bool {
    part.status.state == WorkState::Failed
}

/// Until each part is up, or has failed anew.
fn follow(restart: &ConnectorRestart, cx: &Context, grace: Duration) -> Result<Connector, Halt> {
    let (name, mut unmoved) = (&restart.connector, tasks(&restart.failed));
    let moved = await_status(cx, name, grace, |found| {
        let failed = tasks(&found.failed());
        unmoved.retain(|task| failed.contains(task));
        unmoved.is_empty()
    })?;
    let is_settled = |found: &Connector| not_up(restart, found).iter().all(is_failed);
    match is_settled(&moved) {
        true => Ok(moved),
        false => await_status(cx, name, PATIENCE, is_settled),
    }
}

fn judge(restart: &ConnectorRestart, found: &Connector) -> Outcome {
    let name = code(&restart.connector);
    let (failed, starting): (Vec<_>, Vec<_>) =
        not_up(restart, found).into_iter().partition(is_failed);
    if !failed.is_empty() {
        Outcome::Diverged(format!(
            "after the restart, {name} still shows a failure of {}. Fix the cause, which the trace \
             in its status gives, and start a new run",
            listed(failed.iter().map(Part::with_cause))
        ))
    } else if !starting.is_empty() {
        let parts = listed(starting.iter().map(Part::name));
        Outcome::Unknown(format!("{name} has not yet started {parts}"))
    } else if found.status.state == WorkState::Stopped {
        Outcome::Diverged(format!("someone has stopped {name}"))
    } else {
        Outcome::Applied
    }
}
