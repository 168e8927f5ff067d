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
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let Args { that, message } = arguments.parse()?;
    if crate::runbook::condition(&that, cx.scope).map_err(Halt::Failed)? {
        return Ok(Value::Null);
    }
    Err(Halt::Failed(message.unwrap_or_else(|| format!("{} does not hold", code(that)))))
}
