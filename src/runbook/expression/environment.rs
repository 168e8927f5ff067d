//! The filters and tests that expressions may use.

use std::cmp::Ordering;
use std::sync::LazyLock;

use minijinja::filters as stock;
use minijinja::value::{Rest, Value, ValueKind};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, State, UndefinedBehavior};

use super::scope::to_json;
use crate::model::time::parse_duration;
use crate::model::words::{code, number};
use crate::runbook::bounds::TEMPLATE_FUEL;
use crate::runbook::coerce::shortened;

/// Writes values as they are.
pub(super) static PLAIN: LazyLock<Environment> = LazyLock::new(|| environment(false));
/// Writes values so that they cannot be taken for Markdown or move a cursor.
pub(super) static INERT: LazyLock<Environment> = LazyLock::new(|| environment(true));

type Comparison = fn(Ordering) -> bool;
const COMPARISONS: [(&[&str], Comparison); 6] = [
    (&["eq", "equalto", "=="], Ordering::is_eq),
    (&["ne", "!="], Ordering::is_ne),
    (&["lt", "lessthan", "<"], Ordering::is_lt),
    (&["le", "<="], Ordering::is_le),
    (&["gt", "greaterthan", ">"], Ordering::is_gt),
    (&["ge", ">="], Ordering::is_ge),
];

pub(in crate::runbook) fn filters() -> impl Iterator<Item = &'static str> + Clone {
    "abs attr batch bool capitalize chain count d default dictsort first float format groupby indent int items join \
     last length lines list lower map max min reject rejectattr replace reverse round safe seconds select selectattr \
     slice sort split string sum thousands title tojson trim unique upper urlencode zip"
        .split(' ')
}

pub(in crate::runbook) fn tests() -> impl Iterator<Item = &'static str> + Clone {
    "boolean defined divisibleby duration endingwith eq equalto even false float ge greaterthan gt in integer \
     iterable le lessthan lower lt mapping ne none number odd sequence startingwith string true undefined upper"
        .split(' ')
}

fn environment(inert: bool) -> Environment<'static> {
    let mut environment = Environment::new();
    // Lets `a.b is defined` be asked when `a` is not. The checks that are put in supply the strictness.
    environment.set_undefined_behavior(UndefinedBehavior::Chainable);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_fuel(Some(TEMPLATE_FUEL));
    environment.set_debug(false);
    // An unset input of the same name would find these.
    for function in ["debug", "dict", "namespace"] {
        environment.remove_global(function);
    }
    environment.set_formatter(move |output, _, value| {
        let text = match value.as_str() {
            Some(text) if value.is_safe() => text.into(),
            _ if is_unknown(value) => String::new(),
            _ => spell(&to_json(value).map_err(invalid)?, inert)?,
        };
        Ok(output.write_str(&text)?)
    });
    environment.add_filter("_known", known);
    environment.add_filter("_ordered", ordered);
    environment.add_filter("_numeric", numeric);
    for (name, kind) in [("_text", ValueKind::String), ("_number", ValueKind::Number), ("_boolean", ValueKind::Bool)] {
        environment.add_filter(name, move |value: Value, what: &str| like(value, what, kind));
    }
    environment.add_filter("seconds", |text: &str| Ok(parse_duration(text).map_err(invalid)?.as_secs_f64()));
    environment.add_filter("thousands", |whole: i64| Value::from_safe_string(number(whole)));
    environment.add_test("duration", |value: Value| is_duration(&value));
    environment.add_test("none", |value: Value| is_unknown(&value));
    refuse_unknown_items(&mut environment);
    environment
}

/// These would pass over an unknown item of a list, and so give an answer that looks known.
fn refuse_unknown_items(environment: &mut Environment) {
    for (name, stock) in [
        ("sum", Value::from_function(stock::sum)),
        ("min", Value::from_function(stock::min)),
        ("max", Value::from_function(stock::max)),
        ("join", Value::from_function(stock::join)),
    ] {
        environment.add_filter(name, move |state: &mut State, arguments: Rest<Value>| {
            let what = format!("an item given to {}", code(name));
            for item in arguments.first().map(Value::try_iter).transpose()?.into_iter().flatten() {
                state.consume_fuel(1)?;
                known(item, &what)?;
            }
            stock.call(state, &arguments)
        });
    }
    for (name, stock) in [("int", Value::from_function(stock::int)), ("float", Value::from_function(stock::float))] {
        environment.add_filter(name, move |state: &mut State, value: Value| {
            stock.call(state, &[known(value, &format!("an item given to {}", code(name)))?])
        });
    }
    for (names, holds) in COMPARISONS {
        for name in names {
            environment.add_test(*name, move |left: Value, right: Value| {
                Ok(holds(known(left, &format!("a value tested with {}", code(name)))?.cmp(&right)))
            });
        }
    }
}

fn spell(value: &serde_json::Value, inert: bool) -> Result<String, Error> {
    use serde_json::Value as Json;
    Ok(match value {
        Json::Null => return Err(undefined("an item of the list")),
        Json::String(text) if inert && (text.trim() != text || parse_duration(text).is_err()) => code(text),
        Json::String(text) => text.clone(),
        Json::Array(items) => items.iter().map(|item| spell(item, inert)).collect::<Result<Vec<_>, _>>()?.join(", "),
        Json::Object(_) if inert => code(value),
        _ => value.to_string(),
    })
}

fn is_unknown(value: &Value) -> bool {
    value.is_undefined() || value.is_none()
}

fn is_duration(value: &Value) -> bool {
    value.as_str().is_some_and(|text| parse_duration(text).is_ok())
}

fn known(value: Value, what: &str) -> Result<Value, Error> {
    if is_unknown(&value) { Err(undefined(what)) } else { Ok(value) }
}

/// As text, `5m` would be more than `1h`.
fn ordered(value: Value, what: &str) -> Result<Value, Error> {
    if is_duration(&value) {
        return Err(invalid(format!("{what} is a duration; compare it as a number, with `| seconds`")));
    }
    known(value, what)
}

/// minijinja would rank any text above any number.
fn numeric(value: Value, what: &str) -> Result<Value, Error> {
    match ordered(value, what)? {
        value if value.kind() == ValueKind::Number => Ok(value),
        value => Err(invalid(format!(
            "{what} is compared with a number, but is {}; convert text with `| int`, or count a list with `| length`",
            value.as_str().map_or_else(|| format!("a {}", value.kind()), |text| code(shortened(text)))
        ))),
    }
}

/// `false != "no"` would hold, and so let a refusal pass for consent.
fn like(value: Value, what: &str, other: ValueKind) -> Result<Value, Error> {
    let value = known(value, what)?;
    let advice = match value.kind() {
        kind if kind == other => return Ok(value),
        ValueKind::Bool => "is true or false; write it alone, or with `not` before it",
        ValueKind::Number => "is a number; compare it with a number, without quotes",
        ValueKind::String => "is text; compare it with text in quotes, or convert it with `| int`",
        _ => return Ok(value),
    };
    Err(invalid(format!("{what} is compared with a {other}, but {advice}")))
}

fn undefined(what: &str) -> Error {
    let detail =
        format!("{what} is undefined (unknown, skipped or unset); guard it with `is defined` or `| default(…)`");
    Error::new(ErrorKind::UndefinedError, detail)
}

fn invalid(detail: String) -> Error {
    Error::new(ErrorKind::InvalidOperation, detail)
}
