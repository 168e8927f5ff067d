use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::changes::checks::{MAX_PARTITIONS, checked_count};
use crate::changes::{Draft, create_topic};
use crate::context::{Context, Halt};
use crate::model::action::NewTopic;
use crate::model::words::code;
use crate::runbook::spec::Role;
use crate::steps::Step;
use crate::steps::arguments::Validity;

/// Plans a new topic, once the broker has checked that it would create it.
#[derive(Deserialize, JsonSchema)]
pub struct CreateTopic {
    /// The topic.
    topic: String,
    /// How many partitions.
    partitions: i64,
    /// How many replicas of each.
    replication_factor: i64,
    /// Each as `retention.ms=86400000`.
    #[serde(default)]
    settings: Vec<String>,
    #[serde(flatten)]
    validity: Validity,
}

impl Step for CreateTopic {
    const KIND: &str = "create_topic";
    const ROLE: Role = Role::Plans;
    type Output = Draft;

    fn run(self, cx: &mut Context) -> Result<Draft, Halt> {
        let new = NewTopic {
            topic: checked_name(self.topic)?,
            partitions: checked_count("partitions", self.partitions, MAX_PARTITIONS)? as i32,
            replication_factor: checked_count(
                "replication_factor",
                self.replication_factor,
                i16::MAX.into(),
            )? as i16,
            settings: settings(&self.settings)?,
        };
        Ok(self.validity.of(create_topic::plan(cx, new)?))
    }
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

/// A list from the command line is split at commas, so `cleanup.policy=compact,delete` arrives as
/// two entries.
fn settings(entries: &[String]) -> Result<BTreeMap<String, String>, Halt> {
    let mut pairs: Vec<(String, String)> = Vec::new();
    for entry in entries {
        match (entry.split_once('='), pairs.last_mut()) {
            (Some((key, value)), _) => pairs.push((key.trim().into(), value.trim().into())),
            (None, Some((_, value))) => *value += &format!(",{}", entry.trim()),
            (None, None) => {
                return Err(Halt::BadInput(format!(
                    "the setting {} is not `key=value`",
                    code(entry)
                )));
            }
        }
    }
    let mut settings = BTreeMap::new();
    for (key, value) in pairs {
        if settings.insert(key.clone(), value).is_some() {
            return Err(Halt::BadInput(format!(
                "the setting {} is given twice; keep one",
                code(key)
            )));
        }
    }
    Ok(settings)
}
