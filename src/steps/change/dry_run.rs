use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::backup_offsets::{GROUPS, NEW_GROUP};
use super::plan_output::{OUTPUTS, VALID_FOR};
use super::reading::{self, GroupNow};
use super::record_facts;
use super::strategy::Strategy;
use crate::model::plan::{Action, OffsetsAction};
use crate::model::time::optional_duration_text;
use crate::model::words::{code, listed};
use crate::planning::selection::{self, Selection};
use crate::planning::target::{self, Forward, Target};
use crate::planning::{Draft, warnings};
use crate::runbook::spec::{Argument, Role, StepSpec, Type};
use crate::steps::{ALLOW_LOSS, Arguments, Context, Halt, StepKind};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "dry_run",
        about: "Plans a reset as absolute offsets, and changes nothing. It takes `topics` or `all_topics` (`from_file` \
                needs neither) and one target. On a live group it warns that the consumers must stop first. With a time as \
                the target, a partition that is further behind stays where it is, unless `allow_loss` is given.",
        role: Role::PlansOffsets,
        arguments: &[
            Argument::optional("topics", Type::List(&Type::String), "Each as `orders` or `orders:0,2`."),
            Argument::optional("all_topics", Type::Boolean, "Every partition on which the group has a commit."),
            Argument::optional("to_earliest", Type::Boolean, "The log start."),
            Argument::optional("to_latest", Type::Boolean, "The log end, skipping all that is unread."),
            Argument::optional("to_current", Type::Boolean, "The present commit; nothing moves."),
            Argument::optional("to_offset", Type::Integer, "This offset on every partition."),
            Argument::optional("shift_by", Type::Integer, "The commit plus this; negative rewinds."),
            Argument::optional("to_datetime", Type::Datetime, "The first record written at or after this time."),
            Argument::optional("by_duration", Type::Duration, "The first record written within this long before now."),
            Argument::optional(
                "from_file",
                Type::String,
                "A CSV of `topic,partition,offset`, or with the group first.",
            ),
            Argument::optional(
                "to_committed_at",
                Type::Moment,
                "What the group had committed at this time, or this long ago.",
            ),
            Argument::with_default(
                "never_forward",
                Type::Boolean,
                "false",
                "Leave partitions that would skip records.",
            ),
            ALLOW_LOSS,
            GROUPS,
            NEW_GROUP,
            VALID_FOR,
        ],
        one_of: &[&[
            "to_earliest",
            "to_latest",
            "to_current",
            "to_offset",
            "shift_by",
            "to_datetime",
            "by_duration",
            "from_file",
            "to_committed_at",
        ]],
        outputs: OUTPUTS,
    },
    run,
};

#[derive(Deserialize)]
struct Args {
    #[serde(default)]
    topics: Vec<String>,
    #[serde(default)]
    all_topics: bool,
    never_forward: bool,
    allow_loss: bool,
    group: Option<Vec<String>>,
    new_group: bool,
    #[serde(default, with = "optional_duration_text")]
    valid_for: Option<Duration>,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let args: Args = arguments.clone().parse()?;
    let names = reading::chosen_groups(cx, args.group.clone())?;
    let strategy = Strategy::read(cx, arguments, &names)?;
    let named = selection::parse(&args.topics).map_err(Halt::BadInput)?;
    if args.all_topics != named.is_empty() && (args.all_topics || !strategy.is_file()) {
        return Err(Halt::BadInput("name the topics to reset or ask for all topics, but not both".into()));
    }
    for (name, group) in names.iter().zip(reading::groups(cx, &names, args.new_group)?) {
        let draft = plan_group(cx, &args, &strategy, &named, name, &group)?;
        cx.drafts.push(draft);
    }
    Ok(Value::Null)
}

fn plan_group(
    cx: &mut Context,
    args: &Args,
    strategy: &Strategy,
    named: &Selection,
    name: &str,
    group: &GroupNow,
) -> Result<Draft, Halt> {
    let mut draft = Draft {
        subject: name.to_owned(),
        cluster_id: Some(cx.cluster()?.id),
        valid_for: args.valid_for,
        remarks: vec![strategy.describe(cx.now())],
        ..Draft::default()
    };
    let selection = match strategy.listed_for(name) {
        Some(offsets) => selection::of(offsets.keys()),
        None if args.all_topics => selection::of(group.commits.keys()),
        None => named.clone(),
    };
    let topics = reading::topics(cx, &selection.keys().cloned().collect::<Vec<_>>())?;
    let (partitions, others) = selection::resolve(&selection, &topics).map_err(Halt::BadInput)?;
    let positions = reading::positions(cx, group, &topics, &partitions)?;
    let allow_loss = cx.allows_loss(args.allow_loss);
    let target = strategy.target(cx, name, &positions, allow_loss, &mut draft.warnings)?;
    let forward = match target {
        _ if args.never_forward => Forward::Never,
        Target::Time(_) | Target::CommittedAt { .. } if !allow_loss => Forward::Held,
        _ => Forward::Allowed,
    };
    let mut moves = target::moves(&target, &positions, forward).map_err(Halt::Failed)?;
    record_facts::annotate(cx, &mut moves)?;

    draft.warnings.extend(warnings::live_group(name, &group.members));
    draft.warnings.extend(strategy.is_rewind().then(|| warnings::forward_in_a_rewind(&moves)).flatten());
    draft.warnings.extend(cx.evidence(name).and_then(|evidence| warnings::memberless_commits(name, evidence)));
    draft.warnings.extend(warnings::held_back(&moves));
    draft.warnings.extend(warnings::first_commits(&moves));
    if strategy.is_file() && !named.is_empty() {
        draft.warnings.push("The topics named do not filter the file: every row of it counts, as in Kafka.".into());
    } else if !strategy.is_file() && args.all_topics && !others.is_empty() {
        let names = listed(others.iter().map(code));
        draft.warnings.push(format!("Left out for want of a commit: {names}. Name the topic to include them."));
    } else if moves.is_empty() {
        draft.warnings.push(format!("No partition of {} is in scope.", code(name)));
    }
    draft.remarks.extend(warnings::replay_time(&moves, cx.evidence(name).and_then(warnings::best_pace)));
    let topic_ids = reading::topic_ids(&topics);
    draft.actions.push(Action::Offsets(OffsetsAction { group: name.to_owned(), topic_ids, moves }));
    Ok(draft)
}
