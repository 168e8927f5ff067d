use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::context::{Context, Halt};
use crate::evidence::health::survey::Survey;
use crate::steps::Step;

/// Lists brokers in the order for a rolling restart: the active controller last, so that it changes
/// only once.
#[derive(Deserialize, JsonSchema)]
pub struct ListBrokers {
    /// Only these, by id; all if not given.
    brokers: Option<Vec<i32>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// Those that the cluster lists, or that hold replicas.
    ids: Vec<i32>,
    /// Those among them that hold a replica.
    with_replicas: Vec<i32>,
    /// The active controller, which need not be a broker.
    controller: Option<i32>,
}

impl Step for ListBrokers {
    const KIND: &str = "list_brokers";
    type Output = Output;

    fn run(self, cx: &mut Context) -> Result<Output, Halt> {
        let mut survey = Survey::of_replicas(cx)?;
        // Before the quorum is read, the nodes are the brokers alone.
        let mut ids = self
            .brokers
            .unwrap_or_else(|| Vec::from_iter(survey.nodes()));
        survey.require_nodes(&ids)?;
        survey.read_quorum(cx)?;
        let (controller, mut seen) = (survey.active_controller(), BTreeSet::new());
        ids.retain(|id| seen.insert(*id));
        ids.sort_by_key(|id| Some(*id) == controller);
        let holds_replica = |id: &i32| {
            let mut partitions = survey.topics.iter().flat_map(|topic| &topic.partitions);
            partitions.any(|info| info.replicas.contains(id))
        };
        Ok(Output {
            with_replicas: seen.into_iter().filter(holds_replica).collect(),
            ids,
            controller,
        })
    }
}
