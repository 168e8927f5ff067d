//! Listens, and hands each request to its route, with every read bounded.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::sync::Semaphore;
use tokio::task::JoinError;
use tokio::time::{sleep, timeout};

use super::{Server, alerts, api, call, pages};
use crate::host::interrupt::{Interrupt, POLL};
use crate::host::runtime::unblock;

const MAX_CONNECTIONS: u32 = 256;
/// Also ends a client that does not read its answer.
const MAX_CONNECTION_TIME: Duration = Duration::from_secs(120);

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
        .route("/alerts", post(alerts::route::answer))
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
pub(super) async fn with_queue<T: Send + 'static>(
    server: &Arc<Server>,
    work: impl FnOnce(&Server) -> T + Send + 'static,
) -> Result<T, JoinError> {
    let (turn, server) = (
        Arc::clone(&server.requests).lock_owned().await,
        Arc::clone(server),
    );
    unblock(move || (work(&server), drop(turn)).0).await
}
