use serde::Deserialize;
use serde_json::Value;

use crate::cluster::{only, sampling};
use crate::journal::Event;
use crate::model::evidence::{Description, Observation};
use crate::runbook::spec::{Argument, Output, Role, StepSpec, Type};
use crate::steps::{Arguments, Context, Halt, StepKind, output};

pub const OUTPUTS: [Output; 7] = [
    Output::new("group", "Its name."),
    Output::new("state", "As Kafka spells it, such as `Stable` or `Empty`."),
    Output::new("kind", "Its protocol, such as `classic` or `consumer`."),
    Output::new("members", "Each has `id`, `client_id`, `host`, `instance_id` and `assignment`."),
    Output::new("total_lag", "Over the partitions whose lag is known."),
    Output::new("unknown_partitions", "How many have no known lag."),
    Output::new(
        "partitions",
        "Each has `topic`, `partition`, `committed`, `log_start`, `log_end`, `lag` and `member`.",
    ),
];

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "describe",
        about: "Reads a group's members, and its offsets on every partition of its topics. Later steps work on this group.",
        role: Role::Describes,
        arguments: &[Argument::required("group", Type::String, "The consumer group.")],
        one_of: &[],
        outputs: &OUTPUTS,
    },
    run,
};

#[derive(Deserialize)]
struct Args {
    group: String,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let Args { group } = arguments.parse()?;
    let sample = only(sampling::sample(cx.reader()?, &*cx.world.clock, std::slice::from_ref(&group), cx.within()?))?;
    let description = output(Description::of(&group, &sample))?;
    cx.observe(&group, Observation::Sample(sample))?;
    cx.record(Event::Focused { group })?;
    Ok(description)
}
