use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::unread::{self, Unread};
use super::{PLAN_OUTPUTS, TOPIC, Usage, draft, reading};
use crate::cluster::OffsetQuery;
use crate::model::admin::{AdminAction, Removal, own_settings};
use crate::model::time::{before, duration_text, optional_duration_text, roughly};
use crate::model::topic::TopicInfo;
use crate::model::words::{code, counted, listed};
use crate::planning::Draft;
use crate::runbook::spec::{Argument, Role, StepSpec, Type};
use crate::steps::change::plan_output::VALID_FOR;
use crate::steps::change::topic_ids;
use crate::steps::{ALLOW_LOSS, Arguments, Context, Halt, StepKind};

/// A producer that wrote this recently may only be pausing.
const RECENTLY: Duration = Duration::from_secs(86_400);

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "delete_topic",
        about: "Plans the deletion of a topic, which cannot be undone. It refuses an internal topic, one that members \
                of a group read, and one whose log ends or commits move between its first look and the write. \
                It takes `allow_loss` if a group has not read all the records, or may not have, or if no group has.",
        role: Role::Plans,
        arguments: &[
            TOPIC,
            Argument::with_default("watch", Type::Duration, "5s", "How long to watch for writes and commits first."),
            ALLOW_LOSS,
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
    allow_loss: bool,
    #[serde(default, with = "optional_duration_text")]
    valid_for: Option<Duration>,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let args: Args = arguments.parse()?;
    let topic = reading::topic(cx, &args.topic)?;
    let (draft, Unread { records, losses }) = plan(cx, &topic, args.watch)?;
    if !losses.is_empty() && !cx.allows_loss(args.allow_loss) {
        return Err(Halt::Refused(format!(
            "{} holds up to {}, and {}. Let its readers finish, or accept the loss with `--allow-loss`",
            code(&args.topic),
            counted(records, "record"),
            listed(losses)
        )));
    }
    cx.drafts.push(Draft { valid_for: args.valid_for, ..draft });
    Ok(Value::Null)
}

pub(super) fn plan(cx: &mut Context, topic: &TopicInfo, watch: Duration) -> Result<(Draft, Unread), Halt> {
    reading::refuse_internal(topic)?;
    let (name, mut usage) = (&topic.topic, Usage::read(cx, topic)?);
    if !watch.is_zero() {
        cx.progress(&format!("Watching {} for {}", code(name), roughly(watch)));
        cx.sleep(watch)?;
        let earlier = std::mem::replace(&mut usage, Usage::read(cx, topic)?);
        usage.idle_since(&earlier.activity, &format!("in the last {}", roughly(watch)))?;
    }
    let starts = reading::bounds(cx, topic, OffsetQuery::Start)?;
    let logs: Vec<_> = starts.into_iter().zip(&usage.activity.log_ends).map(|(start, &end)| start..end).collect();
    let unread = unread::find(cx, name, &logs, &usage)?;

    let mut warnings = Vec::new();
    if unread.records > 0 {
        let records = counted(unread.records, "record");
        warnings.push(format!("{} holds up to {records}, and lagbook keeps no copy.", code(name)));
    }
    if !unread.losses.is_empty() {
        warnings.push(format!("Records are lost: {}.", listed(unread.losses.clone())));
    }
    let lately = reading::offsets(cx, topic, OffsetQuery::Time(before(cx.now(), RECENTLY)))?;
    if lately.iter().flatten().any(Option::is_some) {
        warnings.push("It was written to within the last day. Its producer may fail, or create it again.".into());
    }
    if !usage.activity.commits.is_empty() {
        let readers = listed(usage.activity.commits.keys().map(code));
        warnings.push(format!("Groups that are not reading it now have commits on it: {readers}."));
    }
    let removal = Removal {
        topic: name.clone(),
        topic_ids: topic_ids(std::slice::from_ref(topic)),
        replicas: topic.partitions.iter().map(|info| info.replicas.clone()).collect(),
        settings: own_settings(&reading::topic_settings(cx, name)?),
        activity: usage.activity,
    };
    let remarks = vec!["No group member reads it. Readers that neither join nor commit cannot be seen.".into()];
    Ok((Draft { warnings, remarks, ..draft(cx, name, [AdminAction::DeleteTopic(removal)])? }, unread))
}
