//! Judges an application's consumer settings by its client's defaults and by what the cluster
//! shows.
//!
//! The file may hold secrets. Only the values of the settings in [`key`] are kept, and a key is
//! quoted only where it resembles a real one.

mod client;
mod config;
mod consumer;
mod error;
mod key;
mod names;
mod observed;
mod reading;
mod rules;

use schemars::JsonSchema;
use serde::Serialize;

pub use client::Client;
pub use config::{Choices, Config, Document, File};
pub use observed::{Group, GroupSeen, Observed, RecordSizes, has_pace};

#[derive(Clone, Debug, Default)]
pub struct Audit {
    /// The gravest first.
    pub findings: Vec<Finding>,
    /// How long a poll takes, where that is known and no cause for a finding.
    pub pace: Option<String>,
    /// A sentence each.
    pub not_checked: Vec<String>,
    /// What no setting shows.
    pub checklist: Vec<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Finding {
    pub kind: &'static str,
    pub severity: Severity,
    /// As the file spells it, or would.
    pub setting: String,
    pub reason: String,
    #[serde(rename = "try")]
    pub remedy: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// The consumer will not start, will not stay in its group, or will skip records.
    Error,
    Warning,
    Note,
}

impl Audit {
    pub fn count(&self, severity: Severity) -> usize {
        self.findings
            .iter()
            .filter(|finding| finding.severity == severity)
            .count()
    }
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

pub fn audit(config: &Config, observed: &Observed) -> Audit {
    let mut audit = rules::apply(config, observed);
    audit.findings.sort_by_key(|finding| finding.severity);
    audit
}
pub use config::Effective;
