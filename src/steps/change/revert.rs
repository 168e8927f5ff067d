use serde::Deserialize;
use serde_json::Value;

use crate::runbook::spec::{Argument, Role, StepSpec, Type};
use crate::steps::{Arguments, Context, Halt, StepKind};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "revert",
        about: "Runs the `inverse` of an executed `command`, under the approval that the command had. This is the \
                restart in stop, reset, restart.",
        role: Role::Other,
        arguments: &[Argument::required("plan", Type::StepId, "The `command` step.")],
        one_of: &[],
        outputs: &[],
    },
    run,
};

#[derive(Deserialize)]
struct Args {
    plan: String,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    // A command that was skipped made no plan, and left nothing to take back.
    if let Ok(state) = cx.plan(Some(&arguments.parse::<Args>()?.plan)) {
        let id = state.plan.id.clone();
        cx.gate.revert(cx, &id)?;
    }
    Ok(Value::Null)
}
