//! The command line with `--server`, on machines that have no profile and no Kafka settings.

mod refusals;
mod runs;
mod terminal;
mod transport;

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use lagbook::internals::model::digest::sha256;
use serde_json::{Value, json};

use super::Office;
use crate::site::cli::{Desk, Ran};

struct Laptop {
    desk: Desk,
    url: String,
}

impl Laptop {
    fn new(url: &str) -> Self {
        let (desk, url) = (Desk::new(), url.to_owned());
        Self { desk, url }
    }

    /// With a login in the stored format, which spares the device flow's pause.
    fn with_token(url: &str, token: &str) -> Self {
        let laptop = Self::new(url);
        let file = laptop.desk.write(
            laptop.login_file().to_str().unwrap(),
            stored_login(url, token).to_string(),
        );
        std::fs::set_permissions(file, Permissions::from_mode(0o600)).unwrap();
        laptop
    }

    fn of(office: &Office, account: &str) -> Self {
        Self::with_token(&office.url, &office.person(account).token.unwrap())
    }

    fn login_file(&self) -> PathBuf {
        let name = format!(".config/lagbook/logins/{}.json", sha256(&self.url));
        self.desk.path().join(name)
    }

    /// With no `--server`.
    fn bare(&self, line: &str) -> Command {
        let words = shlex::split(line).unwrap();
        self.desk
            .command(&Vec::from_iter(words.iter().map(String::as_str)))
    }

    fn command(&self, line: &str) -> Command {
        self.bare(&format!("{line} --server {}", self.url))
    }

    #[track_caller]
    fn exits(&self, code: i32, line: &str) -> Ran {
        exits(code, &mut self.command(line))
    }

    #[track_caller]
    fn json(&self, code: i32, line: &str) -> Ran {
        self.exits(code, &format!("{line} --format json"))
    }

    /// A command just as lagbook printed it.
    #[track_caller]
    fn paste(&self, code: i32, printed: &str) -> Ran {
        exits(
            code,
            &mut self.bare(printed.strip_prefix("lagbook ").unwrap()),
        )
    }
}

fn stored_login(url: &str, token: &str) -> Value {
    let sample = include_str!("../../../../fixtures/formats/login-1.json");
    let mut login: Value = serde_json::from_str(sample).unwrap();
    (login["server"], login["token"]) = (json!(url), json!(token));
    login
}

#[track_caller]
fn exits(code: i32, command: &mut Command) -> Ran {
    let ran = Ran::from(command.output().unwrap());
    ran.exits(code);
    ran
}

fn rewind(group: &str) -> String {
    format!("reset --group {group} --all-topics --shift-by -1 --execute")
}

/// A team's runbook with a question, whose answer must be 7.
const ASKS: &str = "
version: 1
name: asks
inputs: { group: { type: string } }
steps:
  - manual: { instructions: How many?, answer: integer, suggest: '7' }
    id: count
  - assert: { that: steps.count.answer == 7, message: wrong count }
";
