//! From an alert's labels to a cluster, group, runbook and tickets. An alert only picks among what is configured.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::alert::Alert;
use crate::host::text;
use crate::model::digest::sha256;
use crate::model::words::{code, number, printable};
use crate::model::yaml;

const FILE_LIMIT: u64 = 64 * 1024;
/// Of a label's value, in bytes.
const LONGEST_VALUE: usize = 1024;
const MOST_TICKETS: usize = 5;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(default)]
    labels: Labels,
    /// From the cluster label's value to a profile.
    #[serde(default)]
    pub clusters: BTreeMap<String, String>,
    /// By the runbook label's value.
    #[serde(default)]
    pub runbooks: BTreeMap<String, RunbookChoice>,
}

/// For each thing, the labels that may name it.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Labels {
    group: Vec<String>,
    topic: Vec<String>,
    partition: Vec<String>,
    cluster: Vec<String>,
    runbook: Vec<String>,
    ticket: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunbookChoice {
    /// A built-in's name, or a file.
    pub runbook: String,
    #[serde(default)]
    pub inputs: BTreeMap<String, Value>,
}

/// What an alert is about. All alerts with one subject are one incident.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub group: String,
    /// A key of [`Rules::clusters`]; `None` is the cluster of the command line.
    pub cluster: Option<String>,
    /// A key of [`Rules::runbooks`]; `None` is the runbook of the command line.
    pub runbook: Option<String>,
    /// Set only for a runbook that takes them, so that a group's many partition alerts are otherwise one incident.
    pub topic: Option<String>,
    pub partition: Option<String>,
    pub tickets: Vec<String>,
}

/// Those of kafka_exporter, kafka-lag-exporter, kminion and Burrow.
impl Default for Labels {
    fn default() -> Self {
        let names = |names: &[&str]| names.iter().map(ToString::to_string).collect();
        Self {
            group: names(&["consumergroup", "consumer_group", "group_id", "group"]),
            topic: names(&["topic", "topic_name"]),
            partition: names(&["partition", "partition_id"]),
            cluster: names(&["cluster_name", "cluster"]),
            runbook: names(&["lagbook_runbook", "alertname"]),
            ticket: names(&["lagbook_ticket", "ticket"]),
        }
    }
}

impl Rules {
    pub fn load(path: &Path) -> Result<Self, String> {
        let in_file = |cause: String| format!("in {}: {}", code(path.display()), printable(&cause));
        let rules = yaml::read_versioned(&text::read_document(path, FILE_LIMIT)?, yaml::WRITTEN);
        let mut rules: Self = rules.map_err(in_file)?;
        for choice in rules.runbooks.values_mut() {
            let beside = path.with_file_name(&choice.runbook);
            if beside.is_file() {
                choice.runbook = beside.display().to_string();
            }
        }
        Ok(rules)
    }

    /// The error says why the alert is of no use.
    pub fn subject(&self, alert: &Alert) -> Result<Subject, String> {
        let value = |names: &[String]| match alert.value(names) {
            Some(value) if value.len() > LONGEST_VALUE || value.contains('\0') => {
                Err(format!("a label holds a zero byte or more than {} bytes", number(LONGEST_VALUE)))
            }
            value => Ok(value),
        };
        let no_group = || {
            let names: Vec<String> = self.labels.group.iter().map(code).collect();
            format!("it names no group: it has none of the labels {}", names.join(", "))
        };
        // With no clusters configured the label is passed over, since it often names a Kubernetes cluster.
        let cluster = value(&self.labels.cluster)?.filter(|_| !self.clusters.is_empty());
        if let Some(unknown) = cluster.as_ref().filter(|name| !self.clusters.contains_key(*name)) {
            return Err(format!("its cluster {} is not under `clusters` in the rules", code(unknown)));
        }
        let tickets = value(&self.labels.ticket)?.unwrap_or_default();
        let tickets = tickets.split([',', ' ']).filter(|ticket| !ticket.is_empty()).take(MOST_TICKETS);
        Ok(Subject {
            group: value(&self.labels.group)?.ok_or_else(no_group)?,
            cluster,
            runbook: alert.values(&self.labels.runbook).find(|name| self.runbooks.contains_key(name)),
            topic: value(&self.labels.topic)?,
            partition: value(&self.labels.partition)?,
            tickets: tickets.map(str::to_owned).collect(),
        })
    }
}

impl Subject {
    /// Safe as a file's name.
    pub fn key(&self) -> String {
        sha256(json!(self).to_string())[..32].to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn subject(rules: &str, labels: Value) -> Result<Subject, String> {
        let rules: Rules = serde_yaml::from_str(&format!("version: 1\n{rules}")).unwrap();
        rules.subject(&serde_json::from_value(json!({ "status": "firing", "labels": labels })).unwrap())
    }

    #[test]
    fn the_usual_exporters_need_no_rules() {
        for labels in [
            json!({ "consumergroup": "g", "topic": "t", "partition": "2" }),
            json!({ "group": "g", "topic": "t", "partition": "2", "cluster_name": "c" }),
            json!({ "group_id": "g", "topic_name": "t", "partition_id": "2", "group": "team" }),
            json!({ "consumer_group": "g", "topic": "t", "partition": 2, "cluster": "c" }),
        ] {
            let Subject { group, topic, partition, cluster, .. } = subject("", labels).unwrap();
            assert_eq!((&*group, topic.as_deref(), partition.as_deref(), cluster), ("g", Some("t"), Some("2"), None));
        }
    }

    #[test]
    fn an_alert_picks_only_among_what_is_configured() {
        let rules = "clusters: { eu: production }\nrunbooks: { Stuck: { runbook: skip-poison-record } }";
        let picked = subject(rules, json!({ "group": "g", "cluster": "eu", "alertname": "Stuck" })).unwrap();
        assert_eq!((picked.cluster.as_deref(), picked.runbook.as_deref()), (Some("eu"), Some("Stuck")));
        assert_eq!(subject(rules, json!({ "group": "g", "lagbook_runbook": "./mine.yaml" })).unwrap().runbook, None);
        assert!(subject(rules, json!({ "group": "g", "cluster": "production" })).unwrap_err().contains("`clusters`"));
    }
}
