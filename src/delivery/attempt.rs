//! One try at getting one message onto one ticket.

use std::cell::RefCell;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Message;
use super::note::Note;
use super::services::{Receipt, SMALLEST_SIZE, Setting, Target};
use crate::config::SecretSource;
use crate::host::http::{Failure, HIDDEN, Request, Response, Url, excerpt, parse_url, secrets_in};
use crate::host::interrupt::Interrupt;
use crate::host::redact::Redactor;
use crate::host::secret::Secret;

/// How much of an answer is searched for secrets, in characters. The excerpt that is shown is far shorter.
const SEARCHED: usize = 256 * 1024;
const UNLISTED: &str = "the service took the note, but `notes_url` does not show it; check that the account may write \
                        and read notes, then use `lagbook post`";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Sent {
    pub link: Option<String>,
    pub left_out: Vec<String>,
}

pub(super) struct Trouble {
    pub cause: String,
    /// Trying again may help without anyone's doing.
    pub passing: bool,
    pub may_have_arrived: bool,
    /// The service took the note, and does not show it.
    pub unlisted: bool,
    /// What the service's rate limit asks for.
    pub pause: Option<Duration>,
}

impl From<String> for Trouble {
    fn from(cause: String) -> Self {
        Self { cause, passing: false, may_have_arrived: false, unlisted: false, pause: None }
    }
}

impl From<Failure> for Trouble {
    fn from(failure: Failure) -> Self {
        Self {
            passing: matches!(failure, Failure::Unreached(_) | Failure::Unanswered(_)),
            may_have_arrived: matches!(failure, Failure::Unanswered(_) | Failure::Interrupted),
            ..failure.to_string().into()
        }
    }
}

/// A service's way to secrets and to the network. It knows every secret that it gave out, and keeps them out of errors.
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

pub(super) fn attempt(
    target: &Target,
    message: &Message,
    marker: &str,
    approach: Approach,
    interrupt: &Interrupt,
) -> Result<Sent, Trouble> {
    let (service, session) = (&target.service, Session::new(target, Some(interrupt)));
    let note = Note::new(message, marker);
    let find = || {
        service.find(&session, &note).map_err(|trouble| Trouble {
            cause: format!("cannot tell whether the note is there already: {}", trouble.cause),
            may_have_arrived: true,
            ..trouble
        })
    };
    let unlisted = || Trouble { may_have_arrived: true, unlisted: true, ..UNLISTED.to_owned().into() };
    let mut found = if approach == Approach::Post { None } else { find()? };
    if found.is_none() && approach == Approach::FindOnly {
        return Err(unlisted());
    }
    let mut size = target.max_size;
    loop {
        let written = note.write(service.dialect(), size);
        let request = service.request(&session, &note, written.content)?;
        let link = match found.take() {
            Some(found) => found.link,
            None => {
                let response = session.send(&request)?;
                if !response.is_success() {
                    size = written.size.min(size) * 2 / 3;
                    if service.is_too_large(&response) && size >= SMALLEST_SIZE {
                        continue;
                    }
                    return Err(session.refusal(&request, &response));
                }
                match service.receipt(&note, &request, &response) {
                    Receipt::Given => service.link(&response.json().unwrap_or_default()),
                    Receipt::OnTheTicket => find()?.ok_or_else(unlisted)?.link,
                    Receipt::Missing => return Err(session.unconfirmed(&request, &response)),
                }
            }
        };
        let link = link.filter(|link| session.redactor(&request).text(link) == *link);
        return Ok(Sent { link, left_out: note.left_out_of(&request.body, written.left_out) });
    }
}

impl<'a> Session<'a> {
    pub fn new(target: &'a Target, interrupt: Option<&'a Interrupt>) -> Self {
        Self { target, interrupt, secrets: RefCell::default() }
    }

    pub fn is_preview(&self) -> bool {
        self.interrupt.is_none()
    }

    pub fn secret(&self, source: &SecretSource) -> Result<Secret, String> {
        let secret = if self.is_preview() { Secret::new(HIDDEN) } else { source.fetch()? };
        self.secrets.borrow_mut().push(secret.expose().to_owned());
        Ok(secret)
    }

    /// For a URL that is itself the credential.
    pub fn secret_url(&self, setting: &Setting) -> Result<Url, String> {
        if self.is_preview() {
            return Url::parse(&format!("secret:{HIDDEN}")).map_err(|error| error.to_string());
        }
        let url = match setting {
            Setting::Written(text) => parse_url(text)?,
            Setting::Secret(source) => parse_url(self.secret(source)?.expose())?,
        };
        self.secrets.borrow_mut().extend(secrets_in(&url, true));
        Ok(url)
    }

    /// A request that changes nothing, and must succeed.
    pub fn read(&self, request: &Request) -> Result<Response, Trouble> {
        let outcome = self.send(request).and_then(|response| match response.is_success() {
            true => Ok(response),
            false => Err(self.refusal(request, &response)),
        });
        outcome.map_err(|trouble| Trouble { may_have_arrived: false, ..trouble })
    }

    fn send(&self, request: &Request) -> Result<Response, Trouble> {
        let interrupt = self.interrupt.ok_or_else(|| "a preview sends nothing".to_owned())?;
        Ok(request.send(self.target.timeout, interrupt)?)
    }

    fn refusal(&self, request: &Request, response: &Response) -> Trouble {
        let pause = self.target.service.pause(response);
        let advice = match response.status {
            401 | 403 if pause.is_none() => "; check the destination's credentials and their rights",
            404 | 410 => "; check the address and the ticket's id, and that the credentials may see it",
            _ => "",
        };
        let answer = self.excerpt(request, response);
        Trouble {
            cause: format!("{}{answer}{advice}", response.status_line()),
            passing: pause.is_some() || matches!(response.status, 408 | 429 | 500..),
            may_have_arrived: matches!(response.status, 300..400 | 500..),
            unlisted: false,
            pause,
        }
    }

    /// A success that is not the service's own. Whatever gave it may still have passed the note on.
    fn unconfirmed(&self, request: &Request, response: &Response) -> Trouble {
        let (status, answer) = (response.status_line(), self.excerpt(request, response));
        let what = if response.is_web_page() { "a web page" } else { "no receipt for the note" };
        let cause = format!("{status} with {what}{answer}; check the address, and that no proxy asks for a login");
        Trouble { may_have_arrived: true, ..cause.into() }
    }

    fn excerpt(&self, request: &Request, response: &Response) -> String {
        excerpt(&self.redactor(request).text(&response.text().trim().chars().take(SEARCHED).collect::<String>()))
    }

    fn redactor(&self, request: &Request) -> Redactor {
        Redactor::new([self.secrets.borrow().clone(), request.secrets(), secrets_in(&request.url, false)].concat())
    }
}
