//! One try at getting one message onto one ticket.

use std::cell::RefCell;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::{DeliveryError, DestinationError};
use super::note::Note;
use super::services::{Found, MIN_SIZE, Opens, Receipt, Setting, Target, url_from};
use crate::config::SecretSource;
use crate::host::http::{Failure, HIDDEN, Request, Response, Url, UrlError, excerpt, secrets_in};
use crate::host::interrupt::Interrupt;
use crate::host::redact::Redactor;
use crate::host::secret::Secret;

/// How much of an answer is searched for secrets, in characters. The excerpt that is shown is far
/// shorter.
const SEARCHED: usize = 256 * 1024;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Sent {
    pub link: Option<String>,
    pub left_out: Vec<String>,
    /// The id of the ticket that the note opened, or that was opened for its route.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ticket: Option<String>,
}

pub(super) struct FailedAttempt {
    pub cause: DeliveryError,
    /// Trying again may help without anyone's doing.
    pub is_transient: bool,
    pub may_have_arrived: bool,
    /// The service took the note, and does not show it.
    pub unlisted: bool,
    /// What the service's rate limit asks for.
    pub pause: Option<Duration>,
}

impl From<DeliveryError> for FailedAttempt {
    fn from(cause: DeliveryError) -> Self {
        Self {
            cause,
            is_transient: false,
            may_have_arrived: false,
            unlisted: false,
            pause: None,
        }
    }
}

impl From<DestinationError> for FailedAttempt {
    fn from(error: DestinationError) -> Self {
        DeliveryError::from(error).into()
    }
}

impl From<Failure> for FailedAttempt {
    fn from(failure: Failure) -> Self {
        Self {
            is_transient: matches!(failure, Failure::Unreached(_) | Failure::Unanswered(_)),
            may_have_arrived: matches!(failure, Failure::Unanswered(_) | Failure::Interrupted),
            ..DeliveryError::Http(failure).into()
        }
    }
}

/// A service's way to secrets and to the network. It knows every secret that it gave out, and keeps
/// them out of errors.
pub(super) struct Session<'a> {
    target: &'a Target,
    /// `None` in a preview, which reads no secret and sends nothing.
    interrupt: Option<&'a Interrupt>,
    secrets: RefCell<Vec<String>>,
}

/// What earlier tries leave to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Approach {
    Post,
    /// The note may have arrived, so the service is asked first.
    FindOrPost,
    FindOnly,
}

/// `may_post` is asked just before each request that would post the note.
pub(super) fn attempt(
    target: &Target,
    note: &Note,
    approach: Approach,
    interrupt: &Interrupt,
    may_post: impl Fn() -> Result<(), DeliveryError>,
) -> Result<Sent, FailedAttempt> {
    let (service, session) = (&target.service, Session::new(target, Some(interrupt)));
    let find = || {
        service
            .find(&session, note)
            .map_err(|failed| FailedAttempt {
                cause: DeliveryError::Search(Box::new(failed.cause)),
                may_have_arrived: true,
                ..failed
            })
    };
    let opens = service.opens() != Opens::Nothing;
    let unlisted = || FailedAttempt {
        may_have_arrived: true,
        unlisted: true,
        ..if opens {
            DeliveryError::NoTicketId
        } else {
            DeliveryError::Unlisted
        }
        .into()
    };
    let mut found = if approach == Approach::Post {
        None
    } else {
        find()?
    };
    if found.is_none() && approach == Approach::FindOnly {
        return Err(unlisted());
    }
    let mut size = target.max_size;
    loop {
        let written = note.write(service.dialect(), size);
        let request = service.request(&session, note, written.content)?;
        let Found { link, ticket } = match found.take() {
            Some(found) => found,
            None => {
                may_post()?;
                let response = session.send(&request)?;
                if service.refuses(&response) {
                    size = written.size.min(size) * 2 / 3;
                    if service.is_too_large(&response) && size >= MIN_SIZE {
                        continue;
                    }
                    return Err(session.refusal(&request, &response));
                }
                match service.receipt(note, &request, &response) {
                    Receipt::Given => {
                        Found::in_json(&**service, &response.json().unwrap_or_default(), note)
                    }
                    Receipt::OnTheTicket => find()?.ok_or_else(unlisted)?,
                    Receipt::Missing => return Err(session.unconfirmed(&request, &response)),
                }
            }
        };
        if opens && ticket.is_none() {
            return Err(unlisted());
        }
        let link = link.filter(|link| session.redactor(&request).text(link) == *link);
        return Ok(Sent {
            link,
            ticket,
            left_out: note.left_out_of(&request.body, written.left_out),
        });
    }
}

impl<'a> Session<'a> {
    pub fn new(target: &'a Target, interrupt: Option<&'a Interrupt>) -> Self {
        Self {
            target,
            interrupt,
            secrets: RefCell::default(),
        }
    }

    pub fn is_preview(&self) -> bool {
        self.interrupt.is_none()
    }

    pub fn secret(&self, source: &SecretSource) -> Result<Secret, DestinationError> {
        let secret = if self.is_preview() {
            Secret::new(HIDDEN)
        } else {
            source.fetch().map_err(DestinationError::Secret)?
        };
        self.secrets.borrow_mut().push(secret.expose().to_owned());
        Ok(secret)
    }

    /// For a URL that is itself the credential.
    pub fn secret_url(&self, setting: &Setting) -> Result<Url, DestinationError> {
        if self.is_preview() {
            return Url::parse(&format!("secret:{HIDDEN}"))
                .map_err(|error| DestinationError::Url(UrlError::Invalid(error)));
        }
        let url = match setting {
            Setting::Written(text) => url_from(text)?,
            Setting::Secret(source) => url_from(self.secret(source)?.expose())?,
        };
        self.secrets.borrow_mut().extend(secrets_in(&url, true));
        Ok(url)
    }

    /// A request that changes nothing, and must be answered with JSON.
    pub fn read(&self, request: &Request) -> Result<(Value, Response), FailedAttempt> {
        let outcome =
            self.send(request)
                .and_then(|response| match self.target.service.refuses(&response) {
                    false => Ok(response),
                    true => Err(self.refusal(request, &response)),
                });
        let response = outcome.map_err(|failed| FailedAttempt {
            may_have_arrived: false,
            ..failed
        })?;
        Ok((response.json().map_err(DeliveryError::NotJson)?, response))
    }

    fn send(&self, request: &Request) -> Result<Response, FailedAttempt> {
        let interrupt = self.interrupt.ok_or(DeliveryError::Preview)?;
        Ok(request.send(self.target.timeout, interrupt)?)
    }

    fn refusal(&self, request: &Request, response: &Response) -> FailedAttempt {
        let pause = self.target.service.pause(response);
        FailedAttempt {
            cause: DeliveryError::Refused {
                status: response.status,
                status_line: response.status_line(),
                excerpt: self.excerpt(request, response),
                is_rate_limit: pause.is_some(),
            },
            is_transient: pause.is_some() || matches!(response.status, 408 | 429 | 500..),
            may_have_arrived: matches!(response.status, 300..400 | 500..),
            unlisted: false,
            pause,
        }
    }

    /// A success that is not the service's own. Whatever gave it may still have passed the note on.
    fn unconfirmed(&self, request: &Request, response: &Response) -> FailedAttempt {
        let cause = DeliveryError::NoReceipt {
            status_line: response.status_line(),
            excerpt: self.excerpt(request, response),
            is_web_page: response.is_web_page(),
        };
        FailedAttempt {
            may_have_arrived: true,
            ..cause.into()
        }
    }

    fn excerpt(&self, request: &Request, response: &Response) -> String {
        excerpt(
            &self.redactor(request).text(
                &response
                    .text()
                    .trim()
                    .chars()
                    .take(SEARCHED)
                    .collect::<String>(),
            ),
        )
    }

    fn redactor(&self, request: &Request) -> Redactor {
        Redactor::new(
            [
                self.secrets.borrow().clone(),
                request.secrets(),
                secrets_in(&request.url, false),
            ]
            .concat(),
        )
    }
}
