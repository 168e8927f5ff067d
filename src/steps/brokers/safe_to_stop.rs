use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::context::{Context, Halt};
use crate::evidence::health::stop::{self, AtRisk, Verdict, Votes};
use crate::evidence::health::survey::Survey;
use crate::model::bulk::Bulk;
use crate::report;
use crate::steps::Step;

/// Says whether these brokers can stop together now, and names each partition that would go offline
/// or below `min.insync.replicas`, internal topics included. It counts the KRaft quorum too. A
/// broker that does not answer counts as out of sync.
#[derive(Deserialize, JsonSchema)]
pub struct SafeToStop {
    /// The ids of brokers or controllers.
    brokers: Vec<i32>,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// `unknown` when no harm was found, and a part could not be seen.
    verdict: Verdict,
    /// Those that the stop would harm, each with its `effect`: `offline` or `below_minimum`.
    partitions: Bulk<AtRisk>,
    /// The quorum's `voters`, and how many are `needed` and `left`, if the stop takes one away.
    quorum: Option<Votes>,
    /// The brokers that are down already.
    down: Vec<i32>,
    /// What could not be seen, a sentence each.
    gaps: Vec<String>,
}

impl Step for SafeToStop {
    const KIND: &str = "safe_to_stop";
    type Output = Output;

    fn run(self, cx: &mut Context) -> Result<Output, Halt> {
        let brokers = Vec::from_iter(BTreeSet::from_iter(self.brokers));
        if brokers.is_empty() {
            return Err(Halt::BadInput(
                "`brokers` is empty; give at least one id".into(),
            ));
        }
        let mut survey = Survey::of_replicas(cx)?;
        survey.read_quorum(cx)?;
        // With a gap, an id may belong to what could not be seen.
        if survey.gaps.is_empty() {
            survey.require_nodes(&brokers)?;
        }
        let found = stop::assess(&survey, &brokers);
        cx.add_section(report::broker_stop::section(&survey, &found))?;
        Ok(Output {
            verdict: found.verdict(),
            partitions: Bulk::of(&found.at_risk, found.at_risk.len())?,
            quorum: found.votes,
            down: survey.down.into_keys().collect(),
            gaps: found.gaps,
        })
    }
}
