//! What a verb asks for, apart from where it is done: here, or at a server.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::flags::RunFlags;
use super::inputs;
use super::remote::{self, Server};
use super::unstored::despite_an_outage;
use crate::app::{self, Error, Exit, Options, Outcome, Target, UndoSource, library};
use crate::context::Replies;
use crate::runbook::Map;

/// These answer even while the database is away.
const ONLY_LOOK: [&str; 3] = ["lag-triage", "fleet-triage", "cluster-health"];

pub enum Task {
    Start(Start),
    Resume {
        run: String,
        replies: Replies,
    },
    Undo {
        source: UndoSource,
        wait: Option<String>,
        allow_loss: bool,
    },
}

#[derive(Default)]
pub struct Start {
    pub runbook: String,
    /// A team's runbook of that name does not take its place.
    pub is_built_in: bool,
    /// Where nothing names a cluster, that of the group's open incident is meant.
    pub follows_incident: bool,
    pub inputs: Map,
    /// By step, ahead of time.
    pub answers: BTreeMap<String, String>,
    pub allow_loss: bool,
    pub has_wait_flag: bool,
}

impl Task {
    /// A built-in runbook whose inputs are these flags.
    pub fn built_in(runbook: &str, flags: &impl Serialize) -> Self {
        Self::Start(Start {
            runbook: runbook.into(),
            is_built_in: true,
            follows_incident: true,
            inputs: inputs::of_flags(flags),
            has_wait_flag: json!(flags).get("wait").is_some(),
            ..Start::default()
        })
    }

    /// Does it, and prints the outcome.
    pub fn perform(&self, flags: &RunFlags, server: Option<&Server>) -> Result<Exit, Error> {
        match server {
            Some(server) => remote::perform(server, self, flags),
            None => flags.perform(|options| self.here(options)),
        }
    }

    pub fn here(&self, mut options: Options) -> Result<Outcome, Error> {
        match self {
            Self::Start(start) if start.is_built_in && ONLY_LOOK.contains(&&*start.runbook) => {
                despite_an_outage(options, |options| start.here(options))
            }
            Self::Start(start) => start.here(options),
            Self::Resume { run, replies } => {
                options.replies = replies.clone();
                app::resume(&options, run)
            }
            Self::Undo {
                source,
                wait,
                allow_loss,
            } => {
                options.allow_loss = *allow_loss;
                options.has_wait_flag = true;
                let inputs = wait
                    .clone()
                    .map(|wait| ("wait".to_owned(), Value::from(wait)));
                app::undo(&options, source, Map::from_iter(inputs))
            }
        }
    }
}

impl Start {
    fn here(&self, mut options: Options) -> Result<Outcome, Error> {
        let group = self.inputs.get("group").and_then(Value::as_str);
        if let Some(group) = group.filter(|_| self.follows_incident) {
            options.follow_incident_of(group)?;
        }
        let runbook = match self.is_built_in {
            true => library::built_in(&self.runbook)?,
            false => library::load(&self.runbook, options.team_folder()?.as_deref())?,
        };
        options.replies.answers.clone_from(&self.answers);
        options.allow_loss = self.allow_loss;
        options.has_wait_flag = self.has_wait_flag;
        if runbook.reads_a_paste() && matches!(options.target, Target::Configured) {
            options.target = Target::Paste;
        }
        app::start(&options, runbook, &self.inputs)
    }
}
