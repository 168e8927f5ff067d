//! The templates in a webhook's settings.

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::Value;

use crate::delivery::error::DestinationError;
use crate::model::jinja::{self, Unknown};
use crate::model::names::did_you_mean;
use crate::model::words::{code, printable};

const FUEL: u64 = 100_000;

fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(FUEL));
    jinja::install(&mut environment, Unknown::Unequal);
    environment
}

/// Only the kind of fault is told, since a template may be a URL.
fn fault(error: minijinja::Error) -> DestinationError {
    DestinationError::Template {
        detail: printable(error.detail().unwrap_or(&error.kind().to_string())),
    }
}

pub fn render(template: &str, values: &Value) -> Result<String, DestinationError> {
    environment()
        .render_str(&jinja::guarded(template).map_err(fault)?, Serde(values))
        .map_err(fault)
}

/// Fills in each string of a structure, so that no value can break out of its place in the JSON.
pub fn render_all(template: &Value, values: &Value) -> Result<Value, DestinationError> {
    match template {
        Value::String(text) => render(text, values).map(Value::String),
        Value::Array(items) => items.iter().map(|item| render_all(item, values)).collect(),
        Value::Object(entries) => entries
            .iter()
            .map(|(key, item)| Ok((key, render_all(item, values)?)))
            .collect(),
        other => Ok(other.clone()),
    }
}

/// Checks the syntax and the names of every template in a structure.
pub fn check(template: &Value, names: &[&str]) -> Result<(), DestinationError> {
    let text = match template {
        Value::String(text) => text,
        Value::Array(items) => return items.iter().try_for_each(|item| check(item, names)),
        Value::Object(entries) => return entries.values().try_for_each(|item| check(item, names)),
        _ => return Ok(()),
    };
    jinja::guarded(text).map_err(fault)?;
    let environment = environment();
    let used = environment
        .template_from_str(text)
        .map_err(fault)?
        .undeclared_variables(false);
    let is_known = |name: &str| {
        names.contains(&name) || environment.globals().any(|(global, _)| global == name)
    };
    let Some(unknown) = used.iter().filter(|name| !is_known(name)).min() else {
        return Ok(());
    };
    let all = || {
        format!(
            "it may use {}",
            names.iter().map(code).collect::<Vec<_>>().join(", ")
        )
    };
    let hint = did_you_mean(unknown, names.iter().copied()).unwrap_or_else(all);
    Err(DestinationError::UnknownName {
        name: unknown.clone(),
        hint,
    })
}
