use serde::Deserialize;
use serde_json::Value;

use crate::model::words::code;
use crate::runbook::spec::{Argument, Role, StepSpec, Type};
use crate::steps::{Arguments, Context, Halt, StepKind};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "assert",
        about: "Fails the run unless a condition holds.",
        role: Role::Other,
        arguments: &[
            Argument::required("that", Type::Condition, "The condition."),
            Argument::optional("message", Type::Message, "What to say when it does not hold."),
            Argument::with_default("refuse", Type::Boolean, "false", "End the run as refused, and not as failed."),
        ],
        one_of: &[],
        outputs: &[],
    },
    run,
};

#[derive(Deserialize)]
struct Args {
    that: String,
    message: Option<String>,
    refuse: bool,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let Args { that, message, refuse } = arguments.parse()?;
    if crate::runbook::condition(&that, cx.scope).map_err(Halt::Failed)? {
        return Ok(Value::Null);
    }
    let reason = message.unwrap_or_else(|| format!("{} does not hold", code(that)));
    Err(if refuse { Halt::Refused(reason) } else { Halt::Failed(reason) })
}
