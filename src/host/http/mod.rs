//! HTTP requests with a deadline. No redirect is followed, and no error holds the URL, which may be
//! a secret.

mod body;

use std::net::IpAddr;
use std::sync::OnceLock;
use std::task::Poll;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::Client;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
pub use reqwest::{Method, Url};

use self::body::ExpiringBody;
use super::interrupt::{Interrupt, POLL};
pub use super::redact::HIDDEN;
use super::redact::percent_decoded;
use super::runtime;
use super::secret::Secret;
use crate::model::time::spell_limit;
use crate::model::words::{code, number, printable};

pub const RESPONSE_LIMIT: usize = 16 * 1024 * 1024;
/// A shorter part of a URL or a header is no secret by itself, and hiding it would garble the
/// answer.
const MIN_SECRET_PART: usize = 6;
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
    /// Without it, the system's CAs are trusted.
    pub tls: Option<Tls>,
}

/// Certificates and keys are PEM.
#[derive(Clone)]
pub struct Tls {
    pub authorities: Option<Secret>,
    /// A chain of certificates, and its key.
    pub identity: Option<(Secret, Secret)>,
    pub verify_host: bool,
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

/// It leaves the text out, which may hold a secret.
#[derive(Debug, thiserror::Error)]
pub enum UrlError {
    #[error("the URL is not valid: {0}")]
    Invalid(url::ParseError),
    #[error("the URL must start with `http://` or `https://`")]
    Scheme,
}

#[derive(Debug, thiserror::Error)]
#[error("the answer is not JSON: {0}")]
pub struct NotJson(serde_json::Error);

pub fn parse_url(text: &str) -> Result<Url, UrlError> {
    match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Err(cause) if text.contains("://") => Err(UrlError::Invalid(cause)),
        _ => Err(UrlError::Scheme),
    }
}

/// Scheme, host and port: the part of a URL that is safe to print.
pub fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// What may be a credential in a URL's login and query. With `in_path`, also in its path.
pub fn secrets_in(url: &Url, in_path: bool) -> Vec<String> {
    let segments = url.path().split('/').filter(|_| in_path);
    let parts = segments.chain(
        url.query()
            .unwrap_or_default()
            .split('&')
            .filter_map(|pair| pair.splitn(2, '=').last()),
    );
    let parts = parts
        .chain([url.username()])
        .filter(|part| part.len() >= MIN_SECRET_PART)
        .chain(url.password());
    let path = Some(url.path()).filter(|path| in_path && path.len() > 1);
    let spellings = |part: &str| {
        [
            part.to_owned(),
            percent_decoded(part),
            percent_decoded(&part.replace('+', " ")),
        ]
    };
    parts.chain(path).flat_map(spellings).collect()
}

/// The start of an answer, to follow its status line. A page of HTML is left out.
pub fn excerpt(body: &str) -> String {
    match body.trim() {
        page if page.is_empty() || page.starts_with('<') => String::new(),
        text => format!(
            ": {}",
            code(text.chars().take(LONGEST_EXCERPT).collect::<String>())
        ),
    }
}

impl Request {
    pub fn new(method: Method, url: Url) -> Self {
        Self {
            method,
            url,
            headers: Vec::new(),
            body: String::new(),
            response_limit: RESPONSE_LIMIT,
            tls: None,
        }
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
        self.set(
            "Authorization",
            &format!("{scheme}{}", token.expose()),
            true,
        )
    }

    pub fn basic_auth(self, user: &str, password: &Secret) -> Self {
        self.authorization(
            "Basic ",
            &Secret::new(BASE64_STANDARD.encode(format!("{user}:{}", password.expose()))),
        )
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
        self.headers
            .retain(|header| !header.name.eq_ignore_ascii_case(name));
        self.headers.push(Header {
            name: name.to_owned(),
            value: value.to_owned(),
            secret,
        });
        self
    }

    /// What the secret headers hold, since servers echo what they were sent.
    pub fn secrets(&self) -> Vec<String> {
        self.headers
            .iter()
            .filter(|header| header.secret)
            .flat_map(|header| credentials(&header.value))
            .collect()
    }

    /// Any status is an answer. Not to be called from asynchronous code.
    pub fn send(&self, within: Duration, interrupt: &Interrupt) -> Result<Response, Failure> {
        let began = Instant::now();
        let outcome = runtime::block_on(async {
            let interrupted = async {
                while interrupt.check().is_ok() {
                    tokio::time::sleep(POLL).await;
                }
            };
            // A process that wakes from a freeze must not send what it had no time left for, and
            // its timers may not have fired yet.
            let overdue = std::future::poll_fn(|_| match began.elapsed() < within {
                true => Poll::Pending,
                false => Poll::Ready(()),
            });
            let late = || Failure::Unanswered(format!("no answer within {}", spell_limit(within)));
            tokio::select! {
                biased;
                () = interrupted => Err(Failure::Interrupted),
                () = overdue => Err(late()),
                answer = tokio::time::timeout(within, self.exchange(began, within)) => answer.unwrap_or_else(|_| Err(late())),
            }
        });
        let outcome = outcome.map_err(|error| Failure::Unreached(error.to_string()))?;
        tracing::debug!(
            request = %self.method,
            server = origin(&self.url),
            status = outcome.as_ref().ok().map(|response| response.status),
            ms = began.elapsed().as_millis(),
            "{}", if outcome.is_ok() { "answered" } else { "unanswered" }
        );
        outcome
    }

    async fn exchange(&self, began: Instant, within: Duration) -> Result<Response, Failure> {
        let client = self
            .tls
            .as_ref()
            .map_or_else(|| client(&self.url), |tls| own_client(&self.url, tls))?;
        let mut request = client
            .request(self.method.clone(), self.url.clone())
            .headers(self.header_map()?);
        if !self.body.is_empty() {
            let body = ExpiringBody::new(self.body.clone(), began, within);
            request = request.body(reqwest::Body::wrap(body));
        }
        let mut response = request.send().await?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            if body.len() + chunk.len() > self.response_limit {
                let limit = number(self.response_limit);
                return Err(Failure::Unanswered(format!(
                    "the answer is larger than the limit of {limit} bytes"
                )));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Response {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body,
        })
    }

    fn header_map(&self) -> Result<HeaderMap, Failure> {
        let parse = |header: &Header| {
            let invalid =
                |fault| Failure::Invalid(format!("the header {} has {fault}", code(&header.name)));
            let name = HeaderName::try_from(&header.name)
                .map_err(|_| invalid("a name that HTTP does not allow"))?;
            let value = HeaderValue::try_from(&header.value)
                .map_err(|_| invalid("a control character in its value"))?;
            Ok((name, value))
        };
        self.headers.iter().map(parse).collect()
    }
}

/// A header's value without its scheme, and the parts that a server may take out of it: `Basic`'s
/// password, a cookie.
fn credentials(value: &str) -> Vec<String> {
    let is_scheme = |word: &str| ["basic", "bearer"].contains(&word.to_lowercase().as_str());
    let whole = value
        .split_once(' ')
        .filter(|(scheme, _)| is_scheme(scheme))
        .map_or(value, |(_, rest)| rest)
        .trim();
    let parts = whole
        .split([' ', ';', ','])
        .flat_map(|part| [part, part.split_once('=').map_or("", |pair| pair.1)]);
    let parts = parts
        .map(|part| part.trim_matches('"'))
        .filter(|part| part.len() >= MIN_SECRET_PART);
    let mut found: Vec<String> = parts.chain([whole]).map(str::to_owned).collect();
    let login = BASE64_STANDARD
        .decode(whole)
        .ok()
        .and_then(|login| String::from_utf8(login).ok());
    // Some services take the key as the user, with no password.
    let login = login.as_deref().and_then(|login| login.split_once(':'));
    found.extend(
        login.map(|(user, password)| if password.is_empty() { user } else { password }.to_owned()),
    );
    found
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

    pub fn json(&self) -> Result<serde_json::Value, NotJson> {
        serde_json::from_str(self.text().trim_start_matches('\u{feff}')).map_err(NotJson)
    }

    /// Whether it is a page for a browser. The type alone does not say: some frameworks give it to
    /// any text, even `ok`.
    pub fn is_web_page(&self) -> bool {
        let start = String::from_utf8_lossy(&self.body[..self.body.len().min(1024)]).to_lowercase();
        let start = start.trim_start_matches('\u{feff}').trim_start();
        let is_html = self
            .header("Content-Type")
            .is_some_and(|kind| kind.to_lowercase().contains("html"));
        let has_tag = [
            "<!doctype html",
            "<html",
            "<head>",
            "<body>",
            "<form ",
            "<script",
            "<meta ",
        ];
        start.starts_with('<') && (is_html || has_tag.iter().any(|tag| start.contains(tag)))
    }

    /// "HTTP 404 Not Found".
    pub fn status_line(&self) -> String {
        let reason = reqwest::StatusCode::from_u16(self.status)
            .ok()
            .and_then(|status| status.canonical_reason());
        let redirect = if (300..400).contains(&self.status) {
            " (redirects are not followed)"
        } else {
            ""
        };
        format!(
            "HTTP {}{}{redirect}",
            self.status,
            reason
                .map(|reason| format!(" {reason}"))
                .unwrap_or_default()
        )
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

/// Loading the system's certificates is slow, so clients are kept. Connections are not: a write to
/// one that the server has just closed would leave it unknown whether the request arrived.
fn client(url: &Url) -> Result<Client, Failure> {
    static CLIENTS: [OnceLock<Result<Client, Failure>>; 2] = [const { OnceLock::new() }; 2];
    CLIENTS[usize::from(is_loopback(url))]
        .get_or_init(|| Ok(builder(url).build()?))
        .clone()
}

fn own_client(url: &Url, tls: &Tls) -> Result<Client, Failure> {
    let mut builder = builder(url).tls_danger_accept_invalid_hostnames(!tls.verify_host);
    if let Some(authorities) = &tls.authorities {
        builder = builder.tls_certs_only(reqwest::Certificate::from_pem_bundle(
            authorities.expose().as_bytes(),
        )?);
    }
    if let Some((chain, key)) = &tls.identity {
        builder = builder.identity(reqwest::Identity::from_pkcs8_pem(
            chain.expose().as_bytes(),
            key.expose().as_bytes(),
        )?);
    }
    Ok(builder.build()?)
}

fn builder(url: &Url) -> reqwest::ClientBuilder {
    let builder = Client::builder()
        .user_agent(concat!("lagbook/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .pool_max_idle_per_host(0);
    if is_loopback(url) {
        builder.no_proxy()
    } else {
        builder
    }
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost"
        || host
            .trim_matches(['[', ']'])
            .parse::<IpAddr>()
            .is_ok_and(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::net::TcpListener;

    use super::*;

    const AMPLE: Duration = Duration::from_secs(60);

    fn get(address: impl std::fmt::Display) -> Request {
        Request::new(
            Method::GET,
            parse_url(&format!("http://{address}/hunter2")).unwrap(),
        )
    }

    fn answering(status: u16, body: &'static str) -> Request {
        let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let request = get(server.server_addr());
        let onward = tiny_http::Header::from_bytes("Location", "/elsewhere").unwrap();
        let response = tiny_http::Response::from_string(body)
            .with_status_code(status)
            .with_header(onward);
        std::thread::spawn(move || server.recv().unwrap().respond(response));
        request
    }

    #[test]
    fn a_redirect_is_the_answer() {
        let response = answering(307, "")
            .send(AMPLE, &Interrupt::default())
            .unwrap();
        assert_eq!(
            response.status_line(),
            "HTTP 307 Temporary Redirect (redirects are not followed)"
        );
    }

    #[test]
    fn an_answer_over_the_limit_is_refused() {
        let request = Request {
            response_limit: 4,
            ..answering(200, "12345")
        };
        let failure = request.send(AMPLE, &Interrupt::default()).unwrap_err();
        assert_eq!(
            failure.to_string(),
            "the answer is larger than the limit of 4 bytes"
        );
    }

    #[test]
    fn a_silent_server_meets_the_deadline_or_the_interrupt() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (request, interrupt) = (get(listener.local_addr().unwrap()), Interrupt::default());
        let failure = request
            .send(Duration::from_millis(50), &interrupt)
            .unwrap_err();
        assert_eq!(failure, Failure::Unanswered("no answer within 50ms".into()));
        interrupt.raise();
        assert_eq!(
            request.send(AMPLE, &interrupt).unwrap_err(),
            Failure::Interrupted
        );
    }

    #[test]
    fn a_connection_that_wakes_too_late_does_not_write_the_body() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let request = Request {
            method: Method::POST,
            ..get(listener.local_addr().unwrap()).json(&"the note".into())
        };
        let server = std::thread::spawn(move || {
            let (mut stream, mut heard) = (listener.accept().unwrap().0, String::new());
            stream.set_read_timeout(Some(AMPLE)).unwrap();
            stream.read_to_string(&mut heard).unwrap();
            heard
        });
        let late = runtime::block_on(request.exchange(Instant::now(), Duration::ZERO));
        assert!(matches!(late, Ok(Err(Failure::Unanswered(_)))));
        assert!(!server.join().unwrap().contains("the note"));
    }

    #[test]
    fn errors_leave_out_the_url() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let request = get(listener.local_addr().unwrap());
        std::thread::spawn(move || drop(listener.accept()));
        let broken = request
            .send(AMPLE, &Interrupt::default())
            .unwrap_err()
            .to_string();
        let [bare, unclosed] =
            ["hunter2", "http://[hunter2"].map(|url| parse_url(url).unwrap_err().to_string());
        for error in [broken, bare, unclosed] {
            assert!(!error.contains("hunter2"), "{error}");
        }
    }
}
