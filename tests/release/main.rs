//! Holds the binary to what a release stored and promised. `fixtures/formats/README.md` describes
//! the samples.
//!
//! These tests know nothing of the source or of any sentence, so that they can guard a refactoring.

#[path = "../support/cli.rs"]
mod cli;
mod files;
mod runs;
mod surface;

use std::path::{Path, PathBuf};

use serde_json::Value;

use cli::{Desk, Ran};

fn frozen(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures/formats/0.1.0")
        .join(name)
}

fn read(name: &str) -> String {
    std::fs::read_to_string(frozen(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

fn copy(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy(&entry.path(), &target);
        } else {
            std::fs::copy(entry.path(), target).unwrap();
        }
    }
}

/// A desk that holds the users' files, and no run.
fn desk() -> Desk {
    let desk = Desk::new();
    copy(&frozen("files"), desk.path());
    desk
}

fn desk_with_profile() -> Desk {
    let desk = desk();
    copy(&frozen("files"), &desk.path().join(".config/lagbook"));
    desk
}

/// Fills in `$RUN` and `$PLAN` from an earlier result.
fn following(earlier: &Value, command: &str) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    command
        .replace("$RUN", &text(&earlier["run"]))
        .replace("$PLAN", &text(&earlier["pending"]["plan_id"]))
}

/// Whether `now` holds all that `then` does. A mapping may have gained keys.
fn covers(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => then
            .iter()
            .all(|(key, then)| now.get(key).is_some_and(|now| covers(now, then))),
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| covers(now, then))
        }
        _ => now == then,
    }
}

#[track_caller]
fn assert_gives(ran: &Ran, exit: i32, json: &Value, what: &str) {
    let fits = ran.code == exit && covers(&ran.json(), json);
    assert!(
        fits,
        "{what}: expected exit {exit} and {json}, got {}\n{}\n{}",
        ran.code, ran.stdout, ran.stderr
    );
}
