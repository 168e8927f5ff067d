use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::{PLAN_OUTPUTS, TOPIC, Usage, draft, reading};
use crate::cluster::OffsetQuery;
use crate::model::admin::{AdminAction, Removal, own_settings};
use crate::model::group::GroupKind;
use crate::model::time::{before, duration_text, optional_duration_text, roughly};
use crate::model::topic::TopicInfo;
use crate::model::words::{code, counted, listed};
use crate::planning::Draft;
use crate::runbook::spec::{Argument, Role, StepSpec, Type};
use crate::steps::change::plan_output::VALID_FOR;
use crate::steps::change::topic_ids;
use crate::steps::{Arguments, Context, Halt, StepKind};

/// A producer that wrote this recently may only be pausing.
const RECENTLY: Duration = Duration::from_secs(86_400);

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "delete_topic",
        about: "Plans the deletion of a topic, which cannot be undone. It refuses an internal topic, one that members \
                of a group read, and one whose log ends or commits move between its first look and the write.",
        role: Role::Plans,
        arguments: &[
            TOPIC,
            Argument::with_default("watch", Type::Duration, "5s", "How long to watch for writes and commits first."),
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
    #[serde(with = "duration_text")]
    watch: Duration,
    #[serde(default, with = "optional_duration_text")]
    valid_for: Option<Duration>,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let args: Args = arguments.parse()?;
    let topic = reading::topic(cx, &args.topic)?;
    let (draft, _) = plan(cx, &topic, args.watch)?;
    cx.drafts.push(Draft { valid_for: args.valid_for, ..draft });
    Ok(Value::Null)
}

/// With the most records that the topic can hold.
pub(super) fn plan(cx: &mut Context, topic: &TopicInfo, watch: Duration) -> Result<(Draft, i64), Halt> {
    reading::refuse_internal(topic)?;
    let (name, mut usage) = (&topic.topic, Usage::read(cx, topic)?);
    if !watch.is_zero() {
        cx.progress(&format!("Watching {} for {}", code(name), roughly(watch)));
        cx.sleep(watch)?;
        let earlier = std::mem::replace(&mut usage, Usage::read(cx, topic)?);
        usage.idle_since(&earlier.activity, &format!("in the last {}", roughly(watch)))?;
    }
    let (starts, ends) = (reading::bounds(cx, topic, OffsetQuery::Start)?, &usage.activity.log_ends);
    let after = |offset: i64, partition: usize| {
        starts.get(partition).zip(ends.get(partition)).map_or(0, |(start, end)| (end - offset.max(*start)).max(0))
    };
    let records = (0..starts.len()).map(|partition| after(0, partition)).fold(0, i64::saturating_add);

    let mut warnings = Vec::new();
    if records > 0 {
        warnings.push(format!("{} holds up to {}, and lagbook keeps no copy.", code(name), counted(records, "record")));
    }
    let lately = reading::offsets(cx, topic, OffsetQuery::Time(before(cx.now(), RECENTLY)))?;
    if lately.iter().flatten().any(Option::is_some) {
        warnings.push("It was written to within the last day. Its producer may fail, or create it again.".into());
    }
    let readers = usage.activity.commits.iter().map(|(group, commits)| {
        let unread = commits.iter().map(|&(partition, offset)| after(offset, partition as usize));
        format!("{} ({} unread)", code(group), counted(unread.fold(0, i64::saturating_add), "record"))
    });
    if !usage.activity.commits.is_empty() {
        warnings.push(format!("Groups that are not reading it now have commits on it: {}.", listed(readers)));
    }
    let shares = usage.groups.groups.iter().filter(|it| it.info.as_ref().is_some_and(|it| it.kind == GroupKind::Share));
    let shares: Vec<String> = shares.map(|group| code(&group.name)).collect();
    if !shares.is_empty() {
        warnings.push(format!("lagbook cannot see what share groups read: {}.", listed(shares)));
    }
    let removal = Removal {
        topic: name.clone(),
        topic_ids: topic_ids(std::slice::from_ref(topic)),
        replicas: topic.partitions.iter().map(|info| info.replicas.clone()).collect(),
        settings: own_settings(&reading::topic_settings(cx, name)?),
        activity: usage.activity,
    };
    let remarks = vec!["No group member reads it. Readers that neither join nor commit cannot be seen.".into()];
    Ok((Draft { warnings, remarks, ..draft(cx, name, [AdminAction::DeleteTopic(removal)])? }, records))
}
