//! The scenarios compiled into the binary, and finding one by name or path.

use std::path::Path;

use super::scenario::Scenario;
use super::yaml;
use crate::host::text::read_document;
use crate::model::names::did_you_mean;
use crate::model::words::code;

macro_rules! scenarios {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../../scenarios/", $name, ".yaml")))),*] };
}

const BUILT_IN: &[(&str, &str)] = scenarios![
    "broker-fault",
    "data-loss",
    "offset-beyond-end",
    "retention-risk",
    "crash-loop",
    "no-consumers",
    "rebalancing",
    "open-transaction",
    "stuck-partition",
    "stalled-group",
    "hot-partition",
    "slow-member",
    "producer-surge",
    "under-provisioned",
    "never-committed",
    "catching-up",
    "healthy",
    "inconclusive",
    "stopped-group"
];

impl Scenario {
    pub fn names() -> Vec<&'static str> {
        BUILT_IN.iter().map(|(name, _)| *name).collect()
    }

    /// Takes a verdict's spelling too: `stuck_partition`.
    pub fn built_in(name: &str) -> Option<Self> {
        let wanted = name.replace('_', "-");
        BUILT_IN.iter().find(|(name, _)| *name == wanted).and_then(|(_, text)| Self::parse(text).ok())
    }

    pub fn find(name_or_path: &str) -> Result<Self, String> {
        if let Some(scenario) = Self::built_in(name_or_path) {
            return Ok(scenario);
        }
        let path = Path::new(name_or_path);
        if !path.exists() && !name_or_path.contains(['/', '.']) {
            let names = Self::names();
            let all = || format!("give a file, or one of {}", names.iter().map(code).collect::<Vec<_>>().join(", "));
            let next = did_you_mean(name_or_path, names.iter().copied()).unwrap_or_else(all);
            return Err(format!("there is no scenario {}; {next}", code(name_or_path)));
        }
        let text = read_document(path, yaml::LARGEST_FILE)?;
        Self::parse(&text).map_err(|cause| format!("{} is not a valid scenario: {cause}", code(name_or_path)))
    }
}
