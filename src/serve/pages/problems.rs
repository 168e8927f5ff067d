//! What is shown in place of a page.

use std::sync::Arc;

use axum::http::header::{ACCEPT, AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use serde_json::json;

use super::Answer;
use super::form::{link, page_of};
use super::layout::Visit;
use crate::serve::call::{Call, NO_SUCH_PATH};
use crate::serve::team::{Refusal, Team};

pub fn refuse(team: &Team, call: &Call, refusal: Refusal) -> Response {
    let can_log_in = team.auth.public_url().is_some() || team.auth.is_demonstration();
    let has_no_login = matches!(refusal, Refusal::NoLogin);
    let login = link("/login", [("next", page_of(call))]);
    if has_no_login && can_log_in && can_follow_to_login(call) {
        return Redirect::to(&login).into_response();
    }
    // A form that was refused for its CSRF token still comes from someone.
    let look = Call {
        method: Method::GET,
        ..call.clone()
    };
    let caller = match refusal {
        Refusal::NoLogin | Refusal::Unavailable(_) => None,
        _ => team.caller(&look).ok(),
    };
    let kind = match &refusal {
        Refusal::NoLogin if can_log_in => "no_login",
        Refusal::NoLogin => "no_provider",
        Refusal::Unavailable(_) => "unavailable",
        _ if call.uri.path().starts_with("/login") => "login_failed",
        Refusal::Forbidden(_) => "forbidden",
        Refusal::NotFound => "not_found",
        Refusal::Upstream(_) => "upstream",
        _ => "refused",
    };
    let visit = Visit {
        caller: caller.as_ref(),
        ..Visit::anonymous(team, call).refused(&refusal)
    };
    let was_sent = call.method == Method::POST;
    let values = json!({ "kind": kind, "login": login, "was_sent": was_sent });
    let plain = |_| (refusal.status(), format!("{refusal}\n")).into_response();
    let challenge = has_no_login.then_some([(WWW_AUTHENTICATE, "Bearer")]);
    (
        challenge,
        visit.render("problem", values).unwrap_or_else(plain),
    )
        .into_response()
}

pub fn unknown_path(_: &Arc<Team>, call: &Call) -> Answer {
    match is_browser(call) {
        true => Err(Refusal::NotFound),
        false => Ok((StatusCode::NOT_FOUND, NO_SUCH_PATH).into_response()),
    }
}

fn is_browser(call: &Call) -> bool {
    let wants_html = call
        .header(ACCEPT)
        .is_some_and(|it| it.contains("text/html"));
    wants_html && call.header(AUTHORIZATION).is_none()
}

/// The content security policy lets no form, not even a search, lead on to the provider.
fn can_follow_to_login(call: &Call) -> bool {
    let may_be_search =
        call.uri.query().is_some() && call.header("sec-fetch-site") == Some("same-origin");
    call.method == Method::GET && is_browser(call) && !may_be_search
}
