//! The YAML of scenarios and runbook tests: read within limits, and written compactly.

use saphyr_parser::{Event, Parser};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model::names::did_you_mean;
use crate::model::words::printable;

pub const LARGEST_FILE: u64 = 16 << 20;
const DEEPEST_NESTING: usize = 32;
const SHORT_LINE: usize = 80;

pub fn read<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let text = text.trim_start_matches('\u{feff}');
    check_shape(text)?;
    serde_yaml::from_str(text).map_err(|error| explain(&error.to_string()))
}

/// Reads a file that must say `version: 1`. The version is looked at first, since a later one may have other keys.
pub fn read_versioned<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let document: serde_yaml::Value = read(text)?;
    match document.get("version").map(serde_yaml::Value::as_u64) {
        Some(Some(1)) => read(text),
        Some(Some(other)) => Err(format!("it has version {other}, and this lagbook reads 1; a newer one may read it")),
        Some(None) => Err("write `version: 1` as a whole number, without quotes".into()),
        None => Err("it must be a YAML mapping that starts with `version: 1`".into()),
    }
}

/// Long mappings become blocks, while a list of numbers stays on its line.
pub fn write(value: &Value) -> String {
    let mut text = String::new();
    write_block(value, 0, &mut text);
    format!("{}\n", text.trim_start())
}

fn write_block(value: &Value, indent: usize, text: &mut String) {
    let line = flow(value);
    let entries: Vec<(String, &Value)> = match value {
        _ if line.len() <= SHORT_LINE && indent > 0 => Vec::new(),
        Value::Object(map) => map.iter().map(|(key, value)| (format!("{}:", spell_key(key)), value)).collect(),
        Value::Array(items) if items.iter().any(Value::is_object) => {
            items.iter().map(|item| ("-".into(), item)).collect()
        }
        _ => Vec::new(),
    };
    if entries.is_empty() {
        *text += &format!(" {line}");
    }
    for (lead, value) in entries {
        *text += &format!("\n{:indent$}{lead}", "");
        if lead == "-" { *text += &format!(" {}", flow(value)) } else { write_block(value, indent + 2, text) }
    }
}

fn flow(value: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::String(text) => quoted(text),
        Value::Array(items) => format!("[{}]", joined(items.iter().map(flow).collect())),
        Value::Object(map) => {
            format!(
                "{{{}}}",
                joined(map.iter().map(|(key, value)| format!("{}: {}", spell_key(key), flow(value))).collect())
            )
        }
        plain => plain.to_string(),
    }
}

/// A partition's number must stay bare to be read as a number.
fn spell_key(key: &str) -> String {
    let plain = key.starts_with(|c: char| c.is_ascii_alphanumeric())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    if plain { key.into() } else { quoted(key) }
}

fn quoted(text: &str) -> String {
    let spelt = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        ' '..='~' => c.into(),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    format!("\"{}\"", String::from_iter(text.chars().map(spelt)))
}

/// Aliases are refused, since a few kilobytes of them can expand to gigabytes.
fn check_shape(text: &str) -> Result<(), String> {
    let mut depth = 0;
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| format!("it is not YAML: {}", printable(&error.to_string())))?;
        let line = span.start.line();
        match event {
            Event::Alias(_) => return Err(format!("line {line} has a YAML alias; write the value out")),
            Event::SequenceStart(..) | Event::MappingStart(..) => depth += 1,
            Event::SequenceEnd | Event::MappingEnd => depth -= 1,
            _ => {}
        }
        if depth > DEEPEST_NESTING {
            return Err(format!("line {line} is nested deeper than the limit of {DEEPEST_NESTING} levels"));
        }
    }
    Ok(())
}

/// Adds a suggestion to serde's "unknown field `a`, expected one of `b`, `c`".
fn explain(error: &str) -> String {
    let error = printable(error).replace("unknown field", "unknown key").replace("missing field", "missing key");
    let suggestion = error.split_once("unknown ").and_then(|(_, rest)| {
        let mut names = rest.split('`').skip(1).step_by(2);
        did_you_mean(names.next()?, names)
    });
    match suggestion {
        Some(suggestion) => format!("{error}; {suggestion}"),
        None => error,
    }
}
