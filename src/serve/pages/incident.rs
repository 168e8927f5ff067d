//! One incident: what is wrong, the one thing to do, and the story so far.

use std::sync::Arc;

use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use serde_json::{Value, json};

use super::layout::Visit;
use super::runbooks::form_link;
use super::{Answer, briefs, markup};
use crate::diagnosis::remedy::{kind_to_fix, usual};
use crate::journal::{Change, Event, RunState};
use crate::model::time::Timestamp;
use crate::report;
use crate::report::pictures::Chart;
use crate::serve::TRIAGE;
use crate::serve::auth::Caller;
use crate::serve::call::Call;
use crate::serve::team::{IncidentView, RunView, Team};

const MAX_EVENTS: usize = 50;

pub fn show(team: &Arc<Team>, call: &Call) -> Answer {
    let caller = team.caller(call)?;
    render(&Visit::of(team, call, &caller), &caller)
}

pub fn render(visit: &Visit, caller: &Caller) -> Answer {
    let view = visit.team.incident(caller, &visit.call.name)?;
    let (incident, group) = (&view.incident, view.incident.subject.group());
    let found_by = incident.trouble.as_ref().map(|it| &it.run);
    let found_by = (view.runs.iter()).find(|it| Some(&it.state.start.run) == found_by);
    let cause = found_by.and_then(|it| it.state.diagnoses.get(group.as_ref()?));
    // A run that went on to fix it keeps only its last diagnosis.
    let cause = cause.filter(|it| Some(it.cause()) == incident.trouble.as_ref().map(|it| it.cause));
    let last = view.runs.last().map(|it| &it.state.start.run);
    let pending = (view.runs.iter().rev())
        .filter(|it| needs_attention(it, Some(&it.state.start.run) == last));
    let (events, earlier) = story(&view);
    let start = |runbook: &str| {
        let inputs = group.iter().map(|it| ("group", it));
        form_link(runbook, &[("incident", incident.id.as_str())], inputs)
    };
    let mut facts = report::incident::facts(incident);
    facts.retain(|it| it.label != "Cause");
    let values = json!({
        "incident": briefs::incident(incident),
        "doubt": cause.and_then(report::certainty),
        "evidence": cause.and_then(|it| Some(&it.headline()?.evidence)),
        "look": group.as_ref().and_then(|group| latest_look(&view, group)),
        "pending": Vec::from_iter(pending.map(briefs::run)),
        "last_run": view.runs.last().map(briefs::run),
        "fix": group.as_ref().map(|_| start("fix")),
        "look_again": start(if group.is_some() { TRIAGE } else { "cluster-health" }),
        "may_propose": view.may_propose,
        "may_note": view.may_note,
        "facts": facts,
        "events": events,
        "earlier_events": earlier,
        "runs_left_out": view.left_out,
    });
    visit.render("incident", values)
}

/// An old triage that failed is only history. Stopped consumers and an unsettled write never are.
fn needs_attention(run: &RunView, is_last: bool) -> bool {
    let state = &run.state;
    let is_open = !state.is_over() && state.undone_by.is_none();
    let is_unsettled = state.owes_restart() || state.change() > Change::Applied;
    let waits = state.waiting().is_some() && !run.has_expired();
    run.is_running || is_open && (is_last || waits || is_unsettled)
}

/// The newest diagnosis of the group, with its chart and its remedy.
fn latest_look(view: &IncidentView, group: &str) -> Option<Value> {
    let states = view.runs.iter().map(|it| &it.state);
    let looks = states.filter_map(|it| Some((it.diagnosed_at.get(group)?, it)));
    let mut looks = Vec::from_iter(looks);
    looks.sort_by_key(|(at, _)| **at);
    let &(at, state) = looks.last()?;
    let diagnosis = state.diagnoses.get(group)?;
    // The incident knows the verdict of a later run that the caller may not view.
    let later = view.incident.latest.filter(|it| it.at > *at);
    let (action, statement) = usual(later.map_or(kind_to_fix(diagnosis), |it| it.verdict));
    let chart = |(_, it): &(&Timestamp, &RunState)| {
        Chart::lag_figure(it.evidence.get(group)?, it.diagnoses.get(group))
    };
    Some(json!({
        "at": at,
        "run": state.start.run,
        "later": later,
        "is_outdated": view.runs.iter().any(|it| has_written_since(&it.state, later.map_or(*at, |it| it.at))),
        "facts": report::facts_of_group(state, group),
        "chart_html": looks.iter().rev().find_map(chart),
        "summary": diagnosis.headline().map(|it| &it.summary),
        "action": action,
        "plans": action.plans(),
        "statement": statement,
        "avoid": diagnosis.headline().and_then(|it| it.avoid.as_ref()).filter(|_| later.is_none()),
    }))
}

fn has_written_since(state: &RunState, since: Timestamp) -> bool {
    let mut events = state.timeline.iter();
    events.any(|(at, event)| {
        matches!(event, Event::WriteBegun { .. })
            && (*at > since || *at == since && !state.is_diagnosed_since_write)
    })
}

/// The latest events, the oldest first, and how many came before them.
fn story(view: &IncidentView) -> (Vec<Value>, usize) {
    let told = |(at, text): (Timestamp, String)| (at, json!({ "at": at, "text": text }));
    let mut events = Vec::new();
    for run in &view.runs {
        let at = run.state.started;
        events.push((at, json!({ "at": at, "run": briefs::run(run) })));
        events.extend(briefs::notes(&run.state).map(told));
    }
    events.extend(report::incident::events(&view.incident).map(told));
    events.sort_by_key(|(at, _)| *at);
    let earlier = events.len().saturating_sub(MAX_EVENTS);
    let latest = events.into_iter().skip(earlier);
    (latest.map(|(_, it)| it).collect(), earlier)
}

pub fn postmortem(team: &Arc<Team>, call: &Call) -> Answer {
    let caller = team.caller(call)?;
    let mut draft = team.postmortem(&caller, &call.name)?;
    let html = markup::part(&draft.markdown, 0, &mut draft.charts);
    let values = json!({ "id": call.name, "draft_html": html });
    Visit::of(team, call, &caller).render("postmortem", values)
}

pub fn postmortem_markdown(team: &Arc<Team>, call: &Call) -> Answer {
    let draft = team.postmortem(&team.caller(call)?, &call.name)?;
    download(call, ("text/markdown", "md"), draft.markdown)
}

pub fn postmortem_html(team: &Arc<Team>, call: &Call) -> Answer {
    let draft = team.postmortem(&team.caller(call)?, &call.name)?;
    download(call, ("text/html", "html"), draft.html())
}

/// The incident was found, so its id is plain.
fn download(call: &Call, (kind, ending): (&str, &str), text: String) -> Answer {
    let name = format!("postmortem-{}.{ending}", call.name);
    let headers = [
        (CONTENT_TYPE, format!("{kind}; charset=utf-8")),
        (
            CONTENT_DISPOSITION,
            format!("attachment; filename=\"{name}\""),
        ),
    ];
    Ok((headers, text).into_response())
}
