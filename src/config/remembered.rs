//! What a journal keeps of its run's connection. It holds no secret.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(super) const VERSION: u32 = 1;

/// What an earlier run used besides its flags.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Earlier {
    #[serde(default, with = "crate::model::stored_path::optional")]
    pub(super) config_file: Option<PathBuf>,
    /// The `-X` keys whose values were secrets, and so were not kept.
    pub(super) withheld: BTreeSet<String>,
    /// Nobody chose the profile for this address with `--profile`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_default_profile: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Remembered {
    pub(super) version: u32,
    pub(super) bootstrap: Option<String>,
    #[serde(default, with = "crate::model::stored_path::optional")]
    pub(super) command_config: Option<PathBuf>,
    pub(super) profile: Option<String>,
    pub(super) settings: Vec<(String, String)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) prometheus: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) connect: Option<String>,
    #[serde(flatten)]
    pub(super) earlier: Earlier,
}

impl Remembered {
    pub fn of(stored: &Value) -> Option<Self> {
        let kept = Self::deserialize(stored).ok()?;
        (kept.version == VERSION).then_some(kept)
    }

    pub fn has_profile(&self) -> bool {
        self.profile.is_some()
    }

    /// The profile, unless a flag put another address in its place.
    pub fn own_profile(&self) -> Option<&str> {
        self.profile.as_deref().filter(|_| !self.names_an_address())
    }

    /// Each name by which a role can mean the cluster of this stored connection.
    pub fn cluster_names(stored: &Value, id: Option<&str>, address: Option<&str>) -> Vec<String> {
        let kept = Self::of(stored);
        let names = [kept.as_ref().and_then(Self::own_profile), id, address];
        names.into_iter().flatten().map(str::to_owned).collect()
    }

    /// The `-X` keys whose values were secrets.
    pub fn withheld(&self) -> impl Iterator<Item = &String> {
        self.earlier.withheld.iter()
    }

    /// The flags that make the same connection, but for secrets that were given with `-X`.
    pub fn flags(&self) -> Vec<String> {
        // Naming a default profile beside another address would send its login there.
        let is_elsewhere = self.earlier.is_default_profile && self.names_an_address();
        let config = self.command_config.as_ref();
        let named = [
            ("--profile", self.profile.clone().filter(|_| !is_elsewhere)),
            ("--bootstrap-server", self.bootstrap.clone()),
            (
                "--command-config",
                config.map(|it| it.display().to_string()),
            ),
            ("--prometheus", self.prometheus.clone()),
            ("--connect", self.connect.clone()),
        ];
        let settings = (self.settings.iter()).map(|(key, it)| ("-X", Some(format!("{key}={it}"))));
        let given = named.into_iter().chain(settings);
        given
            .filter_map(|(flag, value)| Some([flag.to_owned(), value?]))
            .flatten()
            .collect()
    }

    fn names_an_address(&self) -> bool {
        let mut keys = self.settings.iter().map(|(key, _)| key);
        self.bootstrap.is_some()
            || self.command_config.is_some()
            || keys.any(|key| key == super::keys::BOOTSTRAP)
    }
}
