//! Any HTTP endpoint: lagbook's own JSON, or a request shaped by templates for a system that has no
//! type here.

mod signature;
mod template;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Found, Receipt, Service, Setting, Settings, check_id, search_pages, url_from};
use crate::config::SecretSource;
use crate::delivery::attempt::{FailedAttempt, Session};
use crate::delivery::error::{DeliveryError, DestinationError};
use crate::delivery::note::Note;
use crate::host::clock::{Clock, SystemClock};
use crate::host::http::{HIDDEN, Method, Request, Response, Url};
use crate::host::secret::Secret;
use crate::markdown::Dialect;

const URL_NAMES: [&str; 2] = ["id", "record"];
const BODY_NAMES: [&str; 11] = [
    "note",
    "markdown",
    "id",
    "record",
    "run",
    "title",
    "status",
    "change",
    "verdict",
    "timestamp",
    "marker",
];

struct Webhook {
    id: String,
    method: Method,
    url: Setting,
    headers: BTreeMap<String, Setting>,
    basic_auth: Option<(String, SecretSource)>,
    signing_secret: Option<SecretSource>,
    body: Option<Value>,
    dialect: Dialect,
    /// Where the ticket's notes can be read.
    notes_url: Option<String>,
    /// Where a ticket's number is turned into its record.
    record_url: Option<String>,
    /// The field of that record that templates get as `record`.
    record_field: String,
}

pub fn open(settings: &mut Settings, id: &str) -> Result<Box<dyn Service>, DestinationError> {
    let webhook = Webhook {
        id: id.to_owned(),
        method: match settings
            .optional::<String>("method")?
            .map(|method| method.to_uppercase())
            .as_deref()
        {
            None | Some("POST") => Method::POST,
            Some("PUT") => Method::PUT,
            Some("PATCH") => Method::PATCH,
            Some(_) => {
                return Err(DestinationError::WrongForm {
                    key: "method",
                    form: "`POST`, `PUT` or `PATCH`",
                });
            }
        },
        url: settings.required::<Setting>("url")?.checked_as_url()?,
        headers: settings.optional("headers")?.unwrap_or_default(),
        basic_auth: match (settings.optional("user")?, settings.optional("password")?) {
            (Some(_), None) | (None, Some(_)) => return Err(DestinationError::HalfALogin),
            (user, password) => user.zip(password),
        },
        signing_secret: settings.optional("signing_secret")?,
        body: settings.optional("body")?,
        dialect: match settings.optional::<String>("markup")?.as_deref() {
            None | Some("markdown") => Dialect::Markdown,
            Some("text") => Dialect::Text,
            Some("wiki") => Dialect::Wiki,
            Some(_) => {
                return Err(DestinationError::WrongForm {
                    key: "markup",
                    form: "`markdown`, `text` or `wiki`",
                });
            }
        },
        notes_url: settings.optional("notes_url")?,
        record_url: settings.optional("record_url")?,
        record_field: settings.optional("record_field")?.unwrap_or("id".into()),
    };
    webhook.check()?;
    Ok(Box::new(webhook))
}

impl Webhook {
    fn check(&self) -> Result<(), DestinationError> {
        if !self.id.is_empty() || self.url_template().is_some() {
            check_id(&self.id, "[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", "123")?;
        }
        template::check(&json!([self.url_template(), self.notes_url]), &URL_NAMES)?;
        template::check(&json!(self.record_url), &["id"])?;
        template::check(&json!(self.body), &BODY_NAMES)?;
        self.notes_url
            .iter()
            .chain(&self.record_url)
            .try_for_each(|url| url_from(url).map(drop))
    }

    /// A URL with a template in it is an API's address. Any other may be the credential itself.
    fn url_template(&self) -> Option<&str> {
        match &self.url {
            Setting::Written(url) if url.contains("{{") => Some(url),
            _ => None,
        }
    }

    fn call(&self, session: &Session, request: Request) -> Result<Request, DestinationError> {
        let request = match &self.basic_auth {
            Some((user, password)) => request.basic_auth(user, &session.secret(password)?),
            None => request,
        };
        self.headers
            .iter()
            .try_fold(request, |request, (name, value)| match value {
                Setting::Written(text) if is_harmless(name) => Ok(request.header(name, text)),
                Setting::Written(text) => Ok(request.secret_header(name, &Secret::new(text))),
                Setting::Secret(source) => {
                    Ok(request.secret_header(name, &session.secret(source)?))
                }
            })
    }

    fn get(
        &self,
        session: &Session,
        url: &str,
        values: &Value,
    ) -> Result<Request, DestinationError> {
        self.call(
            session,
            Request::new(Method::GET, filled(url, values)?).header("Accept", "application/json"),
        )
    }

    /// `id`, and `record` where there is a `record_url`.
    fn ticket(&self, session: &Session) -> Result<Value, FailedAttempt> {
        let mut values = json!({ "id": self.id });
        let Some(url) = &self.record_url else {
            return Ok(values);
        };
        values["record"] = if session.is_preview() {
            "RECORD".into()
        } else {
            let (answer, _) = session.read(&self.get(session, url, &values)?)?;
            let field =
                record_with(&answer, &self.id).and_then(|record| record.get(&self.record_field));
            let missing = || DeliveryError::NoRecord {
                field: self.record_field.clone(),
                id: self.id.clone(),
            };
            field.ok_or_else(missing)?.clone()
        };
        Ok(values)
    }

    fn body(
        &self,
        note: &Note,
        content: Value,
        mut values: Value,
    ) -> Result<String, DestinationError> {
        let message = note.message;
        let data = json!({
            "run": message.run,
            "title": message.title,
            "status": message.status,
            "change": message.change,
            "verdict": message.verdict,
            "markdown": message.markdown,
        });
        let Some(body) = &self.body else {
            return Ok(
                json!({ "type": "lagbook.report", "timestamp": message.at, "data": data })
                    .to_string(),
            );
        };
        let more = json!({ "note": content, "marker": note.marker, "timestamp": message.at });
        for (name, value) in [data, more].iter().filter_map(Value::as_object).flatten() {
            values[name] = value.clone();
        }
        match body {
            Value::String(text) => template::render(text, &values),
            structure => template::render_all(structure, &values).map(|body| body.to_string()),
        }
    }
}

impl Service for Webhook {
    fn dialect(&self) -> Dialect {
        self.dialect
    }

    fn request(
        &self,
        session: &Session,
        note: &Note,
        content: Value,
    ) -> Result<Request, FailedAttempt> {
        let values = self.ticket(session)?;
        let url = match self.url_template() {
            Some(url) => filled(url, &values)?,
            None => session.secret_url(&self.url)?,
        };
        let request = Request {
            body: self.body(note, content, values)?,
            ..Request::new(self.method.clone(), url)
        };
        let now = SystemClock.now().timestamp();
        let request = request
            .header("Content-Type", "application/json")
            .header("webhook-id", note.marker)
            .header("webhook-timestamp", &now.to_string());
        let request = self.call(session, request)?;
        let signature = match &self.signing_secret {
            None => return Ok(request),
            Some(_) if session.is_preview() => HIDDEN.into(),
            Some(source) => {
                signature::sign(&session.secret(source)?, note.marker, now, &request.body)?
            }
        };
        Ok(request.header("webhook-signature", &signature))
    }

    /// Its own answer is not known. So the ticket is read where it can be, and else only a sign of
    /// failure counts.
    fn receipt(&self, note: &Note, request: &Request, response: &Response) -> Receipt {
        let answer = response.json().unwrap_or_default();
        let can_be_found = self.notes_url.is_some() && request.body.contains(note.marker);
        if response.is_web_page() || answer["ok"] == false || answer["success"] == false {
            Receipt::Missing
        } else if can_be_found && !answer.to_string().contains(note.marker) {
            Receipt::OnTheTicket
        } else {
            Receipt::Given
        }
    }

    fn find(&self, session: &Session, note: &Note) -> Result<Option<Found>, FailedAttempt> {
        let Some(url) = &self.notes_url else {
            return Ok(None);
        };
        let first = self.get(session, url, &self.ticket(session)?)?;
        search_pages(session, first, |page| {
            Ok(page
                .to_string()
                .contains(note.marker)
                .then_some(Found { link: None }))
        })
    }

    /// Lagbook's own JSON always holds the whole report.
    fn is_too_large(&self, refusal: &Response) -> bool {
        refusal.status == 413 && self.body.is_some()
    }
}

/// People write tokens straight into headers, so a value is shown only when the name rules that
/// out.
fn is_harmless(header: &str) -> bool {
    ["accept", "content-type", "user-agent"]
        .iter()
        .any(|name| header.eq_ignore_ascii_case(name))
}

fn filled(url: &str, values: &Value) -> Result<Url, DestinationError> {
    url_from(&template::render(url, values)?)
}

/// The first object that holds the id as a value. A server that ignores a query it dislikes answers
/// with other tickets.
fn record_with<'a>(answer: &'a Value, id: &str) -> Option<&'a Value> {
    let is_id = |value: &Value| value.to_string().trim_matches('"').eq_ignore_ascii_case(id);
    match answer {
        Value::Object(fields) if fields.values().any(is_id) => Some(answer),
        Value::Object(fields) => fields.values().find_map(|inner| record_with(inner, id)),
        Value::Array(items) => items.iter().find_map(|inner| record_with(inner, id)),
        _ => None,
    }
}
