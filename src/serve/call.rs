//! A request to the pages or the API, read whole, and the tables of routes that answer one.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{Query, RawPathParams, Request};
use axum::http::header::{self, AsHeaderName};
use axum::http::{HeaderMap, HeaderValue, Method, Uri};
use axum::response::Response;
use axum::routing::{MethodFilter, MethodRouter, any, on};
use cookie::Cookie;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::time::timeout;

use super::Level;
use super::team::{Refusal, Team};
use crate::host::runtime::unblock;
use crate::model::words::printable;

pub const NO_SUCH_PATH: &str = "alerts go to POST /alerts\n";
pub const BODY_LIMIT: usize = 256 * 1024;

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; \
    img-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'";

#[derive(Clone)]
pub struct Call {
    pub method: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    /// What stands for the `{…}` in the route's path, if it has one.
    pub name: String,
    pub body: Bytes,
}

pub struct Route {
    pub method: Method,
    pub path: &'static str,
    /// It runs on a thread that may block.
    pub answer: fn(&Arc<Team>, &Call) -> Result<Response, Refusal>,
}

pub type Refuse = fn(&Team, &Call, Refusal) -> Response;

impl Route {
    pub const fn get(
        path: &'static str,
        answer: fn(&Arc<Team>, &Call) -> Result<Response, Refusal>,
    ) -> Self {
        let method = Method::GET;
        Self {
            method,
            path,
            answer,
        }
    }

    pub const fn post(
        path: &'static str,
        answer: fn(&Arc<Team>, &Call) -> Result<Response, Refusal>,
    ) -> Self {
        let method = Method::POST;
        Self {
            method,
            path,
            answer,
        }
    }
}

impl Call {
    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn cookie(&self, name: &str) -> Option<String> {
        let lines = self.headers.get_all(header::COOKIE).into_iter();
        let lines = lines.filter_map(|line| line.to_str().ok());
        let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
        cookies
            .find(|it| it.name() == name)
            .map(|it| it.value().to_owned())
    }

    pub fn query<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        let query = Query::try_from_uri(&self.uri);
        query
            .map(|it| it.0)
            .map_err(|error| Refusal::invalid(printable(&error.body_text())))
    }

    /// No body reads as `{}`.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        let body: &[u8] = if self.body.is_empty() {
            b"{}"
        } else {
            &self.body
        };
        serde_json::from_slice(body).map_err(|error| {
            Refusal::invalid(printable(&format!("the body does not fit: {error}")))
        })
    }

    /// The first field of that name in the body of a form.
    pub fn field(&self, name: &str) -> Option<String> {
        let mut fields = url::form_urlencoded::parse(&self.body);
        fields
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.into_owned())
    }
}

pub fn router(
    team: &Arc<Team>,
    routes: &'static [Route],
    refuse: Refuse,
    within: Duration,
) -> Router {
    routes.iter().fold(Router::new(), |router, route| {
        let team = Arc::clone(team);
        let method = match route.method {
            Method::POST => MethodFilter::POST,
            _ => MethodFilter::GET,
        };
        let handler = move |names: RawPathParams, request: Request| {
            let name = names
                .iter()
                .next()
                .map_or_else(String::new, |(_, it)| it.to_owned());
            answer(team, route, refuse, name, request, within)
        };
        router.route(route.path, on(method, handler))
    })
}

/// For every path that no table has.
pub fn fallback(
    team: &Arc<Team>,
    route: &'static Route,
    refuse: Refuse,
    within: Duration,
) -> MethodRouter {
    let team = Arc::clone(team);
    any(move |request: Request| answer(team, route, refuse, String::new(), request, within))
}

async fn answer(
    team: Arc<Team>,
    route: &'static Route,
    refuse: Refuse,
    name: String,
    request: Request,
    within: Duration,
) -> Response {
    let (head, body) = request.into_parts();
    let body = timeout(within, axum::body::to_bytes(body, BODY_LIMIT)).await;
    let body = body.ok().and_then(Result::ok);
    let is_whole = body.is_some();
    let call = Call {
        method: head.method,
        uri: head.uri,
        headers: head.headers,
        name,
        body: body.unwrap_or_default(),
    };
    let is_secure = team.auth.is_secure();
    let answered = unblock(move || {
        let answered = match is_whole {
            true => (route.answer)(&team, &call),
            false => Err(Refusal::TooLarge),
        };
        answered.unwrap_or_else(|refusal| {
            if let Refusal::Unavailable(error) = &refusal {
                let fields = json!({ "route": route.path, "error": error });
                team.log(Level::Error, "request_failed", fields);
            }
            refuse(&team, &call, refusal)
        })
    });
    let crashed = || {
        axum::response::IntoResponse::into_response(axum::http::StatusCode::INTERNAL_SERVER_ERROR)
    };
    guarded(answered.await.unwrap_or_else(|_| crashed()), is_secure)
}

/// A route may set any of these itself.
fn guarded(mut response: Response, is_secure: bool) -> Response {
    let usual = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    let strict = is_secure.then_some((header::STRICT_TRANSPORT_SECURITY, "max-age=31536000"));
    for (name, value) in usual.into_iter().chain(strict) {
        let headers = response.headers_mut();
        headers
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    response
}
