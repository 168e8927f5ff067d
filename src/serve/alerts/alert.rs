//! The webhook bodies of Alertmanager and Grafana, which agree in all that is read here.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::host::text;
use crate::model::digest::sha256;
use crate::model::time::Timestamp;
use crate::model::words::printable;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Notification {
    pub alerts: Vec<Alert>,
    /// How many the sender left out. No form of this or of the fields below refuses the alerts.
    #[serde(default)]
    pub truncated_alerts: Value,
    #[serde(default)]
    group_key: Value,
    #[serde(default)]
    receiver: Value,
    #[serde(default, rename = "externalURL")]
    external_url: Value,
    #[serde(default)]
    org_id: Value,
}

/// The alerts that a sender notifies of together. Each notification lists all of them that are not
/// silenced.
#[derive(Default)]
pub struct AlertGroup {
    /// `None` if the sender gives no `groupKey`.
    pub id: Option<String>,
    /// The identities of its alerts. `None` if the sender left some out.
    pub members: Option<BTreeSet<String>>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Alert {
    /// A firing group can hold resolved alerts, so only each alert's own status counts.
    pub status: Status,
    labels: BTreeMap<String, Value>,
    annotations: Option<BTreeMap<String, Value>>,
    pub starts_at: Option<Timestamp>,
    #[serde(default)]
    ends_at: Value,
    #[serde(default, rename = "generatorURL")]
    pub generator_url: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Firing,
    Resolved,
}

#[derive(Debug, thiserror::Error)]
#[error("the body is not a webhook of Alertmanager or Grafana: {}", printable(&.0.to_string()).chars().take(200).collect::<String>())]
pub struct NotAWebhook(Box<dyn Error + Send + Sync>);

impl Notification {
    pub fn parse(body: &[u8]) -> Result<Self, NotAWebhook> {
        let json =
            text::read_stream(body, "it", u64::MAX).map_err(|error| NotAWebhook(error.into()))?;
        serde_json::from_slice(&json).map_err(|error| NotAWebhook(error.into()))
    }

    pub fn group(&self) -> AlertGroup {
        let has_key = !self.group_key.is_null() && self.group_key != "";
        let is_whole = self.truncated_alerts.is_null() || self.truncated_alerts == 0;
        // Two senders with the same routes have the same keys, and know nothing of each other's
        // alerts.
        let id = json!([
            self.group_key,
            self.receiver,
            self.external_url,
            self.org_id
        ]);
        AlertGroup {
            id: has_key.then(|| sha256(id.to_string())[..16].to_owned()),
            members: is_whole.then(|| self.alerts.iter().map(Alert::identity).collect()),
        }
    }
}

impl Alert {
    /// Senders write the year 1 for an end that is not known.
    pub fn ends_at(&self) -> Option<Timestamp> {
        Timestamp::deserialize(&self.ends_at)
            .ok()
            .filter(|end| Some(*end) >= self.starts_at)
    }

    /// The value of the first of these names that is a label, or else an annotation.
    pub fn value(&self, names: &[String]) -> Option<String> {
        self.values(names).next()
    }

    pub fn values(&self, names: &[String]) -> impl Iterator<Item = String> {
        let sets = [Some(&self.labels), self.annotations.as_ref()]
            .into_iter()
            .flatten();
        sets.flat_map(move |set| texts(set, names))
    }

    /// Unlike an annotation, a label is the same in every notification of its alert.
    pub fn has_label(&self, names: &[String]) -> bool {
        texts(&self.labels, names).next().is_some()
    }

    /// An alert is its labels. The sender's `fingerprint` says the same, but may be missing or of
    /// any length.
    pub fn identity(&self) -> String {
        sha256(json!(self.labels).to_string())[..16].to_owned()
    }
}

fn texts(set: &BTreeMap<String, Value>, names: &[String]) -> impl Iterator<Item = String> {
    let values = names.iter().filter_map(|name| look_up(set, name));
    values.filter_map(|value| match value {
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    })
}

/// Exporters spell one name as `consumer_group`, `consumerGroup` or `Consumer Group`. The exact
/// spelling wins.
fn look_up<'a>(set: &'a BTreeMap<String, Value>, name: &str) -> Option<&'a Value> {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars()
            .filter(|c| !"_-. ".contains(*c))
            .map(|c| c.to_ascii_lowercase())
    }
    set.get(name).or_else(|| {
        Some(
            set.iter()
                .find(|(key, _)| letters(key).eq(letters(name)))?
                .1,
        )
    })
}
