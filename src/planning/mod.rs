//! Target and readings in, plan out.

pub mod offsets_csv;
pub mod restore;
pub mod selection;
pub mod target;
pub mod topics;
pub mod warnings;

use std::collections::BTreeMap;
use std::time::Duration;

use crate::model::digest::sha256;
use crate::model::group::Commit;
use crate::model::partition::TopicPartition;
use crate::model::plan::{Action, Move, Plan};
use crate::model::time::{Timestamp, after};

pub const DEFAULT_VALIDITY: Duration = Duration::from_secs(30 * 60);
pub const ID_LENGTH: usize = 12;

/// Part of a plan. A step in a loop makes one for each item.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    /// The group, topic or program that it is about.
    pub subject: String,
    pub cluster_id: Option<String>,
    pub valid_for: Option<Duration>,
    pub remarks: Vec<String>,
    pub warnings: Vec<String>,
    pub actions: Vec<Action>,
}

pub fn seal(drafts: Vec<Draft>, run: &str, is_undo: bool, step: &str, now: Timestamp) -> Plan {
    let subjects = distinct(drafts.iter().map(|draft| draft.subject.clone()));
    let validity = drafts.iter().filter_map(|draft| draft.valid_for).min().unwrap_or(DEFAULT_VALIDITY);
    let mut plan = Plan {
        id: String::new(),
        step: step.to_owned(),
        made: now,
        expires: after(now, validity),
        cluster_id: drafts.iter().find_map(|draft| draft.cluster_id.clone()),
        subject: match &subjects[..] {
            [only] => only.clone(),
            several => format!("all {}", several.len()),
        },
        remarks: distinct(drafts.iter().flat_map(|draft| draft.remarks.clone())),
        warnings: distinct(drafts.iter().flat_map(|draft| draft.warnings.clone())),
        actions: drafts.into_iter().flat_map(|draft| draft.actions).collect(),
    };
    plan.warnings.extend(warnings::of_totals(&plan, is_undo));
    plan.id = sha256(serde_json::to_vec(&(run, &plan)).unwrap_or_default())[..ID_LENGTH].to_owned();
    plan
}

/// A partition that a plan would move twice, for which no single "from" can hold.
pub fn moved_twice(plan: &Plan) -> Option<&TopicPartition> {
    let mut seen = std::collections::BTreeSet::new();
    let mut moves = plan.offsets().flat_map(|action| action.moves.iter().map(|row| (&action.group, &row.id)));
    moves.find(|key| !seen.insert(*key)).map(|(_, id)| id)
}

fn distinct(texts: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = std::collections::BTreeSet::new();
    texts.filter(|text| seen.insert(text.clone())).collect()
}

/// What a partition holds when a plan is made.
#[derive(Clone, Debug)]
pub struct Position {
    pub commit: Option<Commit>,
    pub log_start: i64,
    pub log_end: i64,
}

pub type Positions = BTreeMap<TopicPartition, Position>;

impl Position {
    fn move_to(&self, id: &TopicPartition, to: Option<Commit>, mut notes: Vec<String>) -> Move {
        match (&self.commit, &to) {
            (None, Some(_)) => notes.push("had no commit".into()),
            (Some(from), Some(to)) if from != to && from.offset < self.log_start => {
                let gone = crate::model::words::counted(self.log_start - from.offset, "unread record");
                notes.push(format!("{gone} already deleted"));
            }
            (Some(from), Some(to)) if from != to && from.offset > self.log_end => {
                notes.push("the old commit was past the log end".into());
            }
            _ => {}
        }
        Move {
            id: id.clone(),
            from: self.commit.clone(),
            to,
            log_start: self.log_start,
            log_end: self.log_end,
            up_to: false,
            span: None,
            note: (!notes.is_empty()).then(|| notes.join("; ")),
        }
    }
}
