//! Reads an application's settings file. No error quotes it, since any line may hold a secret.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::yaml;
use crate::config::parse_properties;
use crate::diagnosis::consumer_config::Document;
use crate::host::text;
use crate::model::pattern::pattern;
use crate::model::words::{code, number};

const SIZE_LIMIT: u64 = 1024 * 1024;
pub const MOST_KEYS: usize = 10_000;

/// Maven fills these in when it builds, and until then they are not even YAML.
static BUILD_VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"([:=] *)@([\w.-]+)@"));
/// JSON's opening brace, or a key with others indented below it.
static NESTING: LazyLock<Regex> = LazyLock::new(|| pattern(r"\A\s*\{|(?m)^[\w.-]+: *(#.*)?\n(\s*#.*\n)*\s* [\w.-]+:"));
static NEXT_DOCUMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^[#!]--- *$"));

pub fn read(path: &Path) -> Result<Vec<Document>, String> {
    let text = text::with_plain_spaces(&text::with_unix_lines(&text::read_lossy(path, SIZE_LIMIT)?));
    let text = BUILD_VARIABLE.replace_all(&text, "$1$${@$2}");
    let is_yaml = match path.extension().and_then(|it| it.to_str()).map(str::to_lowercase).as_deref() {
        Some("yaml" | "yml" | "json") => true,
        Some("properties") => false,
        _ => NESTING.is_match(&text),
    };
    let documents = if is_yaml { yaml::flatten(&text) } else { properties(&text) };
    documents.map_err(|cause| format!("cannot read {}: {cause}", code(path.display())))
}

fn properties(text: &str) -> Result<Vec<Document>, String> {
    // Read whole first, so that an error has the file's line number.
    if parse_properties(text)?.len() > MOST_KEYS {
        return Err(format!("it has more than the limit of {} keys", number(MOST_KEYS)));
    }
    NEXT_DOCUMENT.split(text).map(parse_properties).collect()
}
