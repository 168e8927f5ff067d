//! From an alert's labels to a cluster, group, runbook and tickets. An alert only picks among what
//! is configured.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::alert::Alert;
use super::usual_alerts;
use crate::host::text;
use crate::model::digest::sha256;
use crate::model::incident;
use crate::model::words::code;
use crate::model::yaml;
use crate::serve::error::{SetupError, UnusableAlert};

const FILE_LIMIT: u64 = 64 * 1024;
/// Of a label's value, in bytes.
pub(in crate::serve) const MAX_VALUE: usize = 1024;
const MAX_TICKETS: usize = 5;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(default)]
    labels: Labels,
    /// From the cluster label's value to a profile, or to `command-line`.
    #[serde(default)]
    pub clusters: BTreeMap<String, String>,
    /// By the runbook label's value.
    #[serde(default)]
    pub runbooks: BTreeMap<String, RunbookChoice>,
    /// For an alert that names no group, and has no runbook that does without one.
    pub no_group: Option<RunbookChoice>,
    /// For every alert, as `--ticket` gives them.
    #[serde(default)]
    pub tickets: Vec<String>,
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
    /// For each input that the alert gives, the labels or annotations that may hold it.
    #[serde(default)]
    pub labels: BTreeMap<String, LabelNames>,
    /// For the alerts of this rule.
    #[serde(default)]
    pub tickets: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a label's name, or a list of them")]
pub enum LabelNames {
    One(String),
    Several(Vec<String>),
}

/// What an alert is about. All alerts with one subject are one entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    /// `None` if the alert names none, or its runbook takes none.
    pub group: Option<String>,
    /// A key of [`Rules::clusters`], or a label that is not known yet; `None` is the cluster of
    /// the command line.
    pub cluster: Option<String>,
    /// A key of [`Rules::runbooks`]; `None` is the runbook of the command line or, with no group,
    /// [`Rules::no_group`].
    pub runbook: Option<String>,
    /// Set only for a runbook that takes them, so that a group's many partition alerts are
    /// otherwise one entry.
    pub topic: Option<String>,
    pub partition: Option<String>,
    pub tickets: Vec<String>,
    /// What its rule passes from labels, by input. It is left out when empty, as are the next two,
    /// so that stored entries keep their keys.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// The same from annotations. They can change while an alert fires, so they are no part of the
    /// key.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
    /// With annotations, the identity of the one alert that they are from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alert: Option<String>,
}

impl RunbookChoice {
    pub fn named(runbook: &str) -> Self {
        Self {
            runbook: runbook.into(),
            inputs: BTreeMap::new(),
            labels: BTreeMap::new(),
            tickets: Vec::new(),
        }
    }
}

impl LabelNames {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }
}

/// Those of the usual exporters and hosted services. A name that can only mean Kafka's comes before
/// one that may not, and Prometheus puts `exported_` before an exporter's label when it has one of
/// that name itself.
impl Default for Labels {
    fn default() -> Self {
        let names = |names: &str| names.split_whitespace().map(str::to_owned).collect();
        Self {
            group: names(
                "consumergroup consumer_group consumer_group_id consumer_group_name \
                 kafka_consumer_group dimension_consumer_group redpanda_group group_id \
                 exported_group group",
            ),
            topic: names("exported_topic topic topic_name redpanda_topic dimension_topic"),
            partition: names(
                "exported_partition partition partition_id redpanda_partition dimension_partition",
            ),
            cluster: names(
                "kafka_id kafka_cluster_id kafka_cluster kafka_cluster_name \
                 dimension_cluster_name exported_cluster_name cluster_name exported_cluster \
                 cluster cluster_id strimzi_io_cluster",
            ),
            runbook: names("lagbook_runbook alertname"),
            ticket: names("lagbook_ticket ticket"),
        }
    }
}

impl Default for Rules {
    fn default() -> Self {
        let none = Self {
            _version: 1,
            labels: Labels::default(),
            clusters: BTreeMap::new(),
            runbooks: BTreeMap::new(),
            no_group: None,
            tickets: Vec::new(),
        };
        none.with_usual_alerts()
    }
}

impl Rules {
    /// A team whose `no_group` is a runbook of its own has said what such alerts run.
    fn with_usual_alerts(mut self) -> Self {
        let no_group = self.no_group.as_ref();
        if no_group.is_none_or(|it| it.runbook == "cluster-health") {
            let tickets = no_group.map(|it| it.tickets.clone()).unwrap_or_default();
            for choice in usual_alerts::choices() {
                let tickets = tickets.clone();
                let entry = self.runbooks.entry(choice.runbook.clone());
                entry.or_insert(RunbookChoice { tickets, ..choice });
            }
        }
        self
    }

    pub fn load(path: &Path) -> Result<Self, SetupError> {
        let text = text::read_document(path, FILE_LIMIT).map_err(SetupError::UnreadableFile)?;
        let invalid = |cause| SetupError::InvalidRules {
            path: path.to_owned(),
            cause,
        };
        let mut rules: Self = yaml::read_versioned(&text, yaml::WRITTEN).map_err(invalid)?;
        for choice in rules.runbooks.values_mut().chain(&mut rules.no_group) {
            let beside = path.with_file_name(&choice.runbook);
            if beside.is_file() {
                choice.runbook = beside.display().to_string();
            }
        }
        Ok(rules.with_usual_alerts())
    }

    pub fn subject(
        &self,
        alert: &Alert,
        warnings: &mut Vec<String>,
    ) -> Result<Subject, UnusableAlert> {
        let value = |names: &[String]| bounded_value(alert, names);
        let tickets = value(&self.labels.ticket)?.unwrap_or_default();
        let tickets = tickets
            .split([',', ' '])
            .filter(|ticket| !ticket.is_empty());
        if let Some(ticket) = tickets.clone().nth(MAX_TICKETS) {
            warnings.push(format!(
                "tickets from {} on are ignored: an alert may name {MAX_TICKETS}",
                code(ticket)
            ));
        }
        let names = || alert.values(&self.labels.runbook);
        let usual = names().filter_map(|name| usual_alerts::runbook_for(&name).map(str::to_owned));
        let runbook = names()
            .chain(usual)
            .find(|name| self.runbooks.contains_key(name));
        let is_about_brokers =
            runbook.is_none() && names().any(|name| usual_alerts::is_about_brokers(&name));
        Ok(Subject {
            group: value(&self.labels.group)?.filter(|_| !is_about_brokers),
            cluster: value(&self.labels.cluster)?,
            runbook,
            topic: value(&self.labels.topic)?,
            partition: value(&self.labels.partition)?,
            tickets: tickets.take(MAX_TICKETS).map(str::to_owned).collect(),
            labels: BTreeMap::new(),
            annotations: BTreeMap::new(),
            alert: None,
        })
    }
}

pub(super) fn bounded_value(
    alert: &Alert,
    names: &[String],
) -> Result<Option<String>, UnusableAlert> {
    match alert.value(names) {
        Some(value) if value.len() > MAX_VALUE || value.contains('\0') => {
            Err(UnusableAlert::BadLabel)
        }
        value => Ok(value),
    }
}

impl Subject {
    /// Safe as a file's name.
    pub fn key(&self) -> String {
        let lasting = Self {
            annotations: BTreeMap::new(),
            ..self.clone()
        };
        sha256(json!(lasting).to_string())[..32].to_owned()
    }

    /// As a sentence names it.
    pub fn name(&self) -> String {
        match self.of_incident() {
            incident::Subject::Group(group) => code(group),
            incident::Subject::Cluster if self.is_about_connectors() => "Kafka Connect".into(),
            subject => subject.phrase(),
        }
    }

    pub fn of_incident(&self) -> incident::Subject {
        match (&self.group, self.labels.get("connector")) {
            (Some(group), _) => incident::Subject::Group(group.clone()),
            (None, Some(name)) if self.is_about_connectors() => {
                incident::Subject::Connector(name.clone())
            }
            (None, _) => incident::Subject::Cluster,
        }
    }

    /// The brokers' health says nothing of them.
    pub fn is_about_connectors(&self) -> bool {
        self.runbook.as_deref() == Some(usual_alerts::RESTART_CONNECTOR)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn subject(rules: &str, labels: Value) -> Result<Subject, UnusableAlert> {
        let rules: Rules = serde_yaml::from_str(&format!("version: 1\n{rules}")).unwrap();
        rules.subject(
            &serde_json::from_value(json!({ "status": "firing", "labels": labels })).unwrap(),
            &mut vec![],
        )
    }

    #[test]
    fn the_usual_exporters_need_no_rules() {
        for (names, others) in [
            (
                ["consumergroup", "topic", "partition", "strimzi_io_cluster"],
                json!({ "group": "team" }),
            ),
            (
                ["group", "topic", "partition", "cluster_name"],
                json!({ "cluster": "kubernetes" }),
            ),
            (
                ["group_id", "topic_name", "partition_id", "cluster_id"],
                json!({ "group": "team" }),
            ),
            (
                ["consumer_group", "topic", "partition", "exported_cluster"],
                json!({ "cluster": "kubernetes" }),
            ),
            (
                ["consumer_group_id", "topic", "partition", "kafka_id"],
                json!({ "cluster": "kubernetes" }),
            ),
            (
                [
                    "redpanda_group",
                    "redpanda_topic",
                    "redpanda_partition",
                    "cluster",
                ],
                json!({}),
            ),
            (
                ["Consumer Group", "Topic", "Partition", "Cluster Name"],
                json!({}),
            ),
            (
                [
                    "dimension_Consumer_Group",
                    "dimension_Topic",
                    "dimension_Partition",
                    "dimension_Cluster_Name",
                ],
                json!({}),
            ),
            (
                ["groupId", "topicName", "partitionId", "kafkaCluster"],
                json!({}),
            ),
            (
                ["exported_group", "topic", "partition", "cluster"],
                json!({ "group": "team" }),
            ),
        ] {
            let mut labels = others;
            for (name, value) in
                names
                    .into_iter()
                    .zip([json!("g"), json!("t"), json!(2), json!("c")])
            {
                labels[name] = value;
            }
            let Subject {
                group,
                topic,
                partition,
                cluster,
                ..
            } = subject("", labels).unwrap();
            assert_eq!(
                json!([group, topic, partition, cluster]),
                json!(["g", "t", "2", "c"]),
                "{names:?}"
            );
        }
    }

    #[test]
    fn an_alert_picks_only_among_what_is_configured() {
        let rules =
            "clusters: { eu: production }\nrunbooks: { Stuck: { runbook: skip-poison-record } }";
        let picked = subject(
            rules,
            json!({ "group": "g", "cluster": "eu", "alertname": "Stuck" }),
        )
        .unwrap();
        assert_eq!(
            (picked.cluster.as_deref(), picked.runbook.as_deref()),
            (Some("eu"), Some("Stuck"))
        );
        assert_eq!(
            subject(
                rules,
                json!({ "group": "g", "lagbook_runbook": "./mine.yaml" })
            )
            .unwrap()
            .runbook,
            None
        );
    }
}
