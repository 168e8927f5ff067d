//! The API's answers. A run, an incident and a list have the fields of `--format json`, and more.

use serde_json::{Value, json};

use crate::app::library;
use crate::model::access::{Resource, Right};
use crate::report;
use crate::runbook::Input;
use crate::serve::auth::Caller;
use crate::serve::team::{Entry, Page, RunView, Standing, Team};

pub fn page<T>(key: &str, page: &Page<T>, item: impl Fn(&T) -> Value) -> Value {
    let items = Vec::from_iter(page.items.iter().map(item));
    json!({ "format": 1, key: items, "more": page.next.is_some(), "next": page.next })
}

pub fn caller(team: &Team, caller: &Caller) -> Value {
    json!({
        "name": caller.name,
        "kind": caller.login.kind,
        "teams": caller.teams,
        "roles": caller.login.rights,
        "clusters": Vec::from_iter(team.clusters(caller).iter().map(|it| &it.name)),
    })
}

/// With the fields of `--format json` alone.
pub fn as_printed(run: &RunView) -> Value {
    let mut body = report::json(&run.state);
    if run.is_running {
        (body["resume"], body["next"]) = (Value::Null, json!([]));
    }
    body["status"] = json!(run.status());
    body
}

pub fn run(run: &RunView, standing: &Standing) -> Value {
    let (state, mut body) = (&run.state, as_printed(run));
    body["exit_code"] = json!(standing.exit_code());
    body["activity"] = json!(run.is_running.then_some(&run.progress));
    body["question"] = json!(run.question);
    body["plan"] = json!(state.waiting_plan().map(|it| json!({
        "plan_id": it.plan.id,
        "subject": it.plan.subject,
        "expires": it.plan.expires,
        "markdown": report::plan_for_approval(state, &it.plan.id),
        "cannot_approve": run.cannot_approve,
    })));
    body["may"] = json!(run.may);
    body
}

pub fn runbook(entry: &Entry) -> Value {
    let input = |it: &Input| {
        json!({
            "name": it.name, "description": it.description, "type": it.of.name(), "list": it.list,
            "required": it.required(), "default": it.default, "values": it.values,
            "pattern": it.pattern.as_ref().map(|(pattern, _)| pattern), "min": it.min, "max": it.max,
        })
    };
    json!({
        "name": entry.name,
        "description": entry.runbook.description,
        "may_change": entry.may_change,
        "inputs": Vec::from_iter(entry.inputs().map(input)),
    })
}

/// A team's own file may name hosts and other teams' things, so not everyone gets its text.
pub fn runbook_with_text(caller: &Caller, entry: &Entry) -> Value {
    let sources = &entry.runbook.sources;
    let is_open = library::built_in_text(&sources.entry).is_some()
        || caller.login.rights.allow(Right::View, Resource::Cluster);
    let mut body = runbook(entry);
    body["text"] = json!(sources.files.get(&sources.entry).filter(|_| is_open));
    body
}
