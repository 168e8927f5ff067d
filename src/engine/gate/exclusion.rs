//! One run at a time writes to a group.

use std::collections::BTreeSet;

use crate::journal::{Change, Event, Journal, JournalError};
use crate::model::plan::Plan;
use crate::model::words::code;
use crate::steps::{Context, Halt};
use crate::store::{Claim, ClaimError};

pub(super) fn claim(cx: &Context, plan: &Plan) -> Result<Vec<Claim>, Halt> {
    let groups: BTreeSet<&String> = plan.offsets().map(|action| &action.group).collect();
    groups.into_iter().map(|group| claim_group(cx, plan.cluster_id.as_deref().unwrap_or_default(), group)).collect()
}

fn claim_group(cx: &Context, cluster_id: &str, group: &str) -> Result<Claim, Halt> {
    let (store, start) = (&cx.world.store, &cx.state().start);
    // Each rehearsal is a cluster of its own, though they share an id.
    let cluster = start.rehearsal.as_ref().map_or(cluster_id, |rehearsal| &rehearsal.state_of);
    let claim = store.claim(cluster, group).map_err(|error| match error {
        ClaimError::Held => {
            Halt::Refused(format!("another run is writing to {} right now; `lagbook runs` shows it", code(group)))
        }
        ClaimError::Io(error) => Halt::Failed(format!("cannot claim {} in the state folder: {error}", code(group))),
    })?;
    let other = claim.last_writer.as_ref().filter(|run| **run != start.run && start.undoes.as_ref() != Some(run));
    if let Some(run) = other.filter(|run| store.run(run).state().is_ok_and(|state| state.change() == Change::Unknown)) {
        return Err(Halt::Refused(format!(
            "another run has an unsettled write to {}; settle it first with {} or {}",
            code(group),
            code(format!("lagbook resume {run}")),
            code(format!("lagbook undo {run}"))
        )));
    }
    Ok(claim)
}

/// Notes this run as the groups' writer. A run that it undoes is told, so that no `resume` writes its plan again.
pub(super) fn take_over(cx: &Context, claims: &[Claim]) -> Result<(), Halt> {
    let start = &cx.state().start;
    if let Some(undone) = &start.undoes {
        let mut journal = Journal::open(&cx.world.store.run(undone).journal()).map_err(|error| match error {
            JournalError::Busy => Halt::Refused(format!("run {} is under way; wait for it to stop", code(undone))),
            error => error.into(),
        })?;
        if journal.state().undone_by.as_ref() != Some(&start.run) {
            journal.append(cx.now(), Event::UndoneBy { run: start.run.clone() })?;
        }
    }
    let noted = claims.iter().try_for_each(|claim| claim.note_writer(&start.run));
    noted.map_err(|error| Halt::Failed(format!("cannot write to the state folder: {error}")))
}
