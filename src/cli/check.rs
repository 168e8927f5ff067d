//! `check`: every fault of some runbooks, before anything connects.

use std::path::Path;

use serde_json::{Value, json};

use super::library_flags::{Format, LibraryFlags};
use super::output;
use crate::app::{Error, Exit, library};
use crate::model::words::{counted, printable};

/// Check runbooks for mistakes, without connecting to anything
///
/// It exits 2 if it finds one. The JSON has `faults`, each with `file`, `line`, `column`, `message`
/// and `help`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lagbook check rewind.yaml
  lagbook check runbooks/*.yaml --format json")]
pub struct Check {
    /// Paths, or names from `lagbook runbooks`
    #[arg(required = true, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    files: Vec<String>,
    #[command(flatten)]
    flags: LibraryFlags,
}

impl Check {
    pub fn run(self) -> Result<Exit, Error> {
        let team_folder = self.flags.team_folder()?;
        let mut faults = Vec::new();
        for file in &self.files {
            let error = library::load(file, team_folder.as_deref())
                .err()
                .map(|error| explained(file, error));
            let found = error
                .as_ref()
                .map(|error| as_json(file, error))
                .unwrap_or_default();
            if self.flags.format == Format::Text {
                if let Some(error) = &error {
                    output::print_error(error);
                    output::say("");
                }
                let outcome = if found.is_empty() {
                    "ok".into()
                } else {
                    counted(found.len(), "fault")
                };
                output::print(&format!("{}: {outcome}\n", printable(file)));
            }
            faults.extend(found);
        }
        if self.flags.format == Format::Json {
            output::print_json(&json!({ "format": 1, "faults": faults }));
        }
        Ok(if faults.is_empty() {
            Exit::Finished
        } else {
            Exit::Usage
        })
    }
}

fn explained(file: &str, error: Error) -> Error {
    match error {
        Error::Usage(_) if Path::new(file).is_dir() => {
            let folder = file.trim_end_matches('/');
            Error::Usage(format!(
                "`{folder}` is a folder; name its files, as in `lagbook check {folder}/*.yaml`"
            ))
        }
        error => error,
    }
}

fn as_json(file: &str, error: &Error) -> Vec<Value> {
    match error {
        Error::Runbook(faults) => faults.list.iter().map(|fault| json!(fault)).collect(),
        _ => vec![
            json!({ "file": file, "line": null, "column": null, "message": error.to_string(), "help": null }),
        ],
    }
}
