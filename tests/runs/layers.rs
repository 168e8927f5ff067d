//! Keeps the import directions of docs/architecture.md.

use std::path::{Path, PathBuf};

const BELOW_STEPS: &str = "diagnosis planning runbook journal host config cluster store report delivery";

/// What each layer may import, besides `model` and itself.
fn allowed(layer: &str) -> String {
    match layer {
        "model" | "diagnosis" | "planning" | "runbook" | "journal" | "host" => String::new(),
        "config" => "host".into(),
        "cluster" | "delivery" => "host config".into(),
        "store" => "host journal".into(),
        "report" => "journal".into(),
        "steps" => BELOW_STEPS.into(),
        "engine" => format!("{BELOW_STEPS} steps"),
        "app" => format!("{BELOW_STEPS} steps engine"),
        "serve" => format!("{BELOW_STEPS} steps engine app"),
        "cli" => format!("{BELOW_STEPS} steps engine app serve"),
        other => panic!("the layer {other} is not in the architecture"),
    }
}

/// Each source file by its path under `src/`, without its tests.
fn sources() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut pending, mut found): (Vec<PathBuf>, _) = (vec![root.clone()], Vec::new());
    while let Some(path) = pending.pop() {
        let name = path.strip_prefix(&root).unwrap().display().to_string();
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if name.ends_with(".rs") && name.contains('/') && !name.ends_with("tests.rs") {
            let text = std::fs::read_to_string(&path).unwrap();
            found.push((name, text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned()));
        }
    }
    assert!(found.len() > 50);
    found
}

#[test]
fn imports_go_one_way() {
    let import = regex::Regex::new(r"crate::(?:(\w+)|\{([^}]*))").unwrap();
    let mut faults = Vec::new();
    for (name, text) in sources() {
        let layer = name.split('/').next().unwrap();
        let allowed = format!("model {layer} {}", allowed(layer));
        let listed = import.captures_iter(&text).filter_map(|found| found.get(1).or(found.get(2)));
        let used = listed.flat_map(|list| list.as_str().split(',')).filter_map(|path| path.trim().split("::").next());
        let strays = used.filter(|used| !allowed.split(' ').any(|layer| layer == *used));
        faults.extend(strays.map(|used| format!("{name} imports {used}")));
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn writing_printing_and_unsafe_each_have_one_home() {
    let mut faults = Vec::new();
    for (pattern, homes) in [
        (r"\bWriter\b", &["cluster/", "engine/gate/"][..]),
        (r"\.writer\b", &["cluster/", "engine/gate/", "app/stage.rs"]),
        (r"print(ln)?!|io::std(out|err)\(|process::exit", &["cli/"]),
        (r"\bunsafe (\{|fn|impl|extern)", &["cluster/kafka/ffi", "cluster/kafka/mod.rs"]),
    ] {
        let pattern = regex::Regex::new(pattern).unwrap();
        let strays = sources().into_iter().filter(|(name, text)| {
            pattern.is_match(&text.replace("csv::Writer", "")) && !homes.iter().any(|home| name.starts_with(home))
        });
        faults.extend(strays.map(|(name, _)| format!("{name} has {pattern}")));
    }
    assert_eq!(faults, [""; 0]);
}
