//! Comments on Jira Cloud (REST v3, ADF) and Jira Data Center (REST v2, wiki markup).

use serde_json::{Value, json};

use super::{Found, MAX_PAGES, Receipt, Service, Settings, check_id, joined, marked, with_query};
use crate::config::SecretSource;
use crate::delivery::attempt::{FailedAttempt, Session};
use crate::delivery::error::{DeliveryError, DestinationError};
use crate::delivery::note::Note;
use crate::host::http::{Method, Request, Response, Url};
use crate::markdown::Dialect;

struct Jira {
    dialect: Dialect,
    site: Url,
    issue: String,
    /// Without one, the token is a bearer token.
    user: Option<String>,
    token: SecretSource,
    internal: bool,
}

pub fn open_cloud(settings: &mut Settings, id: &str) -> Result<Box<dyn Service>, DestinationError> {
    open(Dialect::Adf, settings, id)
}

pub fn open_data_center(
    settings: &mut Settings,
    id: &str,
) -> Result<Box<dyn Service>, DestinationError> {
    open(Dialect::Wiki, settings, id)
}

fn open(
    dialect: Dialect,
    settings: &mut Settings,
    id: &str,
) -> Result<Box<dyn Service>, DestinationError> {
    check_id(id, "(?:[A-Za-z][A-Za-z0-9_]{0,99}-)?[0-9]{1,18}", "OPS-123")?;
    Ok(Box::new(Jira {
        dialect,
        site: settings.base_url(None)?,
        issue: id.to_uppercase(),
        user: settings.optional("user")?,
        token: settings.required("token")?,
        internal: settings.optional("internal")?.unwrap_or(true),
    }))
}

impl Jira {
    fn comments(&self, session: &Session, method: Method) -> Result<Request, DestinationError> {
        let version = if self.dialect == Dialect::Adf { 3 } else { 2 };
        let url = joined(
            &self.site,
            &format!("rest/api/{version}/issue/{}/comment", self.issue),
        );
        let (request, token) = (
            Request::new(method, url).header("Accept", "application/json"),
            session.secret(&self.token)?,
        );
        Ok(match &self.user {
            Some(user) => request.basic_auth(user, &token),
            None => request.authorization("Bearer ", &token),
        })
    }
}

impl Service for Jira {
    fn dialect(&self) -> Dialect {
        self.dialect
    }

    fn request(
        &self,
        session: &Session,
        _: &Note,
        content: Value,
    ) -> Result<Request, FailedAttempt> {
        let mut body = json!({ "body": content });
        // Service Management shows a comment to the customer unless it is told not to.
        if self.internal {
            body["properties"] =
                json!([{ "key": "sd.public.comment", "value": { "internal": true } }]);
        }
        Ok(self.comments(session, Method::POST)?.json(&body))
    }

    fn receipt(&self, _: &Note, _: &Request, response: &Response) -> Receipt {
        Receipt::by_id(response, "/id")
    }

    fn find(&self, session: &Session, note: &Note) -> Result<Option<Found>, FailedAttempt> {
        let first = self.comments(session, Method::GET)?;
        let mut seen = 0;
        for _ in 0..MAX_PAGES {
            let query = [
                ("startAt", &*seen.to_string()),
                ("maxResults", "100"),
                ("orderBy", "-created"),
            ];
            let (page, _) = session.read(&Request {
                url: with_query(first.url.clone(), &query),
                ..first.clone()
            })?;
            if let Some(comment) = marked(&page["comments"], note)? {
                return Ok(Some(Found {
                    link: self.link(comment),
                }));
            }
            // The server may give fewer than were asked for.
            let count = page["comments"].as_array().map_or(0, Vec::len) as u64;
            seen += count;
            if count == 0 || page["total"].as_u64().is_some_and(|total| seen >= total) {
                return Ok(None);
            }
        }
        Err(DeliveryError::TooManyPages.into())
    }

    fn link(&self, posted: &Value) -> Option<String> {
        // The gateway for scoped tokens has no pages, and the answer does not name the site.
        if self.site.path().starts_with("/ex/jira/") {
            return None;
        }
        let issue = joined(&self.site, &format!("browse/{}", self.issue));
        Some(with_query(issue, &[("focusedCommentId", posted["id"].as_str()?)]).into())
    }

    /// Not 413, which here means that the issue has too many comments.
    fn is_too_large(&self, refusal: &Response) -> bool {
        let about_length = |cause: &str| cause.contains("too long") || cause.contains("exceed");
        refusal.status == 400
            && (refusal.text().contains("CONTENT_LIMIT_EXCEEDED")
                || refusal
                    .json()
                    .is_ok_and(|body| body["errors"]["comment"].as_str().is_some_and(about_length)))
    }
}
