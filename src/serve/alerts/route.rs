//! `POST /alerts`: who may send them, and their way into the queue.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, ORIGIN, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::alert::Notification;
use super::grafana::Grafana;
use crate::host::clock::{Clock, SystemClock};
use crate::host::secret::Secret;
use crate::model::words::number;
use crate::serve::web::with_queue;
use crate::serve::{Level, Server, auth};

const BODY_LIMIT: usize = 4 * 1024 * 1024;
/// How many reasons for ignoring alerts one request may put into the log.
const MAX_REASONS: usize = 5;

type Refusal = (StatusCode, String);

pub(in crate::serve) async fn answer(
    State(server): State<Arc<Server>>,
    request: Request,
) -> Response {
    let (status, body) = receive(&server, request).await.map_or_else(
        |(status, error)| {
            server.log(
                Level::Warn,
                "request_refused",
                json!({ "status": status.as_u16(), "error": error }),
            );
            (status, json!({ "error": error }))
        },
        |counts| (StatusCode::OK, counts),
    );
    let mut response = (
        status,
        [("Content-Type", "application/json")],
        format!("{body}\n"),
    )
        .into_response();
    let outcome = match status {
        StatusCode::OK => "accepted",
        StatusCode::SERVICE_UNAVAILABLE => "unavailable",
        StatusCode::UNAUTHORIZED => {
            response
                .headers_mut()
                .insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            "unauthorized"
        }
        _ => "invalid",
    };
    server.metrics.requests.add(outcome, 1);
    response
}

async fn receive(server: &Arc<Server>, request: Request) -> Result<Value, Refusal> {
    let (head, body) = request.into_parts();
    let grafana = server.options.grafana.as_ref();
    let signer = grafana.filter(|_| Grafana::is_claimed_by(&head.headers));
    if signer.is_none() {
        check_sender(server, &head.headers)?;
    }
    let too_large = || {
        format!(
            "the body broke off or is over {} bytes; set `max_alerts`",
            number(BODY_LIMIT)
        )
    };
    let body = timeout(
        server.options.read_timeout,
        axum::body::to_bytes(body, BODY_LIMIT),
    )
    .await
    .map_err(|_| {
        (
            StatusCode::REQUEST_TIMEOUT,
            "the body did not arrive in time".to_owned(),
        )
    })?
    .map_err(|_| (StatusCode::PAYLOAD_TOO_LARGE, too_large()))?;
    if signer.is_some_and(|it| !it.has_signed(&head.headers, &body, SystemClock.now())) {
        let error =
            "Grafana's signature is wrong or too old; check the secret and the timestamp header";
        return Err((StatusCode::UNAUTHORIZED, error.into()));
    }
    let stored = with_queue(server, move |server| store(server, &body)).await;
    stored.map_err(|error| (StatusCode::SERVICE_UNAVAILABLE, error.to_string()))?
}

fn check_sender(server: &Server, headers: &HeaderMap) -> Result<(), Refusal> {
    let is_proxied = ["forwarded", "x-forwarded-for"]
        .iter()
        .any(|it| headers.contains_key(*it));
    let (status, error) = match &server.options.token {
        Some(token) if presents(headers, token) => return Ok(()),
        Some(_) => (
            StatusCode::UNAUTHORIZED,
            "send the token as a bearer token or as a Basic password",
        ),
        None if server.options.grafana.is_some() => {
            (StatusCode::UNAUTHORIZED, "Grafana's signature is missing")
        }
        // Any web page can make a browser post to loopback.
        None if headers.contains_key(ORIGIN) => (
            StatusCode::FORBIDDEN,
            "requests from a browser need a token",
        ),
        // The proxy that brings people to the pages must not open this route to them.
        None if is_proxied && server.team.is_some() => (
            StatusCode::FORBIDDEN,
            "requests through a proxy need a token",
        ),
        None => return Ok(()),
    };
    Err((status, error.into()))
}

fn store(server: &Server, body: &[u8]) -> Result<Value, Refusal> {
    let notification =
        Notification::parse(body).map_err(|cause| (StatusCode::BAD_REQUEST, cause.to_string()))?;
    let (mut usable, mut reasons) = (Vec::new(), Vec::new());
    for alert in &notification.alerts {
        match server.runner.subject(alert, &mut reasons) {
            Ok(subject) => usable.push((subject, alert)),
            Err(reason) => reasons.push(format!("an alert is ignored: {reason}")),
        }
    }
    if let Some(count @ 1..) = notification.truncated_alerts.as_u64() {
        reasons.insert(
            0,
            format!("the sender left out {}; raise `max_alerts`", number(count)),
        );
    }
    reasons.dedup();
    reasons.truncate(MAX_REASONS);
    // Alertmanager sends again after a 503, and not after a 429.
    let accepted = server
        .queue
        .accept(&usable, &notification.group(), SystemClock.now());
    accepted.map_err(|cause| (StatusCode::SERVICE_UNAVAILABLE, cause.to_string()))?;
    let ignored = notification.alerts.len() - usable.len();
    server.metrics.alerts.add("stored", usable.len());
    server.metrics.alerts.add("ignored", ignored);
    let counts = json!({ "stored": usable.len(), "ignored": ignored, "warnings": reasons });
    server.log(
        if reasons.is_empty() {
            Level::Info
        } else {
            Level::Warn
        },
        "alerts_received",
        counts.clone(),
    );
    Ok(counts)
}

fn presents(headers: &HeaderMap, token: &Secret) -> bool {
    let given = || {
        let (scheme, credentials) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        if scheme.eq_ignore_ascii_case("basic") {
            let pair = String::from_utf8(BASE64_STANDARD.decode(credentials.trim()).ok()?).ok()?;
            return Some(pair.split_once(':')?.1.to_owned());
        }
        scheme
            .eq_ignore_ascii_case("bearer")
            .then(|| credentials.trim().to_owned())
    };
    given().is_some_and(|given| auth::is_same(&given, token.expose()))
}
