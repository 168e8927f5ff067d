//! What nobody asks for: it mends the index, takes up people's runs that a replica left, and posts
//! their reports again.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;

use super::replies::begin_again;
use super::{Refusal, Team};
use crate::access::listing::{self, TENDED, UNDELIVERED, tag};
use crate::app::Options;
use crate::delivery::Outbox;
use crate::host::clock::{Clock, SystemClock};
use crate::host::interrupt::Interrupt;
use crate::incidents;
use crate::journal::{Event, RunState};
use crate::serve::Level;
use crate::store::backend::{List, RowQuery};
use crate::store::{StoreError, StoredRun};

const EVERY: Duration = Duration::from_secs(5);
const POST_EVERY: Duration = Duration::from_secs(60);
const INDEX_EVERY: Duration = Duration::from_secs(600);
const BATCH: usize = 500;
/// After longer, or after as many tries, a person decides whether it goes on.
const TAKEN_UP_WITHIN: Duration = Duration::from_secs(3600);
const MAX_TRIES: usize = 3;
const TAKEN_UP: &str = "`serve` was stopped while this run was under way, and went on with it";

impl Team {
    pub(in crate::serve) fn keep_runs_going(self: &Arc<Self>, stop: &Interrupt) {
        self.repeat(EVERY, stop, || {
            self.tagged(TENDED)?
                .iter()
                .try_for_each(|run| self.take_up(run))
        });
    }

    pub(in crate::serve) fn keep_posting(&self, stop: &Interrupt) {
        self.repeat(POST_EVERY, stop, || {
            for run in self
                .tagged(UNDELIVERED)?
                .iter()
                .filter(|it| !it.is_running())
            {
                Outbox::of(run).deliver(stop);
                relist(run);
            }
            Ok(())
        });
    }

    /// Runs from an import, or from a lagbook that kept no index, have no rows yet.
    pub(in crate::serve) fn keep_index(&self, stop: &Interrupt) {
        let (store, backend) = (self.store(), self.store().backend());
        self.repeat(INDEX_EVERY, stop, || {
            let began = Instant::now();
            let add_incident = |id: &str| {
                let incident = incidents::get(store, id).ok().flatten();
                _ = incident.map(|it| incidents::add_to_list(store, &it));
            };
            let ids = backend.incidents.newest_first(false)?;
            let mut added = self.add_missing(List::Incidents, ids, stop, add_incident)?;
            let ids = store.newest_first(|_| true)?.map(|run| run.id);
            added += self.add_missing(List::Runs, ids, stop, |id| relist(&store.run(id)))?;
            let running = self.tagged(&tag("status", "running"))?;
            running
                .iter()
                .filter(|it| !it.is_running())
                .for_each(relist);
            let ms = began.elapsed().as_millis();
            self.log(Level::Info, "indexed", json!({ "added": added, "ms": ms }));
            Ok(backend.expiring.remove_expired(SystemClock.now())?)
        });
    }

    fn repeat(&self, every: Duration, stop: &Interrupt, work: impl Fn() -> Result<(), Refusal>) {
        loop {
            let pause = match work() {
                Err(Refusal::Unavailable(error)) => {
                    self.log(Level::Warn, "upkeep_failed", json!({ "error": error }));
                    every.min(POST_EVERY)
                }
                _ => every,
            };
            if SystemClock.sleep(pause, stop).is_err() {
                return;
            }
        }
    }

    fn add_missing(
        &self,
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
            let rows = self.store().backend().listings.get(list, &batch)?;
            let known = BTreeSet::from_iter(rows.into_iter().map(|row| row.id));
            batch.retain(|id| !known.contains(id));
            batch.iter().for_each(|id| add(id));
            added += batch.len();
        }
    }

    fn tagged(&self, tag: &str) -> Result<Vec<StoredRun>, StoreError> {
        let query = RowQuery {
            tags: vec![tag.to_owned()],
            limit: BATCH,
            ..RowQuery::default()
        };
        let rows = self.store().backend().listings.page(List::Runs, &query)?;
        Ok(rows.iter().map(|row| self.store().run(&row.id)).collect())
    }

    /// It may have consumers stopped. It goes on as its last operator, and with no reply, so it
    /// does nothing that they had not set going.
    fn take_up(self: &Arc<Self>, run: &StoredRun) -> Result<(), Refusal> {
        if run.is_running() {
            return Ok(());
        }
        let Ok(state) = run.state() else {
            return Ok(());
        };
        let mut row = listing::row(run, &state)?;
        if row.tags.iter().any(|it| it == TENDED) && is_worth_a_try(run, &state) {
            let resumed = self.options_for(&state).and_then(|options| {
                let options = Options {
                    name: Some(state.operator.name.clone()),
                    login: state.operator.login.clone(),
                    reason: Some(TAKEN_UP.into()),
                    ..options
                };
                self.launch(options, |options| begin_again(options, &run.id))
            });
            // Another replica was quicker, most likely; else the next round tries again.
            if resumed.is_ok() {
                self.log(Level::Info, "run_taken_up", json!({ "run": run.id }));
            }
            return Ok(());
        }
        row.tags.retain(|it| it != TENDED);
        Ok(self.store().backend().listings.put(List::Runs, &row)?)
    }
}

fn is_worth_a_try(run: &StoredRun, state: &RunState) -> bool {
    let is_try = |(_, event): &&(_, Event)| matches!(event, Event::Resumed(who) if who.reason.as_deref() == Some(TAKEN_UP));
    state.timeline.iter().filter(is_try).count() < MAX_TRIES
        && (state.owes_restart() || run.idle().is_some_and(|idle| idle < TAKEN_UP_WITHIN))
}

fn relist(run: &StoredRun) {
    _ = run.state().map(|state| listing::update(run, &state));
}
