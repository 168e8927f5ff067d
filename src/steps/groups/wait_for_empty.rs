use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::context::{Context, Halt};
use crate::evidence::positions::chosen_groups;
use crate::model::reading::FaultKind;
use crate::model::time::{DurationText, between, roughly};
use crate::model::words::{self, listed};
use crate::runbook::spec::Role;
use crate::steps::Step;
use crate::steps::arguments::GroupNames;

const PAUSE: Duration = Duration::from_millis(500);

/// Waits for a group's members to leave, and shows who is still there. When time is up the run goes
/// on, and the gate refuses any change and names them.
#[derive(Deserialize, JsonSchema)]
pub struct WaitForEmpty {
    /// The longest wait.
    #[serde(with = "DurationText")]
    #[schemars(extend("default" = "5m"))]
    within: Duration,
    #[serde(flatten)]
    groups: GroupNames,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// Whether they all left.
    empty: bool,
    /// How long it took.
    waited_seconds: u64,
}

impl Step for WaitForEmpty {
    const KIND: &str = "wait_for_empty";
    const ROLE: Role = Role::ReadsGroup;
    type Output = Output;

    fn run(self, cx: &mut Context) -> Result<Output, Halt> {
        let Self { within, groups } = self;
        let (groups, reader, began) = (chosen_groups(cx, groups.group)?, cx.reader()?, cx.now());
        loop {
            let mut members = Vec::new();
            for info in reader.groups(&groups, cx.within()?) {
                match info {
                    Err(fault) if fault.kind == FaultKind::NotFound => {}
                    info => members.extend(info?.members),
                }
            }
            let waited = between(began, cx.now());
            if members.is_empty() || waited >= within {
                return Ok(Output {
                    empty: members.is_empty(),
                    waited_seconds: waited.as_secs(),
                });
            }
            let (left, names) = (within - waited, listed(members.iter().map(words::member)));
            cx.progress(&format!(
                "Waiting up to {} more for {names} to leave",
                roughly(left)
            ));
            cx.sleep(PAUSE.min(left))?;
        }
    }
}
