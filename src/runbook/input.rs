//! A runbook's declared inputs, and the binding of given values to them.

use std::cmp::Ordering;

use regex::Regex;
use serde_json::Value;

use super::Map;
use super::coerce::{ValueError, coerce, one_of, shortened};
use super::fault::hint;
use super::spec::Type;
use crate::model::time::{parse_datetime, parse_duration};
use crate::model::words::code;

#[derive(Clone, Debug)]
pub struct Input {
    pub name: String,
    pub description: String,
    /// Of each item, when the input is a list.
    pub of: InputType,
    pub list: bool,
    pub default: Option<Value>,
    pub optional: bool,
    /// The words that an enum allows.
    pub values: Vec<String>,
    /// As written, and compiled to match a whole value.
    pub pattern: Option<(String, Regex)>,
    pub min: Option<Value>,
    pub max: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputType {
    String,
    Integer,
    Number,
    Boolean,
    Duration,
    Datetime,
    Moment,
    Enum,
}

/// Every fault of the given inputs, a line each.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.iter().map(InputError::to_string).collect::<Vec<_>>().join("\n"))]
pub struct InputErrors(pub Vec<InputError>);

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("the runbook has no input {}{}", code(.name), hint(.name, .declared))]
    Unknown { name: String, declared: Vec<String> },
    #[error("the input {} is empty; give it a value", code(.name))]
    Empty { name: String },
    #[error("the input {}: {cause}", code(.name))]
    Refused { name: String, cause: Refusal },
    #[error("the input {} ({type_name}) is missing; give it with `-i {name}=VALUE`", code(.name))]
    Missing { name: String, type_name: String },
}

/// Why an input does not take a value.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Value(#[from] ValueError),
    #[error("it takes one value, and {count} were given")]
    Several { count: usize },
    #[error("it begins like a JSON list, but {0}")]
    BadList(serde_json::Error),
    #[error("{} does not match the pattern {}", code(shortened(.text)), code(.pattern))]
    Pattern { text: String, pattern: String },
    #[error("{} is below the least allowed, {min}", code(shortened(.text)))]
    BelowMin { text: String, min: String },
    #[error("{} is above the most allowed, {max}", code(shortened(.text)))]
    AboveMax { text: String, max: String },
}

impl InputType {
    pub const ALL: [Self; 8] = [
        Self::String,
        Self::Integer,
        Self::Number,
        Self::Boolean,
        Self::Duration,
        Self::Datetime,
        Self::Moment,
        Self::Enum,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::Duration => "duration",
            Self::Datetime => "datetime",
            Self::Moment => "moment",
            Self::Enum => "enum",
        }
    }

    pub(super) fn read_as(self) -> &'static Type {
        match self {
            Self::String | Self::Enum => &Type::String,
            Self::Integer => &Type::Integer,
            Self::Number => &Type::Number,
            Self::Boolean => &Type::Boolean,
            Self::Duration => &Type::Duration,
            Self::Datetime => &Type::Datetime,
            Self::Moment => &Type::Moment,
        }
    }
}

impl Input {
    pub fn required(&self) -> bool {
        self.default.is_none() && !self.optional
    }

    /// "duration", "list of string".
    pub fn type_name(&self) -> String {
        format!(
            "{}{}",
            if self.list { "list of " } else { "" },
            self.of.name()
        )
    }

    pub(super) fn read_as(&self) -> Type {
        if self.list {
            Type::List(self.of.read_as())
        } else {
            *self.of.read_as()
        }
    }

    pub(super) fn accept(&self, given: &Value) -> Result<Value, Refusal> {
        match given {
            Value::String(text) if self.list => split(text)?
                .iter()
                .map(|item| self.accept_one(item))
                .collect(),
            Value::Array(items) if self.list => {
                items.iter().map(|item| self.accept_one(item)).collect()
            }
            _ if self.list => Ok(Value::Array(vec![self.accept_one(given)?])),
            Value::Array(items) if items.len() > 1 => Err(Refusal::Several { count: items.len() }),
            Value::Array(items) if items.len() == 1 => self.accept_one(&items[0]),
            _ => self.accept_one(given),
        }
    }

    fn accept_one(&self, given: &Value) -> Result<Value, Refusal> {
        let value = coerce(given, *self.of.read_as())?;
        let text = spelt(&value);
        if self.of == InputType::Enum {
            one_of(&text, self.values.iter().map(String::as_str))?;
        }
        if let Some((pattern, _)) = self
            .pattern
            .as_ref()
            .filter(|(_, regex)| !regex.is_match(&text))
        {
            return Err(Refusal::Pattern {
                text,
                pattern: pattern.clone(),
            });
        }
        if let Some(min) = self
            .min
            .as_ref()
            .filter(|min| compare(&value, min) == Some(Ordering::Less))
        {
            return Err(Refusal::BelowMin {
                text,
                min: spelt(min),
            });
        }
        if let Some(max) = self
            .max
            .as_ref()
            .filter(|max| compare(&value, max) == Some(Ordering::Greater))
        {
            return Err(Refusal::AboveMax {
                text,
                max: spelt(max),
            });
        }
        Ok(value)
    }
}

pub(super) fn bind(inputs: &[Input], given: &Map) -> Result<Map, InputErrors> {
    let names = || inputs.iter().map(|input| input.name.as_str());
    let mut faults = Vec::new();
    for name in given
        .keys()
        .filter(|name| !names().any(|known| known == *name))
    {
        faults.push(InputError::Unknown {
            name: name.clone(),
            declared: names().map(str::to_owned).collect(),
        });
    }
    let mut bound = Map::new();
    for input in inputs {
        let name = input.name.clone();
        match given
            .get(&input.name)
            .filter(|value| !value.is_null())
            .or(input.default.as_ref())
        {
            // An unset shell variable arrives as empty text.
            Some(Value::String(text)) if text.trim().is_empty() && input.required() => {
                faults.push(InputError::Empty { name });
            }
            Some(value) => match input.accept(value) {
                Ok(value) => drop(bound.insert(name, value)),
                Err(cause) => faults.push(InputError::Refused { name, cause }),
            },
            None if input.optional => {}
            None => faults.push(InputError::Missing {
                name,
                type_name: input.type_name(),
            }),
        }
    }
    if faults.is_empty() {
        Ok(bound)
    } else {
        Err(InputErrors(faults))
    }
}

/// A JSON array, or items between commas. The partitions of `orders:0,2` stay with their topic.
fn split(text: &str) -> Result<Vec<Value>, Refusal> {
    if text.trim_start().starts_with('[') {
        return serde_json::from_str(text).map_err(Refusal::BadList);
    }
    let digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let mut items: Vec<String> = Vec::new();
    for piece in text
        .split(',')
        .map(str::trim)
        .filter(|piece| !piece.is_empty())
    {
        match items
            .last_mut()
            .filter(|last| digits(piece) && last.contains(':'))
        {
            Some(topic) => topic.extend([",", piece]),
            None => items.push(piece.into()),
        }
    }
    Ok(items.into_iter().map(Value::from).collect())
}

fn spelt(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// Orders two numbers, two durations or two times.
pub(super) fn compare(a: &Value, b: &Value) -> Option<Ordering> {
    if let (Some(a), Some(b)) = (a.as_i64(), b.as_i64()) {
        return Some(a.cmp(&b));
    }
    let Some((a, b)) = a.as_str().zip(b.as_str()) else {
        return a.as_f64()?.partial_cmp(&b.as_f64()?);
    };
    let durations = || Some(parse_duration(a).ok()?.cmp(&parse_duration(b).ok()?));
    durations().or_else(|| Some(parse_datetime(a).ok()?.cmp(&parse_datetime(b).ok()?)))
}
