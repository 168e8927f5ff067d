use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Row, rows};
use crate::context::{Context, Halt};
use crate::evidence::connectors::{status, workers};
use crate::model::connector::{Connector, WorkState};
use crate::model::connector_change::Part;
use crate::model::section::{StepSection, Table};
use crate::model::words::{code, counted, listed};
use crate::steps::Step;

const MAX_ROWS: usize = 50;

/// Shows the state of a connector and its tasks, with the root cause of each failure. Of a trace it
/// keeps only the exception's class, since the message may hold a record.
#[derive(Deserialize, JsonSchema)]
pub struct DescribeConnector {
    /// Without it, every connector that has a failure.
    connector: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The connectors that have failed, or have a task that has.
    failed: Vec<String>,
    /// Each connector itself, and then its tasks.
    tasks: Vec<Row>,
}

impl Step for DescribeConnector {
    const KIND: &str = "describe_connector";
    type Output = Output;

    fn run(self, cx: &mut Context) -> Result<Output, Halt> {
        let workers = workers(cx)?;
        let mut all = match &self.connector {
            Some(name) => vec![status(cx, name)?],
            None => workers.statuses(cx.within()?)?,
        };
        let count = all.len();
        all.retain(|it| self.connector.is_some() || !it.failed().is_empty());
        let failed = Vec::from_iter(all.iter().filter(|it| !it.failed().is_empty()));
        let headline = match &all[..] {
            [] => format!(
                "Connect has {}, and no failure.",
                counted(count, "connector")
            ),
            [one] => headline(one),
            _ => format!(
                "Connect reports failures of {}.",
                listed(failed.iter().map(|it| code(&it.name)))
            ),
        };
        let tasks = Vec::from_iter(all.iter().flat_map(rows));
        let trace =
            "The whole trace is in Connect's status. It is not kept, since it may hold a record.";
        cx.add_section(StepSection {
            title: "Connectors".into(),
            headline: Some(headline),
            sentences: Vec::from_iter(failed.first().map(|_| trace.into())),
            table: table(&tasks),
            ..StepSection::default()
        })?;
        Ok(Output {
            failed: failed.iter().map(|it| it.name.clone()).collect(),
            tasks,
        })
    }
}

fn headline(connector: &Connector) -> String {
    let (name, failed) = (code(&connector.name), connector.failed());
    if failed.is_empty() {
        let tasks = counted(connector.tasks.len(), "task");
        let state = connector.status.state.word();
        return format!("The connector {name} is {state}, with {tasks} and no failure.");
    }
    let parts = listed(failed.iter().map(Part::with_cause));
    format!("Connect reported a failure in {name}: {parts}.")
}

/// Failures come first.
fn table(rows: &[Row]) -> Option<Table> {
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|row| row.state != WorkState::Failed);
    let cells = rows.iter().take(MAX_ROWS).map(|row| {
        vec![
            code(&row.connector),
            row.task.map_or("itself".into(), |id| id.to_string()),
            row.state.word().into(),
            code(&row.worker),
            row.cause.as_ref().map(code).unwrap_or_default(),
        ]
    });
    let columns = ["Connector", "Task", "State", "Worker", "Root cause"];
    (!rows.is_empty()).then(|| Table::new(&columns, cells))
}
