//! Changes to single settings.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::plan::TopicIds;
use crate::model::topic::Settings;
use crate::model::words::code;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Configuration {
    pub purpose: Purpose,
    pub topic_ids: TopicIds,
    pub changes: Vec<SettingChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Retention,
    Throttle,
    Unthrottle,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    Topic(String),
    Broker(i32),
}

/// `None` means that the resource has no value of its own, and inherits one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SettingChange {
    pub resource: Resource,
    pub key: String,
    pub from: Option<String>,
    pub to: Option<String>,
    /// What applies while `from` is `None`, where that is known and must not have moved.
    pub inherited: Option<String>,
}

impl SettingChange {
    pub fn reversed(&self) -> Self {
        Self {
            from: self.to.clone(),
            to: self.from.clone(),
            inherited: None,
            ..self.clone()
        }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Topic(topic) => write!(f, "topic {}", code(topic)),
            Self::Broker(broker) => write!(f, "broker {broker}"),
        }
    }
}

/// Those set on the resource itself.
pub fn own_settings(settings: &Settings) -> BTreeMap<String, String> {
    let own = settings.iter().filter(|(_, setting)| setting.overridden);
    own.filter_map(|(key, setting)| Some((key.clone(), setting.value.clone()?)))
        .collect()
}

/// The value in force, as a number.
pub fn whole_setting(settings: &Settings, key: &str) -> Option<i64> {
    settings.get(key)?.value.as_ref()?.trim().parse().ok()
}

/// Whether the resource's own value is `value`. Where a broker hides it, that it is set is all
/// there is to know.
pub fn holds(settings: &Settings, key: &str, value: Option<&str>) -> bool {
    match settings.get(key).filter(|setting| setting.overridden) {
        Some(own) => value.is_some() && (own.value.is_none() || own.value.as_deref() == value),
        None => value.is_none(),
    }
}
