use super::output;
use super::remote::Server;
use crate::app::{Error, Exit};
use crate::config::session;

/// End your login at a server, or at every server if none is named
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lagbook logout")]
pub struct Logout {}

impl Logout {
    pub fn run(self, server: Option<&Server>) -> Result<Exit, Error> {
        let mut kept = session::all().map_err(Error::failed)?;
        kept.retain(|(origin, _)| server.is_none_or(|it| it.origin() == origin));
        if kept.is_empty() {
            output::say("You are not logged in.");
        }
        let mut exit = Exit::Finished;
        for (origin, token) in kept {
            let ended = Server::at(&origin).and_then(|it| Ok(it.log_out(&token)?));
            session::remove(&origin).map_err(Error::failed)?;
            match ended {
                Ok(()) => output::say(&format!("Logged out of {origin}.")),
                Err(error) => {
                    output::say(&format!(
                        "error: the login is deleted here, but {origin} may accept it until it \
                         expires: {error}"
                    ));
                    exit = Exit::Failed;
                }
            }
        }
        Ok(exit)
    }
}
