//! HTTP requests with a deadline. No redirect is followed, and no error holds the URL, which may be a secret.

use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::Client;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
pub use reqwest::{Method, Url};

use super::interrupt::{Interrupt, POLL};
use super::secret::Secret;
use crate::model::time::spell_duration;
use crate::model::words::{code, number, printable};

pub const RESPONSE_LIMIT: usize = 16 * 1024 * 1024;
/// What stands in a secret's place.
pub const HIDDEN: &str = "[secret]";
const LONGEST_EXCERPT: usize = 200;

/// It has no `Debug`, since its URL, headers and body can all hold secrets.
#[derive(Clone)]
pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: Vec<Header>,
    pub body: String,
    /// The most bytes that the answer may have.
    pub response_limit: usize,
}

#[derive(Clone)]
pub struct Header {
    pub name: String,
    pub value: String,
    pub secret: bool,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The request cannot be sent as it is.
    #[error("{0}")]
    Invalid(String),
    /// The server cannot have acted on it.
    #[error("cannot connect: {0}")]
    Unreached(String),
    /// The server may have acted on it.
    #[error("{0}")]
    Unanswered(String),
    #[error("interrupted")]
    Interrupted,
}

/// The error leaves the text out.
pub fn parse_url(text: &str) -> Result<Url, String> {
    match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Err(cause) if text.contains("://") => Err(format!("the URL is not valid: {cause}")),
        _ => Err("the URL must start with `http://` or `https://`".into()),
    }
}

/// Scheme, host and port: the part of a URL that is safe to print.
pub fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// The start of an answer, to follow its status line. A page of HTML is left out.
pub fn excerpt(body: &str) -> String {
    match body.trim() {
        page if page.is_empty() || page.starts_with('<') => String::new(),
        text => format!(": {}", code(text.chars().take(LONGEST_EXCERPT).collect::<String>())),
    }
}

impl Request {
    pub fn new(method: Method, url: Url) -> Self {
        Self { method, url, headers: Vec::new(), body: String::new(), response_limit: RESPONSE_LIMIT }
    }

    /// Replaces an earlier header of that name.
    pub fn header(self, name: &str, value: &str) -> Self {
        self.set(name, value, false)
    }

    pub fn secret_header(self, name: &str, value: &Secret) -> Self {
        self.set(name, value.expose(), true)
    }

    /// `scheme` is the text before the token, such as `"Bearer "`.
    pub fn authorization(self, scheme: &str, token: &Secret) -> Self {
        self.set("Authorization", &format!("{scheme}{}", token.expose()), true)
    }

    pub fn basic_auth(self, user: &str, password: &Secret) -> Self {
        self.authorization("Basic ", &Secret::new(BASE64_STANDARD.encode(format!("{user}:{}", password.expose()))))
    }

    pub fn json(mut self, body: &serde_json::Value) -> Self {
        self.body = body.to_string();
        self.header("Content-Type", "application/json")
    }

    pub fn form(mut self, fields: &[(&str, &str)]) -> Self {
        let mut encoder = self.url.clone();
        encoder.query_pairs_mut().clear().extend_pairs(fields);
        self.body = encoder.query().unwrap_or_default().to_owned();
        self.header("Content-Type", "application/x-www-form-urlencoded")
    }

    fn set(mut self, name: &str, value: &str, secret: bool) -> Self {
        self.headers.retain(|header| !header.name.eq_ignore_ascii_case(name));
        self.headers.push(Header { name: name.to_owned(), value: value.to_owned(), secret });
        self
    }

    /// Servers echo what they were sent. This takes the secret headers and `more` out of an answer.
    pub fn without_secrets(&self, answer: &str, more: &[String]) -> String {
        let in_headers = self.headers.iter().filter(|header| header.secret).map(|header| &header.value);
        let tokens =
            in_headers.chain(more).filter_map(|text| text.rsplit(' ').next()).filter(|token| !token.is_empty());
        let mut spellings: Vec<String> = tokens.flat_map(|token| [token.into(), token.replace('/', "\\/")]).collect();
        spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
        spellings.iter().fold(answer.to_owned(), |text, spelling| text.replace(spelling, HIDDEN))
    }

    /// Any status is an answer. Not to be called from asynchronous code.
    pub fn send(&self, within: Duration, interrupt: &Interrupt) -> Result<Response, Failure> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Failure::Unreached(error.to_string()))?;
        let outcome = runtime.block_on(async {
            let interrupted = async {
                while interrupt.check().is_ok() {
                    tokio::time::sleep(POLL).await;
                }
            };
            tokio::select! {
                biased;
                () = interrupted => Err(Failure::Interrupted),
                answer = tokio::time::timeout(within, self.exchange()) => answer.unwrap_or_else(|_| {
                    Err(Failure::Unanswered(format!("no answer within {}", spell_duration(within))))
                }),
            }
        });
        // A name lookup cannot be cancelled, and must not outlast the deadline.
        runtime.shutdown_background();
        outcome
    }

    async fn exchange(&self) -> Result<Response, Failure> {
        let mut request = client(&self.url)?.request(self.method.clone(), self.url.clone()).headers(self.header_map()?);
        if !self.body.is_empty() {
            request = request.body(self.body.clone());
        }
        let mut response = request.send().await?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            if body.len() + chunk.len() > self.response_limit {
                let limit = number(self.response_limit);
                return Err(Failure::Unanswered(format!("the answer is larger than the limit of {limit} bytes")));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Response { status: response.status().as_u16(), headers: response.headers().clone(), body })
    }

    fn header_map(&self) -> Result<HeaderMap, Failure> {
        let parse = |header: &Header| {
            let invalid = |fault| Failure::Invalid(format!("the header {} has {fault}", code(&header.name)));
            let name = HeaderName::try_from(&header.name).map_err(|_| invalid("a name that HTTP does not allow"))?;
            let value =
                HeaderValue::try_from(&header.value).map_err(|_| invalid("a control character in its value"))?;
            Ok((name, value))
        };
        self.headers.iter().map(parse).collect()
    }
}

impl Response {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        Some(self.headers.get(name)?.to_str().ok()?.trim())
    }

    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    pub fn json(&self) -> Result<serde_json::Value, String> {
        serde_json::from_str(self.text().trim_start_matches('\u{feff}'))
            .map_err(|error| format!("the answer is not JSON: {error}"))
    }

    /// "HTTP 404 Not Found".
    pub fn status_line(&self) -> String {
        let reason = reqwest::StatusCode::from_u16(self.status).ok().and_then(|status| status.canonical_reason());
        let redirect = if (300..400).contains(&self.status) { " (redirects are not followed)" } else { "" };
        format!("HTTP {}{}{redirect}", self.status, reason.map(|reason| format!(" {reason}")).unwrap_or_default())
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let mut root: &dyn std::error::Error = &error;
        while let Some(source) = root.source() {
            root = source;
        }
        let cause = printable(&root.to_string());
        if error.is_builder() {
            Self::Invalid(cause)
        } else if error.is_connect() {
            Self::Unreached(cause)
        } else {
            Self::Unanswered(format!("the connection broke: {cause}"))
        }
    }
}

/// Loading the system's certificates is slow, so clients are kept. Connections are not: each call has its own runtime.
fn client(url: &Url) -> Result<Client, Failure> {
    static CLIENTS: [OnceLock<Result<Client, Failure>>; 2] = [const { OnceLock::new() }; 2];
    let direct = is_loopback(url);
    let build = || {
        let builder = Client::builder()
            .user_agent(concat!("lagbook/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .pool_max_idle_per_host(0);
        Ok(if direct { builder.no_proxy() } else { builder }.build()?)
    };
    CLIENTS[usize::from(direct)].get_or_init(build).clone()
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    const AMPLE: Duration = Duration::from_secs(60);

    fn get(address: impl std::fmt::Display) -> Request {
        Request::new(Method::GET, parse_url(&format!("http://{address}/hunter2")).unwrap())
    }

    fn answering(status: u16, body: &'static str) -> Request {
        let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let request = get(server.server_addr());
        let onward = tiny_http::Header::from_bytes("Location", "/elsewhere").unwrap();
        let response = tiny_http::Response::from_string(body).with_status_code(status).with_header(onward);
        std::thread::spawn(move || server.recv().unwrap().respond(response));
        request
    }

    #[test]
    fn a_redirect_is_the_answer() {
        let response = answering(307, "").send(AMPLE, &Interrupt::default()).unwrap();
        assert_eq!(response.status_line(), "HTTP 307 Temporary Redirect (redirects are not followed)");
    }

    #[test]
    fn an_answer_over_the_limit_is_refused() {
        let request = Request { response_limit: 4, ..answering(200, "12345") };
        let failure = request.send(AMPLE, &Interrupt::default()).unwrap_err();
        assert_eq!(failure.to_string(), "the answer is larger than the limit of 4 bytes");
    }

    #[test]
    fn a_silent_server_meets_the_deadline_or_the_interrupt() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (request, interrupt) = (get(listener.local_addr().unwrap()), Interrupt::default());
        let failure = request.send(Duration::from_millis(50), &interrupt).unwrap_err();
        assert_eq!(failure, Failure::Unanswered("no answer within 50ms".into()));
        interrupt.raise();
        assert_eq!(request.send(AMPLE, &interrupt).unwrap_err(), Failure::Interrupted);
    }

    #[test]
    fn errors_leave_out_the_url() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let request = get(listener.local_addr().unwrap());
        std::thread::spawn(move || drop(listener.accept()));
        let broken = request.send(AMPLE, &Interrupt::default()).unwrap_err().to_string();
        for error in [broken, parse_url("hunter2").unwrap_err(), parse_url("http://[hunter2").unwrap_err()] {
            assert!(!error.contains("hunter2"), "{error}");
        }
    }
}
