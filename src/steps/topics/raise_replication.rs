use serde::Deserialize;
use serde_json::Value;

use super::create_topic::count;
use super::moving::{self, Manner, THROTTLE, WITHIN};
use super::{PLAN_OUTPUTS, TOPIC, reading};
use crate::model::words::{code, counted};
use crate::planning::topics::placement;
use crate::runbook::spec::{Argument, Role, StepSpec, Type};
use crate::steps::change::plan_output::VALID_FOR;
use crate::steps::{Arguments, Context, Halt, StepKind};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "raise_replication",
        about: "Plans more replicas for a topic, spread over racks and brokers. Existing replicas and preferred leaders \
                stay. `execute` sets the throttle, waits until the new replicas are in sync, and clears it.",
        role: Role::Plans,
        arguments: &[
            TOPIC,
            Argument::required("replication_factor", Type::Integer, "How many replicas each partition should have."),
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
    topic: String,
    replication_factor: i64,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let (args, manner): (Args, _) = (arguments.clone().parse()?, Manner::read(arguments)?);
    let copies = count("replication_factor", args.replication_factor, i16::MAX.into())? as usize;
    let (topic, brokers) = (reading::topic(cx, &args.topic)?, cx.reader()?.cluster(cx.within()?)?.brokers);
    let layout: Vec<Vec<i32>> = topic.partitions.iter().map(|info| info.replicas.clone()).collect();
    if let Some(fewest) = layout.iter().map(Vec::len).min().filter(|fewest| *fewest > copies) {
        return Err(Halt::Refused(format!(
            "{} has {} already, and this never removes one; `reassign-partitions` can",
            code(&args.topic),
            counted(fewest, "replica")
        )));
    }
    if copies > brokers.len() {
        let (wanted, live) = (counted(copies, "replica"), counted(brokers.len(), "live broker"));
        return Err(Halt::Refused(format!("{wanted} need as many brokers, and the cluster has {live}")));
    }
    let wanted = reading::ids(&topic).zip(placement::raise(&layout, copies, &brokers)).collect();
    let mut draft = moving::plan(cx, &[topic], &wanted, &manner)?;
    let racked = brokers.iter().filter(|broker| broker.rack.is_some()).count();
    if (1..brokers.len()).contains(&racked) {
        draft
            .warnings
            .push("Only some brokers have a `broker.rack`; each other one counts as a rack by itself.".into());
    }
    cx.drafts.push(draft);
    Ok(Value::Null)
}
