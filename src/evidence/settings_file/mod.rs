//! Reads an application's settings file. No error quotes it, since any line may hold a secret.

mod log;
mod logstash;
mod yaml;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::config::{PropertiesError, parse_properties};
use crate::diagnosis::consumer_config::{Document, File};
use crate::host::text;
use crate::model;
use crate::model::pattern::pattern;
use crate::model::words::{code, number};

const SIZE_LIMIT: u64 = 1024 * 1024;
pub const MAX_KEYS: usize = 10_000;

/// Maven fills these in when it builds, and until then they are not even YAML.
static BUILD_VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"([:=] *)@([\w.-]+)@"));
/// JSON's opening brace, or a key with others indented below it.
static NESTING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\A\s*\{|(?m)^[\w.-]+: *(#.*)?\n(\s*#.*\n)*\s*(?: [\w.-]+:|- )"));
/// .NET allows comments in its JSON.
static JSON_COMMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?m)(?:^|(["\w,{}\]])[ \t]+)[ \t]*//[^"\n]*$|^[ \t]*//.*$"#));
/// What stands before a variable in a shell script or a Dockerfile.
static EXPORT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^[ \t]*(?:export|ENV) +(\w+=)"));
static NEXT_DOCUMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^[#!]--- *$"));

#[derive(Debug, thiserror::Error)]
pub enum SettingsFileError {
    #[error(transparent)]
    Read(#[from] text::ReadError),
    #[error("cannot read {}: {cause}", code(.path.display()))]
    Syntax { path: PathBuf, cause: SyntaxError },
}

#[derive(Debug, thiserror::Error)]
pub enum SyntaxError {
    #[error(transparent)]
    Yaml(#[from] model::yaml::Error),
    #[error(transparent)]
    Properties(PropertiesError),
    #[error("it has more than the limit of {} keys", number(MAX_KEYS))]
    TooManyKeys,
    #[error("with its aliases expanded it is over the limit of {} keys or {} MiB", number(MAX_KEYS), yaml::MAX_BYTES >> 20)]
    TooLarge,
    #[error("a `kafka` block is not closed, so some of its options may be missing")]
    OpenBlock,
}

pub fn read(path: &Path) -> Result<File, SettingsFileError> {
    let text =
        text::with_plain_spaces(&text::with_unix_lines(&text::read_lossy(path, SIZE_LIMIT)?));
    let extension = path
        .extension()
        .and_then(|it| it.to_str())
        .map(str::to_lowercase);
    let file = match log::dumps(&text) {
        Some(dumps) => Ok(File::Log(dumps)),
        None if logstash::is_pipeline(&text) => logstash::inputs(&text).map(File::Logstash),
        None => documents(&text, extension.as_deref()).map(File::Documents),
    };
    file.map_err(|cause| SettingsFileError::Syntax {
        path: path.to_owned(),
        cause,
    })
}

fn documents(text: &str, extension: Option<&str>) -> Result<Vec<Document>, SyntaxError> {
    let text = BUILD_VARIABLE.replace_all(text, "$1$${@$2}");
    let is_yaml = match extension {
        Some("yaml" | "yml" | "json") => true,
        Some("properties") => false,
        _ => NESTING.is_match(&text),
    };
    match is_yaml {
        true if extension == Some("json") => yaml::flatten(&JSON_COMMENT.replace_all(&text, "$1")),
        true => yaml::flatten(&text),
        false => properties(&EXPORT.replace_all(&text, "$1")),
    }
}

fn properties(text: &str) -> Result<Vec<Document>, SyntaxError> {
    // Read whole first, so that an error has the file's line number.
    if parse_properties(text)
        .map_err(SyntaxError::Properties)?
        .len()
        > MAX_KEYS
    {
        return Err(SyntaxError::TooManyKeys);
    }
    NEXT_DOCUMENT
        .split(text)
        .map(|text| parse_properties(text).map_err(SyntaxError::Properties))
        .collect()
}
