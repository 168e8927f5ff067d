//! The first page, and the lists of incidents, runs and groups.

use std::sync::Arc;

use serde_json::{Value, json};

use super::form::{Form, link};
use super::layout::Visit;
use super::runbooks::form_link;
use super::{Answer, briefs};
use crate::model::finding::FindingKind;
use crate::serve::TRIAGE;
use crate::serve::auth::Caller;
use crate::serve::call::Call;
use crate::serve::team::{GroupLag, ListQuery, Refusal, Team};

/// A group's row names its open incident, if that is among so many.
const MAX_INCIDENTS_OF_GROUPS: usize = 200;

pub fn home(team: &Arc<Team>, call: &Call) -> Answer {
    let caller = team.caller(call)?;
    let (mine, others): (Vec<_>, Vec<_>) =
        (team.waiting(&caller)?.into_iter()).partition(|it| it.may.approve || it.may.answer);
    let open = team.incidents(&caller, &ListQuery::default())?;
    let values = json!({
        "mine": Vec::from_iter(mine.iter().map(briefs::run)),
        "others": Vec::from_iter(others.iter().map(briefs::run)),
        "incidents": Vec::from_iter(open.items.iter().map(briefs::incident)),
        "older": open.next.map(|it| link("/incidents", [("before", it)])),
        "clusters": cluster_names(team, &caller),
    });
    Visit::of(team, call, &caller).render("home", values)
}

pub fn incidents(team: &Arc<Team>, call: &Call) -> Answer {
    let (caller, mut query) = (team.caller(call)?, call.query::<ListQuery>()?);
    if query.status == "any" {
        (query.status, query.all) = (String::new(), true);
    }
    let page = team.incidents(&caller, &query)?;
    let mut values = paged(team, call, &caller, page.next);
    values["incidents"] = page.items.iter().map(briefs::incident).collect();
    values["kinds"] = json!(finding_kinds());
    Visit::of(team, call, &caller).render("incidents", values)
}

pub fn runs(team: &Arc<Team>, call: &Call) -> Answer {
    let caller = team.caller(call)?;
    let page = team.runs(&caller, &call.query()?)?;
    let mut values = paged(team, call, &caller, page.next);
    values["runs"] = page.items.iter().map(briefs::listed_run).collect();
    values["runbooks"] = json!(team.runbook_names());
    values["verdicts"] = (finding_kinds().into_iter())
        .take(FindingKind::Healthy as usize + 1)
        .collect();
    Visit::of(team, call, &caller).render("runs", values)
}

pub fn groups(team: &Arc<Team>, call: &Call) -> Answer {
    let (caller, query) = (team.caller(call)?, call.query::<ListQuery>()?);
    let (clusters, visit) = (cluster_names(team, &caller), Visit::of(team, call, &caller));
    let asked = Some(query.cluster.as_str()).filter(|it| !it.is_empty());
    let found = match team.groups(&caller, asked.or(clusters.first().copied()), &query.q) {
        // They can still choose another cluster.
        Err(refusal @ Refusal::Upstream(_)) => {
            let values = json!({ "clusters": clusters });
            return visit.refused(&refusal).render("groups", values);
        }
        found => found?,
    };
    let open = ListQuery {
        cluster: found.cluster.clone(),
        limit: Some(MAX_INCIDENTS_OF_GROUPS),
        ..ListQuery::default()
    };
    let open = team.incidents(&caller, &open)?.items;
    let row = |it: &GroupLag| {
        let incident = (open.iter()).find(|open| open.subject.group().as_ref() == Some(&it.group));
        let place = [("cluster", found.cluster.as_str())];
        let mut row = json!(it);
        row["incident"] = json!(incident.map(briefs::incident));
        row["triage"] = json!(form_link(TRIAGE, &place, [("group", &it.group)]));
        row
    };
    let values = json!({
        "clusters": clusters,
        "cluster": found.cluster,
        "groups": Vec::from_iter(found.groups.iter().map(row)),
        "most_lag": found.groups.iter().filter_map(|it| it.total_lag).max(),
        "gaps": found.gaps,
    });
    visit.render("groups", values)
}

fn paged(team: &Team, call: &Call, caller: &Caller, next: Option<String>) -> Value {
    let (form, path) = (Form::of(call), call.uri.path());
    json!({
        "clusters": cluster_names(team, caller),
        "older": next.map(|it| form.page(path, &it)),
        "newest": form.get("before").map(|_| form.page(path, "")),
    })
}

pub fn cluster_names<'a>(team: &'a Team, caller: &Caller) -> Vec<&'a str> {
    let clusters = team.clusters(caller).into_iter();
    clusters.map(|it| it.name.as_str()).collect()
}

/// Their names, the verdicts first.
fn finding_kinds() -> Vec<Value> {
    let schema = schemars::schema_for!(FindingKind);
    let names = schema.get("enum").and_then(Value::as_array);
    names.cloned().unwrap_or_default()
}
