//! One incident as a caller sees it.

use super::clusters::acting;
use super::runs::check_member;
use super::{Refusal, RunView, Team};
use crate::incidents::{self, Story};
use crate::model::access::{Right, Rights};
use crate::model::incident::{Incident, is_id};
use crate::report::postmortem::{self, Draft};
use crate::serve::auth::Caller;
use crate::store::StoreError;
use crate::{access, app};

/// An alert that fires for days adds a run each time that it is sent again.
const MAX_RUNS_SHOWN: usize = 12;

pub struct IncidentView {
    pub incident: Incident,
    /// The first of its runs, the one that found its cause and the latest ones, the oldest first.
    pub runs: Vec<RunView>,
    /// How many others it has, that were not read or that the caller may not view.
    pub left_out: usize,
    /// The caller may add a note, and close it.
    pub may_note: bool,
    pub may_propose: bool,
}

impl Team {
    /// Only by its whole id.
    pub fn stored_incident(&self, caller: &Caller, id: &str) -> Result<Incident, Refusal> {
        let found = is_id(id)
            .then(|| incidents::get(self.store(), id))
            .transpose()?;
        let may_view = |it: &Incident| caller.login.rights.may_view(&incidents::audience(it));
        let mut incident = found.flatten().filter(may_view).ok_or(Refusal::NotFound)?;
        incident.tickets = incidents::tickets_of(self.store(), &incident);
        Ok(incident)
    }

    pub fn incident(&self, caller: &Caller, id: &str) -> Result<IncidentView, Refusal> {
        let incident = self.stored_incident(caller, id)?;
        let (all, cause) = (&incident.runs, incident.trouble.as_ref().map(|it| &it.run));
        let is_shown = |(place, run): &(usize, &String)| {
            *place == 0 || Some(*run) == cause || all.len() - place <= MAX_RUNS_SHOWN
        };
        let shown = all.iter().enumerate().filter(is_shown);
        let runs = Vec::from_iter(shown.filter_map(|(_, run)| self.run(caller, run).ok()));
        let audience = incidents::audience(&incident);
        let rights = caller.login.rights.on(&audience.cluster_names);
        Ok(IncidentView {
            may_propose: rights.check(Right::Propose, &audience.named).is_ok(),
            left_out: all.len() - runs.len(),
            may_note: member(caller, &incident).is_ok(),
            incident,
            runs,
        })
    }

    /// From all its runs. It says which of them are left out.
    pub fn postmortem(&self, caller: &Caller, id: &str) -> Result<Draft, Refusal> {
        Ok(postmortem::draft_of(&self.story(caller, id)?))
    }

    pub fn story(&self, caller: &Caller, id: &str) -> Result<Story, Refusal> {
        let mut story = incidents::load(self.store(), self.stored_incident(caller, id)?);
        let is_hidden =
            |run: &mut incidents::Run| !caller.login.rights.may_view(&access::audience(&run.state));
        let hidden = Vec::from_iter(story.runs.extract_if(.., is_hidden));
        story.missing.extend(
            hidden
                .into_iter()
                .map(|run| (run.state.start.run, StoreError::Hidden)),
        );
        Ok(story)
    }

    pub fn add_incident_note(&self, caller: &Caller, id: &str, text: &str) -> Result<(), Refusal> {
        let rights = member(caller, &self.stored_incident(caller, id)?)?;
        let options = acting(self.options.clone(), caller, rights, None);
        Ok(app::add_note(&options, id, text).map(drop)?)
    }

    pub fn close_incident(
        &self,
        caller: &Caller,
        id: &str,
        reason: Option<&str>,
    ) -> Result<(), Refusal> {
        let rights = member(caller, &self.stored_incident(caller, id)?)?;
        let by = acting(self.options.clone(), caller, rights, reason).operator(None);
        Ok(incidents::close(self.store(), id, &by).map(drop)?)
    }
}

fn member(caller: &Caller, incident: &Incident) -> Result<Rights, Refusal> {
    let audience = incidents::audience(incident);
    let rights = caller.login.rights.on(&audience.cluster_names);
    check_member(&rights, &audience.named)?;
    Ok(rights)
}
