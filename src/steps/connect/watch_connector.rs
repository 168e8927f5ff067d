use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Row, distinct, rows};
use crate::context::{Context, Halt};
use crate::evidence::connectors::{await_status, status, workers};
use crate::model::connector::{Connector, WorkState};
use crate::model::connector_change::Part;
use crate::model::section::StepSection;
use crate::model::time::{DurationText, between, roughly};
use crate::model::words::{code, listed};
use crate::steps::Step;

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// How long tasks are given to get a worker, before the window and after it.
const STARTING: Duration = Duration::from_secs(60);

/// Watches that connectors and their tasks stay up. It ends at the first failure. A task that runs
/// may still make no progress, which only the lag shows.
#[derive(Deserialize, JsonSchema)]
pub struct WatchConnector {
    /// One connector or several.
    connector: Vec<String>,
    /// How long they must stay up.
    #[serde(with = "DurationText")]
    #[schemars(extend("default" = "1m"))]
    window: Duration,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The worst of them. `starting` means that a task has no worker, or that there is no task.
    verdict: Verdict,
    /// The same in a sentence.
    statement: String,
    /// Each connector itself, and then its tasks, as last seen.
    tasks: Vec<Row>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Failed,
    Starting,
    Stopped,
    Paused,
    Running,
}

impl Step for WatchConnector {
    const KIND: &str = "watch_connector";
    type Output = Output;

    fn run(self, cx: &mut Context) -> Result<Output, Halt> {
        let names = distinct(self.connector)?;
        workers(cx)?;
        let mut found = settled(cx, &names)?;
        let began = cx.now();
        let is_failed = |all: &[Connector]| all.iter().any(|it| verdict(it) == Verdict::Failed);
        while !is_failed(&found) && between(began, cx.now()) < self.window {
            let left = self.window.saturating_sub(between(began, cx.now()));
            cx.progress(&format!(
                "Watching that the tasks stay up: {}",
                roughly(left)
            ));
            cx.sleep(left.min(LOOK_EVERY))?;
            // A worker that is rebalancing says nothing of its tasks, and a failure lasts.
            found = names.iter().filter_map(|it| status(cx, it).ok()).collect();
        }
        if !is_failed(&found) {
            found = settled(cx, &names)?;
        }
        let worst = found.iter().map(verdict).min().unwrap_or(Verdict::Starting);
        let told = found.iter().filter(|it| verdict(it) == worst);
        let told = Vec::from_iter(told.map(|it| sentence(it, between(began, cx.now()))));
        let statement = told.join(" ");
        cx.add_section(StepSection {
            title: "After the change".into(),
            headline: Some(statement.clone()),
            sentences: vec![
                "Only the state in Connect was watched. It does not show whether records flow."
                    .into(),
            ],
            ..StepSection::default()
        })?;
        Ok(Output {
            verdict: worst,
            statement,
            tasks: found.iter().flat_map(rows).collect(),
        })
    }
}

fn settled(cx: &Context, names: &[String]) -> Result<Vec<Connector>, Halt> {
    let has_started = |it: &Connector| verdict(it) != Verdict::Starting;
    (names
        .iter()
        .map(|name| await_status(cx, name, STARTING, has_started)))
    .collect()
}

fn verdict(connector: &Connector) -> Verdict {
    let of_parts = connector.parts().map(|part| match part.status.state {
        WorkState::Failed => Verdict::Failed,
        WorkState::Stopped => Verdict::Stopped,
        WorkState::Paused => Verdict::Paused,
        WorkState::Running if !connector.tasks.is_empty() => Verdict::Running,
        _ => Verdict::Starting,
    });
    of_parts.min().unwrap_or(Verdict::Starting)
}

fn sentence(connector: &Connector, watched: Duration) -> String {
    let name = code(&connector.name);
    match verdict(connector) {
        Verdict::Failed => format!(
            "The connector {name} did not stay up: Connect reports a failure of {}.",
            listed(connector.failed().iter().map(Part::with_cause))
        ),
        Verdict::Starting => format!("The connector {name} has not started all its tasks."),
        Verdict::Stopped => format!("The connector {name} is stopped."),
        Verdict::Paused => format!("The connector {name} is paused."),
        Verdict::Running => format!(
            "The connector {name} and its tasks are running, and none failed in {}.",
            roughly(watched)
        ),
    }
}
