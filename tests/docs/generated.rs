//! The references of steps and commands, which are made from the code.

use clap::{Arg, Command};
use lagbook::internals::cli::command;
use lagbook::internals::cli::man::{EXIT_ORDER, EXIT_STATUS};

use crate::cli::Desk;
use crate::root;

#[track_caller]
pub fn assert_current(page: &str, text: &str) {
    let path = root().join(page);
    if std::env::var_os("LAGBOOK_UPDATE_DOCS").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    let current = std::fs::read_to_string(&path).is_ok_and(|saved| saved == text);
    assert!(
        current,
        "{page} is stale; run `LAGBOOK_UPDATE_DOCS=1 cargo test --test docs`"
    );
}

#[test]
fn the_step_reference_is_current() {
    assert_current(
        "docs/steps.md",
        &Desk::new().line("runbooks --steps").exits(0).stdout,
    );
}

#[test]
fn the_command_reference_is_current() {
    let mut command = command().disable_help_subcommand(true);
    command.build();
    assert_current(
        "docs/commands.md",
        &(command_reference(&command) + &exit_codes()),
    );
}

fn exit_codes() -> String {
    let rows = EXIT_STATUS.map(|(code, meaning)| format!("| {code} | {meaning} |\n"));
    format!(
        "\n## Exit codes\n\n| Code | Meaning |\n|--:|---|\n{}\n{EXIT_ORDER}\n",
        rows.concat()
    )
}

/// Flags that many verbs share are described once, at the end.
fn command_reference(command: &Command) -> String {
    let verbs: Vec<&Command> = command
        .get_subcommands()
        .filter(|verb| !verb.is_hide_set())
        .collect();
    let is_shared = |wanted: &Arg| {
        let takers = verbs
            .iter()
            .filter(|verb| arguments(verb).any(|argument| row(argument) == row(wanted)));
        !wanted.is_positional() && takers.count() >= 3
    };
    let mut page = String::from(
        "# Commands\n\nEvery verb and flag, as `lagbook VERB --help` gives them.\n\n| Verb | Does \
         |\n|---|---|\n",
    );
    for verb in &verbs {
        page += &format!(
            "| [`{0}`](#{0}) | {1} |\n",
            verb.get_name(),
            verb.get_about().unwrap()
        );
    }
    let mut shared_rows = Vec::new();
    for verb in &verbs {
        let (shared, own): (Vec<&Arg>, Vec<&Arg>) =
            arguments(verb).partition(|argument| is_shared(argument));
        let about = verb
            .get_long_about()
            .or(verb.get_about())
            .unwrap()
            .to_string();
        page += &format!(
            "\n## {}\n\n{}.\n",
            verb.get_name(),
            about
                .replacen("\n\n", ".\n\n", 1)
                .replace("..\n", ".\n")
                .trim_end_matches('.')
        );
        page += &examples(verb);
        if !own.is_empty() {
            page += &format!("\n{TABLE}{}", own.into_iter().map(row).collect::<String>());
        }
        if !shared.is_empty() {
            let names: Vec<String> = shared
                .iter()
                .map(|flag| format!("`{}`", flags(flag).last().unwrap()))
                .collect();
            page += &format!("\n[Shared flags](#shared-flags): {}.\n", names.join(", "));
        }
        for row in shared.into_iter().map(row) {
            if !shared_rows.contains(&row) {
                shared_rows.push(row);
            }
        }
    }
    format!("{page}\n## Shared flags\n\n{TABLE}{}", shared_rows.concat())
}

const TABLE: &str = "| Argument | Meaning |\n|---|---|\n";

fn arguments(verb: &Command) -> impl Iterator<Item = &Arg> {
    verb.get_arguments()
        .filter(|argument| !argument.is_hide_set() && argument.get_id() != "help")
}

fn flags(argument: &Arg) -> Vec<String> {
    let short = argument.get_short().map(|short| format!("-{short}"));
    short
        .into_iter()
        .chain(argument.get_long().map(|long| format!("--{long}")))
        .collect()
}

fn row(argument: &Arg) -> String {
    let takes_value = argument.get_action().takes_values();
    let choices: Vec<String> = argument
        .get_possible_values()
        .iter()
        .map(|value| value.get_name().into())
        .collect();
    let value = match argument.get_value_names() {
        _ if !takes_value => String::new(),
        _ if !choices.is_empty() => choices.join("\\|"),
        names => names.unwrap_or_default().join(" ").replace('|', "\\|"),
    };
    let mut meaning = argument
        .get_help()
        .unwrap_or_else(|| panic!("{argument} has no help"))
        .to_string();
    let default = argument
        .get_default_values()
        .first()
        .filter(|_| takes_value);
    meaning.extend(default.map(|default| format!(" [default: {}]", default.display())));
    meaning.extend(
        argument
            .get_env()
            .map(|name| format!(" [env: {}]", name.display())),
    );
    format!(
        "| `{}` | {} |\n",
        format!("{} {value}", flags(argument).join(", ")).trim(),
        meaning.replace('|', "\\|")
    )
}

/// In the help, commands are indented under a heading, and anything else is prose.
fn examples(verb: &Command) -> String {
    let text = verb
        .get_after_help()
        .map(ToString::to_string)
        .unwrap_or_default();
    let lines: Vec<&str> = text
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with("Example"))
        .collect();
    let parts = lines.chunk_by(|a, b| a.starts_with("  ") == b.starts_with("  "));
    parts
        .map(|part| match part[0].starts_with("  ") {
            true => {
                format!(
                    "\n```sh\n{}```\n",
                    part.iter()
                        .map(|line| format!("{}\n", &line[2..]))
                        .collect::<String>()
                )
            }
            false => format!("\n{}\n", part.join("\n")),
        })
        .collect()
}
