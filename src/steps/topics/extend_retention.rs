use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::{PLAN_OUTPUTS, TOPIC, draft, reading};
use crate::cluster::admin::AdminRequest;
use crate::model::admin::{
    AdminAction, Configuration, Purpose, Resource, SettingChange, own_settings, size_text, whole_setting,
};
use crate::model::time::optional_duration_text;
use crate::model::topic::{Settings, TopicInfo};
use crate::model::words::code;
use crate::planning::Draft;
use crate::planning::topics::retention::{self, BY_AGE, BY_SIZE, describe, reach};
use crate::runbook::spec::{Argument, Role, StepSpec, Type};
use crate::steps::change::plan_output::VALID_FOR;
use crate::steps::change::topic_ids;
use crate::steps::{Arguments, Context, Halt, StepKind};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "extend_retention",
        about: "Plans a longer `retention.ms` or a larger `retention.bytes` for a topic, and touches no other setting. \
                It refuses to shorten either.",
        role: Role::Plans,
        arguments: &[
            TOPIC,
            Argument::required(
                "retention",
                Type::String,
                "The new limit: a duration such as `14d`, `forever`, or a size per partition such as `50GB`.",
            ),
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
    retention: String,
    #[serde(default, with = "optional_duration_text")]
    valid_for: Option<Duration>,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let args: Args = arguments.parse()?;
    let (key, wanted) = retention::parse(&args.retention).map_err(Halt::BadInput)?;
    let (topic, name) = (reading::topic(cx, &args.topic)?, code(&args.topic));
    let settings = reading::topic_settings(cx, &args.topic)?;
    let present = whole_setting(&settings, key)
        .ok_or_else(|| Halt::Failed(format!("the broker does not show `{key}` of {name}")))?;
    let (old, new) = (describe(key, present), describe(key, wanted));
    if reach(wanted) < reach(present) {
        return Err(Halt::Refused(format!(
            "`{key}` of {name} is {old}, and {new} is less; lagbook never shortens retention, since that deletes records"
        )));
    }
    let (resource, from, to) =
        (Resource::Topic(args.topic.clone()), own_settings(&settings).remove(key), Some(wanted.to_string()));
    let mut remarks = vec![format!("Retention of {name} is {old}.")];
    let mut changes = Vec::new();
    if reach(wanted) > reach(present) {
        let values = vec![(key.to_owned(), to.clone())];
        reading::validate(cx, &AdminRequest::Configure { resource: resource.clone(), values })?;
        remarks = vec![format!("Retention of {name} goes from {old} to {new}. What has expired does not come back.")];
        remarks.extend(disk_use(cx, &topic)?);
        let inherited = from.is_none().then(|| present.to_string());
        changes.push(SettingChange { resource, key: key.into(), from, to, inherited });
    }
    let configuration = Configuration { purpose: Purpose::Retention, topic_ids: topic_ids(&[topic]), changes };
    let draft = draft(cx, &args.topic, [AdminAction::Configure(configuration)])?;
    let warnings = Vec::from_iter(other_limit(&settings, key));
    cx.drafts.push(Draft { remarks, warnings, valid_for: args.valid_for, ..draft });
    Ok(Value::Null)
}

fn disk_use(cx: &mut Context, topic: &TopicInfo) -> Result<Option<String>, Halt> {
    let sizes = reading::leader_sizes(cx, topic)?.into_iter().zip(&topic.partitions);
    let mut copies = sizes.map(|(size, info)| Some(size.ok()?.saturating_mul(info.replicas.len() as u64)));
    let total = copies.try_fold(0_u64, |sum, size| Some(sum.saturating_add(size?)));
    Ok(total
        .map(|total| format!("Its replicas take {} of the brokers' disks now, and will take more.", size_text(total))))
}

/// Why the change may not keep what it is meant to.
fn other_limit(settings: &Settings, key: &str) -> Option<String> {
    let policy = settings.get("cleanup.policy")?.value.as_ref()?;
    if !policy.contains("delete") {
        return Some(format!("With {}, retention has no effect.", code(format!("cleanup.policy={policy}"))));
    }
    let other = if key == BY_AGE { BY_SIZE } else { BY_AGE };
    let limit = whole_setting(settings, other).filter(|limit| *limit >= 0)?;
    Some(format!("`{other}` stays at {}, and deletes records too.", describe(other, limit)))
}
