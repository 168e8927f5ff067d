//! Gives a value its declared type, reading text as it would be read on the command line.

use chrono::SecondsFormat;
use serde_json::{Number, Value};

use super::fault::hint;
use super::spec::Type;
use crate::model::time::{TimeError, parse_datetime, parse_duration, spell_duration};
use crate::model::words::code;

const MAX_QUOTED_LENGTH: usize = 80;
/// Up to here a float holds every whole number exactly.
const MAX_EXACT_FLOAT: f64 = 9_007_199_254_740_992.0;

#[derive(Debug, thiserror::Error)]
pub enum ValueError {
    #[error("expected {}, found {}", wanted(*.expected), described(.found))]
    Mismatch { expected: Type, found: Box<Value> },
    #[error("{} is not one of the allowed values{}", code(shortened(.text)), hint(.text, .allowed))]
    NotAllowed { text: String, allowed: Vec<String> },
    #[error(transparent)]
    Time(#[from] TimeError),
}

pub(super) fn coerce(value: &Value, of: Type) -> Result<Value, ValueError> {
    let text = match (of, value) {
        (Type::Any, _) => return Ok(value.clone()),
        (Type::List(item), Value::Array(items)) => {
            return items.iter().map(|value| coerce(value, *item)).collect();
        }
        (Type::List(item), _) => return Ok(Value::Array(vec![coerce(value, *item)?])),
        (Type::Map(item), Value::Object(entries)) => {
            return entries
                .iter()
                .map(|(key, value)| Ok((key.clone(), coerce(value, *item)?)))
                .collect();
        }
        (Type::Integer, Value::Number(number)) if number.is_f64() => match number.as_f64() {
            Some(float) if float.abs() < MAX_EXACT_FLOAT => float.to_string(),
            _ => return Err(mismatch(value, of)),
        },
        (_, Value::String(text)) => text.clone(),
        (_, Value::Number(_) | Value::Bool(_)) => value.to_string(),
        _ => return Err(mismatch(value, of)),
    };
    let read = match of {
        Type::Integer => whole_number(text.trim()).map(Value::from),
        Type::Number => whole_number(text.trim())
            .map(Value::from)
            .or_else(|| decimal(text.trim())),
        Type::Boolean => boolean(text.trim()).map(Value::from),
        Type::Duration => Some(duration(&text)?),
        Type::Datetime => Some(datetime(&text)?),
        Type::Moment if text.trim_start().starts_with('-') => Some(duration(&text)?),
        Type::Moment => duration(&text).or_else(|_| datetime(&text)).ok(),
        Type::Enum(values) => Some(one_of(&text, values.iter().copied())?),
        Type::Map(_) => None,
        _ => Some(text.into()),
    };
    read.ok_or_else(|| mismatch(value, of))
}

pub(super) fn one_of<'a>(
    text: &str,
    values: impl Iterator<Item = &'a str> + Clone,
) -> Result<Value, ValueError> {
    if values.clone().any(|value| value == text) {
        return Ok(text.into());
    }
    Err(ValueError::NotAllowed {
        text: text.into(),
        allowed: values.map(str::to_owned).collect(),
    })
}

/// What YAML makes of an unquoted word when no type is declared. `007` and `1.10` stay text.
pub(super) fn untyped(text: &str) -> Value {
    serde_json::from_str(text)
        .ok()
        .filter(|value: &Value| {
            (value.is_number() || value.is_boolean()) && value.to_string().as_str() == text
        })
        .unwrap_or_else(|| text.into())
}

/// The type in a sentence: "expected …".
pub(super) fn wanted(of: Type) -> &'static str {
    match of {
        Type::String | Type::Message => "text",
        Type::Integer => "a whole number",
        Type::Number => "a number",
        Type::Boolean => "`true` or `false`",
        Type::Duration => "a duration such as 30s or 5m",
        Type::Datetime => "a time such as 2026-03-09T03:00:00Z",
        Type::Moment => "a time such as 2026-03-09T03:00:00Z, or a duration such as 30m",
        Type::Enum(_) => "one of the allowed words",
        Type::List(_) => "a list",
        Type::Map(_) => "a mapping",
        Type::Condition => "a condition",
        Type::StepId => "the id of an earlier step",
        Type::Any => "a value",
    }
}

pub(super) fn mismatch(value: &Value, of: Type) -> ValueError {
    ValueError::Mismatch {
        expected: of,
        found: Box::new(value.clone()),
    }
}

fn described(value: &Value) -> String {
    match value {
        Value::Null => "an unknown value".into(),
        Value::Array(_) => "a list".into(),
        Value::Object(_) => "a mapping".into(),
        Value::String(text) => code(shortened(text)),
        _ => code(value),
    }
}

pub(super) fn shortened(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTED_LENGTH) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

fn whole_number(text: &str) -> Option<i64> {
    let separated = text.split('_').all(|digits| !digits.is_empty());
    text.replace('_', "").parse().ok().filter(|_| separated)
}

fn decimal(text: &str) -> Option<Value> {
    Number::from_f64(text.parse().ok()?).map(Value::Number)
}

fn boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" => Some(true),
        "false" | "no" => Some(false),
        _ => None,
    }
}

fn duration(text: &str) -> Result<Value, ValueError> {
    Ok(spell_duration(parse_duration(&shortened(text))?).into())
}

fn datetime(text: &str) -> Result<Value, ValueError> {
    Ok(parse_datetime(&shortened(text))?
        .to_rfc3339_opts(SecondsFormat::AutoSi, true)
        .into())
}
