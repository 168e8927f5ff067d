use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

use super::PLAN_OUTPUTS;
use super::moving::{self, Manner, THROTTLE, WITHIN};
use crate::host::text;
use crate::model::words::code;
use crate::planning::topics::reassignment_json::{self, FILE_LIMIT};
use crate::runbook::spec::{Argument, Role, StepSpec, Type};
use crate::steps::change::plan_output::VALID_FOR;
use crate::steps::change::topics;
use crate::steps::{Arguments, Context, Halt, StepKind};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "reassign_partitions",
        about: "Plans the layout in a file. `execute` sets the throttle, waits until the new replicas are in sync, and \
                clears it.",
        role: Role::Plans,
        arguments: &[
            Argument::required("file", Type::String, "Kafka's reassignment JSON."),
            THROTTLE,
            WITHIN,
            VALID_FOR,
        ],
        one_of: &[],
        outputs: PLAN_OUTPUTS,
    },
    run,
};

#[derive(Deserialize)]
struct Args {
    file: String,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let (Args { file }, manner) = (arguments.clone().parse()?, Manner::read(arguments)?);
    let text = text::read_document(&cx.path(&file), FILE_LIMIT).map_err(Halt::BadInput)?;
    let wanted = reassignment_json::parse(&text).map_err(|fault| Halt::BadInput(format!("{} {fault}", code(&file))))?;
    let names: BTreeSet<String> = wanted.keys().map(|id| id.topic.clone()).collect();
    let topics = topics(cx, &Vec::from_iter(names))?;
    let draft = moving::plan(cx, &topics, &wanted, &manner)?;
    cx.drafts.push(draft);
    Ok(Value::Null)
}
