//! The binary in a scratch folder, with a profile whose destinations are all on a stand-in.
#![allow(dead_code, reason = "each test binary uses a part")]

#[path = "../support/cli.rs"]
pub mod cli;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::desk::Desk;

/// A group name with every kind of markup in it.
pub const HOSTILE: &str = "**a** `b` <img src=x> @all <!channel>\n/close\r../x\u{1b}[2J [~root] {noformat} \
                           [code]x[/code] !a.png! http://x.example #12 a|b \\";

pub struct Site {
    pub desk: Desk,
    pub shell: cli::Desk,
}

impl Site {
    pub fn new() -> Self {
        let site = Self {
            desk: Desk::start(),
            shell: cli::Desk::new(),
        };
        site.configure(site.desk.destinations());
        site.write("rewind.yaml", include_str!("rewind.yaml"));
        site
    }

    pub fn configure(&self, destinations: Value) {
        let profiles = json!({ "production": { "destinations": destinations } });
        let config = json!({ "version": 1, "default_profile": "production", "profiles": profiles });
        self.write(".config/lagbook/config.yaml", config.to_string());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.shell.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        self.shell.write(name, content);
    }

    #[track_caller]
    pub fn exits(&self, code: i32, line: &str) -> cli::Ran {
        let ran = self.shell.line(line);
        ran.exits(code);
        ran
    }

    #[track_caller]
    pub fn json(&self, code: i32, line: &str) -> Value {
        self.shell.json(line).exits(code).json()
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

/// A path among the samples that the release wrote.
pub fn released(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures/formats/0.1.0")
        .join(name)
}

/// Copies a folder of text files, each through `edit`.
pub fn copy_edited(from: &Path, to: &Path, edit: &dyn Fn(String) -> String) {
    std::fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        match entry.path().is_dir() {
            true => copy_edited(&entry.path(), &target, edit),
            false => std::fs::write(target, edit(std::fs::read_to_string(entry.path()).unwrap()))
                .unwrap(),
        }
    }
}
