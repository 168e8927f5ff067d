//! The flags of the commands that read the library of runbooks.

use std::path::PathBuf;

use crate::app::Error;
use crate::config::ConnectionRequest;

#[derive(clap::Args)]
pub struct LibraryFlags {
    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    /// The profile whose folder of runbooks comes before the built-in ones [env: LAGBOOK_PROFILE]
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

impl LibraryFlags {
    pub fn team_folder(&self) -> Result<Option<PathBuf>, Error> {
        let request = ConnectionRequest {
            profile: self.profile.clone(),
            ..ConnectionRequest::default()
        };
        Ok(request
            .resolve_without_connection()
            .map_err(Error::usage)?
            .runbooks_dir)
    }
}
