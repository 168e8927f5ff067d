//! What a server answered.

use reqwest::header::HeaderMap;

use crate::model::words::code;

const LONGEST_EXCERPT: usize = 200;

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
#[error("the answer is not JSON: {0}")]
pub struct NotJson(serde_json::Error);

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
