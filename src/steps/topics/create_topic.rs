use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::{PLAN_OUTPUTS, TOPIC, draft, reading};
use crate::cluster::admin::AdminRequest;
use crate::model::admin::{AdminAction, NewTopic};
use crate::model::time::optional_duration_text;
use crate::model::words::{code, number};
use crate::planning::Draft;
use crate::runbook::spec::{Argument, Role, StepSpec, Type};
use crate::steps::change::plan_output::VALID_FOR;
use crate::steps::{Arguments, Context, Halt, StepKind};

pub(super) const MOST_PARTITIONS: i64 = 100_000;

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "create_topic",
        about: "Plans a new topic, once the broker has checked that it would create it.",
        role: Role::Plans,
        arguments: &[
            TOPIC,
            Argument::required("partitions", Type::Integer, "How many partitions."),
            Argument::required("replication_factor", Type::Integer, "How many replicas of each."),
            Argument::optional("settings", Type::List(&Type::String), "Each as `retention.ms=86400000`."),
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
    partitions: i64,
    replication_factor: i64,
    #[serde(default)]
    settings: Vec<String>,
    #[serde(default, with = "optional_duration_text")]
    valid_for: Option<Duration>,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let args: Args = arguments.parse()?;
    let new = NewTopic {
        topic: checked_name(args.topic)?,
        partitions: count("partitions", args.partitions, MOST_PARTITIONS)? as i32,
        replication_factor: count("replication_factor", args.replication_factor, i16::MAX.into())? as i16,
        settings: settings(&args.settings)?,
    };
    reading::validate(cx, &AdminRequest::CreateTopic(new.clone()))?;
    let mut warnings = Vec::new();
    if new.replication_factor == 1 {
        warnings.push("With one replica, a broker's failure takes its partitions offline, and may lose them.".into());
    }
    let draft = draft(cx, &new.topic.clone(), [AdminAction::CreateTopic(new)])?;
    let remarks = vec!["The broker has checked the request.".into()];
    cx.drafts.push(Draft { warnings, remarks, valid_for: args.valid_for, ..draft });
    Ok(Value::Null)
}

fn checked_name(name: String) -> Result<String, Halt> {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    if (1..=249).contains(&name.len()) && name.chars().all(is_legal) {
        return Ok(name);
    }
    Err(Halt::BadInput(format!(
        "{} is no topic name: use up to 249 ASCII letters, digits, `.`, `_` and `-`",
        code(name)
    )))
}

/// Kafka would take -1 for its default, and a plan holds absolute values.
pub(super) fn count(name: &str, value: i64, most: i64) -> Result<i64, Halt> {
    let outside = || Halt::BadInput(format!("`{name}` must be 1 to {}, not {}", number(most), number(value)));
    (1..=most).contains(&value).then_some(value).ok_or_else(outside)
}

/// A list from the command line is split at commas, so `cleanup.policy=compact,delete` arrives as two entries.
fn settings(entries: &[String]) -> Result<BTreeMap<String, String>, Halt> {
    let mut pairs: Vec<(String, String)> = Vec::new();
    for entry in entries {
        match (entry.split_once('='), pairs.last_mut()) {
            (Some((key, value)), _) => pairs.push((key.trim().into(), value.trim().into())),
            (None, Some((_, value))) => *value += &format!(",{}", entry.trim()),
            (None, None) => return Err(Halt::BadInput(format!("the setting {} is not `key=value`", code(entry)))),
        }
    }
    let mut settings = BTreeMap::new();
    for (key, value) in pairs {
        if settings.insert(key.clone(), value).is_some() {
            return Err(Halt::BadInput(format!("the setting {} is given twice; keep one", code(key))));
        }
    }
    Ok(settings)
}
