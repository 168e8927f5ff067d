//! The webhook bodies of Alertmanager and Grafana, which agree in all that is read here.

use std::collections::BTreeMap;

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
    /// How many the sender left out. It only feeds a warning, so no form of it refuses the alerts.
    #[serde(default)]
    pub truncated_alerts: Value,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Alert {
    /// A firing group can hold resolved alerts, so only each alert's own status counts.
    pub status: Status,
    labels: BTreeMap<String, Value>,
    annotations: Option<BTreeMap<String, Value>>,
    pub starts_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Firing,
    Resolved,
}

impl Notification {
    pub fn parse(body: &[u8]) -> Result<Self, String> {
        let parsed = text::read_stream(body, "it", u64::MAX)
            .and_then(|json| serde_json::from_slice(&json).map_err(|error| error.to_string()));
        parsed.map_err(|cause| {
            let cause: String = printable(&cause).chars().take(200).collect();
            format!("the body is not a webhook of Alertmanager or Grafana: {cause}")
        })
    }
}

impl Alert {
    /// The value of the first of these names that is a label, or else an annotation.
    pub fn value(&self, names: &[String]) -> Option<String> {
        self.values(names).next()
    }

    pub fn values(&self, names: &[String]) -> impl Iterator<Item = String> {
        let sets = [Some(&self.labels), self.annotations.as_ref()].into_iter().flatten();
        sets.flat_map(move |set| names.iter().filter_map(|name| set.get(name))).filter_map(|value| match value {
            Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        })
    }

    /// An alert is its labels. The sender's `fingerprint` says the same, but may be missing or of any length.
    pub fn identity(&self) -> String {
        sha256(json!(self.labels).to_string())[..16].to_owned()
    }
}
