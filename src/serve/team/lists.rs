//! Lists of runs and incidents, the newest first. The store filters by audiences, of which there are
//! few, and lagbook alone decides who belongs to one.

use serde::Deserialize;

use super::runs::is_run_id;
use super::{Refusal, RunView, Team};
use crate::access::listing::{self, ListedRun, tag};
use crate::host::clock::{Clock, SystemClock};
use crate::model::access::{Audience, Resource};
use crate::model::incident::{Incident, is_id};
use crate::serve::auth::Caller;
use crate::store::backend::{List, Row, RowQuery};

const USUAL_LIMIT: usize = 25;
pub(super) const MAX_LIMIT: usize = 200;
/// Each is a journal to read.
const MAX_WAITING: usize = 20;

/// An empty text counts as not given, since that is what a form sends.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ListQuery {
    /// A part of the name of a group, topic or connector, or a whole id.
    pub q: String,
    pub group: String,
    pub cluster: String,
    pub status: String,
    pub verdict: String,
    pub change: String,
    pub runbook: String,
    /// Closed incidents too.
    pub all: bool,
    /// The `next` of the page before.
    pub before: String,
    pub limit: Option<usize>,
}

pub struct Page<T> {
    pub items: Vec<T>,
    /// The `before` of the next page, if there is one.
    pub next: Option<String>,
}

impl ListQuery {
    fn tags(&self) -> Vec<String> {
        let fields = [
            ("status", &self.status),
            ("verdict", &self.verdict),
            ("change", &self.change),
            ("runbook", &self.runbook),
        ];
        let given = fields.into_iter().filter(|(_, value)| !value.is_empty());
        given.map(|(field, value)| tag(field, value)).collect()
    }

    fn admits(&self, audience: &Audience) -> bool {
        let part = self.q.trim().to_lowercase();
        let has_part = |resource| match resource {
            Resource::Group(name) | Resource::Topic(name) | Resource::Connector(name) => {
                name.to_lowercase().contains(&part)
            }
            Resource::Cluster => "cluster".contains(&part),
        };
        (part.is_empty() || audience.named.iter().any(has_part))
            && (self.group.is_empty() || audience.named.groups.contains(&self.group))
    }
}

impl Team {
    pub fn incidents(&self, caller: &Caller, query: &ListQuery) -> Result<Page<Incident>, Refusal> {
        let mut query = query.clone();
        if !query.all && query.status.is_empty() {
            query.status = "open".into();
        }
        let Page { items: rows, next } = self.rows(caller, List::Incidents, &query)?;
        let mut items = Vec::new();
        for row in rows {
            match self.stored_incident(caller, &row.id) {
                Err(Refusal::NotFound) => {}
                incident => items.push(incident?),
            }
        }
        Ok(Page { items, next })
    }

    pub fn runs(&self, caller: &Caller, query: &ListQuery) -> Result<Page<ListedRun>, Refusal> {
        let Page { items: rows, next } = self.rows(caller, List::Runs, query)?;
        let rows = rows
            .into_iter()
            .filter_map(|row| self.unless_cut_off(caller, row));
        let items = rows
            .filter_map(|row| serde_json::from_str(&row.json).ok())
            .collect();
        Ok(Page { items, next })
    }

    /// The runs that wait for a person, those that the caller can help first.
    pub fn waiting(&self, caller: &Caller) -> Result<Vec<RunView>, Refusal> {
        let query = ListQuery {
            status: "waiting".into(),
            limit: Some(MAX_LIMIT),
            ..ListQuery::default()
        };
        let is_fresh =
            |it: &ListedRun| it.is_waiting() && it.expires.is_none_or(|at| SystemClock.now() <= at);
        let listed = self
            .runs(caller, &query)?
            .items
            .into_iter()
            .filter(is_fresh);
        let runs = listed
            .take(MAX_WAITING)
            .filter_map(|it| self.run(caller, &it.run).ok());
        let mut runs = Vec::from_iter(runs.filter(|it| it.state.waiting().is_some()));
        runs.sort_by_key(|it| !(it.may.approve || it.may.answer));
        Ok(runs)
    }

    pub(super) fn rows(
        &self,
        caller: &Caller,
        list: List,
        query: &ListQuery,
    ) -> Result<Page<Row>, Refusal> {
        let limit = query.limit.unwrap_or(USUAL_LIMIT);
        if !(1..=MAX_LIMIT).contains(&limit) {
            return Err(Refusal::invalid(format!(
                "`limit` is from 1 to {MAX_LIMIT}"
            )));
        }
        if [&query.before, &query.q]
            .into_iter()
            .chain(&query.tags())
            .any(|it| it.contains('\0'))
        {
            return Err(Refusal::invalid("the query holds a zero byte"));
        }
        let (listings, id) = (&self.store().backend().listings, query.q.trim());
        if is_id(id) || is_run_id(id) {
            let mut items = listings.get(list, &[id.to_owned()])?;
            items.retain(|row| viewable(caller, &row.scope).is_some());
            if !items.is_empty() {
                return Ok(Page { items, next: None });
            }
        }
        let cluster = self.known_cluster(std::slice::from_ref(&query.cluster));
        let is_there = |audience: &Audience| {
            let own = self.known_cluster(&audience.cluster_names);
            query.cluster.is_empty()
                || audience.cluster_names.contains(&query.cluster)
                || own
                    .zip(cluster)
                    .is_some_and(|(own, asked)| own.name == asked.name)
        };
        let mut scopes = listings.scopes(list)?;
        scopes.retain(|scope| {
            viewable(caller, scope).is_some_and(|it| query.admits(&it) && is_there(&it))
        });
        let wanted = RowQuery {
            scopes: Some(scopes),
            tags: query.tags(),
            before: Some(query.before.clone()).filter(|it| !it.is_empty()),
            limit: limit + 1,
        };
        let mut items = listings.page(list, &wanted)?;
        let has_more = items.len() > limit;
        items.truncate(limit);
        let next = items.last().filter(|_| has_more).map(|row| row.id.clone());
        Ok(Page { items, next })
    }

    /// A run whose process died never listed its end.
    fn unless_cut_off(&self, caller: &Caller, row: Row) -> Option<Row> {
        let stored = self.store().run(&row.id);
        if !row.tags.contains(&tag("status", "running")) || stored.is_running() {
            return Some(row);
        }
        let row = listing::row(&stored, &stored.state().ok()?).ok()?;
        viewable(caller, &row.scope).map(|_| row)
    }
}

fn viewable(caller: &Caller, scope: &str) -> Option<Audience> {
    let audience = serde_json::from_str(scope).ok()?;
    caller.login.rights.may_view(&audience).then_some(audience)
}
