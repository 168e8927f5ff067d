use super::output;
use crate::app::{Error, Exit};
use crate::{runbook, steps};

/// Print the JSON Schema of runbooks, for editors
///
/// With the YAML language server, begin a runbook with `# yaml-language-server:
/// $schema=lagbook.schema.json`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lagbook schema > lagbook.schema.json")]
pub struct Schema {}

impl Schema {
    pub fn run(self) -> Result<Exit, Error> {
        output::print_json(&runbook::schema(&steps::catalog()));
        Ok(Exit::Finished)
    }
}
