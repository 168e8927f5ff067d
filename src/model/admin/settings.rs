//! Changes to single settings.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::plan::TopicIds;
use crate::model::time::Timestamp;
use crate::model::topic::Settings;
use crate::model::words::code;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Configuration {
    pub purpose: Purpose,
    pub topic_ids: TopicIds,
    pub changes: Vec<SettingChange>,
    /// For one change to a topic, which may let the brokers delete records.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loss: Option<Loss>,
    /// The groups that were seen to read the topic, whose incidents the change belongs to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub readers: Vec<String>,
}

/// What a setting's new value was found to delete. The approval covers this much and no more.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Loss {
    /// The value that will be in force, be it the topic's own or inherited.
    pub value: String,
    /// On the cluster's clock.
    pub as_of: Timestamp,
    /// By partition. Empty when the value deletes nothing.
    pub log_ends: Vec<i64>,
    /// The most that can be deleted at once, read or not.
    pub records: i64,
    /// The most of those that each group has not read.
    pub unread: BTreeMap<String, i64>,
    /// A clause for each reason why others may not have read them.
    pub doubts: Vec<String>,
    /// A partition could not be read, so the counts are no bound.
    pub is_uncounted: bool,
}

impl Loss {
    pub fn deletes(&self) -> bool {
        !self.log_ends.is_empty()
    }

    /// Each group's records count, as they do in a reset of several groups.
    pub fn most_unread(&self) -> i64 {
        let counted = self.unread.values().copied().fold(0, i64::saturating_add);
        match (self.is_uncounted, self.doubts.is_empty()) {
            (true, _) => i64::MAX,
            (false, true) => counted,
            (false, false) => counted.max(self.records),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Retention,
    Throttle,
    Unthrottle,
    /// Any setting of a topic.
    Setting,
}

impl Purpose {
    /// The change was asked for itself, and lasts until it is undone.
    pub fn is_lasting(self) -> bool {
        matches!(self, Self::Retention | Self::Setting)
    }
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

/// The value in force.
pub fn text_setting<'a>(settings: &'a Settings, key: &str) -> Option<&'a str> {
    settings.get(key)?.value.as_deref()
}

/// The value in force, as a number.
pub fn whole_setting(settings: &Settings, key: &str) -> Option<i64> {
    text_setting(settings, key)?.trim().parse().ok()
}

/// Whether the resource's own value is `value`. Where a broker hides it, that it is set is all
/// there is to know.
pub fn holds(settings: &Settings, key: &str, value: Option<&str>) -> bool {
    match settings.get(key).filter(|setting| setting.overridden) {
        Some(own) => value.is_some_and(|value| {
            (own.value.as_deref()).is_none_or(|shown| is_same_value(shown, value))
        }),
        None => value.is_none(),
    }
}

/// A broker shows a value in its own spelling: `0.5` for `.50`, `true` for `TRUE`, `a,b` for `a, b`.
pub fn is_same_value(shown: &str, given: &str) -> bool {
    let is_same_item = |(shown, given): (&str, &str)| {
        let (shown, given) = (shown.trim(), given.trim());
        if let (Ok(shown), Ok(given)) = (shown.parse::<i64>(), given.parse::<i64>()) {
            return shown == given;
        }
        match (shown.parse::<f64>(), given.parse::<f64>()) {
            (Ok(shown), Ok(given)) => shown.total_cmp(&given).is_eq(),
            _ if matches!(shown, "true" | "false") => shown.eq_ignore_ascii_case(given),
            _ => shown == given,
        }
    };
    shown.split(',').count() == given.split(',').count()
        && shown.split(',').zip(given.split(',')).all(is_same_item)
}
