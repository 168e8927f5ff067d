//! The language, against a small catalog of its own.

mod bounds;
mod expressions;
mod faults;
mod running;

use serde_json::Value;

use super::spec::{Argument, Output, Role, StepSpec, Type};
use super::{Faults, Map, Runbook, Scope, load};

const fn kind(kind: &'static str, role: Role, arguments: &'static [Argument], outputs: &'static [Output]) -> StepSpec {
    StepSpec { kind, about: "", role, arguments, one_of: &[], outputs }
}

const PLAN: &[Argument] =
    &[Argument::optional("message", Type::Message, ""), Argument::optional("plan", Type::StepId, "")];
static CATALOG: &[&StepSpec] = &[
    &kind(
        "describe",
        Role::Describes,
        &[Argument::required("group", Type::String, "")],
        &[Output::new("total_lag", ""), Output::new("partitions", "")],
    ),
    &kind(
        "resample",
        Role::ReadsGroup,
        &[Argument::with_default("samples", Type::Integer, "3", ""), Argument::optional("every", Type::Duration, "")],
        &[],
    ),
    &kind("backup_offsets", Role::BacksUp, &[], &[Output::new("path", "")]),
    &StepSpec {
        one_of: &[&["to_latest", "by_duration"]],
        ..kind(
            "dry_run",
            Role::PlansOffsets,
            &[
                Argument::optional("to_latest", Type::Boolean, ""),
                Argument::optional("by_duration", Type::Duration, ""),
            ],
            &[Output::new("replayed", "")],
        )
    },
    &kind(
        "command",
        Role::Plans,
        &[Argument::required("run", Type::List(&Type::String), ""), Argument::optional("read_only", Type::Boolean, "")],
        &[Output::new("out", "")],
    ),
    &kind("http", Role::Other, &[Argument::optional("body", Type::Any, "")], &[]),
    &kind("confirm", Role::Confirms, PLAN, &[]),
    &kind("execute", Role::Executes, PLAN, &[]),
    &kind("note", Role::Other, &[Argument::required("text", Type::Message, "")], &[]),
    &kind("assert", Role::Other, &[Argument::required("that", Type::Condition, "")], &[]),
];

/// The first file is the runbook. Each YAML file gets its `version` on a last line, so that line numbers stay.
fn load_files(files: &[(&str, &str)]) -> Result<Runbook, Faults> {
    let mut read = |path: &str| match files.iter().find(|(name, _)| *name == path) {
        Some((name, text)) if name.ends_with(".md") => Ok(text.to_string()),
        Some((_, text)) => Ok(format!("{text}\nversion: 1\n")),
        None => Err(format!("cannot read {path}")),
    };
    load(files[0].0, &mut read, CATALOG)
}

fn runbook(text: &str) -> Runbook {
    load_files(&[("book.yaml", text)]).unwrap_or_else(|faults| panic!("{faults}"))
}

/// A line for each fault: "LINE: message; help".
fn faults_of(files: &[(&str, &str)]) -> Vec<String> {
    let faults = load_files(files).err().unwrap_or_else(|| panic!("no fault in {files:?}"));
    assert!(faults.render(true).contains("error"));
    let line = |fault: &super::fault::Fault| {
        format!("{}: {}; {}", fault.line.unwrap_or(0), fault.message, fault.help.as_deref().unwrap_or_default())
    };
    faults.list.iter().map(line).collect()
}

#[track_caller]
fn assert_only_fault(text: &str, expected: &str) {
    let faults = faults_of(&[("book.yaml", text)]);
    assert!(faults.len() == 1 && faults[0].contains(expected), "expected {expected:?}, found {faults:#?}");
}

fn map(value: Value) -> Map {
    value.as_object().unwrap().clone()
}

fn scope(inputs: Value, steps: Value) -> Scope {
    Scope { inputs: map(inputs), steps: map(steps), ..Scope::default() }
}
