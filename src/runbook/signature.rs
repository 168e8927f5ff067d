//! Reads a step's arguments and outputs from the JSON Schemas of its Rust types.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::spec::{Argument, Holds, Output, Presence, Type};

#[derive(Debug)]
pub(super) struct Signature {
    pub about: String,
    pub arguments: Vec<Argument>,
    pub outputs: Vec<Output>,
}

impl Signature {
    pub fn of<Arguments: JsonSchema, Outputs: JsonSchema>() -> Self {
        let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
        let given = settings
            .clone()
            .into_generator()
            .subschema_for::<Arguments>()
            .to_value();
        let returned = settings
            .for_serialize()
            .into_generator()
            .subschema_for::<Outputs>()
            .to_value();
        Self {
            about: about(&given),
            arguments: arguments(&given),
            outputs: outputs(&returned),
        }
    }
}

fn arguments(schema: &Value) -> Vec<Argument> {
    let is_required = |name: &str| {
        items(&schema["required"])
            .iter()
            .any(|required| required == name)
    };
    let arguments = properties(schema).map(|(name, field)| {
        let presence = match &field["default"] {
            Value::String(text) => Presence::Default(text.clone()),
            Value::Bool(flag) => Presence::Default(flag.to_string()),
            Value::Number(number) => {
                Presence::Default(number.as_f64().unwrap_or_default().to_string())
            }
            _ if is_required(name) => Presence::Required,
            _ => Presence::Optional,
        };
        let purpose = serde_json::from_value(field["purpose"].clone()).ok();
        Argument {
            name: name.clone(),
            of: type_of(field),
            presence,
            purpose,
            range: range(field),
            about: about(field),
        }
    });
    arguments.collect()
}

fn range(schema: &Value) -> RangeInclusive<i64> {
    let (min, max) = match schema["format"].as_str() {
        Some("int32") => (i32::MIN.into(), i32::MAX.into()),
        _ => (i64::MIN, i64::MAX),
    };
    schema["minimum"].as_i64().unwrap_or(min)..=schema["maximum"].as_i64().unwrap_or(max)
}

/// It leaks what a `Type` points to, once for each argument of each kind.
fn type_of(schema: &Value) -> Type {
    let schema = without_null(schema);
    if let Some(words) = words(schema) {
        return Type::Enum(
            words
                .into_iter()
                .map(|word| &*word.leak())
                .collect::<Vec<_>>()
                .leak(),
        );
    }
    let inner = |key: &str| &*Box::leak(Box::new(type_of(&schema[key])));
    match (json_type(schema), schema["format"].as_str()) {
        (_, Some("duration")) => Type::Duration,
        (_, Some("date-time")) => Type::Datetime,
        (_, Some("moment")) => Type::Moment,
        (_, Some("message")) => Type::Message,
        (_, Some("condition")) => Type::Condition,
        (_, Some("step-id")) => Type::StepId,
        ("string", _) => Type::String,
        ("integer", _) => Type::Integer,
        ("number", _) => Type::Number,
        ("boolean", _) => Type::Boolean,
        ("array", _) => Type::List(inner("items")),
        ("object", _) => Type::Map(inner("additionalProperties")),
        _ => Type::Any,
    }
}

fn outputs(schema: &Value) -> Vec<Output> {
    let fields = properties(schema);
    fields
        .map(|(name, field)| Output {
            name: name.clone(),
            holds: holds(field),
            about: about(field),
        })
        .collect()
}

fn holds(schema: &Value) -> Holds {
    let schema = without_null(schema);
    if let Some(words) = words(schema) {
        return Holds::OneOf(words);
    }
    match json_type(schema) {
        _ if schema["format"] == "answer" => Holds::Answer,
        "string" => Holds::Text,
        "integer" | "number" => Holds::Number,
        "boolean" => Holds::Boolean,
        "array" => Holds::List(Box::new(holds(&schema["items"]))),
        "object" => Holds::Mapping(outputs(schema)),
        _ => Holds::Any,
    }
}

/// The variants of a plain enum. Those with a doc comment each have a schema of their own.
fn words(schema: &Value) -> Option<Vec<String>> {
    if let Some(variants) = schema["oneOf"].as_array() {
        return variants
            .iter()
            .map(words)
            .collect::<Option<Vec<_>>>()
            .map(|words| words.concat());
    }
    let values = items(&schema["enum"]).iter().chain(schema.get("const"));
    let words: Vec<String> = values
        .filter_map(Value::as_str)
        .map(str::to_owned)
        .collect();
    (!words.is_empty()).then_some(words)
}

/// Any value may be unknown, so an `Option` tells nothing.
fn without_null(schema: &Value) -> &Value {
    match items(&schema["anyOf"]) {
        [some, none] if none["type"] == "null" => some,
        _ => schema,
    }
}

fn json_type(schema: &Value) -> &str {
    items(&schema["type"])
        .first()
        .unwrap_or(&schema["type"])
        .as_str()
        .unwrap_or_default()
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn about(schema: &Value) -> String {
    schema["description"]
        .as_str()
        .unwrap_or_default()
        .replace('\n', " ")
}
