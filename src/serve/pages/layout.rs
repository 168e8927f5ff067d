//! Renders a template inside the frame that every page has.

use std::sync::LazyLock;

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, Error, UndefinedBehavior, escape_formatter};
use serde_json::{Value, json};

use super::form::{Form, page_of};
use super::{Answer, assets, markup};
use crate::model::words::printable;
use crate::serve::auth::Caller;
use crate::serve::call::Call;
use crate::serve::team::{Refusal, Team};
use crate::store::random_bytes;

macro_rules! templates {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("templates/", $name, ".html")))),*] };
}

const TEMPLATES: &[(&str, &str)] = templates![
    "frame",
    "parts",
    "home",
    "incidents",
    "incident",
    "postmortem",
    "runs",
    "run",
    "decision",
    "groups",
    "runbooks",
    "runbook",
    "roles",
    "problem"
];

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(environment);

/// Who is shown a page, and in answer to what.
pub struct Visit<'a> {
    pub team: &'a Team,
    pub call: &'a Call,
    pub caller: Option<&'a Caller>,
    /// Why what they sent was not carried out. The page then keeps what they typed.
    pub refusal: Option<&'a Refusal>,
}

impl<'a> Visit<'a> {
    pub fn of(team: &'a Team, call: &'a Call, caller: &'a Caller) -> Self {
        Self {
            caller: Some(caller),
            ..Self::anonymous(team, call)
        }
    }

    pub fn anonymous(team: &'a Team, call: &'a Call) -> Self {
        Self {
            team,
            call,
            caller: None,
            refusal: None,
        }
    }

    pub fn refused(self, refusal: &'a Refusal) -> Self {
        Self {
            refusal: Some(refusal),
            ..self
        }
    }

    /// `values` is an object.
    pub fn render(&self, template: &str, mut values: Value) -> Answer {
        let person = |it: &Caller| {
            json!({
                "name": it.name, "csrf": it.csrf_token, "has_roles": !it.login.rights.0.is_empty(),
            })
        };
        let faults = match self.refusal {
            Some(Refusal::Invalid { fields, .. }) => fields.as_slice(),
            _ => &[],
        };
        let faults = faults.iter().map(|(name, it)| (name.clone(), json!(it)));
        values["page"] = json!({
            "path": self.call.uri.path(),
            "place": page_of(self.call),
            "person": self.caller.map(person),
            "parts": self.team.auth.parts(),
            "assets": *assets::VERSION,
            "key": hex::encode(random_bytes::<16>()?),
            "form": Form::of(self.call),
            "refusal": self.refusal.map(ToString::to_string),
            "faults": Value::Object(faults.collect()),
        });
        let html = ENVIRONMENT
            .get_template(template)
            .and_then(|it| it.render(minijinja::Value::from(Serde(&values))));
        let html = html.map_err(|error| Refusal::Unavailable(format!("{error:#}")))?;
        let status = self.refusal.map_or(StatusCode::OK, Refusal::status);
        Ok((status, Html(html)).into_response())
    }
}

fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    let syntax = SyntaxConfig::builder()
        .trim_blocks(true)
        .lstrip_blocks(true)
        .build();
    environment.set_syntax(syntax.unwrap_or_default());
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.set_undefined_behavior(UndefinedBehavior::Chainable);
    environment.set_loader(|name| {
        let found = TEMPLATES.iter().find(|(known, _)| *known == name);
        Ok::<_, Error>(found.map(|(_, text)| text.to_string()))
    });
    // Escaping leaves the characters that hide text or turn it round.
    environment.set_formatter(|output, state, value| match value.as_str() {
        Some(text) if !value.is_safe() => escape_formatter(output, state, &printable(text).into()),
        _ if value.is_none() => Ok(()),
        _ => escape_formatter(output, state, value),
    });
    markup::install(&mut environment);
    environment
}
