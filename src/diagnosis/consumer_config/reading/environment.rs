//! The environments in a Compose file, a Kubernetes manifest or a chart's values.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::diagnosis::consumer_config::config::Document;
use crate::model::pattern::pattern;

/// The path of an environment, and then a variable's name, or its place in a list.
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^((?:.*?\.)??(?:environment|env|envVars|extraEnv|extraEnvVars)|data|stringData|)(?:\.(.+)|(\[[0-9]+\])(\.name)?)$",
    )
});

/// Each environment's path, and its variables.
pub fn sections(file: &Document) -> Vec<(String, Document)> {
    // A file of several manifests has the same path once for each.
    let mut sections: BTreeMap<(String, usize), Document> = BTreeMap::new();
    let mut manifest = 0;
    for (index, (key, value)) in file.iter().enumerate() {
        manifest += usize::from(key == "apiVersion");
        let Some(found) = VARIABLE.captures(key) else {
            continue;
        };
        let variable = match (found.get(2), found.get(4)) {
            (Some(name), _) => Some((name.as_str().into(), value.clone())),
            (_, Some(_)) => {
                let wanted = format!("{}{}.value", &found[1], &found[3]);
                let beside = file[index.saturating_sub(1)..]
                    .iter()
                    .take(3)
                    .find(|(key, _)| *key == wanted);
                Some((
                    value.clone(),
                    beside.map_or("${valueFrom}".into(), |(_, value)| value.clone()),
                ))
            }
            _ => value
                .split_once('=')
                .map(|(name, value)| (name.into(), value.into())),
        };
        sections
            .entry((found[1].into(), manifest))
            .or_default()
            .extend(variable);
    }
    sections
        .into_iter()
        .map(|((path, _), variables)| (path, variables))
        .collect()
}
