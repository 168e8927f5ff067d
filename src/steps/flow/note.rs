use serde::Deserialize;
use serde_json::Value;

use crate::journal::Event;
use crate::runbook::spec::{Argument, Role, StepSpec, Type};
use crate::steps::{Arguments, Context, Halt, StepKind};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "note",
        about: "Adds a paragraph of Markdown to the report.",
        role: Role::Other,
        arguments: &[Argument::required("text", Type::Message, "The paragraph.")],
        one_of: &[],
        outputs: &[],
    },
    run,
};

#[derive(Deserialize)]
struct Args {
    text: String,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    cx.record(Event::Noted { markdown: arguments.parse::<Args>()?.text })?;
    Ok(Value::Null)
}
