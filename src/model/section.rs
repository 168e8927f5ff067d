//! Something that a step saw, for a section of its own in the report.

use serde::{Deserialize, Serialize};

/// The title, sentences and cells are plain text with code spans.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StepSection {
    pub title: String,
    /// A sentence for the report's first screen.
    pub headline: Option<String>,
    pub sentences: Vec<String>,
    pub table: Option<Table>,
    /// Shown verbatim in a fenced block.
    pub verbatim: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(columns: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        Self {
            columns: columns.iter().map(ToString::to_string).collect(),
            rows: rows.into_iter().collect(),
        }
    }
}
