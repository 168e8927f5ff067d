//! What a run saw of a connector's tasks, where it has no diagnosis of a group.

use serde_json::Value;

use super::concerns::{Health, Sighting};
use crate::journal::{Event, RunState};
use crate::model::finding::FindingKind;
use crate::model::words::code;

/// The latest look at this connector. One from before the run's own write closes nothing.
pub(super) fn sighting(state: &RunState, name: &str) -> Option<Sighting> {
    let mut is_outdated = false;
    state.timeline.iter().rev().find_map(|(at, event)| {
        is_outdated |= matches!(event, Event::WriteBegun { .. });
        let Event::StepStarted { step, kind, .. } = event else {
            return None;
        };
        if !matches!(kind.as_str(), "describe_connector" | "watch_connector") {
            return None;
        }
        let rows = state.output(step)?["tasks"].as_array()?.iter();
        let own = rows.filter(|row| row["connector"] == name);
        let states: Vec<&Value> = own.map(|row| &row["state"]).collect();
        // The first row is the connector itself.
        let is_up = states.len() > 1 && states.iter().all(|it| *it == "RUNNING");
        let (health, verdict) = match states.iter().any(|it| *it == "FAILED") {
            _ if states.is_empty() => return None,
            true => (Health::Troubled, FindingKind::ConnectorFailed),
            false if is_up && !is_outdated => (Health::Recovered, FindingKind::Healthy),
            false => (Health::Unclear, FindingKind::Inconclusive),
        };
        let headline = format!("The connector {}, or a task of it, has failed.", code(name));
        Some(Sighting {
            is_of_tasks: true,
            ..Sighting::stated(state, *at, health, verdict, &headline)
        })
    })
}
