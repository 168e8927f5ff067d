//! A JSON Schema for runbooks, so that editors complete and check them. It accepts whatever `check`
//! accepts.

use serde_json::{Value, json};

use super::bounds::RETRY_ATTEMPTS;
use super::coerce::coerce;
use super::spec::{Argument, Presence, StepSpec, Type};
use super::{InputType, Map};

const NAME: &str = "^[A-Za-z][A-Za-z0-9_]*$";

pub fn schema(catalog: &[&StepSpec]) -> Value {
    let steps = |about: &str| json!({ "description": about, "type": ["array", "null"], "items": { "$ref": "#/definitions/step" } });
    json!({
        // Draft 7 is the one that every YAML editor reads.
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "lagbook runbook",
        "type": "object",
        "required": ["version", "steps"],
        "additionalProperties": false,
        "properties": {
            "version": { "description": "The version of the runbook format.", "enum": [1, "1"] },
            "name": field(Type::String, "Shown in reports and lists. Defaults to the file's name."),
            "description": field(Type::String, "What the runbook is for."),
            "inputs": {
                "description": "What is given with `-i NAME=VALUE`, by name.",
                "type": ["object", "null"],
                "propertyNames": { "pattern": NAME },
                "additionalProperties": input(),
            },
            "steps": steps("Run in order."),
            "on_failure": steps("Run when the runbook fails, is declined or is refused."),
            "report": closed("The report.", json!({ "template": field(Type::String, "A minijinja file.") })),
            "limits": closed("Limits that every plan must keep within.", json!({
                "protected_groups": field(Type::List(&Type::String), "Names, or patterns with `*` and `?`."),
                "protected_topics": field(Type::List(&Type::String), "Names, or patterns with `*` and `?`."),
                "protected_connectors": field(Type::List(&Type::String), "Names, or patterns with `*` and `?`."),
                "protected_brokers": field(Type::List(&Type::Integer), "The ids of brokers."),
                "max_skipped": field(Type::Integer, "The most records that one plan may skip."),
                "second_approver": field(Type::Boolean, "Someone other than the run's author must approve."),
                "verified_approver": field(Type::Boolean, "Only someone who has logged in to `serve` may approve."),
            })),
            "tickets": field(Type::List(&Type::String), "Where the report goes, each as DESTINATION:ID."),
        },
        "definitions": {
            "step": step(catalog),
            "expression": { "type": "string", "pattern": r"\{[{%]" },
        },
    })
}

fn closed(about: &str, properties: Value) -> Value {
    json!({ "description": about, "type": ["object", "null"], "additionalProperties": false, "properties": properties })
}

fn input() -> Value {
    let items = InputType::ALL.map(InputType::name);
    let types = [items.as_slice(), &["list"]].concat();
    let mut declaration = closed(
        "An input.",
        json!({
            "type": { "enum": types },
            "description": field(Type::String, "What to give."),
            "default": field(Type::Any, "Used when nothing is given."),
            "optional": field(Type::Boolean, "It may stay unset."),
            "values": field(Type::List(&Type::String), "The words that an enum allows."),
            "of": { "description": "The type of a list's items.", "enum": items },
            "pattern": field(Type::String, "A regular expression that the whole string must match."),
            "min": field(Type::String, "The least value allowed."),
            "max": field(Type::String, "The greatest value allowed."),
        }),
    );
    declaration["required"] = json!(["type"]);
    json!({ "anyOf": [declaration, { "enum": types }] })
}

fn step(catalog: &[&StepSpec]) -> Value {
    let attempts = json!({ "description": "Counting the first.", "type": ["integer", "string"], "minimum": 1, "maximum": RETRY_ATTEMPTS });
    let file = field(
        Type::String,
        "A path from this file's folder, or a built-in runbook's name.",
    );
    let inputs = field(Type::Map(&Type::Any), "The included runbook's inputs.");
    let block = |about: &str| json!({ "description": about, "type": "array", "minItems": 1, "items": { "$ref": "#/definitions/step" } });
    let mut properties = json!({
        "id": { "description": "Its output is `steps.ID`. Defaults to the kind.", "type": "string", "pattern": NAME },
        "title": field(Type::Message, "Shown in progress and in the timeline."),
        "when": field(Type::Condition, "The step is skipped unless this holds."),
        "timeout": field(Type::Duration, "The longest that the step may take."),
        "retry": { "anyOf": [attempts, closed("Tries a failed step again.", json!({
            "attempts": attempts,
            "every": field(Type::Duration, "The pause between attempts."),
        }))] },
        "for_each": { "description": "Runs the step for each `item` of a list.", "type": ["string", "array"] },
        "until": field(Type::Condition, "A step that only reads is repeated until this holds, or its `timeout` is over."),
        "every": field(Type::Duration, "The pause between the attempts of `until`; 5s if not given."),
        "else": block("Runs in place of `do` if its `when` does not hold."),
        "do": block("A block of steps, which share its `when` and `for_each`."),
        "set": {
            "description": "Gives variables their values, which are read as `vars.NAME`.",
            "type": "object",
            "minProperties": 1,
            "propertyNames": { "pattern": NAME },
        },
        "include": { "anyOf": [file, closed("Runs another runbook.", json!({ "file": file, "inputs": inputs }))] },
    });
    for spec in catalog {
        properties[spec.kind] = kind(spec);
    }
    let kinds = catalog
        .iter()
        .map(|spec| spec.kind)
        .chain(["include", "do", "set"]);
    let one_kind: Vec<Value> = kinds.map(|kind| json!({ "required": [kind] })).collect();
    let bare: Vec<&str> = catalog
        .iter()
        .filter(|spec| required(spec).is_empty())
        .map(|spec| spec.kind)
        .collect();
    let needs = json!({ "else": ["do", "when"], "until": ["timeout"], "every": ["until"] });
    json!({ "anyOf": [
        { "type": "object", "additionalProperties": false, "properties": properties, "oneOf": one_kind, "dependencies": needs },
        { "enum": bare },
    ] })
}

fn kind(spec: &StepSpec) -> Value {
    let arguments: Map = spec
        .arguments()
        .iter()
        .map(|given| (given.name.clone(), argument(given)))
        .collect();
    let mut long_form = closed(spec.about(), arguments.into());
    if !required(spec).is_empty() {
        long_form["type"] = json!("object");
        long_form["required"] = json!(required(spec));
    }
    let short_form = spec
        .arguments()
        .first()
        .map(|first| json!({ "allOf": [argument(first), { "type": ["string", "number", "boolean", "array"] }] }));
    json!({ "description": spec.about(), "anyOf": ([long_form].into_iter().chain(short_form).collect::<Vec<_>>()) })
}

fn required(spec: &StepSpec) -> Vec<&str> {
    spec.arguments()
        .iter()
        .filter(|given| given.presence == Presence::Required)
        .map(|given| &*given.name)
        .collect()
}

fn argument(argument: &Argument) -> Value {
    let mut schema = field(argument.of, &argument.about);
    if let Presence::Default(text) = &argument.presence {
        schema["default"] = coerce(&text.as_str().into(), argument.of).unwrap_or_default();
    }
    schema
}

fn field(of: Type, about: &str) -> Value {
    let mut schema = value(of);
    schema["description"] = about.into();
    schema
}

fn value(of: Type) -> Value {
    let or_expression = |plain: Value| json!({ "anyOf": [plain, { "$ref": "#/definitions/expression" }, { "type": "null" }] });
    match of {
        Type::Integer => {
            or_expression(json!({ "type": ["integer", "string"], "pattern": "^[-+]?[0-9_]+$" }))
        }
        Type::Number => {
            or_expression(json!({ "type": ["number", "string"], "pattern": "^[-+]?[0-9_.eE+-]+$" }))
        }
        Type::Boolean => {
            or_expression(json!({ "enum": [true, false, "true", "false", "yes", "no"] }))
        }
        Type::Duration => {
            or_expression(json!({ "type": ["string", "integer"], "minimum": 0, "maximum": 0 }))
        }
        Type::Enum(values) => or_expression(json!({ "enum": values })),
        Type::List(item) => {
            json!({ "anyOf": [{ "type": "array", "items": value(*item) }, value(*item)] })
        }
        Type::Map(item) => {
            or_expression(json!({ "type": "object", "additionalProperties": value(*item) }))
        }
        Type::Condition => json!({ "type": ["string", "boolean"] }),
        Type::Datetime | Type::Moment | Type::StepId => json!({ "type": ["string", "null"] }),
        Type::String | Type::Message => json!({ "type": ["string", "number", "boolean", "null"] }),
        Type::Any => json!({}),
    }
}
