//! How `lagbook demo` tells a scenario.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::change::Event;
use crate::model::time::DurationText;

/// Its texts are Markdown.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Story {
    /// What the alert says.
    pub page: Option<String>,
    /// What follows the diagnosis.
    pub remedy: Vec<Chapter>,
}

/// Its parts happen in the order of its fields.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chapter {
    pub title: String,
    pub say: String,
    /// `at` counts from the start of the chapter.
    #[serde(default)]
    pub does: Vec<Event>,
    #[serde(default, with = "DurationText")]
    pub wait: Duration,
    /// A runbook. Its `group` input defaults to the scenario's group.
    pub run: Option<String>,
    #[serde(default)]
    pub inputs: Map<String, Value>,
}
