//! HTTP requests with a deadline. No redirect is followed, and no error holds the URL, which may be
//! a secret.

mod body;
mod client;
mod response;
mod secrets;
mod urls;

use std::task::Poll;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
pub use reqwest::{Method, Url};

use self::body::ExpiringBody;
pub use self::client::Tls;
use self::client::{client, own_client};
pub use self::response::{NotJson, Response, excerpt};
use self::secrets::credentials;
pub use self::secrets::secrets_in;
pub use self::urls::{UrlError, is_loopback, origin, parse_url};
use super::interrupt::{Interrupt, POLL};
pub use super::redact::HIDDEN;
use super::runtime;
use super::secret::Secret;
use crate::model::time::spell_limit;
use crate::model::words::{code, number, printable};

pub const RESPONSE_LIMIT: usize = 16 * 1024 * 1024;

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

#[derive(Clone)]
pub struct Header {
    pub name: String,
    pub value: String,
    pub secret: bool,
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
