use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::create_topic::{MOST_PARTITIONS, count};
use super::{PLAN_OUTPUTS, TOPIC, draft, reading};
use crate::cluster::admin::AdminRequest;
use crate::cluster::{Budget, OffsetQuery, RecordRange};
use crate::model::admin::{AdminAction, Growth};
use crate::model::time::optional_duration_text;
use crate::model::topic::TopicInfo;
use crate::model::words::{code, counted};
use crate::planning::Draft;
use crate::planning::topics::keys;
use crate::runbook::spec::{Argument, Role, StepSpec, Type};
use crate::steps::change::plan_output::VALID_FOR;
use crate::steps::change::topic_ids;
use crate::steps::{Arguments, Context, Halt, StepKind};

/// Over all the partitions that are sampled.
const SAMPLE: Budget = Budget { records: 2000, bytes: 16 << 20 };
const MOST_SAMPLED_PARTITIONS: usize = 100;
const BACKLOG: &str = "The backlog stays where it is: only new records reach the new partitions.";
const NEW_READERS: &str = "Consumers with `auto.offset.reset=latest` can miss the first records of a new partition. \
                           Topics that a stream joins with this one need the same count.";

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "add_partitions",
        about: "Plans more partitions for a topic, which cannot be undone. It samples the latest keys to say what share \
                of them will move. No key reaches the journal.",
        role: Role::Plans,
        arguments: &[TOPIC, Argument::required("partitions", Type::Integer, "The new total."), VALID_FOR],
        one_of: &[],
        outputs: PLAN_OUTPUTS,
    },
    run,
};

#[derive(Deserialize)]
struct Args {
    topic: String,
    partitions: i64,
    #[serde(default, with = "optional_duration_text")]
    valid_for: Option<Duration>,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let args: Args = arguments.parse()?;
    let to = count("partitions", args.partitions, MOST_PARTITIONS)? as i32;
    let topic = reading::topic(cx, &args.topic)?;
    reading::refuse_internal(&topic)?;
    let from = topic.partitions.len() as i32;
    if to < from {
        return Err(Halt::BadInput(format!(
            "{} has {}, and Kafka cannot remove any; `partitions` is the new total",
            code(&args.topic),
            counted(from, "partition")
        )));
    }
    let mut warnings = Vec::new();
    if to > from {
        reading::validate(cx, &AdminRequest::AddPartitions { topic: args.topic.clone(), total: to })?;
        let movement = match sample_keys(cx, &topic) {
            Ok(sampled) => keys::movement(&sampled, from, to),
            Err(Halt::Failed(cause)) => format!("Most keys will move. They could not be sampled: {cause}."),
            Err(halt) => return Err(halt),
        };
        warnings = vec![movement, BACKLOG.into(), NEW_READERS.into()];
    }
    let growth = Growth { topic: args.topic.clone(), topic_ids: topic_ids(&[topic]), from, to };
    let draft = draft(cx, &args.topic, [AdminAction::AddPartitions(growth)])?;
    cx.drafts.push(Draft { warnings, valid_for: args.valid_for, ..draft });
    Ok(Value::Null)
}

/// The latest keys, each with its partition.
fn sample_keys(cx: &mut Context, topic: &TopicInfo) -> Result<BTreeMap<Vec<u8>, i32>, Halt> {
    let (starts, ends) =
        (reading::bounds(cx, topic, OffsetQuery::Start)?, reading::bounds(cx, topic, OffsetQuery::End)?);
    let filled = reading::ids(topic).zip(starts.into_iter().zip(ends)).filter(|(_, (start, end))| start < end);
    let filled: Vec<_> = filled.take(MOST_SAMPLED_PARTITIONS).collect();
    let shares = filled.len().max(1);
    let budget = Budget { records: SAMPLE.records / shares, bytes: SAMPLE.bytes / shares };
    let ranges = filled.into_iter().map(|(partition, (start, until))| RecordRange {
        partition,
        from: start.max(until - budget.records as i64),
        until,
        committed_only: false,
        budget,
    });
    let ranges: Vec<RecordRange> = ranges.collect();
    let mut keys = BTreeMap::new();
    for (range, fetched) in ranges.iter().zip(cx.reader()?.records(&ranges, cx.within()?)) {
        keys.extend(fetched?.records.into_iter().filter_map(|record| Some((record.key?, range.partition.partition))));
    }
    Ok(keys)
}
