//! What a note says of the alerts that led to it.

use serde::{Deserialize, Serialize};

use super::alert::Alert;
use crate::host::http::parse_url;
use crate::model::incident;
use crate::model::time::{Timestamp, utc};
use crate::model::words::code;

const MAX_NAMED: usize = 3;
/// In characters.
const MAX_NAME: usize = 100;
const MAX_LINK: usize = 1000;

/// An entry's first alerts, one for each name and severity.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mentions {
    named: Vec<Mention>,
    has_more: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Mention {
    name: Option<String>,
    severity: Option<String>,
    began: Option<Timestamp>,
    link: Option<String>,
}

impl Mentions {
    pub fn add(&mut self, alert: &Alert) {
        let new = Mention::of(alert);
        let is_same = |it: &Mention| (&it.name, &it.severity) == (&new.name, &new.severity);
        if let Some(known) = self.named.iter_mut().find(|it| is_same(it)) {
            known.began = known.began.into_iter().chain(new.began).min();
            return;
        }
        self.named.push(new);
        self.named.sort_by_key(|it| !it.is_critical());
        self.has_more |= self.named.len() > MAX_NAMED;
        self.named.truncate(MAX_NAMED);
    }

    /// As an incident lists them. An entry that an earlier release stored has one with no name.
    pub fn for_incident(&self, entry: &str, heard: Timestamp) -> Vec<incident::Alert> {
        let unnamed = self.named.is_empty().then(Mention::default);
        let alert = |mention: Mention| incident::Alert {
            entry: entry.into(),
            name: mention.name,
            severity: mention.severity,
            link: mention.link,
            began: mention.began,
            received: heard,
            heard,
            resolved: None,
            has_lapsed: false,
        };
        self.named
            .iter()
            .cloned()
            .chain(unnamed)
            .map(alert)
            .collect()
    }

    /// For a run's record.
    pub fn reason(&self) -> String {
        let named = self.named.first().filter(|first| first.name.is_some());
        named.map_or_else(
            || "an alert".into(),
            |it| format!("the alert {}", it.title()),
        )
    }

    /// A paragraph of Markdown, in which all that the sender wrote is a code span. An entry that
    /// an earlier release stored has none.
    pub fn paragraph(&self) -> Option<String> {
        let mut sentences: Vec<String> = self.named.iter().map(Mention::sentence).collect();
        sentences.extend(self.has_more.then(|| "Other alerts fired too.".into()));
        let heading = if sentences.len() == 1 {
            "Alert"
        } else {
            "Alerts"
        };
        (!sentences.is_empty()).then(|| format!("**{heading}:** {}", sentences.join(" ")))
    }
}

impl Mention {
    fn of(alert: &Alert) -> Self {
        let label = |name: &str| alert.value(&[name.into()]).map(|it| cut(&it, MAX_NAME));
        let link = alert.generator_url.as_str().and_then(|link| {
            let mut url = parse_url(link).ok()?;
            url.set_username("").and(url.set_password(None)).ok()?;
            Some(cut(url.as_str(), MAX_LINK))
        });
        Self {
            name: label("alertname"),
            severity: label("severity"),
            // Senders write the year 1 for a time that is not known.
            began: alert.starts_at.filter(|began| began.timestamp() > 0),
            link,
        }
    }

    fn is_critical(&self) -> bool {
        let severity = self.severity.as_deref();
        severity.is_some_and(|it| it.eq_ignore_ascii_case("critical"))
    }

    fn title(&self) -> String {
        let name = self
            .name
            .as_ref()
            .map_or_else(|| "an alert with no name".into(), code);
        match &self.severity {
            Some(severity) => format!("{name} ({})", code(severity)),
            None => name,
        }
    }

    fn sentence(&self) -> String {
        let began = self
            .began
            .map(|began| format!(", which began at {}", utc(began)));
        let link = self
            .link
            .as_ref()
            .map(|link| format!("; see {}", code(link)));
        format!(
            "{}{}{}.",
            self.title(),
            began.unwrap_or_default(),
            link.unwrap_or_default()
        )
    }
}

fn cut(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
