//! A change outside any incident, as a replay after a bad deploy is, and the runs that followed it.

use std::time::Duration;

use super::filing::sole_group_key;
use super::story::{Run, read};
use super::{RELAPSE, looked_back_at};
use crate::journal::{Change, RunState};
use crate::model::time::{Timestamp, between};
use crate::store::{Store, StoreError, StoredRun};

/// Runs that are further apart than this are not read.
const REACH: Duration = Duration::from_secs(24 * 3600);

/// The change first. `named` is that change, or a later look at its group.
pub fn lone_change(store: &Store, named: &StoredRun) -> Result<Option<Vec<Run>>, StoreError> {
    let state = named.state()?;
    let change = match (state.incident(), state.change()) {
        (Some(_), _) => None,
        (None, Change::None) => change_before(store, named, &state)?,
        (None, _) => Some(named.clone()),
    };
    change.map(|it| with_sequel(store, &it, named)).transpose()
}

/// `None` also if the group has had an incident since.
fn change_before(
    store: &Store,
    look: &StoredRun,
    state: &RunState,
) -> Result<Option<StoredRun>, StoreError> {
    let incident = looked_back_at(store, state)?;
    let mut writers = store.writers_newest_first(|it| follows(it, look))?;
    let latest = writers.find_map(|stored| {
        let earlier = stored.state().ok()?;
        (earlier.change() != Change::None && have_one_group(state, &earlier))
            .then_some((stored, earlier))
    });
    let is_lone = |(_, change): &(StoredRun, RunState)| {
        change.incident().is_none()
            && incident.is_none_or(|it| it.closed().is_some_and(|at| at < change.started))
    };
    Ok(latest.filter(is_lone).map(|(stored, _)| stored))
}

/// Like an incident, it takes in runs until a while after the group keeps up again.
fn with_sequel(
    store: &Store,
    change: &StoredRun,
    named: &StoredRun,
) -> Result<Vec<Run>, StoreError> {
    let mut runs = vec![read(change)?];
    let later: Vec<_> = store.newest_first(|it| follows(change, it))?.collect();
    let mut recovered: Option<Timestamp> = None;
    for stored in later.iter().rev() {
        let Ok(run) = read(stored) else { continue };
        let state = &run.state;
        let is_over = recovered.is_some_and(|at| between(at, state.started) > RELAPSE);
        let is_later = state.started >= runs[0].state.started;
        if is_later && have_one_group(&runs[0].state, state) && (!is_over || stored.id == named.id)
        {
            let keeps_up = state.ranked().first().is_some_and(|it| it.1.keeps_up());
            recovered = recovered.or(keeps_up.then_some(state.updated));
            runs.push(run);
        }
    }
    runs[1..].sort_by_key(|run| run.state.started);
    Ok(runs)
}

/// By their ids alone, so that no journal is read.
fn follows(earlier: &StoredRun, later: &StoredRun) -> bool {
    let times = earlier.started().zip(later.started());
    earlier.id != later.id
        && times.is_some_and(|(from, to)| from <= to && between(from, to) <= REACH)
}

/// Whether both are about one group only, and the same one on the same cluster.
fn have_one_group(one: &RunState, other: &RunState) -> bool {
    sole_group_key(one).is_some_and(|it| sole_group_key(other) == Some(it))
}
