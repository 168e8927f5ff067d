//! Steps about Kafka Connect.

mod describe_connector;
mod reset_connector_offsets;
mod restart_connector;
mod watch_connector;

use schemars::JsonSchema;
use serde::Serialize;

use super::StepKind;
use crate::context::Halt;
use crate::model::connector::{Connector, WorkState};
use crate::model::connector_change::Part;

#[derive(Serialize, JsonSchema)]
struct Row {
    connector: String,
    /// Unknown for the connector itself.
    task: Option<i32>,
    state: WorkState,
    worker: String,
    /// The class of the exception at the root of its failure.
    cause: Option<String>,
}

pub fn kinds() -> Vec<StepKind> {
    vec![
        StepKind::of::<describe_connector::DescribeConnector>(),
        StepKind::of::<restart_connector::RestartConnector>(),
        StepKind::of::<reset_connector_offsets::ResetConnectorOffsets>(),
        StepKind::of::<watch_connector::WatchConnector>(),
    ]
}

fn distinct(mut names: Vec<String>) -> Result<Vec<String>, Halt> {
    names.sort();
    names.dedup();
    if names.is_empty() {
        return Err(Halt::BadInput("the list of connectors is empty".into()));
    }
    Ok(names)
}

fn rows(connector: &Connector) -> impl Iterator<Item = Row> {
    connector.parts().map(|Part { task, status }| Row {
        connector: connector.name.clone(),
        task,
        state: status.state,
        worker: status.worker,
        cause: status.cause,
    })
}
