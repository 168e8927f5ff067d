//! Requests to one server, with the caller's token. One whose answer is lost is sent again.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{SERVER_VARIABLE, TOKEN_VARIABLE, variable};
use crate::app::Error;
use crate::cli::terminal::Terminal;
use crate::host::clock::{Clock, SystemClock};
use crate::host::http::{self, Failure, HIDDEN, Method, Request, Response, Tls, Url};
use crate::host::interrupt::{Interrupt, Interrupted};
use crate::host::person::Person;
use crate::host::secret::Secret;
use crate::host::text;
use crate::model::words::command_line;
use crate::store::random_bytes;

const CA_VARIABLE: &str = "SSL_CERT_FILE";
const CA_LIMIT: u64 = 8 << 20;
/// The JSON of a run over a whole cluster is large.
const ANSWER_LIMIT: usize = 512 << 20;
const WITHIN: Duration = Duration::from_secs(30);
/// In milliseconds, between tries. Together they outlast a server's restart.
const PAUSES: [u64; 5] = [250, 1000, 2000, 4000, 8000];

pub struct Server {
    url: Url,
    origin: String,
    tls: Option<Tls>,
    /// A script's, from the environment.
    pub(super) given_token: Option<Secret>,
    pub(super) session: RefCell<Option<Secret>>,
    pub(super) interrupt: Interrupt,
    /// Until then, a failure to connect is more likely a wrong URL than a restart.
    has_answered: Cell<bool>,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// The server says that it did nothing.
    #[error("{message}")]
    Refused { status: u16, message: String },
    /// The request did not reach lagbook's API.
    #[error(transparent)]
    Unsent(#[from] Error),
    /// The server may have acted on it.
    #[error("{0}")]
    Unanswered(String),
    #[error("interrupted")]
    Interrupted,
    /// The request waited for that login, so it was not acted on.
    #[error("interrupted")]
    LoginInterrupted,
}

impl From<Interrupted> for Fault {
    fn from(_: Interrupted) -> Self {
        Self::Interrupted
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Refused {
                status: 400 | 404 | 413,
                message,
            } => Self::Usage(message),
            Fault::Refused {
                status: 401 | 403 | 409,
                message,
            } => Self::Refused(message),
            Fault::Unsent(error) => error,
            fault => Self::failed(fault),
        }
    }
}

/// No error repeats it, since it may hold a password.
fn parse(text: &str) -> Result<Url, Error> {
    let wrong =
        |cause: &dyn std::fmt::Display| Error::Usage(format!("cannot use the server: {cause}"));
    let url = http::parse_url(text).map_err(|cause| wrong(&cause))?;
    if url.as_str().trim_end_matches('/') != http::origin(&url) {
        return Err(wrong(&"its URL has only a scheme, a host and a port"));
    }
    if url.scheme() != "https" && !http::is_loopback(&url) {
        return Err(wrong(
            &"its URL must start with `https://`, since a login is sent to it",
        ));
    }
    Ok(url)
}

/// Not every system's TLS library reads the variable itself.
fn private_authorities() -> Result<Option<Tls>, Error> {
    let Some(path) = variable(CA_VARIABLE) else {
        return Ok(None);
    };
    let pem = text::read_lossy(Path::new(&path), CA_LIMIT)
        .map_err(|error| Error::Usage(format!("`{CA_VARIABLE}`: {error}")))?;
    Ok(Some(Tls {
        authorities: Some(Secret::new(pem)),
        identity: None,
        verify_host: true,
    }))
}

impl Server {
    pub fn at(url: &str) -> Result<Self, Error> {
        let url = parse(url)?;
        // A command that was pasted from somewhere must not take the token to another server.
        let is_the_token_s =
            variable(SERVER_VARIABLE).is_none_or(|it| parse(&it).is_ok_and(|it| it == url));
        Ok(Self {
            origin: http::origin(&url),
            tls: if url.scheme() == "https" {
                private_authorities()?
            } else {
                None
            },
            given_token: variable(TOKEN_VARIABLE)
                .filter(|_| is_the_token_s)
                .map(Secret::new),
            session: RefCell::default(),
            interrupt: crate::cli::interrupt()?,
            has_answered: Cell::default(),
            url,
        })
    }

    pub fn origin(&self) -> &str {
        &self.origin
    }

    pub fn is_scripted(&self) -> bool {
        self.given_token.is_some()
    }

    /// `lagbook` with these words, for this server.
    pub(super) fn command(&self, words: &[&str]) -> String {
        command_line(&[&["lagbook"], words, &["--server", self.origin.as_str()]].concat())
    }

    pub(super) fn get<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<T, Fault> {
        self.read(&self.fetch(path, query)?)
    }

    pub(super) fn fetch(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Response, Fault> {
        let mut request = self.request(Method::GET, path);
        if !query.is_empty() {
            request.url.query_pairs_mut().extend_pairs(query);
        }
        self.send_as_caller(&request)
    }

    /// However often it is sent, it has one key and so is done once.
    pub(super) fn post<T: DeserializeOwned>(
        &self,
        path: &[&str],
        body: &Value,
    ) -> Result<T, Fault> {
        let key = hex::encode(random_bytes::<16>().map_err(Error::from)?);
        let request = self.request(Method::POST, path).json(body);
        self.read(&self.send_as_caller(&request.header("Idempotency-Key", &key))?)
    }

    pub(super) fn request(&self, method: Method, path: &[&str]) -> Request {
        let mut url = self.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.clear().extend(["api", "v1"]).extend(path);
        }
        Request {
            response_limit: ANSWER_LIMIT,
            tls: self.tls.clone(),
            ..Request::new(method, url)
        }
    }

    /// The parser's own message can quote the answer, which may hold a token.
    pub(super) fn read<T: DeserializeOwned>(&self, response: &Response) -> Result<T, Fault> {
        let body: &[u8] = if response.status == 204 {
            b"null"
        } else {
            &response.body
        };
        serde_json::from_slice(body).map_err(|_| self.unreadable())
    }

    pub(super) fn unreadable(&self) -> Fault {
        Fault::Unanswered(format!(
            "this lagbook cannot read the answer of {}; check the URL, and the versions of both",
            self.origin
        ))
    }

    /// Gives only an answer that is a success.
    pub(super) fn send(&self, request: &Request) -> Result<Response, Fault> {
        let (mut pauses, mut is_in_doubt) = (PAUSES.into_iter(), false);
        loop {
            let (fault, may_pass) = match request.send(WITHIN, &self.interrupt) {
                Ok(response) if response.is_success() => {
                    self.has_answered.set(true);
                    return Ok(response);
                }
                Ok(response) => (self.refusal(request, &response), response.status >= 500),
                Err(Failure::Interrupted) => return Err(Fault::Interrupted),
                Err(Failure::Unanswered(cause)) => (
                    Fault::Unanswered(format!("{} gave no answer: {cause}", self.origin)),
                    true,
                ),
                Err(failure) => {
                    let may_pass = matches!(failure, Failure::Unreached(_));
                    (
                        self.unreached(&failure),
                        may_pass && (is_in_doubt || self.has_answered.get()),
                    )
                }
            };
            is_in_doubt |= matches!(fault, Fault::Unanswered(_));
            let Some(pause) = pauses.next().filter(|_| may_pass) else {
                // What is said to a later try is no proof that an earlier one did nothing.
                return Err(match is_in_doubt && request.method == Method::POST {
                    true => Fault::Unanswered(fault.to_string()),
                    false => fault,
                });
            };
            Terminal.progress(&format!("Trying again: {fault}"));
            SystemClock.sleep(Duration::from_millis(pause), &self.interrupt)?;
        }
    }

    fn refusal(&self, request: &Request, response: &Response) -> Fault {
        let (status, origin) = (response.status, &self.origin);
        let body = response.json().unwrap_or_default();
        let hide = |text: String, secret: &String| text.replace(secret, HIDDEN);
        let said = body["error"]
            .as_str()
            .map(|it| request.secrets().iter().fold(it.to_owned(), hide));
        match said {
            Some(message) if (400..500).contains(&status) => Fault::Refused { status, message },
            // A proxy can say this of a request that it has passed on.
            _ if status >= 500 => {
                let said = said.map(|it| format!(": {it}")).unwrap_or_default();
                Fault::Unanswered(format!(
                    "{origin} answered {}{said}",
                    response.status_line()
                ))
            }
            _ => Fault::Unsent(Error::Failed(format!(
                "{origin} answered {}; is it a `lagbook serve` with `--auth`?",
                response.status_line()
            ))),
        }
    }

    fn unreached(&self, failure: &Failure) -> Fault {
        let hint = match failure.to_string().contains("certificate") {
            true => format!("; for a private CA, name its file in `{CA_VARIABLE}`"),
            false => String::new(),
        };
        Error::Failed(format!("cannot use {}: {failure}{hint}", self.origin)).into()
    }
}
