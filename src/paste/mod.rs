//! Other tools' output, as it is pasted into tickets, read as samples.
//!
//! [`scan`] turns lines into [`statement`]s, with [`header`] and [`row`] for tables, and
//! [`metrics`] and [`burrow`] for monitors. [`assemble`] sorts those into groups and samples.

mod assemble;
mod burrow;
mod column;
mod command;
mod draft;
mod header;
mod heading;
mod line;
mod members;
mod metrics;
mod row;
mod scan;
mod series;
mod statement;
mod times;
mod wrap;

use crate::model::evidence::Sample;
use crate::model::names::did_you_mean;
use crate::model::words::{code, listed};

/// In bytes; room for some 100,000 rows.
pub const MAX_PASTE_BYTES: u64 = 32 * 1024 * 1024;

#[derive(Clone, Debug, PartialEq)]
pub struct Paste {
    /// In the order in which they first appear. Never empty.
    pub groups: Vec<PastedGroup>,
    /// What the paste says went wrong, a sentence each.
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PastedGroup {
    /// Older tools do not print it.
    pub name: Option<String>,
    /// Given only where the paste has a group of this name on another cluster too.
    pub cluster: Option<String>,
    /// Oldest first, and never empty.
    pub samples: Vec<Sample>,
}

/// Why there is nothing to diagnose.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum PasteError {
    #[error("the paste {NO_TABLE}")]
    NoTable,
    /// `number` counts from 1.
    #[error("paste {number} of {count} {NO_TABLE}")]
    NoTableInOne { number: usize, count: usize },
    /// What the paste itself says went wrong.
    #[error("there is nothing to diagnose. {}", .problems.join(" "))]
    OnlyProblems { problems: Vec<String> },
    #[error("the paste holds no group {}; {}", code(.group), hint(.group, .held))]
    NoSuchGroup { group: String, held: Vec<String> },
}

fn hint(group: &str, held: &[String]) -> String {
    let nearest = did_you_mean(group, held.iter().map(String::as_str));
    nearest.unwrap_or_else(|| format!("it holds {}", listed(held.iter().map(code))))
}

/// Reads one or more pastes, oldest first.
pub fn parse(texts: &[&str]) -> Result<Paste, PasteError> {
    let mut assembly = assemble::Assembly::default();
    for (index, text) in texts.iter().enumerate() {
        let statements = scan::scan(text);
        // A second paste that is passed over in silence would look like a trend that could not be
        // told.
        if statements.is_empty() && texts.len() > 1 {
            return Err(PasteError::NoTableInOne {
                number: index + 1,
                count: texts.len(),
            });
        }
        statements
            .into_iter()
            .for_each(|statement| assembly.take(statement));
    }
    let paste = assembly.finish();
    match (paste.groups.is_empty(), paste.problems.is_empty()) {
        (false, _) => Ok(paste),
        (true, false) => Err(PasteError::OnlyProblems {
            problems: paste.problems,
        }),
        (true, true) => Err(PasteError::NoTable),
    }
}

const NO_TABLE: &str = "holds no table of commits and log ends; paste the whole output of \
                        `kafka-consumer-groups.sh --describe --group GROUP`, or that of another \
                        tool that gives the lag of each partition, with its line breaks";

impl Paste {
    /// The group of this name, on each cluster. A paste that names no group is taken to be of that
    /// one.
    pub fn pick(mut self, group: &str) -> Result<Vec<PastedGroup>, PasteError> {
        let is_meant = |pasted: &PastedGroup| pasted.name.as_deref() == Some(group);
        if self.groups.iter().any(is_meant) {
            return Ok(self.groups.into_iter().filter(is_meant).collect());
        }
        if let Some(problem) = self
            .problems
            .iter()
            .find(|problem| problem.contains(&code(group)))
        {
            return Err(PasteError::OnlyProblems {
                problems: vec![problem.clone()],
            });
        }
        if self.groups.iter().all(|pasted| pasted.name.is_none()) {
            self.groups
                .iter_mut()
                .for_each(|pasted| pasted.name = Some(group.into()));
            return Ok(self.groups);
        }
        let held = self
            .groups
            .into_iter()
            .filter_map(|pasted| pasted.name)
            .collect();
        Err(PasteError::NoSuchGroup {
            group: group.into(),
            held,
        })
    }
}
