//! What the commands about stored runs share.

use std::path::Path;

use super::flag_error::FlagError;
use crate::access::listing::groups_of;
use crate::app::Error;
use crate::host::clock::{Clock, SystemClock};
use crate::incidents;
use crate::model::incident::{Incident, is_id};
use crate::model::time::{Timestamp, before, parse_datetime, parse_duration};
use crate::model::words::code;
use crate::report::postmortem::{self, Draft, Recorded};
use crate::store::bundle::{Bundle, Checked, Verified};
use crate::store::{Store, StoredRun};

/// `None` when `name` is not an export.
pub(super) fn open_export(name: &str) -> Result<Option<Verified>, Error> {
    if !Bundle::is_at(Path::new(name)) {
        return Ok(None);
    }
    let bundle = Bundle::read(Path::new(name))?;
    bundle
        .verify()
        .map(Some)
        .map_err(|cause| Error::Failed(format!("cannot check {}: {cause}", code(name))))
}

/// `None` when `name` does not have the form of an incident's id.
pub(super) fn named_incident(store: &Store, name: &str) -> Result<Option<Incident>, Error> {
    Ok(is_id(name)
        .then(|| incidents::find(store, name))
        .transpose()?)
}

/// The incident of that name, or else that of the run.
pub(super) fn incident_of(store: &Store, name: &str) -> Result<Incident, Error> {
    if let Some(incident) = named_incident(store, name)? {
        return Ok(incident);
    }
    let state = store.find(name)?.state()?;
    if name == "last" && state.incident().is_none() {
        if let Some(incident) = incidents::looked_back_at(store, &state)? {
            return Ok(incident);
        }
        let groups = groups_of(&state);
        for incident in incidents::newest_first(store, false)? {
            let incident = incident?;
            if groups.len() != 1 || incidents::is_about_group(&incident, &groups[0]) {
                return Ok(incident);
            }
        }
    }
    let id = state.incident().ok_or_else(|| {
        Error::Usage(format!(
            "run {} is part of no incident; `lagbook incidents --all` lists them",
            code(&state.start.run)
        ))
    })?;
    Ok(incidents::find(store, id)?)
}

/// A replay after a bad deploy needs a post-mortem, though no lag has opened an incident.
pub(super) fn draft_of_lone_change(store: &Store, name: &str) -> Result<Option<Draft>, Error> {
    if is_id(name) {
        return Ok(None);
    }
    let runs = incidents::lone_change(store, &store.find(name)?)?;
    Ok(runs.map(|runs| postmortem::draft(&postmortem::recorded(&runs), None)))
}

pub(super) fn draft(runs: &[Checked], incident: Option<&Incident>) -> Result<Draft, Error> {
    let recorded = runs.iter().map(|run| {
        Ok(Recorded {
            state: run.state()?,
            entries: &run.entries,
        })
    });
    Ok(postmortem::draft(
        &recorded.collect::<Result<Vec<_>, Error>>()?,
        incident,
    ))
}

/// Judged by the id alone, so that no journal is read.
pub(super) fn may_lie_between(
    stored: &StoredRun,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
) -> bool {
    since.is_none() && until.is_none()
        || stored.started().is_none_or(|at| {
            since.is_none_or(|since| at >= since) && until.is_none_or(|until| at < until)
        })
}

pub(super) fn parse_moment(text: &str) -> Result<Timestamp, FlagError> {
    let ago = parse_duration(text).map(|ago| before(SystemClock.now(), ago));
    ago.or_else(|_| parse_datetime(text).map_err(FlagError::Moment))
}
