//! The way in and out: at the provider, or by a part of the demonstration.

use std::sync::Arc;

use axum::http::header::SET_COOKIE;
use axum::response::{AppendHeaders, IntoResponse};
use serde_json::json;

use super::Answer;
use super::form::Form;
use super::layout::Visit;
use crate::serve::auth::Redirect;
use crate::serve::call::Call;
use crate::serve::team::Team;

pub fn begin(team: &Arc<Team>, call: &Call) -> Answer {
    let form = Form::of(call);
    let next = form.get("next").unwrap_or("/");
    match team.auth.is_demonstration() {
        true => Visit::anonymous(team, call).render("roles", json!({ "next": next })),
        false => follow(team.auth.begin_login(next)?),
    }
}

pub fn finish(team: &Arc<Team>, call: &Call) -> Answer {
    follow(team.auth.finish_login(team.store(), call)?)
}

pub fn play(team: &Arc<Team>, call: &Call) -> Answer {
    let form = Form::of(call);
    let (part, next) = (form.get("part"), form.get("next").unwrap_or("/"));
    follow(
        team.auth
            .play(team.store(), part.unwrap_or_default(), next)?,
    )
}

/// It does not lead to the login, since the provider would let the same person straight back in.
pub fn log_out(team: &Arc<Team>, call: &Call) -> Answer {
    team.caller(call)?;
    let cookies = team.auth.log_out(team.store(), call)?;
    let to = "/logout".into();
    follow(Redirect { to, cookies })
}

pub fn logged_out(team: &Arc<Team>, call: &Call) -> Answer {
    let caller = team.caller(call).ok();
    let visit = Visit {
        caller: caller.as_ref(),
        ..Visit::anonymous(team, call)
    };
    let kind = caller.as_ref().map_or("logged_out", |_| "logged_in");
    visit.render("problem", json!({ "kind": kind }))
}

fn follow(Redirect { to, cookies }: Redirect) -> Answer {
    let cookies = AppendHeaders(cookies.into_iter().map(|it| (SET_COOKIE, it)));
    Ok((cookies, axum::response::Redirect::to(&to)).into_response())
}
