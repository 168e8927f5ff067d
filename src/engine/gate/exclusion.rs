//! One run at a time changes a group, a topic's layout or a setting.

use std::collections::BTreeMap;

use crate::changes::{Lock, kind_of};
use crate::context::{Context, Halt};
use crate::journal::Event;
use crate::model::plan::Plan;
use crate::model::words::code;
use crate::store::backend::Guard;
use crate::store::claim::{Claims, Conflict, Holder, Key};
use crate::store::{Journal, StoreError};

/// Refuses while another run has a claim on anything that the plan changes.
pub(super) fn check(cx: &Context, plan: &Plan) -> Result<(), Halt> {
    refuse_conflict(cx, &cx.world.store.claims()?, &locks(cx, plan))
}

/// Keeps other runs off until the lock is dropped, and after that until this run's write is
/// settled.
pub(super) fn claim(cx: &Context, plan: &Plan) -> Result<Guard, Halt> {
    let (claims, locks) = (cx.world.store.claims()?, locks(cx, plan));
    refuse_conflict(cx, &claims, &locks)?;
    Ok(claims.take(&cx.state().start.run, locks.into_keys().collect())?)
}

/// It only spares the next run a look at this one's journal, so it may fail.
pub(super) fn release_if_settled(cx: &Context) {
    if cx.state().change().is_settled() {
        let _ = cx
            .world
            .store
            .claims()
            .and_then(|claims| claims.release(&cx.state().start.run));
    }
}

/// A run that this one undoes is told, so that no `resume` writes its plan again, and loses its
/// claim.
pub(super) fn take_over(cx: &Context) -> Result<(), Halt> {
    let (store, start) = (&cx.world.store, &cx.state().start);
    let Some(undone) = &start.undoes else {
        return Ok(());
    };
    let mut journal = Journal::open(&store.run(undone)).map_err(|error| match error {
        StoreError::Busy => Halt::Refused(format!(
            "run {} is under way; wait for it to stop",
            code(undone)
        )),
        error => error.into(),
    })?;
    if journal.state().undone_by.as_ref() != Some(&start.run) {
        journal.append(
            cx.now(),
            Event::UndoneBy {
                run: start.run.clone(),
            },
        )?;
    }
    Ok(store.claims().and_then(|claims| claims.release(undone))?)
}

fn locks(cx: &Context, plan: &Plan) -> BTreeMap<Key, Lock> {
    // Each rehearsal is a cluster of its own, though they share an id.
    let rehearsal = cx
        .state()
        .start
        .rehearsal
        .as_ref()
        .map(|rehearsal| &rehearsal.state_of);
    let cluster = rehearsal
        .or(plan.cluster_id.as_ref())
        .map_or("", String::as_str);
    plan.all_actions()
        .flat_map(|action| kind_of(action).locks())
        .map(|lock| (lock.key(cluster), lock))
        .collect()
}

fn refuse_conflict(cx: &Context, claims: &Claims, locks: &BTreeMap<Key, Lock>) -> Result<(), Halt> {
    if locks.is_empty() {
        return Ok(());
    }
    let start = &cx.state().start;
    let own: Vec<&str> = [&start.run]
        .into_iter()
        .chain(&start.undoes)
        .map(String::as_str)
        .collect();
    let conflict = claims.conflict(&locks.keys().cloned().collect(), &own)?;
    let Some(Conflict { run, key, holder }) = conflict else {
        return Ok(());
    };
    let what = key.map_or_else(
        || "something that this plan may change".into(),
        |key| locks[&key].to_string(),
    );
    let command = |verb: &str| code(format!("lagbook {verb} {run}"));
    Err(Halt::Refused(match holder {
        Holder::Writing => {
            format!("another run is writing to {what} right now; `lagbook runs` shows it")
        }
        Holder::Unsettled => format!(
            "another run has an unsettled write to {what}; settle it first with {} or {}",
            command("resume"),
            command("undo")
        ),
        Holder::Unreadable(error) => format!(
            "run {} began a write to {what}, and whether that is settled cannot be checked: \
             {error}. Restore its journal, or see for yourself that the cluster is as it should \
             be and then run {}",
            code(&run),
            command("release")
        ),
    }))
}
