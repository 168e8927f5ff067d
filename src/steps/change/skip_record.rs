use std::collections::BTreeSet;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::peek::locate;
use super::plan_output::{OUTPUTS, VALID_FOR};
use super::reading::{self, GroupNow};
use crate::cluster::{Budget, OffsetQuery, only};
use crate::model::partition::TopicPartition;
use crate::model::plan::{Action, CopiedRecord, CopyAction, OffsetsAction};
use crate::model::reading::FaultKind;
use crate::model::record::Record;
use crate::model::time::optional_duration_text;
use crate::model::words::{code, counted};
use crate::planning::target::{self, Forward, Target};
use crate::planning::{Draft, Position, Positions, warnings};
use crate::runbook::spec::{Argument, Role, StepSpec, Type};
use crate::steps::{ALLOW_LOSS, Arguments, Context, Halt, StepKind};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "skip_record",
        about: "Plans to move one partition just past a record that the consumers cannot process. With `dlq`, every \
                record from the commit through that one is first copied there.",
        role: Role::PlansOffsets,
        arguments: &[
            Argument::required("topic", Type::String, "The topic."),
            Argument::required("partition", Type::Integer, "The partition."),
            Argument::required("offset", Type::Integer, "The culprit. The commit is only where its batch starts."),
            Argument::optional(
                "dlq",
                Type::String,
                "An existing dead-letter topic that is not compacted. Going without one takes `allow_loss`.",
            ),
            Argument::optional("group", Type::String, "The group last described if not given."),
            ALLOW_LOSS,
            VALID_FOR,
        ],
        one_of: &[],
        outputs: OUTPUTS,
    },
    run,
};

/// The most that may lie between the commit and the culprit.
pub const COPY_BUDGET: Budget = Budget { records: 100_000, bytes: 256 << 20 };

#[derive(Deserialize)]
struct Args {
    topic: String,
    partition: i32,
    offset: i64,
    dlq: Option<String>,
    allow_loss: bool,
    group: Option<String>,
    #[serde(default, with = "optional_duration_text")]
    valid_for: Option<Duration>,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let args: Args = arguments.parse()?;
    let (name, id) = (cx.group(args.group)?, TopicPartition::new(&args.topic, args.partition));
    let group = reading::groups(cx, std::slice::from_ref(&name), false)?.pop().unwrap_or_default();
    let (topics, position) = locate(cx, &group, &id)?;
    let records = through_culprit(cx, &id, &position, args.offset)?;

    let positions = Positions::from([(id.clone(), position)]);
    let mut moves =
        target::moves(&Target::Offset(args.offset + 1), &positions, Forward::Allowed).map_err(Halt::Failed)?;
    for row in &mut moves {
        row.span = records.first().and_then(|first| first.time).zip(records.last().and_then(|last| last.time));
        row.up_to = row.most_skipped() != records.len() as i64;
    }
    let passed = match records.len() {
        1 => "the culprit alone".into(),
        count => format!("the culprit and {} before it", counted(count - 1, "bystander")),
    };
    let all = counted(records.len(), "record");
    let mut draft = Draft {
        subject: name.clone(),
        cluster_id: Some(cx.cluster()?.id),
        valid_for: args.valid_for,
        remarks: vec![format!(
            "Target: just past offset {} of {}, which passes over {passed}.",
            args.offset,
            code(&id)
        )],
        warnings: warnings::live_group(&name, &group.members).into_iter().collect(),
        actions: Vec::new(),
    };
    let loss = match args.dlq {
        Some(dlq) => {
            draft.actions.push(Action::Produce(plan_copy(cx, &name, &id, &dlq, &records)?));
            only(cx.reader()?.topic_settings(std::slice::from_ref(&dlq), cx.within()?)).err().map(|fault| {
                let loss = format!("{} may be compacted, and then drops copies that share a key", code(&dlq));
                (format!("{loss}: its settings cannot be read ({fault})"), "Grant DESCRIBE_CONFIGS on it")
            })
        }
        None => Some((format!("With no dead-letter topic this drops {all}: {passed}"), "Name one with `dlq`")),
    };
    if let Some((loss, remedy)) = loss {
        if !cx.allows_loss(args.allow_loss) {
            return Err(Halt::Refused(format!("{loss}. {remedy}, or accept that with `--allow-loss`")));
        }
        draft.warnings.push(format!("{loss}."));
    }
    draft.actions.push(Action::Offsets(OffsetsAction { group: name, topic_ids: reading::topic_ids(&topics), moves }));
    cx.drafts.push(draft);
    Ok(Value::Null)
}

/// The records from the commit on, of which the last is the culprit.
fn through_culprit(
    cx: &mut Context,
    id: &TopicPartition,
    position: &Position,
    culprit: i64,
) -> Result<Vec<Record>, Halt> {
    let from = position.commit.as_ref().map_or(position.log_start, |commit| commit.offset.max(position.log_start));
    let (name, end) = (code(id), position.log_end);
    if !(from..end).contains(&culprit) {
        let unread = if from < end { format!("they run from {from} to {}", end - 1) } else { "there are none".into() };
        return Err(Halt::BadInput(format!("offset {culprit} is not among the unread offsets of {name}: {unread}")));
    }
    let records = reading::fetch_all(cx.reader()?, id, from..culprit + 1, false, COPY_BUDGET, cx.within()?)?;
    if records.last().is_none_or(|last| last.offset != culprit) {
        let cause = "it is a transaction marker, or was compacted away. Give the offset from the consumer's error";
        return Err(Halt::BadInput(format!("offset {culprit} of {name} holds no record: {cause}")));
    }
    Ok(records)
}

fn plan_copy(
    cx: &mut Context,
    group: &str,
    source: &TopicPartition,
    dlq: &str,
    records: &[Record],
) -> Result<CopyAction, Halt> {
    if dlq == source.topic {
        return Err(Halt::BadInput("the dead-letter topic must be another topic than the one that is stuck".into()));
    }
    let reader = cx.reader()?;
    if only(reader.topics(&[dlq.to_owned()], cx.within()?)).is_err_and(|fault| fault.kind == FaultKind::NotFound) {
        return Err(Halt::Failed(format!(
            "there is no topic {} for the dead letters; `lagbook run create-topic` makes one",
            code(dlq)
        )));
    }
    let offsets = records.first().zip(records.last()).map_or(0..0, |(first, last)| first.offset..last.offset + 1);
    let stable = only(reader.offsets(&[(source.clone(), OffsetQuery::StableEnd)], cx.within()?))?;
    if stable.is_none_or(|stable| stable.offset < offsets.end) {
        return Err(Halt::Refused(format!(
            "an open transaction covers these records of {}; wait for it to end",
            code(source)
        )));
    }
    let committed = reading::fetch_all(reader, source, offsets.clone(), true, COPY_BUDGET, cx.within()?)?;
    let committed: BTreeSet<i64> = committed.iter().map(|record| record.offset).collect();

    let topics = reading::topics(cx, &[source.topic.clone(), dlq.to_owned()])?;
    let partitions = topics.last().map_or(1, |topic| topic.partitions.len().max(1));
    // One partition keeps the copies in order.
    let destination = TopicPartition::new(dlq, source.partition % partitions as i32);
    let (_, position) = locate(cx, &GroupNow::default(), &destination)?;
    let salt = cx.salt()?;
    let records = records.iter().map(|record| CopiedRecord {
        offset: record.offset,
        sha256: record.sha256(&salt),
        culprit: record.offset + 1 == offsets.end,
        aborted: !committed.contains(&record.offset),
    });
    Ok(CopyAction {
        group: group.to_owned(),
        source: source.clone(),
        destination,
        topic_ids: reading::topic_ids(&topics),
        destination_end: position.log_end,
        records: records.collect(),
    })
}
