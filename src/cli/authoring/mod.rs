//! The verbs for people who write runbooks.

use crate::app::{Error, Exit};

#[derive(clap::Subcommand)]
pub enum Verb {}

impl Verb {
    pub fn run(self) -> Result<Exit, Error> {
        match self {}
    }
}
