//! One try at getting one message onto one ticket.

use std::cell::RefCell;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Message;
use super::note::Note;
use super::services::{SMALLEST_SIZE, Setting, Target};
use crate::config::SecretSource;
use crate::host::http::{Failure, HIDDEN, Request, Response, Url, excerpt, parse_url};
use crate::host::interrupt::Interrupt;
use crate::host::secret::Secret;

/// A shorter part of a URL is no secret, and hiding it would garble the quote.
const SHORTEST_URL_SECRET: usize = 6;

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
    /// What the service's rate limit asks for.
    pub pause: Option<Duration>,
}

impl From<String> for Trouble {
    fn from(cause: String) -> Self {
        Self { cause, passing: false, may_have_arrived: false, pause: None }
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

/// When the message may have arrived before, the service is asked first.
pub(super) fn attempt(
    target: &Target,
    message: &Message,
    marker: &str,
    may_have_arrived: bool,
    interrupt: &Interrupt,
) -> Result<Sent, Trouble> {
    let (service, session) = (&target.service, Session::new(target, Some(interrupt)));
    let note = Note::new(message, marker);
    let mut size = target.max_size;
    if may_have_arrived {
        let unknown = |trouble: Trouble| Trouble {
            cause: format!("cannot tell whether the note is there already: {}", trouble.cause),
            ..trouble
        };
        if let Some(found) = service.find(&session, &note).map_err(unknown)? {
            return Ok(Sent { link: found.link, left_out: note.write(service.dialect(), size).left_out });
        }
    }
    loop {
        let written = note.write(service.dialect(), size);
        let request = service.request(&session, &note, written.content)?;
        let response = session.send(&request)?;
        if response.is_success() {
            return Ok(Sent { link: service.link(&response.json().unwrap_or_default()), left_out: written.left_out });
        }
        size = written.size.min(size) * 2 / 3;
        if !service.is_too_large(&response) || size < SMALLEST_SIZE {
            return Err(session.refusal(&request, &response));
        }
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
        let parts =
            url.path().split('/').chain(url.query().unwrap_or_default().split(['&', '='])).chain(url.password());
        let decoded = url.query_pairs().map(|(_, value)| value.into_owned());
        let mut secrets = self.secrets.borrow_mut();
        secrets.extend([url.path().to_owned()].into_iter().filter(|path| path.len() > 1));
        secrets.extend(parts.map(str::to_owned).chain(decoded).filter(|part| part.len() >= SHORTEST_URL_SECRET));
        drop(secrets);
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
        let answer = excerpt(&request.without_secrets(&response.text(), &self.secrets.borrow()));
        Trouble {
            cause: format!("{}{answer}{advice}", response.status_line()),
            passing: pause.is_some() || matches!(response.status, 408 | 429 | 500..),
            may_have_arrived: matches!(response.status, 300..400 | 500..),
            pause,
        }
    }
}
