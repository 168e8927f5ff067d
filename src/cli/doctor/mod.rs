//! The verb that checks a connection.

use crate::app::{Error, Exit};

#[derive(clap::Subcommand)]
pub enum Verb {}

impl Verb {
    pub fn run(self) -> Result<Exit, Error> {
        match self {}
    }
}
