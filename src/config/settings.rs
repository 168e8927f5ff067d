//! Client settings from several places, each over the ones before it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::error::{ConfigError, in_file};
use super::foreign::ForeignFile;
use super::{jaas, keys, properties};
use crate::host::secret::Secret;
use crate::host::text;

/// Two ways to give the same thing. Setting one drops the other, so that the later place wins.
const RIVALS: [(&str, &str); 8] = [
    (
        "oauth.ssl.truststore.location",
        "oauth.ssl.truststore.certificates",
    ),
    ("ssl.truststore.location", "ssl.truststore.certificates"),
    ("ssl.keystore.location", "ssl.keystore.key"),
    ("ssl.keystore.location", "ssl.keystore.certificate.chain"),
    ("ssl.keystore.location", "ssl.key.location"),
    ("ssl.keystore.location", "ssl.certificate.location"),
    ("ssl.key.location", "ssl.keystore.key"),
    ("ssl.certificate.location", "ssl.keystore.certificate.chain"),
];

#[derive(Default)]
pub struct Settings {
    values: BTreeMap<&'static str, Secret>,
    /// The keys whose values came from a JAAS entry. A later entry replaces it whole, as in Java.
    from_jaas: BTreeSet<&'static str>,
    pub ignored: BTreeSet<String>,
    /// A file that was meant for another program, and asks for security. It must not lead to a
    /// plaintext connection.
    pub foreign_file: Option<ForeignFile>,
}

impl Settings {
    pub fn add_file(&mut self, path: &Path) -> Result<(), ConfigError> {
        let text = properties::decode(path)?;
        self.foreign_file = ForeignFile::detect(path, &text).or(self.foreign_file.take());
        if jaas::is_file(&text) {
            return self.add_jaas_file(path);
        }
        let entries = properties::read(path, &text)?;
        entries
            .iter()
            .try_for_each(|(key, value)| self.add(key, value.expose()))
            .map_err(|cause| in_file(path, cause))
    }

    /// Takes the login of the file's `KafkaClient` entry.
    pub fn add_jaas_file(&mut self, path: &Path) -> Result<(), ConfigError> {
        let login = jaas::file_settings(&text::read_exact(path, properties::SIZE_LIMIT)?);
        self.replace_login(login.map_err(|cause| in_file(path, cause))?);
        Ok(())
    }

    fn replace_login(&mut self, login: jaas::Login) {
        std::mem::take(&mut self.from_jaas)
            .into_iter()
            .for_each(|key| drop(self.values.remove(key)));
        for (key, value) in login {
            self.insert(key, &value);
            self.from_jaas.insert(key);
        }
    }

    pub fn add(&mut self, key: &str, value: &str) -> Result<(), ConfigError> {
        match keys::canonical(key) {
            Some(keys::JAAS) if value.is_empty() => {}
            Some(keys::JAAS) => self.replace_login(jaas::settings(value)?),
            Some(key) => self.insert(key, value),
            // A stray line of a secret reads as a key, so only what looks like a setting is ever
            // named.
            None if value.is_empty() || !looks_like_key(key) => {}
            None => {
                keys::check_ignorable(key)?;
                self.ignored.insert(key.to_owned());
            }
        }
        Ok(())
    }

    fn insert(&mut self, key: &'static str, value: &str) {
        let rivals = RIVALS
            .iter()
            .flat_map(|&(a, b)| [(a, b), (b, a)])
            .filter(|(one, _)| *one == key);
        rivals
            .filter(|_| !value.is_empty())
            .for_each(|(_, rival)| drop(self.values.remove(rival)));
        self.from_jaas.remove(key);
        self.values.insert(key, Secret::new(value));
    }

    /// An empty value counts as none.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.get_even_empty(key).filter(|value| !value.is_empty())
    }

    pub fn get_even_empty(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(Secret::expose)
    }

    /// The settings whose keys start with `prefix`, without it.
    pub fn under(&self, prefix: &str) -> Self {
        let values = self
            .values
            .iter()
            .filter_map(|(&key, value)| Some((key.strip_prefix(prefix)?, value.clone())));
        Self {
            values: values.collect(),
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Those of `keys` that are set, with their values.
    pub fn pick(&self, keys: &[&'static str]) -> Vec<(&'static str, Secret)> {
        keys.iter()
            .filter_map(|&key| Some((key, Secret::new(self.get(key)?))))
            .collect()
    }
}

fn looks_like_key(key: &str) -> bool {
    key.len() <= 100
        && key.contains('.')
        && key
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}
