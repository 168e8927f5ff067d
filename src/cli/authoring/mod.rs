//! The verbs for people who write runbooks, and those that fit lagbook into a shell and an editor.

mod check;
mod runbooks;
mod shell;

use std::path::PathBuf;

use super::output;
use crate::app::{Error, Exit};
use crate::config::ConnectionRequest;
use crate::{runbook, steps};

#[derive(clap::Subcommand)]
pub enum Verb {
    Runbooks(runbooks::Runbooks),
    Check(check::Check),
    /// Print the JSON Schema of runbooks, for editors
    #[command(after_help = "Example:\n  lagbook schema > lagbook.schema.json")]
    Schema,
    Completions(shell::Completions),
    Man(shell::Man),
}

impl Verb {
    pub fn run(self) -> Result<Exit, Error> {
        match self {
            Self::Runbooks(verb) => verb.run()?,
            Self::Check(verb) => return verb.run(),
            Self::Schema => output::print_json(&runbook::schema(&steps::catalog())),
            Self::Completions(verb) => verb.run(),
            Self::Man(verb) => verb.run()?,
        }
        Ok(Exit::Finished)
    }
}

#[derive(clap::Args)]
struct LibraryFlags {
    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The profile whose folder of runbooks comes before the built-in ones [env: LAGBOOK_PROFILE]
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl LibraryFlags {
    fn team_folder(&self) -> Result<Option<PathBuf>, Error> {
        let request = ConnectionRequest { profile: self.profile.clone(), ..ConnectionRequest::default() };
        Ok(request.resolve_without_connection().map_err(Error::Usage)?.runbooks_dir)
    }
}
