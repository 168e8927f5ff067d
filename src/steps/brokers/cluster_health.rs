use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::context::{Context, Halt};
use crate::evidence::health::findings::{self, Finding};
use crate::evidence::health::survey::Survey;
use crate::model::admin::Quorum;
use crate::model::time::DurationText;
use crate::report;
use crate::report::health::{BrokerRow, GroupRow, Inventory, TopicRow};
use crate::steps::Step;

/// Asks every broker how it is, and names each fault with the partitions and groups that it
/// touches. A cluster of which a part could not be seen is never `healthy`.
#[derive(Deserialize, JsonSchema)]
pub struct ClusterHealth {
    /// The age at which a running transaction counts as hanging.
    #[serde(with = "DurationText")]
    #[schemars(extend("default" = "1m"))]
    hanging_after: Duration,
    /// How long to wait for the cluster to drop a silent broker, so that its groups can be read.
    #[serde(with = "DurationText")]
    #[schemars(extend("default" = "5s"))]
    failover_wait: Duration,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// `unknown` when a part could not be seen.
    verdict: Verdict,
    /// The controller's id. A KRaft cluster names any of its brokers.
    controller: Option<i32>,
    /// The KRaft quorum's `leader` and `voters`; unknown on ZooKeeper.
    quorum: Option<Quorum>,
    /// All that are known.
    brokers: Vec<BrokerRow>,
    /// The most urgent first.
    findings: Vec<Finding>,
    /// All that are listed.
    topics: Vec<TopicRow>,
    /// All that are listed.
    groups: Vec<GroupRow>,
    /// What could not be seen, a sentence each.
    gaps: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Healthy,
    Faulty,
    Unknown,
}

impl Step for ClusterHealth {
    const KIND: &str = "cluster_health";
    type Output = Output;

    fn run(self, cx: &mut Context) -> Result<Output, Halt> {
        let survey = Survey::take(cx, self.failover_wait, self.hanging_after)?;
        let findings = findings::of(&survey);
        let verdict = match findings.iter().any(|finding| finding.kind.is_fault()) {
            true => Verdict::Faulty,
            false if survey.gaps.is_empty() => Verdict::Healthy,
            false => Verdict::Unknown,
        };
        let inventory = Inventory::of(&survey);
        report::health::all(&survey, &findings, &inventory)
            .into_iter()
            .try_for_each(|section| cx.add_section(section))?;
        Ok(Output {
            verdict,
            controller: survey.cluster.controller,
            quorum: survey.known_quorum().cloned(),
            brokers: inventory.brokers,
            findings,
            topics: inventory.topics,
            groups: inventory.groups,
            gaps: survey.gaps,
        })
    }
}
