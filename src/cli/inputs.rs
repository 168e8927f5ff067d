//! A runbook's inputs, from a verb's flags.

use serde::Serialize;
use serde_json::Value;

use crate::runbook::Map;

/// The fields of `flags` that were given.
pub fn of_flags(flags: &impl Serialize) -> Map {
    let Ok(Value::Object(mut inputs)) = serde_json::to_value(flags) else {
        return Map::new();
    };
    inputs.retain(|_, value| {
        !matches!(value, Value::Null | Value::Bool(false)) && *value != Value::Array(Vec::new())
    });
    inputs
}

/// From `-i NAME=VALUE`. A name that is repeated makes a list.
pub fn of_pairs(pairs: impl IntoIterator<Item = (String, String)>) -> Map {
    let mut inputs = Map::new();
    for (name, value) in pairs {
        let slot = inputs.entry(name).or_insert(Value::Null);
        match slot {
            Value::Null => *slot = value.into(),
            Value::Array(values) => values.push(value.into()),
            first => *first = Value::Array(vec![first.take(), value.into()]),
        }
    }
    inputs
}
