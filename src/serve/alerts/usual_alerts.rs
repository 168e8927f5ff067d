//! What the alerts of Strimzi, kafka_exporter, the Kafka mixin and other common rules are about.

use super::rules::{LabelNames, RunbookChoice};

/// They run what any alert about the cluster runs, even with a label such as `group`.
const BROKERS: &str = "UnderReplicatedPartitions UnderReplicatedPartition OfflinePartitions \
    UnderMinIsrPartitionCount OfflineLogDirectoryCount AbnormalControllerState \
    BrokerContainersDown ContainerRestartedInTheLast5Minutes OfflinePartitonCount \
    OfflinePartitionCount UnderReplicatedPartitionCount NoActiveController BrokerDown \
    TopicsReplicas IsrShrinkRate IsrExpandRate UncleanLeaderElection BrokerCount";

pub(super) const RESTART_CONNECTOR: &str = "restart-connector";

struct Usual {
    runbook: &'static str,
    alerts: &'static str,
    /// Each input, with the labels that may hold it.
    labels: &'static [(&'static str, &'static str)],
}

const USUAL: &[Usual] = &[
    Usual {
        runbook: RESTART_CONNECTOR,
        alerts: "ConnectFailedConnector ConnectFailedTask ConnectTaskFailed ConnectConnectorFailed \
             ConnectorFailed ConnectorTaskFailed ConnectorNotRunning ConnectorNotReady",
        labels: &[("connector", "exported_connector connector connector_name")],
    },
    Usual {
        runbook: "disk-usage",
        alerts: "RunningOutOfSpace DiskUsage DiskUsageHigh DiskSpaceLow DiskSpaceWarning DiskFillingUp",
        labels: &[],
    },
];

/// Each is known by its runbook's name, so that alerts of several names are one entry of the queue.
pub(super) fn choices() -> impl Iterator<Item = RunbookChoice> {
    USUAL.iter().map(|usual| {
        let labels = usual.labels.iter().map(|(input, names)| {
            let names = names.split_whitespace().map(str::to_owned).collect();
            (input.to_string(), LabelNames::Several(names))
        });
        RunbookChoice {
            labels: labels.collect(),
            ..RunbookChoice::named(usual.runbook)
        }
    })
}

/// For a look at connectors that must ask nobody.
pub(super) fn connector_look() -> RunbookChoice {
    let usual = choices().find(|it| it.runbook == RESTART_CONNECTOR);
    RunbookChoice {
        inputs: [("restart".into(), false.into())].into(),
        ..usual.unwrap_or_else(|| RunbookChoice::named(RESTART_CONNECTOR))
    }
}

pub(super) fn runbook_for(alert: &str) -> Option<&'static str> {
    let usual = USUAL.iter().find(|usual| is_among(alert, usual.alerts))?;
    Some(usual.runbook)
}

pub(super) fn is_about_brokers(alert: &str) -> bool {
    is_among(alert, BROKERS)
}

/// Letter case, punctuation and a leading `Kafka` do not count.
fn is_among(alert: &str, names: &str) -> bool {
    let letters = String::from_iter(alert.chars().filter(|c| c.is_alphanumeric())).to_lowercase();
    let name = letters.strip_prefix("kafka").unwrap_or(&letters);
    names
        .split_whitespace()
        .any(|it| it.eq_ignore_ascii_case(name))
}
