//! The JSON API. `openapi.yaml` describes each of its routes.

mod bodies;
pub mod screen;

use std::sync::Arc;

use axum::http::StatusCode;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, LOCATION, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::auth::Caller;
use super::call::{Call, Route};
use super::team::{ListQuery, Refusal, Reply, Team, UndoFlags};
use crate::model::words::printable_json;
use crate::report::{self, pictures};

const OPENAPI: &str = include_str!("openapi.yaml");
const IDEMPOTENCY_KEY: &str = "idempotency-key";

type Answer = Result<Response, Refusal>;

pub static ROUTES: [Route; 28] = [
    Route::get("/api/v1/openapi.json", openapi),
    Route::post("/api/v1/login", begin_login),
    Route::post("/api/v1/login/token", finish_login),
    Route::post("/api/v1/logout", log_out),
    Route::get("/api/v1/me", me),
    Route::get("/api/v1/incidents", incidents),
    Route::get("/api/v1/incidents/{id}", incident),
    Route::get("/api/v1/incidents/{id}/lookup", look_up_incident),
    Route::get("/api/v1/incidents/{id}/report", incident_report),
    Route::get("/api/v1/incidents/{id}/postmortem", postmortem),
    Route::post("/api/v1/incidents/{id}/notes", note_on_incident),
    Route::post("/api/v1/incidents/{id}/close", close),
    Route::get("/api/v1/runs", runs),
    Route::post("/api/v1/runs", start),
    Route::get("/api/v1/runs/{id}", run),
    Route::get("/api/v1/runs/{id}/lookup", look_up_run),
    Route::get("/api/v1/runs/{id}/screen", run_screen),
    Route::get("/api/v1/runs/{id}/report", run_report),
    Route::post("/api/v1/runs/{id}/approve", approve),
    Route::post("/api/v1/runs/{id}/decline", decline),
    Route::post("/api/v1/runs/{id}/answer", answer),
    Route::post("/api/v1/runs/{id}/resume", resume),
    Route::post("/api/v1/runs/{id}/undo", undo),
    Route::post("/api/v1/runs/{id}/notes", note_on_run),
    Route::post("/api/v1/runs/{id}/deliver", deliver),
    Route::get("/api/v1/runbooks", runbooks),
    Route::get("/api/v1/runbooks/{id}", runbook),
    Route::get("/api/v1/groups", groups),
];

/// Each POST about a run or an incident takes some of these.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Said {
    plan_id: Option<String>,
    step: Option<String>,
    answer: Option<Value>,
    text: Option<String>,
    reason: Option<String>,
    wait: Option<String>,
    #[serde(default)]
    allow_loss: bool,
    device_code: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Sought {
    #[serde(default)]
    changed: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Shown {
    document: Option<screen::Form>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wanted {
    #[serde(default)]
    format: Format,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Format {
    #[default]
    Markdown,
    Html,
    /// Markdown in the order that suits a terminal.
    Terminal,
}

pub fn refuse(_: &Team, _: &Call, refusal: Refusal) -> Response {
    let mut body = json!({ "error": refusal.to_string() });
    if let Refusal::Invalid { fields, .. } = &refusal {
        let fields = fields
            .iter()
            .map(|(name, fault)| (name.clone(), json!(fault)));
        body["fields"] = Map::from_iter(fields).into();
    }
    let challenge = matches!(refusal, Refusal::NoLogin).then_some([(WWW_AUTHENTICATE, "Bearer")]);
    (refusal.status(), challenge, as_json(&body)).into_response()
}

fn as_json(value: &Value) -> Response {
    let text = printable_json(&format!("{value}\n"));
    ([(CONTENT_TYPE, "application/json")], text).into_response()
}

fn accepted(run: &str) -> Answer {
    let location = [(LOCATION, format!("/api/v1/runs/{run}"))];
    Ok((
        StatusCode::ACCEPTED,
        location,
        as_json(&json!({ "run": run })),
    )
        .into_response())
}

fn document(
    call: &Call,
    markdown: impl FnOnce(Format) -> String,
    html: impl FnOnce() -> String,
) -> Answer {
    Ok(match call.query::<Wanted>()?.format {
        Format::Html => {
            // The page carries its own styles, so that it can be saved.
            let policy =
                "default-src 'none'; style-src 'unsafe-inline'; sandbox; frame-ancestors 'none'";
            let headers = [
                (CONTENT_TYPE, "text/html; charset=utf-8"),
                (CONTENT_SECURITY_POLICY, policy),
            ];
            (headers, html()).into_response()
        }
        format => (
            [(CONTENT_TYPE, "text/markdown; charset=utf-8")],
            markdown(format),
        )
            .into_response(),
    })
}

fn required<T>(name: &str, value: Option<T>) -> Result<T, Refusal> {
    value.ok_or_else(|| Refusal::invalid(format!("the body needs `{name}`")))
}

/// With an idempotency key, a request that is sent again is answered as before and not done again.
fn once(
    team: &Team,
    caller: &Caller,
    call: &Call,
    work: impl FnOnce() -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    let request = json!([call.uri.path(), String::from_utf8_lossy(&call.body)]);
    let work = || work().map(|()| call.name.clone());
    team.once(caller, call.header(IDEMPOTENCY_KEY), &request, work)
        .map(drop)
}

fn openapi(_: &Arc<Team>, _: &Call) -> Answer {
    let document = serde_yaml::from_str(OPENAPI);
    Ok(as_json(&document.map_err(|error| {
        Refusal::Unavailable(error.to_string())
    })?))
}

fn begin_login(team: &Arc<Team>, _: &Call) -> Answer {
    Ok(as_json(&team.auth.begin_device_login()?))
}

fn finish_login(team: &Arc<Team>, call: &Call) -> Answer {
    let code = required("device_code", call.json::<Said>()?.device_code)?;
    Ok(as_json(
        &team.auth.finish_device_login(team.store(), &code)?,
    ))
}

fn log_out(team: &Arc<Team>, call: &Call) -> Answer {
    team.caller(call)?;
    team.auth.log_out(team.store(), call)?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

fn me(team: &Arc<Team>, call: &Call) -> Answer {
    Ok(as_json(&bodies::caller(team, &team.caller(call)?)))
}

fn incidents(team: &Arc<Team>, call: &Call) -> Answer {
    let page = team.incidents(&team.caller(call)?, &call.query()?)?;
    Ok(as_json(&bodies::page(
        "incidents",
        &page,
        report::incident::json,
    )))
}

fn incident(team: &Arc<Team>, call: &Call) -> Answer {
    let incident = team.stored_incident(&team.caller(call)?, &call.name)?;
    Ok(as_json(&report::incident::json(&incident)))
}

fn look_up_incident(team: &Arc<Team>, call: &Call) -> Answer {
    let id = team.look_up_incident(&team.caller(call)?, &call.name)?;
    Ok(as_json(&json!({ "incident": id })))
}

fn incident_report(team: &Arc<Team>, call: &Call) -> Answer {
    let overview = report::incident::overview(&team.story(&team.caller(call)?, &call.name)?);
    document(
        call,
        |_| overview.clone(),
        || pictures::html_page(&overview, &[]),
    )
}

fn postmortem(team: &Arc<Team>, call: &Call) -> Answer {
    let draft = team.postmortem(&team.caller(call)?, &call.name)?;
    document(call, |_| draft.markdown.clone(), || draft.html())
}

fn note_on_incident(team: &Arc<Team>, call: &Call) -> Answer {
    let (caller, text) = (team.caller(call)?, call.json::<Said>()?.text);
    once(team, &caller, call, || {
        team.add_incident_note(&caller, &call.name, &required("text", text)?)
    })?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

fn close(team: &Arc<Team>, call: &Call) -> Answer {
    let (caller, said) = (team.caller(call)?, call.json::<Said>()?);
    team.close_incident(&caller, &call.name, said.reason.as_deref())?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

fn runs(team: &Arc<Team>, call: &Call) -> Answer {
    let page = team.runs(&team.caller(call)?, &call.query()?)?;
    Ok(as_json(&bodies::page("runs", &page, |run| json!(run))))
}

fn start(team: &Arc<Team>, call: &Call) -> Answer {
    accepted(&team.start(
        &team.caller(call)?,
        &call.json()?,
        call.header(IDEMPOTENCY_KEY),
    )?)
}

fn run(team: &Arc<Team>, call: &Call) -> Answer {
    let run = team.run(&team.caller(call)?, &call.name)?;
    Ok(as_json(&bodies::run(&run, &team.standing(&run)?)))
}

fn look_up_run(team: &Arc<Team>, call: &Call) -> Answer {
    let (caller, sought) = (team.caller(call)?, call.query::<Sought>()?);
    let id = team.look_up_run(&caller, &call.name, sought.changed)?;
    Ok(as_json(&json!({ "run": id })))
}

fn run_screen(team: &Arc<Team>, call: &Call) -> Answer {
    let run = team.run(&team.caller(call)?, &call.name)?;
    let form = call.query::<Shown>()?.document;
    Ok(as_json(&json!(screen::of(team, run, form)?)))
}

fn run_report(team: &Arc<Team>, call: &Call) -> Answer {
    let run = team.run(&team.caller(call)?, &call.name)?;
    let markdown = |format| match format {
        Format::Terminal if !run.is_running => report::render_for_terminal(&run.state),
        _ => run.report().markdown,
    };
    document(call, markdown, || {
        report::html_of(&run.state, &run.report())
    })
}

fn reply(
    team: &Arc<Team>,
    call: &Call,
    reply: impl FnOnce(Said) -> Result<Reply, Refusal>,
) -> Answer {
    let (caller, mut said) = (team.caller(call)?, call.json::<Said>()?);
    let reason = said.reason.take();
    once(team, &caller, call, || {
        team.reply(&caller, &call.name, reply(said)?, reason.as_deref())
    })?;
    accepted(&call.name)
}

fn approve(team: &Arc<Team>, call: &Call) -> Answer {
    reply(team, call, |said| {
        required("plan_id", said.plan_id).map(|plan_id| Reply::Approve { plan_id })
    })
}

fn decline(team: &Arc<Team>, call: &Call) -> Answer {
    reply(team, call, |Said { plan_id, .. }| {
        Ok(Reply::Decline { plan_id })
    })
}

fn answer(team: &Arc<Team>, call: &Call) -> Answer {
    reply(team, call, |Said { step, answer, .. }| {
        let answer = match required("answer", answer)? {
            Value::String(text) => text,
            other => other.to_string(),
        };
        Ok(Reply::Answer { step, answer })
    })
}

fn resume(team: &Arc<Team>, call: &Call) -> Answer {
    reply(team, call, |_| Ok(Reply::Resume))
}

fn undo(team: &Arc<Team>, call: &Call) -> Answer {
    let (caller, said) = (team.caller(call)?, call.json::<Said>()?);
    let key = call.header(IDEMPOTENCY_KEY);
    let flags = UndoFlags {
        wait: said.wait,
        allow_loss: said.allow_loss,
    };
    accepted(&team.undo(&caller, &call.name, &flags, said.reason.as_deref(), key)?)
}

fn note_on_run(team: &Arc<Team>, call: &Call) -> Answer {
    let (caller, text) = (team.caller(call)?, call.json::<Said>()?.text);
    once(team, &caller, call, || {
        team.add_run_note(&caller, &call.name, &required("text", text)?)
    })?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

fn deliver(team: &Arc<Team>, call: &Call) -> Answer {
    let (posted, is_pending) = team.deliver(&team.caller(call)?, &call.name)?;
    Ok(as_json(&json!({ "posted": posted, "pending": is_pending })))
}

fn runbook(team: &Arc<Team>, call: &Call) -> Answer {
    let caller = team.caller(call)?;
    let entry = team.runbook(&caller, &call.name)?;
    Ok(as_json(&bodies::runbook_with_text(&caller, entry)))
}

fn runbooks(team: &Arc<Team>, call: &Call) -> Answer {
    let entries = team.catalogue(&team.caller(call)?).into_iter();
    let runbooks = Vec::from_iter(entries.map(bodies::runbook));
    Ok(as_json(&json!({ "format": 1, "runbooks": runbooks })))
}

fn groups(team: &Arc<Team>, call: &Call) -> Answer {
    let (caller, query) = (team.caller(call)?, call.query::<ListQuery>()?);
    Ok(as_json(&json!(team.groups(
        &caller,
        Some(&query.cluster),
        &query.q
    )?)))
}
