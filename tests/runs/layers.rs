//! Keeps the import directions of docs/architecture.md.

use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

/// The layers that may import all that come before them.
const UPPER: [&str; 11] = [
    "incidents",
    "context",
    "evidence",
    "changes",
    "report",
    "access",
    "steps",
    "engine",
    "app",
    "serve",
    "cli",
];
const LOWER: &str = "markdown diagnosis runbook journal host config cluster paste prometheus connect schema_registry rehearsal store delivery";

/// What each layer may import, besides `model` and itself.
fn allowed(layer: &str) -> String {
    match layer {
        "model" | "markdown" | "diagnosis" | "runbook" | "journal" | "host" => String::new(),
        "config" | "paste" => "host".into(),
        "cluster" | "prometheus" | "schema_registry" => "host config".into(),
        "connect" => "host config cluster".into(),
        "delivery" => "host config journal markdown store".into(),
        "rehearsal" => "host cluster connect store".into(),
        "store" => "host journal".into(),
        _ => match UPPER.iter().position(|upper| *upper == layer) {
            Some(place) => format!("{LOWER} {}", UPPER[..place].join(" ")),
            None => panic!("the layer {layer} is not in the architecture"),
        },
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
            found.push((
                name,
                text.split("#[cfg(test)]\nmod tests {")
                    .next()
                    .unwrap()
                    .to_owned(),
            ));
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
        let listed = import
            .captures_iter(&text)
            .filter_map(|found| found.get(1).or(found.get(2)));
        let used = listed
            .flat_map(|list| list.as_str().split(','))
            .filter_map(|path| path.trim().split("::").next());
        let strays = used.filter(|used| !allowed.split(' ').any(|layer| layer == *used));
        faults.extend(strays.map(|used| format!("{name} imports {used}")));
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn writing_printing_and_rdkafka_each_have_one_home() {
    let mut faults = Vec::new();
    for (pattern, homes) in [
        (
            r"\bWriter\b",
            &[
                "cluster/",
                "rehearsal/",
                "engine/gate/",
                "changes/*effect.rs",
                "changes/absolute.rs",
                "changes/destination.rs",
            ][..],
        ),
        (
            r"\.writer\b",
            &["cluster/", "rehearsal/", "engine/gate/", "app/stage.rs"],
        ),
        (
            r"ConnectWriter|connect_writer",
            &[
                "cluster/",
                "rehearsal/",
                "connect/writes.rs",
                "engine/gate/fence.rs",
                "changes/connect_effect.rs",
            ],
        ),
        (
            r"\bRestWriter\b",
            &["connect/mod.rs", "connect/writes.rs", "app/stage.rs"],
        ),
        (r"print(ln)?!|io::std(out|err)\(|process::exit", &["cli/"]),
        (r"tokio::runtime|spawn_blocking", &["host/runtime.rs"]),
        (r"\brdkafka::", &["cluster/kafka/records/"]),
    ] {
        faults.extend(strays(pattern, homes));
    }
    assert_eq!(faults, [""; 0]);
}

/// The files outside `homes` that have the pattern.
fn strays(pattern: &str, homes: &[&str]) -> Vec<String> {
    let pattern = regex::Regex::new(pattern).unwrap();
    let strays = sources().into_iter().filter(|(name, text)| {
        pattern.is_match(&text.replace("csv::Writer", ""))
            && !homes
                .iter()
                .any(|home| WildMatch::new(&format!("{home}*")).matches(name))
    });
    strays
        .map(|(name, _)| format!("{name} has {pattern}"))
        .collect()
}

#[test]
fn only_the_store_knows_the_state_folder() {
    let users_files = [
        "host/",
        "config/",
        "cluster/",
        "app/library.rs",
        "app/testing/discover.rs",
    ];
    let faults = [
        strays(
            r"\bfs::|\bFile::(open|create|options)|OpenOptions|read_dir\(",
            &[
                &users_files[..],
                &["store/folder/", "store/bundle/archive.rs"],
            ]
            .concat(),
        ),
        strays(r"\.persist\(|fs::rename", &["store/folder/"]),
        strays(
            r"state_dir|Store::at\(",
            &["store/", "cli/flags.rs", "app/testing/sandbox.rs"],
        ),
        strays(
            r#""(journal\.jsonl|outbox/|runs/)"#,
            &["store/", "journal/place.rs"],
        ),
        // A place is shown, and never opened.
        strays(r"Path(Buf)?::\w+\([^;]*\b(place|location)\b", &["store/"]),
    ];
    assert_eq!(faults.concat(), [""; 0]);
}

#[test]
fn a_run_does_not_ask_its_process_for_its_surroundings() {
    let asks = r"\benv::(var|current_dir|set_current_dir|home_dir)|of_process\(|uname\(|whoami::";
    assert_eq!(
        strays(
            asks,
            &["cli/", "host/identity.rs", "config/", "cluster/kafka/"]
        ),
        [""; 0]
    );
}

#[test]
fn each_file_in_a_folder_of_steps_is_one_step() {
    let files = sources()
        .into_iter()
        .filter(|(name, _)| WildMatch::new("steps/*/*").matches(name));
    let files: Vec<_> = files
        .filter(|(name, _)| !name.ends_with("mod.rs"))
        .collect();
    for (name, text) in &files {
        let kind = Path::new(name).file_stem().unwrap().display();
        assert!(
            text.contains(&format!("const KIND: &str = \"{kind}\"")),
            "{name} is not the step {kind}"
        );
    }
    assert_eq!(files.len(), lagbook::internals::steps::catalog().len());
}

#[test]
fn each_step_declares_the_arguments_that_check_goes_by() {
    use lagbook::internals::runbook::spec::{Purpose, Role};
    for spec in lagbook::internals::steps::catalog() {
        let takes_group = spec
            .arguments()
            .iter()
            .any(|argument| argument.name == "group");
        let serves_plan = matches!(spec.role, Role::Confirms | Role::Executes);
        assert_eq!(
            spec.argument_for(Purpose::Group).is_some(),
            spec.role.needs_group() && takes_group,
            "{}",
            spec.kind
        );
        assert_eq!(
            spec.argument_for(Purpose::Plan).is_some(),
            serves_plan,
            "{}",
            spec.kind
        );
    }
}
