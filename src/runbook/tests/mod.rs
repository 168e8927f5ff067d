//! The language, against a small catalog of its own.

mod bounds;
mod expressions;
mod faults;
mod running;

use schemars::JsonSchema;
use serde_json::Value;

use super::spec::{Condition, Message, Purpose, Role, StepId, StepSpec};
use super::{Faults, Map, Runbook, Scope, load};
use crate::model::time::DurationText;

macro_rules! fields {
    ($($name:ident { $($(#[$attribute:meta])* $field:ident: $of:ty),* })*) => {$(
        #[derive(JsonSchema)]
        #[expect(dead_code)]
        struct $name { $($(#[$attribute])* $field: $of),* }
    )*};
}

fields! {
    Describe { group: String }
    Described { total_lag: Value, partitions: Value }
    Resample { #[schemars(extend("default" = 3))] samples: i64, every: Option<DurationText> }
    BackedUp { path: Value }
    DryRun { to_latest: Option<bool>, by_duration: Option<DurationText> }
    Planned { replayed: Value }
    Command { run: Vec<String>, #[schemars(extend("purpose" = Purpose::ReadOnly))] read_only: Option<bool> }
    Ran { out: Value }
    Http { body: Option<Value> }
    Confirm { message: Option<Message>, #[schemars(extend("purpose" = Purpose::Plan))] plan: Option<StepId> }
    Note { text: Message }
    Assert { that: Condition }
}

static CATALOG: [StepSpec; 10] = [
    StepSpec::of::<Describe, Described>("describe", Role::Describes, &[]),
    StepSpec::of::<Resample, ()>("resample", Role::ReadsGroup, &[]),
    StepSpec::of::<(), BackedUp>("backup_offsets", Role::BacksUp, &[]),
    StepSpec::of::<DryRun, Planned>(
        "dry_run",
        Role::PlansOffsets,
        &[&["to_latest", "by_duration"]],
    ),
    StepSpec::of::<Command, Ran>("command", Role::Plans, &[]),
    StepSpec::of::<Http, ()>("http", Role::Other, &[]),
    StepSpec::of::<Confirm, ()>("confirm", Role::Confirms, &[]),
    StepSpec::of::<Confirm, ()>("execute", Role::Executes, &[]),
    StepSpec::of::<Note, ()>("note", Role::Other, &[]),
    StepSpec::of::<Assert, ()>("assert", Role::Other, &[]),
];

/// The first file is the runbook. Each YAML file gets its `version` on a last line, so that line
/// numbers stay.
fn load_files(files: &[(&str, &str)]) -> Result<Runbook, Faults> {
    let mut read = |path: &str| match files.iter().find(|(name, _)| *name == path) {
        Some((name, text)) if name.ends_with(".md") => Ok(text.to_string()),
        Some((_, text)) => Ok(format!("{text}\nversion: 1\n")),
        None => Err(format!("cannot read {path}").into()),
    };
    load(files[0].0, &mut read, &CATALOG.each_ref())
}

fn runbook(text: &str) -> Runbook {
    load_files(&[("book.yaml", text)]).unwrap_or_else(|faults| panic!("{faults}"))
}

/// A line for each fault: "LINE: message; help".
fn faults_of(files: &[(&str, &str)]) -> Vec<String> {
    let faults = load_files(files)
        .err()
        .unwrap_or_else(|| panic!("no fault in {files:?}"));
    assert!(faults.render(true).contains("error"));
    let line = |fault: &super::fault::Fault| {
        format!(
            "{}: {}; {}",
            fault.line.unwrap_or(0),
            fault.message,
            fault.help.as_deref().unwrap_or_default()
        )
    };
    faults.list.iter().map(line).collect()
}

#[track_caller]
fn assert_only_fault(text: &str, expected: &str) {
    let faults = faults_of(&[("book.yaml", text)]);
    assert!(
        faults.len() == 1 && faults[0].contains(expected),
        "expected {expected:?}, found {faults:#?}"
    );
}

fn map(value: Value) -> Map {
    value.as_object().unwrap().clone()
}

fn scope(inputs: Value, steps: Value) -> Scope {
    Scope {
        inputs: map(inputs),
        steps: map(steps),
        ..Scope::default()
    }
}
