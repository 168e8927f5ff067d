//! The files in `deploy/`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use lagbook::internals::host::http::Method;
use regex::Regex;

use crate::site::Site;
use crate::{STUCK, Serving, send, until};

fn deploy() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("deploy")
}

fn found(pattern: &str, file: &str) -> BTreeSet<String> {
    let (pattern, text) = (
        Regex::new(pattern).unwrap(),
        std::fs::read_to_string(deploy().join(file)).unwrap(),
    );
    let found = BTreeSet::from_iter(pattern.captures_iter(&text).map(|it| it[1].to_owned()));
    assert!(!found.is_empty(), "{file} has no {pattern}");
    found
}

#[test]
fn promtool_takes_the_alert_rules_and_each_fires_when_it_should() {
    for words in [
        ["check", "rules", "alerts.yaml"],
        ["test", "rules", "alerts.test.yaml"],
    ] {
        let output = Command::new("promtool")
            .args(words)
            .current_dir(deploy())
            .output();
        let output = output.expect("promtool, of Prometheus, is installed");
        assert!(output.status.success(), "{output:?}");
    }
    assert_eq!(
        found(r"alert: (\w+)", "alerts.yaml"),
        found(r#"alertname="(\w+)""#, "alerts.test.yaml")
    );
}

#[test]
fn the_rules_and_the_probes_name_what_serve_has() {
    let site = Site::new();
    let serving = Serving::start(&site, STUCK);
    let metrics = serving.metrics();
    for series in found(r"\b(lagbook_\w+(\{[^}]*\})?)", "alerts.yaml") {
        let is_exported = |line: &str| {
            line.split([' ', '{']).next() == Some(&series)
                || line.starts_with(&format!("{series} "))
        };
        assert!(
            metrics.lines().any(is_exported),
            "no {series} in:\n{metrics}"
        );
    }
    for path in found(r"path: (/\w+)", "kubernetes.yaml") {
        until(&path, || {
            send(serving.request(Method::GET, &path)).status == 200
        });
    }
}
