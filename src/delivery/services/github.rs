//! Comments on a GitHub issue or pull request.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    Found, Receipt, Service, Settings, check_id, joined, marked, search_pages, with_query,
};
use crate::config::SecretSource;
use crate::delivery::attempt::{FailedAttempt, Session};
use crate::delivery::error::DestinationError;
use crate::delivery::note::Note;
use crate::delivery::pacing::{retry_after, until};
use crate::host::http::{Method, Request, Response, Url, parse_url};
use crate::markdown::Dialect;
use crate::model::time::Timestamp;

const REPOSITORY: &str = r"[A-Za-z0-9_-]{1,100}/\.?[A-Za-z0-9_-][A-Za-z0-9_.-]{0,99}";
const SECONDARY_LIMIT_PAUSE: Duration = Duration::from_secs(60);

struct GitHub {
    comments: Url,
    token: SecretSource,
}

pub fn open(settings: &mut Settings, id: &str) -> Result<Box<dyn Service>, DestinationError> {
    // A destination with a repository is kept to it, whatever an alert says.
    let issue = match settings.optional::<String>("repository")? {
        Some(repository) => {
            check_id(&repository, REPOSITORY, "").map_err(|_| DestinationError::WrongForm {
                key: "repository",
                form: "`OWNER/NAME`",
            })?;
            check_id(id, "#?[0-9]{1,18}", "123")?;
            format!("{repository}#{}", id.trim_start_matches('#'))
        }
        None => check_id(
            id,
            &format!("{REPOSITORY}#[0-9]{{1,18}}"),
            "OWNER/REPOSITORY#123",
        )
        .map(|()| id.to_owned())?,
    };
    let api = settings.base_url(Some("https://api.github.com"))?;
    let comments = joined(
        &api,
        &format!("repos/{}/comments", issue.replace('#', "/issues/")),
    );
    Ok(Box::new(GitHub {
        comments,
        token: settings.required("token")?,
    }))
}

impl GitHub {
    fn call(
        &self,
        session: &Session,
        method: Method,
        url: Url,
    ) -> Result<Request, DestinationError> {
        Ok(Request::new(method, url)
            .header("Accept", "application/vnd.github+json")
            .header("X-GitHub-Api-Version", "2022-11-28")
            .authorization("Bearer ", &session.secret(&self.token)?))
    }
}

impl Service for GitHub {
    fn dialect(&self) -> Dialect {
        Dialect::Markdown
    }

    fn request(
        &self,
        session: &Session,
        _: &Note,
        content: Value,
    ) -> Result<Request, FailedAttempt> {
        Ok(self
            .call(session, Method::POST, self.comments.clone())?
            .json(&json!({ "body": content })))
    }

    fn receipt(&self, _: &Note, _: &Request, response: &Response) -> Receipt {
        Receipt::by_id(response, "/id")
    }

    fn find(&self, session: &Session, note: &Note) -> Result<Option<Found>, FailedAttempt> {
        let first = self.call(
            session,
            Method::GET,
            with_query(self.comments.clone(), &[("per_page", "100")]),
        )?;
        search_pages(session, first, |page| {
            Ok(marked(page, note)?.map(|comment| Found {
                link: self.link(comment),
            }))
        })
    }

    fn link(&self, posted: &Value) -> Option<String> {
        parse_url(posted["html_url"].as_str()?)
            .ok()
            .map(String::from)
    }

    fn is_too_large(&self, refusal: &Response) -> bool {
        refusal.status == 422 && refusal.text().contains("too long")
    }

    /// A 403 is a rate limit only when it carries one of these signs.
    fn pause(&self, refusal: &Response) -> Option<Duration> {
        let limited = matches!(refusal.status, 403 | 429);
        let primary = || {
            let spent = limited && refusal.header("x-ratelimit-remaining")? == "0";
            let reset = refusal
                .header("x-ratelimit-reset")
                .filter(|_| spent)?
                .parse()
                .ok()?;
            Timestamp::from_timestamp(reset, 0).map(until)
        };
        let secondary = || {
            limited
                && refusal
                    .text()
                    .to_lowercase()
                    .contains("secondary rate limit")
        };
        retry_after(refusal)
            .or_else(primary)
            .or_else(|| secondary().then_some(SECONDARY_LIMIT_PAUSE))
    }
}
