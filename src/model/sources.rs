//! A runbook's text, as the journal keeps it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The runbook with every include and template that it names, so that a run needs no file a second
/// time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sources {
    /// The key in `files` of the runbook itself.
    pub entry: String,
    pub files: BTreeMap<String, String>,
}
