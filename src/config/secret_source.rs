//! Where a secret comes from. A source may be stored and shown; what it yields may not.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::SecretError;
use crate::host::interrupt::Interrupt;
use crate::host::secret::Secret;
use crate::host::subprocess::{self, End, OUTPUT_LIMIT};
use crate::host::text;
use crate::model::words::code;

/// Long enough for a person to unlock a password manager.
const COMMAND_DEADLINE: Duration = Duration::from_secs(30);

/// Written `{ env: NAME }`, `{ file: PATH }` or `{ command: [PROGRAM, ARGUMENT…] }`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", try_from = "Value")]
pub enum SecretSource {
    Env(String),
    File(PathBuf),
    Command(Vec<String>),
}

// By hand, since serde's own error would quote a secret that was written in place of its source.
impl TryFrom<Value> for SecretSource {
    type Error = SecretError;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let entry = value
            .as_object()
            .filter(|entries| entries.len() == 1)
            .and_then(|entries| entries.iter().next());
        let source = entry.and_then(|(kind, value)| match (kind.as_str(), value) {
            ("env", Value::String(name)) => Some(Self::Env(name.clone())),
            ("file", Value::String(path)) => Some(Self::File(path.into())),
            ("command", Value::Array(words)) if !words.is_empty() => words
                .iter()
                .map(scalar_text)
                .collect::<Option<_>>()
                .map(Self::Command),
            _ => None,
        });
        source.ok_or(SecretError::NoSource)
    }
}

/// A YAML string, number or boolean as text.
pub(super) fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

impl SecretSource {
    /// The secret without its final line break. An empty one is an error.
    pub fn fetch(&self) -> Result<Secret, SecretError> {
        self.fetch_within(COMMAND_DEADLINE)
    }

    pub(super) fn fetch_within(&self, within: Duration) -> Result<Secret, SecretError> {
        let text = match self {
            Self::Env(name) => std::env::var(name).map_err(|error| match error {
                std::env::VarError::NotPresent => SecretError::Unset {
                    from: self.describe(),
                },
                std::env::VarError::NotUnicode(_) => SecretError::NotText {
                    from: self.describe(),
                },
            })?,
            Self::File(path) => text::read_exact(path, OUTPUT_LIMIT)?,
            Self::Command(argv) => self.output_of(argv, within)?,
        };
        match text.trim_end_matches(['\r', '\n']) {
            "" => Err(SecretError::Empty {
                from: self.describe(),
            }),
            secret => Ok(Secret::new(secret)),
        }
    }

    fn output_of(&self, argv: &[String], within: Duration) -> Result<String, SecretError> {
        let from = self.describe();
        let output = subprocess::run(argv, within, &Interrupt::default()).map_err(|cause| {
            SecretError::NotStarted {
                from: from.clone(),
                cause,
            }
        })?;
        match output.end {
            End::Exited(0) if output.stdout.contains(char::REPLACEMENT_CHARACTER) => {
                Err(SecretError::PrintedBytes { from })
            }
            End::Exited(0) => Ok(output.stdout),
            End::Exited(status) => Err(SecretError::Exited { from, status }),
            End::TimedOut => Err(SecretError::TimedOut { from, within }),
            End::Signalled | End::Interrupted => Err(SecretError::Signalled { from }),
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Env(name) => format!("the environment variable {}", code(name)),
            Self::File(path) => format!("the file {}", code(path.display())),
            Self::Command(argv) => format!(
                "the command {}",
                code(argv.first().map_or("", String::as_str))
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fetch(yaml: &str) -> Result<String, String> {
        let source: SecretSource = serde_yaml::from_str(yaml).map_err(|error| error.to_string())?;
        Ok(source
            .fetch()
            .map_err(|error| error.to_string())?
            .expose()
            .to_owned())
    }

    #[test]
    fn only_the_final_line_break_is_dropped() {
        assert_eq!(
            fetch("command: [echo, ' two words ']").unwrap(),
            " two words "
        );
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "\u{feff}hun\u{a0}ter\u{200b}\r2\r\n").unwrap();
        assert_eq!(
            fetch(&format!("file: {}", file.path().display())).unwrap(),
            "hun\u{a0}ter\u{200b}\r2"
        );
        std::fs::write(&file, b"caf\xe9").unwrap();
        assert!(
            fetch(&format!("file: {}", file.path().display()))
                .unwrap_err()
                .to_string()
                .contains("not UTF-8")
        );
    }

    #[test]
    fn a_failure_names_the_source_and_never_the_secret() {
        for (yaml, expected) in [
            ("hunter2", "a secret is given as"),
            ("{ value: hunter2 }", "a secret is given as"),
            (
                "command: [sh, -c, 'echo hunter2; echo hunter2 >&2; exit 3']",
                "`sh` exited with status 3",
            ),
            ("command: ['true', hunter2]", "it is empty"),
            (
                "env: LAGBOOK_TEST_NEVER_SET",
                "`LAGBOOK_TEST_NEVER_SET` is not set",
            ),
        ] {
            let error = fetch(yaml).unwrap_err().to_string();
            assert!(
                error.contains(expected) && !error.contains("hunter2"),
                "{yaml}: {error}"
            );
        }
    }
}
