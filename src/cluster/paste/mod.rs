//! Other tools' output, as it is pasted into tickets, read as samples.
//!
//! [`scan`] turns lines into what they say, with [`header`] and [`row`] for tables. [`assemble`] sorts that into groups
//! and samples.

mod assemble;
mod draft;
mod header;
mod line;
mod row;
mod scan;
mod wrap;

use crate::model::evidence::Sample;
use crate::model::names::did_you_mean;
use crate::model::words::{code, listed};

/// In bytes; room for some 100,000 rows.
pub const LARGEST_PASTE: u64 = 16 * 1024 * 1024;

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
                        `kafka-consumer-groups.sh --describe --group GROUP`, or that of rpk, kcl or kafkactl, with its line breaks";

impl Paste {
    /// The group of this name. A paste of one group that it does not name is taken to be of that group.
    pub fn pick(mut self, group: &str) -> Result<PastedGroup, String> {
        if let Some(index) = self.groups.iter().position(|pasted| pasted.name.as_deref() == Some(group)) {
            return Ok(self.groups.swap_remove(index));
        }
        if let Some(problem) = self.problems.iter().find(|problem| problem.contains(&code(group))) {
            return Err(format!("there is nothing to diagnose. {problem}"));
        }
        if let [PastedGroup { name: None, samples }] = self.groups.as_mut_slice() {
            return Ok(PastedGroup { name: Some(group.into()), samples: std::mem::take(samples) });
        }
        let names = || self.groups.iter().filter_map(|pasted| pasted.name.as_deref());
        let help = did_you_mean(group, names()).unwrap_or_else(|| format!("it holds {}", listed(names().map(code))));
        Err(format!("the paste holds no group {}; {help}", code(group)))
    }
}
