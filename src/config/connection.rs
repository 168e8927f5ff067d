//! How to reach one cluster.

use std::collections::BTreeMap;

use crate::host::secret::Secret;

#[derive(Clone, Debug)]
pub struct Connection {
    pub(super) bootstrap: String,
    pub(super) settings: BTreeMap<String, Secret>,
}

impl Connection {
    pub fn bootstrap(&self) -> &str {
        &self.bootstrap
    }

    pub fn principal(&self) -> Option<String> {
        self.settings.get("sasl.username").map(|name| format!("User:{}", name.expose()))
    }

    /// In librdkafka's names.
    pub fn settings(&self) -> impl Iterator<Item = (&str, &Secret)> {
        self.settings.iter().map(|(key, value)| (key.as_str(), value))
    }
}
