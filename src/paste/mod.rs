//! Other tools' output, as it is pasted into tickets, read as samples.
//!
//! [`scan`] turns lines into [`statement`]s, with [`header`] and [`row`] for tables, and [`metrics`] and [`burrow`] for
//! monitors. [`assemble`] sorts those into groups and samples.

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
pub const LARGEST_PASTE: u64 = 32 * 1024 * 1024;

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

/// Reads one or more pastes, oldest first. The error says why there is nothing to diagnose.
pub fn parse(texts: &[&str]) -> Result<Paste, String> {
    let mut assembly = assemble::Assembly::default();
    for (index, text) in texts.iter().enumerate() {
        let statements = scan::scan(text);
        // A second paste that is passed over in silence would look like a trend that could not be told.
        if statements.is_empty() && texts.len() > 1 {
            return Err(format!("paste {} of {} {NO_TABLE}", index + 1, texts.len()));
        }
        statements.into_iter().for_each(|statement| assembly.take(statement));
    }
    let paste = assembly.finish();
    match (paste.groups.is_empty(), paste.problems.is_empty()) {
        (false, _) => Ok(paste),
        (true, false) => Err(format!("there is nothing to diagnose. {}", paste.problems.join(" "))),
        (true, true) => Err(format!("the paste {NO_TABLE}")),
    }
}

const NO_TABLE: &str = "holds no table of commits and log ends; paste the whole output of \
                        `kafka-consumer-groups.sh --describe --group GROUP`, or that of another tool that gives the lag of each \
                        partition, with its line breaks";

impl Paste {
    /// The group of this name, on each cluster. A paste that names no group is taken to be of that one.
    pub fn pick(mut self, group: &str) -> Result<Vec<PastedGroup>, String> {
        let is_meant = |pasted: &PastedGroup| pasted.name.as_deref() == Some(group);
        if self.groups.iter().any(is_meant) {
            return Ok(self.groups.into_iter().filter(is_meant).collect());
        }
        if let Some(problem) = self.problems.iter().find(|problem| problem.contains(&code(group))) {
            return Err(format!("there is nothing to diagnose. {problem}"));
        }
        if self.groups.iter().all(|pasted| pasted.name.is_none()) {
            self.groups.iter_mut().for_each(|pasted| pasted.name = Some(group.into()));
            return Ok(self.groups);
        }
        let names = || self.groups.iter().filter_map(|pasted| pasted.name.as_deref());
        let help = did_you_mean(group, names()).unwrap_or_else(|| format!("it holds {}", listed(names().map(code))));
        Err(format!("the paste holds no group {}; {help}", code(group)))
    }
}
