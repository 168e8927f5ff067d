//! Every runbook and command in the manual.

use lagbook::internals::cli::command;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::cli::Desk;
use crate::{pages, root};

pub struct Block {
    /// "docs/runbooks.md:12".
    pub place: String,
    pub language: String,
    pub text: String,
}

pub fn blocks() -> Vec<Block> {
    let mut blocks = Vec::new();
    for (path, page) in pages() {
        for (event, range) in Parser::new(&page).into_offset_iter() {
            let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) = event else {
                continue;
            };
            let line = page[..range.start].lines().count() + 1;
            let lines: Vec<&str> = page[range].lines().collect();
            blocks.push(Block {
                place: format!("{}:{line}", path.strip_prefix(root()).unwrap().display()),
                language: language.to_string(),
                text: lines[1..lines.len() - 1].join("\n") + "\n",
            });
        }
    }
    blocks
}

/// A fragment gets what it lacks to be a whole runbook. Other YAML, such as a profile, is not one.
fn as_runbook(yaml: &str) -> Option<String> {
    let has = |key: &str| {
        yaml.lines()
            .any(|line| line.starts_with(&format!("{key}:")))
    };
    let is_other = [
        "profiles", "rules", "tests", "scenario", "topics", "groups", "runbook",
    ]
    .into_iter()
    .any(has);
    if is_other
        || !["steps", "inputs", "limits", "on_failure", "tickets"]
            .into_iter()
            .any(has)
    {
        return None;
    }
    let version = if has("version") { "" } else { "version: 1\n" };
    let steps = if has("steps") {
        ""
    } else {
        "steps: [{ note: a }]\n"
    };
    Some(format!("{yaml}{version}{steps}"))
}

#[track_caller]
pub fn assert_no_faults(checked: usize, faults: Vec<String>) {
    assert!(checked > 0, "no example was found");
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn every_runbook_passes_check() {
    let desk = Desk::new();
    let (mut checked, mut faults) = (0, Vec::new());
    for block in blocks() {
        let runbook = match block.language.as_str() {
            "yaml" => as_runbook(&block.text),
            "jinja" => {
                desk.write("note.j2", &block.text);
                as_runbook(
                    "inputs: { group: string }\nsteps: [{ describe: g }]\nreport: { template: \
                     note.j2 }\n",
                )
            }
            _ => None,
        };
        let Some(runbook) = runbook else { continue };
        desk.write("example.yaml", runbook);
        let ran = desk.line("check example.yaml");
        checked += 1;
        faults.extend((ran.code != 0).then(|| format!("{}:\n{}", block.place, ran.stderr)));
    }
    assert_no_faults(checked, faults);
}

/// The arguments of each `lagbook` command in a block, up to a pipe or a redirection.
fn commands(block: &Block) -> Vec<Vec<String>> {
    let lines = block.text.replace("\\\n", " ");
    let is_shell = matches!(block.language.as_str(), "sh" | "bash" | "shell");
    let lines = lines.lines().filter_map(|line| {
        if is_shell {
            Some(line)
        } else {
            line.strip_prefix("$ ")
        }
    });
    let words = lines.filter_map(|line| shlex::split(&line.replace("cargo run --", "lagbook")));
    let invocations = words.flat_map(|words| {
        let parts = words.split(|word| ["|", "&&", "||", ";", "&"].contains(&word.as_str()));
        parts
            .map(|part| {
                part.iter()
                    .skip_while(|word| word.contains('='))
                    .cloned()
                    .collect()
            })
            .collect::<Vec<Vec<_>>>()
    });
    let ours = invocations.filter(|words| words.first().is_some_and(|word| word == "lagbook"));
    ours.map(|words| {
        words
            .into_iter()
            .take_while(|word| !word.starts_with(['>', '<']) && word != "2>&1")
            .collect()
    })
    .collect()
}

#[test]
fn every_command_is_one_that_lagbook_takes() {
    let (mut checked, mut faults) = (0, Vec::new());
    for block in blocks() {
        for words in commands(&block) {
            checked += 1;
            let error = command()
                .try_get_matches_from(&words)
                .err()
                .filter(clap::Error::use_stderr);
            faults.extend(
                error.map(|error| format!("{}: {}\n{error}", block.place, words.join(" "))),
            );
        }
    }
    assert_no_faults(checked, faults);
}

/// Whether the command needs no cluster, no server and no file of the reader's own.
fn stands_alone(words: &[String]) -> bool {
    let has = |flag: &str| words.iter().any(|word| word == flag);
    let names_a_file = words.iter().any(|word| {
        word.contains('/') || word.contains(".y") || word.contains(".csv") || word.contains(".json")
    });
    let verb = words.get(1).map_or("", String::as_str);
    let offline =
        has("--rehearse") || matches!(verb, "demo" | "runbooks" | "schema" | "completions" | "man");
    let never_ends = verb == "serve" || has("--web");
    offline
        && !never_ends
        && !names_a_file
        && !["--webhook", "--ticket", "--profile"].into_iter().any(has)
}

#[test]
fn every_command_that_stands_alone_runs() {
    let mut runnable: Vec<_> = blocks()
        .iter()
        .flat_map(commands)
        .filter(|words| stands_alone(words))
        .collect();
    runnable.sort();
    runnable.dedup();
    let faults = runnable.iter().filter_map(|words| {
        let ran = Desk::new().run(&words[1..].iter().map(String::as_str).collect::<Vec<_>>());
        // With no terminal, a change waits for its approval.
        (![0, 3].contains(&ran.code))
            .then(|| format!("{} exits {}:\n{}", words.join(" "), ran.code, ran.stderr))
    });
    assert_no_faults(runnable.len(), faults.collect());
}
