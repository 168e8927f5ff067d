//! Why `serve` does not start, an alert is ignored, or an alert has no run.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use super::alerts::rules::MAX_VALUE;
use super::auth::AuthError;
use super::clusters::ADDRESS_VARIABLE;
use crate::app;
use crate::config::ConfigError;
use crate::delivery::RouteError;
use crate::host::text;
use crate::model::words::{code, number, printable};
use crate::model::yaml;
use crate::runbook::{InputErrors, Reach};
use crate::store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error(
        "{0} can be reached from other hosts; give a token with `--token-file` or \
         `LAGBOOK_SERVE_TOKEN`"
    )]
    Exposed(SocketAddr),
    #[error("cannot listen on {address}: {source}; name another address with `--listen`")]
    Listen {
        address: SocketAddr,
        source: io::Error,
    },
    #[error("cannot set up the metrics: {0}")]
    Metrics(#[from] prometheus::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Route(#[from] RouteError),
    #[error(transparent)]
    Connection(ConfigError),
    #[error(transparent)]
    UnreadableFile(text::ReadError),
    #[error("in {}: {}", code(.path.display()), printable(&.cause.to_string()))]
    InvalidRules {
        path: PathBuf,
        cause: yaml::ReadError,
    },
    #[error("in {}: {cause}", code(.path.display()))]
    Auth { path: PathBuf, cause: AuthError },
    #[error("{} must hold {wanted}", code(.path.display()))]
    Tls { path: PathBuf, wanted: &'static str },
    #[error("the demonstration has no login, so it serves only a simulated cluster, on loopback")]
    Demonstration,
    #[error("the rules send alerts to `command-line`, which names no cluster")]
    NoClusterOnCommandLine,
    #[error(
        "{} would send every cluster's alerts to one cluster; unset it",
        code(ADDRESS_VARIABLE)
    )]
    AddressOverridden,
    #[error("the profile {} names no cluster", code(.profile))]
    NoClusterInProfile { profile: String },
    #[error(
        "no cluster is named; give `--bootstrap-server`, `--profile`, `--rehearse`, or `--rules` \
         with `clusters`"
    )]
    NoCluster,
    #[error("cannot serve the runbook {}: {cause}", code(.runbook))]
    Runbook { runbook: String, cause: Unservable },
}

#[derive(Debug, thiserror::Error)]
pub enum Unservable {
    #[error(transparent)]
    Inputs(#[from] InputErrors),
    #[error(
        "it needs an input `group`, which each alert fills. One with none belongs under `runbooks` \
         or `no_group` in the rules"
    )]
    TakesNoGroup,
    #[error("under `no_group`, no alert can give it a `group`")]
    NeedsGroup,
    #[error(
        "an alert fills its input {}, which reaches {} at {} line {}; {remedy}",
        code(.input),
        .reach.sink.noun(),
        code(&.reach.file),
        .reach.line
    )]
    Reaches {
        input: String,
        reach: Reach,
        remedy: &'static str,
    },
}

impl From<SetupError> for app::Error {
    fn from(error: SetupError) -> Self {
        Self::Usage(error.to_string())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum UnusableAlert {
    #[error("a label holds a zero byte or more than {} bytes", number(MAX_VALUE))]
    BadLabel,
    #[error("its runbook is no longer in the rules")]
    RunbookGone,
}

/// Each `remedy` says what to add to the rules.
#[derive(Debug, thiserror::Error)]
pub(super) enum NotStarted {
    #[error(
        "the alert names no cluster, and neither does the command line; name its label under \
         `labels` in the rules"
    )]
    NoCluster,
    #[error("the alert's cluster {} is not under `clusters`. To serve it, {remedy}", code(.label))]
    UnknownCluster { label: String, remedy: String },
    #[error(
        "the alert's cluster {} is not under `clusters`, and is neither the name of lagbook's profile nor the id of its \
         cluster, {}. If it is that cluster, {remedy}",
        code(.label),
        code(.own_id)
    )]
    OtherCluster {
        label: String,
        own_id: String,
        remedy: String,
    },
    #[error(
        "the alert's cluster {} is not under `clusters`, and lagbook cannot ask its own cluster for its id ({cause}). \
         If it is that cluster, {remedy}",
        code(.label)
    )]
    ClusterUnasked {
        label: String,
        cause: Box<app::Error>,
        remedy: String,
    },
    #[error(
        "the alert's {} is {}, and reaches {}. Such a value may hold only letters, digits, `.`, `_` \
         and `-`, and begins with a letter or digit, unless its input has a `pattern`",
        code(.input),
        code(.value),
        .reach.sink.noun()
    )]
    NotPlain {
        input: String,
        value: String,
        reach: Reach,
    },
    #[error(transparent)]
    Alert(#[from] UnusableAlert),
    #[error(transparent)]
    Run(#[from] app::Error),
    #[error("it crashed; the log of `serve` says where")]
    Crashed,
}

impl NotStarted {
    /// As a run's `status`.
    pub fn status(&self) -> &'static str {
        match self {
            Self::NoCluster
            | Self::UnknownCluster { .. }
            | Self::OtherCluster { .. }
            | Self::NotPlain { .. } => "refused",
            Self::ClusterUnasked { .. } | Self::Alert(_) | Self::Run(_) | Self::Crashed => "failed",
        }
    }
}
