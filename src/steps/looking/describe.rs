use serde::Deserialize;
use serde_json::Value;

use crate::cluster::{only, sampling};
use crate::journal::Event;
use crate::model::evidence::{Description, Observation};
use crate::model::group::{GroupKind, GroupState};
use crate::runbook::spec::{Argument, Holds, Output, Role, StepSpec, Type, variants};
use crate::steps::{Arguments, Context, Halt, StepKind, output};

pub const OUTPUTS: [Output; 8] = [
    Output::text("group", "Its name."),
    Output::of("state", Holds::OneOf(variants::<GroupState>), "As Kafka spells it, such as `Stable` or `Empty`."),
    Output::of("kind", Holds::OneOf(variants::<GroupKind>), "Its protocol, such as `classic` or `consumer`."),
    Output::of(
        "members",
        Holds::Rows(&[("id", Holds::Text), ("client_id", Holds::Text), ("host", Holds::Text)]),
        "Each has `id`, `client_id`, `host`, `instance_id` and `assignment`.",
    ),
    Output::number("total_lag", "Over the partitions that have a commit. Unknown if any could not be read."),
    Output::number("known_lag", "Over the partitions whose lag is known, so a lower bound."),
    Output::number("unknown_partitions", "How many have no known lag."),
    Output::of(
        "partitions",
        Holds::Rows(&[
            ("partition", Holds::Number),
            ("committed", Holds::Number),
            ("log_start", Holds::Number),
            ("log_end", Holds::Number),
            ("lag", Holds::Number),
            ("topic", Holds::Text),
        ]),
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
