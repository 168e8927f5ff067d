//! The names that people type for a run or an incident: `last`, or a part of an id.

use super::lists::MAX_LIMIT;
use super::{ListQuery, Refusal, Team};
use crate::access::listing::{author_tag, tag};
use crate::journal::{Change, RunState};
use crate::model::incident::is_id;
use crate::model::words::{code, listed};
use crate::serve::auth::Caller;
use crate::store::backend::{List, Row, RowQuery};

const LAST: &str = "last";
/// A part of an id is looked for among this many of the newest, and so is `last`.
const SEARCHED: usize = 2_000;

impl Team {
    /// With `changed`, `last` passes over the runs that changed nothing, as it does for `undo`.
    pub fn look_up_run(
        &self,
        caller: &Caller,
        name: &str,
        changed: bool,
    ) -> Result<String, Refusal> {
        if name == LAST {
            let idle = [tag("status", "finished"), tag("change", "none")];
            let may_fit = |row: &Row| !changed || !idle.iter().all(|it| row.tags.contains(it));
            let fits = |state: &RunState| !changed || state.change() != Change::None;
            return Ok(self.own_latest(caller, may_fit, fits)?.start.run);
        }
        match self.run(caller, name) {
            Err(Refusal::NotFound) => self.sole(caller, List::Runs, name),
            run => Ok(run?.state.start.run),
        }
    }

    /// By its own name, or by that of one of its runs.
    pub fn look_up_incident(&self, caller: &Caller, name: &str) -> Result<String, Refusal> {
        if is_id(name) {
            return match self.stored_incident(caller, name) {
                Err(Refusal::NotFound) => self.sole(caller, List::Incidents, name),
                incident => Ok(incident?.id),
            };
        }
        let state = match name {
            // People look once more after the recovery, and such a run joins nothing.
            LAST => self.own_latest(caller, |_| true, |it| it.incident().is_some())?,
            _ => {
                self.run(caller, &self.look_up_run(caller, name, false)?)?
                    .state
            }
        };
        let id = state.incident().ok_or_else(|| {
            let run = code(&state.start.run);
            Refusal::invalid(format!("run {run} is part of no incident"))
        })?;
        Ok(self.stored_incident(caller, id)?.id)
    }

    /// Of the runs that the caller started. A colleague's is never meant.
    fn own_latest(
        &self,
        caller: &Caller,
        may_fit: impl Fn(&Row) -> bool,
        fits: impl Fn(&RunState) -> bool,
    ) -> Result<RunState, Refusal> {
        let query = RowQuery {
            tags: vec![author_tag(&caller.login)],
            limit: SEARCHED,
            ..RowQuery::default()
        };
        let rows = self.store().backend().listings.page(List::Runs, &query)?;
        let second = |row: &Row| self.store().run(&row.id).started();
        // Ids do not tell the order of runs that began within one second.
        for together in rows.chunk_by(|one, next| second(one) == second(next)) {
            let mut states = Vec::new();
            for row in together.iter().filter(|row| may_fit(row)) {
                states.push(self.run(caller, &row.id)?.state);
            }
            states.retain(&fits);
            if let Some(latest) = states.into_iter().max_by_key(|it| it.started) {
                return Ok(latest);
            }
        }
        Err(Refusal::NotFound)
    }

    fn sole(&self, caller: &Caller, list: List, part: &str) -> Result<String, Refusal> {
        let mut query = ListQuery {
            limit: Some(MAX_LIMIT),
            ..ListQuery::default()
        };
        let mut found = Vec::new();
        for _ in 0..SEARCHED / MAX_LIMIT {
            let page = self.rows(caller, list, &query)?;
            let ids = page.items.into_iter().map(|row| row.id);
            found.extend(ids.filter(|id| id.starts_with(part) || id.ends_with(part)));
            match page.next {
                Some(next) => query.before = next,
                None => break,
            }
        }
        match &found[..] {
            [] => Err(Refusal::NotFound),
            [id] => Ok(id.clone()),
            several => Err(Refusal::invalid(format!(
                "{} fits several: {}; give more of the id",
                code(part),
                listed(several.iter().map(code))
            ))),
        }
    }
}
