//! Mends the index. Runs from an import, or from a lagbook that kept none, have no rows yet.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde_json::json;

use super::Team;
use crate::access::listing::{self, tag};
use crate::host::clock::{Clock, SystemClock};
use crate::host::interrupt::Interrupt;
use crate::incidents;
use crate::serve::Level;
use crate::store::backend::List;
use crate::store::{Store, StoreError, StoredRun};

const EVERY: Duration = Duration::from_secs(600);
const AFTER_A_FAILURE: Duration = Duration::from_secs(30);
const BATCH: usize = 500;

impl Team {
    pub(in crate::serve) fn keep_index(&self, stop: &Interrupt) {
        loop {
            let began = Instant::now();
            let pause = match mend(self.store(), stop) {
                Ok(added) => {
                    let ms = began.elapsed().as_millis();
                    self.log(Level::Info, "indexed", json!({ "added": added, "ms": ms }));
                    EVERY
                }
                Err(error) => {
                    self.log(
                        Level::Warn,
                        "not_indexed",
                        json!({ "error": error.to_string() }),
                    );
                    AFTER_A_FAILURE
                }
            };
            if SystemClock.sleep(pause, stop).is_err() {
                return;
            }
        }
    }
}

/// Gives how many rows were missing.
fn mend(store: &Store, stop: &Interrupt) -> Result<usize, StoreError> {
    let add_incident = |id: &str| {
        let incident = incidents::get(store, id).ok().flatten();
        _ = incident.map(|it| incidents::add_to_list(store, &it));
    };
    let ids = store.backend().incidents.newest_first(false)?;
    let mut added = add_missing(store, List::Incidents, ids, stop, add_incident)?;
    let ids = store.newest_first(|_| true)?.map(|run| run.id);
    added += add_missing(store, List::Runs, ids, stop, |id| relist(&store.run(id)))?;
    let running = listing::tagged(store, &tag("status", "running"))?;
    running
        .iter()
        .filter(|it| !it.is_running())
        .for_each(relist);
    store.backend().expiring.remove_expired(SystemClock.now())?;
    Ok(added)
}

fn add_missing(
    store: &Store,
    list: List,
    mut ids: impl Iterator<Item = String>,
    stop: &Interrupt,
    add: impl Fn(&str),
) -> Result<usize, StoreError> {
    let mut added = 0;
    loop {
        let mut batch = Vec::from_iter(ids.by_ref().take(BATCH));
        if batch.is_empty() || stop.check().is_err() {
            return Ok(added);
        }
        let rows = store.backend().listings.get(list, &batch)?;
        let known = BTreeSet::from_iter(rows.into_iter().map(|row| row.id));
        batch.retain(|id| !known.contains(id));
        batch.iter().for_each(|id| add(id));
        added += batch.len();
    }
}

fn relist(run: &StoredRun) {
    _ = run.state().map(|state| listing::update(run, &state));
}
