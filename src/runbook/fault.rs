//! What is wrong with a runbook, and where.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::Serialize;

use crate::model::names::did_you_mean;
use crate::model::words::{code, counted, is_unprintable, printable};

const MAX_SHOWN: usize = 50;
const MAX_CHOICES: usize = 24;

/// A stretch of a file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub bytes: Range<usize>,
    pub line: usize,
}

/// A fault whose file the finder need not know.
#[derive(Clone, Debug)]
pub struct Problem {
    pub place: Place,
    pub message: String,
    help: Option<String>,
    focus: Option<String>,
    /// The runbook can be walked in spite of it.
    pub is_comparison: bool,
}

impl Place {
    pub fn problem(&self, message: impl ToString) -> Problem {
        Problem {
            place: self.clone(),
            message: message.to_string(),
            help: None,
            focus: None,
            is_comparison: false,
        }
    }
}

impl Problem {
    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }

    pub fn suggest<'a>(self, typed: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            help: suggestion(typed, known),
            ..self
        }
    }

    /// Narrows the underline to this text, if the place holds it.
    pub fn focus(self, text: &str) -> Self {
        Self {
            focus: Some(text.into()),
            ..self
        }
    }

    pub fn of_comparison(self) -> Self {
        Self {
            is_comparison: true,
            ..self
        }
    }

    /// One line, for a fault that shows only while the runbook runs.
    pub fn located(&self, file: &str) -> String {
        let help = self
            .help
            .as_ref()
            .map(|help| format!("; {help}"))
            .unwrap_or_default();
        format!(
            "{} line {}: {}{help}",
            code(file),
            self.place.line,
            self.message
        )
    }
}

/// The nearest names, or else all of them.
pub(super) fn suggestion<'a>(
    typed: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    let known: Vec<&str> = known.into_iter().collect();
    did_you_mean(typed, known.iter().copied()).or_else(|| {
        (1..=MAX_CHOICES)
            .contains(&known.len())
            .then(|| format!("choose from {}", choices(known.iter().copied())))
    })
}

/// The same after a semicolon, to end a sentence with.
pub(super) fn hint(typed: &str, known: &[String]) -> String {
    suggestion(typed, known.iter().map(String::as_str))
        .map(|help| format!("; {help}"))
        .unwrap_or_default()
}

pub(super) fn choices<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().map(code).collect::<Vec<_>>().join(", ")
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Fault {
    pub file: String,
    /// From 1. Absent when the fault is with the file as a whole.
    pub line: Option<usize>,
    pub column: Option<usize>,
    pub message: String,
    pub help: Option<String>,
    #[serde(skip)]
    bytes: Range<usize>,
}

/// Every fault of a runbook and the files that it names, in reading order. Serializes as a list.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Faults {
    pub list: Vec<Fault>,
    #[serde(skip)]
    files: BTreeMap<String, String>,
}

impl Faults {
    pub(super) fn new(problems: Vec<(String, Problem)>, files: BTreeMap<String, String>) -> Self {
        let mut list: Vec<Fault> = problems
            .into_iter()
            .map(|(file, problem)| pin(file, problem, &files))
            .collect();
        list.sort_by(|a, b| {
            (&a.file, a.bytes.start, &a.message).cmp(&(&b.file, b.bytes.start, &b.message))
        });
        list.dedup();
        Self {
            list,
            files: files
                .into_iter()
                .map(|(file, text)| (file, defused(&text)))
                .collect(),
        }
    }

    pub fn render(&self, colour: bool) -> String {
        let renderer = if colour {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        let mut shown: Vec<String> = self
            .list
            .iter()
            .take(MAX_SHOWN)
            .map(|fault| renderer.render(&[self.excerpt(fault)]))
            .collect();
        if self.list.len() > MAX_SHOWN {
            shown.push(format!(
                "and {}",
                counted(self.list.len() - MAX_SHOWN, "more fault")
            ));
        }
        shown.join("\n\n")
    }

    fn excerpt<'a>(&'a self, fault: &'a Fault) -> Group<'a> {
        let mut group = Group::with_title(Level::ERROR.primary_title(&fault.message));
        if let Some(text) = self.files.get(&fault.file).filter(|_| fault.line.is_some()) {
            let underline = AnnotationKind::Primary.span(fault.bytes.clone());
            group = group.element(
                Snippet::source(text)
                    .path(printable(&fault.file))
                    .annotation(underline),
            );
        }
        group.elements(fault.help.iter().map(|help| Level::HELP.message(help)))
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

fn pin(file: String, problem: Problem, files: &BTreeMap<String, String>) -> Fault {
    let Problem {
        place,
        message,
        help,
        focus,
        ..
    } = problem;
    let Some(text) = files.get(&file).filter(|_| place.line > 0) else {
        return Fault {
            file,
            line: None,
            column: None,
            message,
            help,
            bytes: 0..0,
        };
    };
    let start = text.floor_char_boundary(place.bytes.start.min(text.trim_end().len()));
    let whole = &text[start..text.floor_char_boundary(place.bytes.end).max(start)];
    let focused = focus
        .filter(|focus| !focus.is_empty())
        .and_then(|focus| Some((find_word(whole, &focus)?, focus.len())));
    let (skipped, length) =
        focused.unwrap_or((0, whole.lines().next().unwrap_or("").trim_end().len()));
    let before = &text[..start + skipped];
    Fault {
        file,
        line: Some(before.matches('\n').count() + 1),
        column: Some(before.chars().rev().take_while(|c| *c != '\n').count() + 1),
        message,
        help,
        bytes: before.len()..before.len() + length,
    }
}

/// Keeps the length in bytes, so that underlines stay where they are.
fn defused(text: &str) -> String {
    let shown = |c: char| {
        if is_unprintable(c) && !matches!(c, '\n' | '\t') {
            "?".repeat(c.len_utf8())
        } else {
            c.into()
        }
    };
    text.chars().map(shown).collect()
}

fn find_word(text: &str, word: &str) -> Option<usize> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut starts = text.match_indices(word).map(|(start, _)| start);
    starts.find(|&start| {
        !text[..start].ends_with(in_word) && !text[start + word.len()..].starts_with(in_word)
    })
}
