use serde::Deserialize;
use serde_json::{Value, json};

use super::reading::{self, GroupNow};
use crate::cluster::{Budget, RecordRange, only};
use crate::model::exhibit::Exhibit;
use crate::model::partition::TopicPartition;
use crate::model::topic::TopicInfo;
use crate::model::words::{code, counted, number};
use crate::planning::{Position, selection};
use crate::runbook::spec::{Argument, Output, Role, StepSpec, Type};
use crate::steps::inspecting::listing::{Contents, Encoding, USUAL_MAX_BYTES};
use crate::steps::{Arguments, Context, Halt, StepKind};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "peek",
        about: "Lists records without joining a group: offset, time, size and hash. Keys and values reach the journal \
                and the report only when asked for.",
        role: Role::Other,
        arguments: &[
            Argument::required("topic", Type::String, "The topic."),
            Argument::required("partition", Type::Integer, "The partition."),
            Argument::optional("offset", Type::Integer, "Where to start; the group's commit if not given."),
            Argument::with_default("count", Type::Integer, "1", "How many records, from 1 to 1,000."),
            Argument::with_default("show_key", Type::Boolean, "false", "Record the first 1,024 bytes of each key."),
            Argument::with_default("show_value", Type::Boolean, "false", "Record the first 1,024 bytes of each value."),
            Argument::optional(
                "group",
                Type::String,
                "Whose commit to start at; the group last described if not given.",
            ),
        ],
        one_of: &[],
        outputs: &[
            Output::new("from", "The offset at which reading began."),
            Output::new(
                "records",
                "Each has `offset`, `time`, `size`, a salted `sha256`, and `key` and `value` if asked for.",
            ),
        ],
    },
    run,
};

const MOST_RECORDS: i64 = 1000;
const MOST_BYTES: usize = 64 << 20;

#[derive(Deserialize)]
struct Args {
    topic: String,
    partition: i32,
    offset: Option<i64>,
    count: i64,
    show_key: bool,
    show_value: bool,
    group: Option<String>,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let args: Args = arguments.parse()?;
    if !(1..=MOST_RECORDS).contains(&args.count) {
        return Err(Halt::BadInput(format!("`count` must be from 1 to {}", number(MOST_RECORDS))));
    }
    let id = TopicPartition::new(&args.topic, args.partition);
    let group = match args.offset {
        Some(_) => GroupNow::default(),
        None => reading::groups(cx, &[cx.group(args.group.clone())?], false)?.pop().unwrap_or_default(),
    };
    let (_, position) = locate(cx, &group, &id)?;
    let from = args
        .offset
        .or(position.commit.map(|commit| commit.offset.max(position.log_start)))
        .unwrap_or(position.log_start);
    if !(position.log_start..=position.log_end).contains(&from) {
        let (start, end) = (position.log_start, position.log_end);
        return Err(Halt::Failed(format!("offset {from} is outside {}, which runs from {start} to {end}", code(&id))));
    }
    let budget = Budget { records: args.count as usize, bytes: MOST_BYTES };
    let range = RecordRange { partition: id.clone(), from, until: position.log_end, committed_only: false, budget };
    let records = only(cx.reader()?.records(&[range], cx.within()?)).map_err(reading::on(&id))?.records;
    let Args { show_key, show_value, .. } = args;
    let contents =
        Contents { show_key, show_value, show_headers: false, encoding: Encoding::Text, max_bytes: USUAL_MAX_BYTES };
    let salt = cx.salt()?;
    let records: Vec<_> = records.iter().map(|record| contents.list(id.partition, record, &salt)).collect();
    cx.exhibit(Exhibit {
        title: format!("Records of {}", code(&id)),
        sentences: vec![format!(
            "{} from offset {from} on; the log ends at {}.",
            counted(records.len(), "record"),
            position.log_end
        )],
        table: contents.table(&records, false),
        ..Exhibit::default()
    })?;
    Ok(json!({ "from": from, "records": records }))
}

/// One partition's topic and position.
pub(super) fn locate(
    cx: &mut Context,
    group: &GroupNow,
    id: &TopicPartition,
) -> Result<(Vec<TopicInfo>, Position), Halt> {
    let topics = reading::topics(cx, std::slice::from_ref(&id.topic))?;
    let (partitions, _) = selection::resolve(&selection::of([id]), &topics).map_err(Halt::BadInput)?;
    let position = reading::positions(cx, group, &topics, &partitions)?.remove(id);
    Ok((topics, position.ok_or_else(|| Halt::BadInput(format!("there is no partition {}", code(id))))?))
}
