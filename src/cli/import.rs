use std::path::PathBuf;

use serde_json::json;

use super::flags::{database_url, refuse_url_as_folder};
use super::output;
use crate::app::{Error, Exit};
use crate::host::identity::STATE_URL_VARIABLE;
use crate::host::secret::Secret;
use crate::model::words::{counted, number};
use crate::store;

/// Copy a state folder into PostgreSQL
///
/// It copies all or nothing, and leaves the folder as it is. Stop `serve` first. Running it again
/// adds only what is new.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lagbook import /var/lib/lagbook --state-url env")]
pub struct Import {
    /// The state folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The database: `postgres://…`, or `env` for the variable
    #[arg(long, value_name = "URL", env = STATE_URL_VARIABLE, hide_env_values = true)]
    state_url: String,
    /// How to print the result
    #[arg(long, value_parser = ["text", "json"], default_value = "text")]
    format: String,
}

impl Import {
    pub fn run(self) -> Result<Exit, Error> {
        refuse_url_as_folder(&self.folder)?;
        let url = database_url(&Secret::new(self.state_url))?;
        let imported = store::import(&self.folder, &url)?;
        if self.format == "json" {
            output::print_json(&json!({ "format": 1, "imported": imported }));
            return Ok(Exit::Finished);
        }
        output::print(&format!(
            "Imported {}, {} and {}. Outboxes: {}. Entries of the queue: {}.\n",
            counted(imported.runs, "run"),
            counted(imported.incidents, "incident"),
            counted(imported.claims, "claim"),
            number(imported.outboxes),
            number(imported.queue_entries),
        ));
        if imported.already_imported > 0 {
            output::print("The rest was imported before.\n");
        }
        Ok(Exit::Finished)
    }
}
