//! The config file and its named profiles.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::host::text;
use crate::model::limits::Limits;
use crate::model::names::did_you_mean;
use crate::model::words::{code, listed, printable};

const VERSION: u64 = 1;
const SIZE_LIMIT: u64 = 256 * 1024;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConfigFile {
    #[serde(rename = "version")]
    _version: u64,
    default_profile: Option<String>,
    #[serde(default)]
    profiles: BTreeMap<String, Profile>,
}

/// Its paths are absolute once it is loaded.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    #[serde(skip)]
    pub name: Option<String>,
    pub bootstrap_server: Option<String>,
    pub command_config: Option<PathBuf>,
    /// Client settings, each a plain value or the source of a secret.
    pub properties: BTreeMap<String, Value>,
    pub cluster_id: Option<String>,
    pub limits: Limits,
    pub runbooks: Option<PathBuf>,
    pub destinations: BTreeMap<String, Value>,
}

/// The config file, if `LAGBOOK_CONFIG` names one or the usual place holds one.
pub fn locate() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable("LAGBOOK_CONFIG").or_else(|| {
        let folder = variable("XDG_CONFIG_HOME").or_else(|| Some(std::env::home_dir()?.join(".config")))?;
        Some(folder.join("lagbook/config.yaml")).filter(|path| path.exists())
    })
}

/// The named profile, or else the file's default one, or else an empty one.
pub fn load(path: Option<&Path>, name: Option<&str>) -> Result<Profile, String> {
    let Some(path) = path else {
        return name.map_or_else(
            || Ok(Profile::default()),
            |name| {
                Err(format!(
                    "there is no config file to hold the profile {}; write `~/.config/lagbook/config.yaml`, or name \
                     another file in `LAGBOOK_CONFIG`",
                    code(name)
                ))
            },
        );
    };
    let in_file = |cause: String| format!("in {}: {cause}", code(path.display()));
    let mut file = parse(&text::read_file(path, SIZE_LIMIT)?).map_err(in_file)?;
    let Some(name) = name.or(file.default_profile.as_deref()) else { return Ok(Profile::default()) };
    let mut profile = file.profiles.remove(name).ok_or_else(|| in_file(missing(name, &file.profiles)))?;
    profile.name = Some(name.to_owned());
    profile.anchor_paths(absolute(path).parent().unwrap_or(Path::new("/")));
    Ok(profile)
}

fn parse(text: &str) -> Result<ConfigFile, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Option<u64>,
    }
    match serde_yaml::from_str::<Versioned>(text).map_err(without_values)?.version {
        Some(VERSION) => serde_yaml::from_str(text).map_err(without_values),
        Some(other) => Err(format!("this lagbook reads `version: {VERSION}`, and the file is version {other}")),
        None => Err(format!("add `version: {VERSION}` at the top")),
    }
}

/// Serde quotes a value of the wrong type, and that value may be a secret in the wrong place.
fn without_values(error: serde_yaml::Error) -> String {
    let message = error.to_string();
    let value = message.find("invalid type: ").or(message.find("invalid value: ")).zip(message.rfind(", expected "));
    printable(&match value {
        Some((start, end)) if start < end => format!("{}wrong kind of value{}", &message[..start], &message[end..]),
        _ => message,
    })
}

fn missing(name: &str, profiles: &BTreeMap<String, Profile>) -> String {
    let hint = did_you_mean(name, profiles.keys().map(String::as_str)).unwrap_or_else(|| match profiles.len() {
        0 => "add it under `profiles`".to_owned(),
        _ => format!("the profiles are {}", listed(profiles.keys().map(code))),
    });
    format!("there is no profile {}; {hint}", code(name))
}

impl Profile {
    fn anchor_paths(&mut self, folder: &Path) {
        for path in [&mut self.command_config, &mut self.runbooks].into_iter().flatten() {
            *path = anchored(path, folder);
        }
        for (key, value) in &mut self.properties {
            match value {
                Value::String(path) if super::keys::is_path(key) => anchor_text(path, folder),
                other => anchor_secret_files(other, folder),
            }
        }
        self.destinations.values_mut().for_each(|destination| anchor_secret_files(destination, folder));
    }
}

fn anchor_secret_files(value: &mut Value, folder: &Path) {
    let Value::Object(entries) = value else { return };
    let alone = entries.len() == 1;
    for (key, value) in entries {
        match value {
            Value::String(path) if alone && key == "file" => anchor_text(path, folder),
            other => anchor_secret_files(other, folder),
        }
    }
}

fn anchor_text(path: &mut String, folder: &Path) {
    if !path.is_empty() {
        *path = anchored(Path::new(path), folder).display().to_string();
    }
}

fn anchored(path: &Path, folder: &Path) -> PathBuf {
    match path.strip_prefix("~").ok().zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => folder.join(path),
    }
}

pub fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}
