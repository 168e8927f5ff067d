//! Why the store cannot do what was asked.

use std::io;

use super::UrlError;
use crate::journal::{JOURNAL, JournalError};
use crate::model::words::{code, listed};

/// Each `location` is in the store's own words.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot {action} {}: {source}", code(.location))]
    Io {
        action: &'static str,
        location: String,
        source: io::Error,
    },
    #[error("cannot write to the state folder {}: {source}; name another with `--state-dir`", code(.location))]
    Unwritable { location: String, source: io::Error },
    #[error("cannot use the claims in the state folder: {0}")]
    Claims(io::Error),
    #[error("cannot use {}: {source}; name another `--state-dir`", code(.location))]
    Queue { location: String, source: io::Error },
    #[error("cannot use the database: {cause}")]
    Database { cause: String, is_transient: bool },
    #[error("the database's URL cannot be used: {0}")]
    Url(#[from] UrlError),

    #[error("{} is no state folder: it holds no runs and no queue", code(.location))]
    NotAStateFolder { location: String },
    #[error("run {} is under way; wait for it to stop", code(.run))]
    UnderWay { run: String },
    #[error(
        "{} has changed in the folder since it was imported, so nothing was imported now; import into an empty database",
        code(.name)
    )]
    ChangedSinceImport { name: String },
    #[error(
        "the database has a {} of its own, so nothing was imported; import into an empty database",
        code(.name)
    )]
    InTheDatabase { name: String },

    #[error("another lagbook process is working on this run; wait for it to end")]
    Busy,
    #[error(
        "this process no longer holds run {}: its lease ran out, or its journal was replaced, deleted or written to by another",
        code(.run)
    )]
    LeaseLost { run: String },
    #[error("another lagbook is delivering this run's reports; try again later")]
    OutboxBusy,
    #[error("another lagbook has held the incidents in {} for too long", code(.location))]
    IncidentsBusy { location: String },
    #[error("another `lagbook serve` is using {}", code(.location))]
    QueueBusy { location: String },

    #[error(transparent)]
    Journal(#[from] JournalError),
    /// The parser's own message can quote the content, which may be a secret.
    #[error("{} is damaged at column {column}; move it away", code(.location))]
    Damaged { location: String, column: usize },
    #[error("{} has version {found}, and this lagbook reads version {known}; use a newer one", code(.location))]
    Version {
        location: String,
        found: u32,
        known: u32,
    },
    #[error("the backup {} is missing", code(.location))]
    BackupMissing { location: String },
    #[error("the backup {} was altered after it was written", code(.location))]
    BackupAltered { location: String },
    #[error("cannot use the file `salt` in {}: it is missing", code(.location))]
    SaltMissing { location: String },

    #[error(
        "there is no run {} in {}; {}",
        code(.name),
        code(.location),
        .hint.as_deref().unwrap_or("`lagbook runs` lists them, and `--state-dir` names another folder")
    )]
    NoRun {
        name: String,
        location: String,
        hint: Option<String>,
    },
    #[error("{} fits several runs: {}", code(.name), listed(.runs.iter().map(code)))]
    SeveralRuns { name: String, runs: Vec<String> },
    #[error("there is no incident {} in {}; `lagbook incidents --all` lists them", code(.name), code(.location))]
    NoIncident { name: String, location: String },
    #[error("{} fits several incidents: {}", code(.name), listed(.ids.iter().map(code)))]
    SeveralIncidents { name: String, ids: Vec<String> },
    #[error("{} is not a run's folder: it holds no `{}`", code(.name), JOURNAL)]
    NotARun { name: String },

    #[error("you may not view it")]
    Hidden,

    #[error("cannot put it into JSON: {0}")]
    Encoding(#[from] serde_json::Error),
    #[error("cannot get random bytes: {0}")]
    Random(openssl::error::ErrorStack),
}

impl StoreError {
    /// Whether the store was out of reach, or was lost to another process.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Database { .. } | Self::LeaseLost { .. })
    }

    /// Whether a person's name for a run, an incident or a store is at fault, and not the store.
    pub fn is_bad_name(&self) -> bool {
        matches!(
            self,
            Self::NoRun { .. }
                | Self::SeveralRuns { .. }
                | Self::NotARun { .. }
                | Self::NotAStateFolder { .. }
                | Self::Url(_)
                | Self::NoIncident { .. }
                | Self::SeveralIncidents { .. }
        )
    }
}
