//! Starts runs: one from the catalogue, or the undo of another.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::clusters::acting;
use super::{Refusal, Team};
use crate::access;
use crate::app::{self, Options, UndoSource};
use crate::delivery::Routes;
use crate::incidents;
use crate::journal::RunState;
use crate::model::access::Right;
use crate::model::cluster::Source;
use crate::model::words::code;
use crate::runbook::Map;
use crate::serve::auth::Caller;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proposal {
    pub runbook: String,
    #[serde(default)]
    pub inputs: Map,
    /// Needed only where the server has several and none is its default.
    pub cluster: Option<String>,
    /// In place of `cluster`: that of this incident.
    pub incident: Option<String>,
    pub reason: Option<String>,
    /// As `--allow-loss`.
    #[serde(default)]
    pub allow_loss: bool,
}

/// Those of `lagbook undo`.
#[derive(Default, Serialize)]
pub struct UndoFlags {
    pub wait: Option<String>,
    pub allow_loss: bool,
}

impl Team {
    /// Gives the run's id. Requests with the same `key` start one run.
    pub fn start(
        self: &Arc<Self>,
        caller: &Caller,
        proposal: &Proposal,
        key: Option<&str>,
    ) -> Result<String, Refusal> {
        let entry = self.catalogue.get(&proposal.runbook).ok_or_else(|| {
            Refusal::invalid(format!(
                "the catalogue has no runbook {}",
                code(&proposal.runbook)
            ))
        })?;
        let incident = proposal
            .incident
            .as_ref()
            .map(|id| self.stored_incident(caller, id));
        let incident = incident.transpose()?;
        let cluster = match &incident {
            Some(incident) => self.cluster_of(&incidents::audience(incident).cluster_names)?,
            None => self.cluster_named(caller, proposal.cluster.as_deref())?,
        };
        self.runbook(caller, &entry.name)?;
        let (rights, inputs) = (
            self.rights_on(caller, cluster),
            entry.bind(&proposal.inputs)?,
        );
        entry.check(&rights, &inputs)?;
        let mut options = acting(
            self.options_on(cluster),
            caller,
            rights,
            proposal.reason.as_deref(),
        );
        options.allow_loss = proposal.allow_loss;
        // The server's own tickets are read by every team, and a mere look is no news for them.
        if !entry.may_change {
            options.routes = Routes::default();
        }
        // Each rehearsal is a cluster of its own.
        let rehearsed = incident.filter(|it| it.source == Source::Rehearsal);
        if let Some(run) = rehearsed.as_ref().and_then(|it| it.runs.last()) {
            options.earlier = Some(self.store().run(run).state()?.start);
        }
        let begin =
            |options: &Options| Ok(app::begin_run(options, entry.runbook.clone(), &inputs)?);
        self.once(caller, key, &json!(proposal), || {
            self.launch(options, begin)
        })
    }

    /// Gives the id of the new run, which has a plan and an approval of its own.
    pub fn undo(
        self: &Arc<Self>,
        caller: &Caller,
        id: &str,
        flags: &UndoFlags,
        reason: Option<&str>,
        key: Option<&str>,
    ) -> Result<String, Refusal> {
        let run = self.run(caller, id)?;
        run.rights
            .check(Right::Propose, &access::about(&run.state))?;
        self.once(caller, key, &json!({ "undo": id, "flags": flags }), || {
            if !run.may.undo {
                return Err(Refusal::Conflict(
                    "this run has nothing that can be undone now".into(),
                ));
            }
            let source = UndoSource::Run(id.to_owned());
            let inputs = Map::from_iter(
                flags
                    .wait
                    .as_ref()
                    .map(|wait| ("wait".to_owned(), json!(wait))),
            );
            let begin = |options: &Options| Ok(app::begin_undo(options, &source, inputs)?);
            let options = Options {
                allow_loss: flags.allow_loss,
                ..self.options_for(&run.state)?
            };
            self.launch(acting(options, caller, run.rights.clone(), reason), begin)
        })
    }

    /// To go on with a stored run, which keeps its own tickets.
    pub(super) fn options_for(&self, run: &RunState) -> Result<Options, Refusal> {
        Ok(Options {
            routes: Routes::default(),
            ..self.options_on(self.cluster_of(&access::cluster_names(run))?)
        })
    }
}
