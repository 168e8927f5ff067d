use serde::Deserialize;
use serde_json::{Value, json};

use super::plan_output::{PLAN, PLAN_ID};
use crate::runbook::spec::{Output, Role, StepSpec};
use crate::steps::{Arguments, Context, Halt, StepKind};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "execute",
        about: "Applies an approved plan: checks that nothing has moved, journals, writes, and reads back.",
        role: Role::Executes,
        arguments: &[PLAN],
        one_of: &[],
        outputs: &[PLAN_ID, Output::number("applied", "How many writes were read back as planned.")],
    },
    run,
};

#[derive(Deserialize)]
struct Args {
    plan: Option<String>,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let plan = &cx.plan(arguments.parse::<Args>()?.plan.as_deref())?.plan;
    let (id, changes) = (plan.id.clone(), plan.changes());
    cx.gate.execute(cx, &id)?;
    Ok(json!({ "plan_id": id, "applied": changes }))
}
