//! The YAML of scenarios and runbook tests: read within limits, and written compactly.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model::yaml::{self, Limits};

pub const LARGEST_FILE: u64 = 16 << 20;
const SHORT_LINE: usize = 80;

pub fn read<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    yaml::read(text, limits(text))
}

pub fn read_versioned<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    yaml::read_versioned(text, limits(text))
}

/// A recorded scenario can be large, so its limits grow with the file. Aliases cannot multiply that.
fn limits(text: &str) -> Limits {
    Limits { values: yaml::WRITTEN.values.max(text.len()), bytes: yaml::WRITTEN.bytes.max(text.len()) }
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
