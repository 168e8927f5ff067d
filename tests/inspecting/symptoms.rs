//! The page that leads from a symptom to a command.

use lagbook::internals::cli::command;

#[test]
fn every_built_in_runbook_and_verb_is_on_the_page() {
    let page = include_str!("../../docs/symptoms.md");
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/runbooks"))
        .unwrap()
        .map(|it| it.unwrap().path());
    let runbooks = files
        .filter(|path| path.is_file())
        .map(|path| path.file_stem().unwrap().display().to_string());
    let command = command();
    let verbs = command
        .get_subcommands()
        .filter(|verb| !verb.is_hide_set())
        .map(|verb| format!("lagbook {}", verb.get_name()));
    let missing: Vec<String> = runbooks
        .chain(verbs)
        .filter(|name| !page.contains(name))
        .collect();
    assert_eq!(missing, [""; 0]);
}
