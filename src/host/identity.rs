//! Who starts a run, and from where. None of it is authentication.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

/// It holds a secret that no program of a run is given.
pub const STATE_URL_VARIABLE: &str = "LAGBOOK_STATE_URL";

pub type Environment = BTreeMap<OsString, OsString>;

/// A front gives these to a run, which asks its own process for none of them.
#[derive(Clone)]
pub struct Surroundings {
    /// `None` when it is gone.
    pub working_dir: Option<PathBuf>,
    pub account: String,
    pub host: String,
    /// Of the programs that the run starts.
    pub environment: Environment,
}

impl Surroundings {
    pub fn of_process() -> Self {
        let mut environment: Environment = std::env::vars_os().collect();
        environment.remove(OsStr::new(STATE_URL_VARIABLE));
        Self {
            working_dir: std::env::current_dir().ok(),
            account: account(&environment),
            host: rustix::system::uname()
                .nodename()
                .to_string_lossy()
                .into_owned(),
            environment,
        }
    }
}

/// Containers and service managers often set none of the variables.
fn account(environment: &Environment) -> String {
    let variable = |name: &str| {
        environment
            .get(OsStr::new(name))?
            .to_str()
            .filter(|user| !user.is_empty())
    };
    let named = ["SUDO_USER", "USER", "LOGNAME"]
        .into_iter()
        .find_map(variable)
        .map(str::to_owned);
    named
        .or_else(|| whoami::username().ok())
        .unwrap_or_else(|| format!("uid {}", rustix::process::getuid().as_raw()))
}
