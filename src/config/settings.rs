//! Client settings from several places, each over the ones before it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::{jaas, keys, properties};
use crate::host::secret::Secret;
use crate::model::words::code;

/// Two ways to give the same thing. Setting one drops the other, so that the later place wins.
const RIVALS: [(&str, &str); 7] = [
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
    pub ignored: BTreeSet<String>,
}

impl Settings {
    pub fn add_file(&mut self, path: &Path) -> Result<(), String> {
        let entries = properties::read(path)?;
        let added = entries.iter().try_for_each(|(key, value)| self.add(key, value.expose()));
        added.map_err(|cause| format!("in {}: {cause}", code(path.display())))
    }

    pub fn add(&mut self, key: &str, value: &str) -> Result<(), String> {
        match keys::canonical(key) {
            Some(keys::JAAS) if value.is_empty() => {}
            Some(keys::JAAS) => jaas::settings(value)?.iter().for_each(|(key, value)| self.insert(key, value)),
            Some(key) => self.insert(key, value),
            // A stray line of a secret reads as a key, so only what looks like a setting is ever named.
            None if value.is_empty() || !looks_like_key(key) => {}
            None => {
                keys::check_ignorable(key)?;
                self.ignored.insert(key.to_owned());
            }
        }
        Ok(())
    }

    fn insert(&mut self, key: &'static str, value: &str) {
        let rivals = RIVALS.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).filter(|(one, _)| *one == key);
        rivals.filter(|_| !value.is_empty()).for_each(|(_, rival)| drop(self.values.remove(rival)));
        self.values.insert(key, Secret::new(value));
    }

    /// An empty value counts as none.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.get_even_empty(key).filter(|value| !value.is_empty())
    }

    pub fn get_even_empty(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(Secret::expose)
    }

    /// Those of `keys` that are set, with their values.
    pub fn pick(&self, keys: &[&'static str]) -> Vec<(&'static str, Secret)> {
        keys.iter().filter_map(|&key| Some((key, Secret::new(self.get(key)?)))).collect()
    }
}

fn looks_like_key(key: &str) -> bool {
    key.len() <= 100 && key.contains('.') && key.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}
