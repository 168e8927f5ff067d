//! The filters and tests that expressions may use.

use std::sync::LazyLock;

use minijinja::filters as stock;
use minijinja::value::{Rest, Value};
use minijinja::{AutoEscape, Environment, Error, State, UndefinedBehavior};

use super::scope::to_json;
use crate::model::jinja::{self, Unknown, invalid, is_duration, is_unknown, undefined};
use crate::model::time::parse_duration;
use crate::model::words::{code, number};
use crate::runbook::bounds::TEMPLATE_FUEL;

/// Writes values as they are.
pub(super) static PLAIN: LazyLock<Environment> = LazyLock::new(|| environment(false));
/// Writes values so that they cannot be taken for Markdown or move a cursor.
pub(super) static INERT: LazyLock<Environment> = LazyLock::new(|| environment(true));

pub(in crate::runbook) fn filters() -> impl Iterator<Item = &'static str> + Clone {
    "abs attr batch bool capitalize chain count d default dictsort first float format groupby \
     indent int items join last length lines list lower map max min reject rejectattr replace \
     reverse round safe seconds select selectattr slice sort split string sum thousands title \
     tojson trim unique upper urlencode zip"
        .split(' ')
}

pub(in crate::runbook) fn tests() -> impl Iterator<Item = &'static str> + Clone {
    "boolean defined divisibleby duration endingwith eq equalto even false float ge greaterthan gt \
     in integer iterable le lessthan lower lt mapping ne none number odd sequence startingwith \
     string true undefined upper"
        .split(' ')
}

fn environment(inert: bool) -> Environment<'static> {
    let mut environment = Environment::new();
    // Lets `a.b is defined` be asked when `a` is not. The checks that are put in supply the
    // strictness.
    environment.set_undefined_behavior(UndefinedBehavior::Chainable);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_fuel(Some(TEMPLATE_FUEL));
    environment.set_debug(false);
    jinja::install(&mut environment, Unknown::Refused);
    // An unset input of the same name would find these.
    for function in ["debug", "dict", "namespace"] {
        environment.remove_global(function);
    }
    environment.set_formatter(move |output, _, value| {
        let text = match value.as_str() {
            Some(text) if value.is_safe() => text.into(),
            _ if is_unknown(value) => String::new(),
            _ => spell(&to_json(value).map_err(invalid)?.0, inert)?,
        };
        Ok(output.write_str(&text)?)
    });
    environment.add_filter("_known", known);
    environment.add_filter("seconds", |text: &str| {
        Ok(parse_duration(text).map_err(invalid)?.as_secs_f64())
    });
    environment.add_filter("thousands", |whole: i64| {
        Value::from_safe_string(number(whole))
    });
    environment.add_test("duration", |value: Value| is_duration(&value));
    environment.add_test("none", |value: Value| is_unknown(&value));
    refuse_unknown_items(&mut environment);
    environment
}

/// These would pass over an unknown item of a list, and so give an answer that looks known.
fn refuse_unknown_items(environment: &mut Environment) {
    environment.add_filter("join", |state: &mut State, arguments: Rest<Value>| {
        let attribute = arguments.get(2).and_then(Value::as_str);
        for item in arguments
            .first()
            .map(Value::try_iter)
            .transpose()?
            .into_iter()
            .flatten()
        {
            state.consume_fuel(1)?;
            known(jinja::field(item, attribute), "an item given to `join`")?;
        }
        Value::from_function(stock::join).call(state, &arguments)
    });
    for (name, stock) in [
        ("int", Value::from_function(stock::int)),
        ("float", Value::from_function(stock::float)),
    ] {
        environment.add_filter(name, move |state: &mut State, value: Value| {
            stock.call(
                state,
                &[known(value, &format!("an item given to {}", code(name)))?],
            )
        });
    }
}

fn spell(value: &serde_json::Value, inert: bool) -> Result<String, Error> {
    use serde_json::Value as Json;
    Ok(match value {
        Json::Null => return Err(undefined("an item of the list")),
        Json::String(text) if inert && (text.trim() != text || parse_duration(text).is_err()) => {
            code(text)
        }
        Json::String(text) => text.clone(),
        Json::Array(items) => items
            .iter()
            .map(|item| spell(item, inert))
            .collect::<Result<Vec<_>, _>>()?
            .join(", "),
        Json::Object(_) if inert => code(value),
        _ => value.to_string(),
    })
}

fn known(value: Value, what: &str) -> Result<Value, Error> {
    if is_unknown(&value) {
        Err(undefined(what))
    } else {
        Ok(value)
    }
}
