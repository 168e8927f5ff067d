use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::reading::FaultKind;
use crate::model::time::{between, duration_text, roughly};
use crate::model::words::{self, listed};
use crate::runbook::spec::{Argument, Output, Role, StepSpec, Type};
use crate::steps::change::{GROUPS, chosen_groups};
use crate::steps::{Arguments, Context, Halt, StepKind};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "wait_for_empty",
        about: "Waits for a group's members to leave, and shows who is still there. When time is up the run goes on, \
                and the gate refuses any change and names them.",
        role: Role::ReadsGroup,
        arguments: &[Argument::with_default("within", Type::Duration, "5m", "The longest wait."), GROUPS],
        one_of: &[],
        outputs: &[
            Output::flag("empty", "Whether they all left."),
            Output::number("waited_seconds", "How long it took."),
        ],
    },
    run,
};

const PAUSE: Duration = Duration::from_millis(500);

#[derive(Deserialize)]
struct Args {
    #[serde(with = "duration_text")]
    within: Duration,
    group: Option<Vec<String>>,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let Args { within, group } = arguments.parse()?;
    let (groups, reader, began) = (chosen_groups(cx, group)?, cx.reader()?, cx.now());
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
            return Ok(json!({ "empty": members.is_empty(), "waited_seconds": waited.as_secs() }));
        }
        let (left, names) = (within - waited, listed(members.iter().map(words::member)));
        cx.progress(&format!("Waiting up to {} more for {names} to leave", roughly(left)));
        cx.sleep(PAUSE.min(left))?;
    }
}
