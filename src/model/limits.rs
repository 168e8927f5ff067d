//! A team's limits on changes.

use serde::{Deserialize, Serialize};

/// Set under `limits` in a runbook or a profile. A plan must keep within every set that applies.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Names, or patterns with `*` and `?`.
    pub protected_groups: Vec<String>,
    pub protected_topics: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub protected_connectors: Vec<String>,
    /// By id.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub protected_brokers: Vec<i32>,
    /// The most records that one plan may skip.
    pub max_skipped: Option<u64>,
    /// Someone other than the run's author must approve.
    pub second_approver: bool,
    /// Only someone who has logged in to `serve` may approve.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub verified_approver: bool,
}
