//! What a run is given.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;

use crate::cluster::Reader;
use crate::config::Apps;
use crate::connect::Connectors;
use crate::host::clock::Clock;
use crate::host::identity::Environment;
use crate::host::interrupt::Interrupt;
use crate::host::person::Person;
use crate::host::subprocess::{self, Keep};
use crate::model::section::StepSection;
use crate::prometheus::PastOffsets;
use crate::rehearsal::StandIns;
use crate::schema_registry::Registry;
use crate::store::{Store, StoredRun};

/// A run's surroundings, for as long as this process works on it.
pub struct World {
    /// `None` when the run was given no cluster.
    pub reader: Option<Arc<dyn Reader>>,
    /// `None` unless a flag or the profile names it, as are the next two.
    pub prometheus: Option<Arc<dyn PastOffsets>>,
    pub connect: Option<Arc<dyn Connectors>>,
    /// The profile's. A rehearsal has none but its own.
    pub apps: Apps,
    pub schema_registry: Option<Registry>,
    /// The cluster that the profile expects.
    pub expected_cluster_id: Option<String>,
    pub clock: Arc<dyn Clock>,
    pub interrupt: Interrupt,
    pub person: Arc<dyn Person>,
    /// In a rehearsal, what answers for programs and services.
    pub stand_ins: Option<StandIns>,
    /// The front decides what is posted, so the run posts nothing.
    pub hold_reports: bool,
    pub replies: Replies,
    /// Whether the command has `--wait`, so that a refusal can offer it.
    pub has_wait_flag: bool,
    pub store: Store,
    pub run: StoredRun,
    /// Of the programs that it starts.
    pub environment: Environment,
    /// The most that one request may take.
    pub request_timeout: Duration,
    pub displayed: Mutex<Vec<Displayed>>,
}

/// What a step has for the person who ran it, and for no journal or ticket.
pub struct Displayed {
    pub step: String,
    pub section: StepSection,
    pub output: Value,
}

impl World {
    pub fn run_program(
        &self,
        folder: &Path,
        argv: &[String],
        within: Duration,
        interrupt: &Interrupt,
    ) -> std::io::Result<subprocess::Output> {
        self.run_keeping(folder, argv, within, Keep::Head, interrupt)
    }

    pub(super) fn run_keeping(
        &self,
        folder: &Path,
        argv: &[String],
        within: Duration,
        keep: Keep,
        interrupt: &Interrupt,
    ) -> std::io::Result<subprocess::Output> {
        let rehearsed = self
            .stand_ins
            .as_ref()
            .and_then(|stand_ins| stand_ins.command(argv));
        rehearsed.unwrap_or_else(|| {
            subprocess::run_in(folder, &self.environment, argv, within, keep, interrupt)
        })
    }
}

/// What a person said on the command line.
#[derive(Clone, Debug, Default)]
pub struct Replies {
    /// A plan's id.
    pub approve: Option<String>,
    /// Give the run up at its first unfinished step.
    pub decline: bool,
    /// The plan that was on the screen of the one who declines.
    pub seen_plan: Option<String>,
    /// By step.
    pub answers: BTreeMap<String, String>,
}
