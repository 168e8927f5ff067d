//! The HTTP side: `/alerts`, `/healthz` and `/metrics`, with every read bounded.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, ORIGIN, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::task::JoinError;
use tokio::time::{sleep, timeout};

use super::alert::Notification;
use super::{Grafana, Level, Server, api, auth, call, pages};
use crate::host::clock::{Clock, SystemClock};
use crate::host::interrupt::{Interrupt, POLL};
use crate::host::runtime::unblock;
use crate::host::secret::Secret;
use crate::model::words::number;

const BODY_LIMIT: usize = 4 * 1024 * 1024;
const MAX_CONNECTIONS: u32 = 256;
/// Also ends a client that does not read its answer.
const MAX_CONNECTION_TIME: Duration = Duration::from_secs(120);
/// How many reasons for ignoring alerts one request may put into the log.
const MAX_REASONS: usize = 5;

type Refusal = (StatusCode, String);

/// Returns once `stop` is raised and the open requests are answered.
pub async fn listen(
    listener: std::net::TcpListener,
    server: Arc<Server>,
    stop: &Interrupt,
) -> std::io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?;
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(server.options.read_timeout)
        .keep_alive(false);
    let routes = Router::new()
        .route("/alerts", post(alerts))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(super::readiness::route))
        .route("/metrics", get(metrics))
        .fallback(async || (StatusCode::NOT_FOUND, call::NO_SUCH_PATH))
        .with_state(Arc::clone(&server));
    let within = server.options.read_timeout;
    let routes = server.team.iter().fold(routes, |routes, team| {
        routes
            .merge(call::router(team, &api::ROUTES, api::refuse, within))
            .merge(call::router(team, &pages::ROUTES, pages::refuse, within))
            .fallback_service(call::fallback(team, &pages::OTHER, pages::refuse, within))
    });
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS as usize));
    while stop.check().is_ok() {
        let next = async {
            Some((
                Arc::clone(&places).acquire_owned().await.ok()?,
                listener.accept().await.ok()?,
            ))
        };
        match timeout(POLL, next).await {
            Ok(Some((place, (stream, _)))) => {
                let (http, tls) = (http.clone(), server.options.tls.clone());
                let service = TowerToHyperService::new(routes.clone());
                let connection = async move {
                    let Some(tls) = tls else {
                        return http
                            .serve_connection(TokioIo::new(stream), service)
                            .await
                            .ok();
                    };
                    let stream = timeout(within, tls.accept(stream)).await.ok()??;
                    http.serve_connection(TokioIo::new(stream), service)
                        .await
                        .ok()
                };
                tokio::spawn(async move {
                    (timeout(MAX_CONNECTION_TIME, connection).await, drop(place))
                });
            }
            // Out of file descriptors, most likely; some will come free.
            Ok(None) => sleep(POLL).await,
            Err(_) => {}
        }
    }
    drop(listener);
    let _ = timeout(
        server.options.read_timeout,
        places.acquire_many(MAX_CONNECTIONS),
    )
    .await;
    Ok(())
}

async fn metrics(State(server): State<Arc<Server>>) -> Result<String, StatusCode> {
    let text = with_queue(&server, |server| server.metrics.render(server)).await;
    text.ok()
        .and_then(Result::ok)
        .ok_or(StatusCode::INTERNAL_SERVER_ERROR)
}

/// One request at a time: each takes the queue's lock, so more threads would only wait.
async fn with_queue<T: Send + 'static>(
    server: &Arc<Server>,
    work: impl FnOnce(&Server) -> T + Send + 'static,
) -> Result<T, JoinError> {
    let (turn, server) = (
        Arc::clone(&server.requests).lock_owned().await,
        Arc::clone(server),
    );
    unblock(move || (work(&server), drop(turn)).0).await
}

async fn alerts(State(server): State<Arc<Server>>, request: Request) -> Response {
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
