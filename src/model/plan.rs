//! A change, spelt out in absolute values before anyone is asked to approve it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::admin::{AdminAction, Resource};
use super::group::Commit;
use super::partition::TopicPartition;
use super::time::{Timestamp, duration_text};
use super::topic::TopicInfo;
use super::words::{code, counted};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// Derived from everything below, so that an approval fits no other plan.
    pub id: String,
    /// The step that made it.
    pub step: String,
    pub made: Timestamp,
    pub expires: Timestamp,
    /// `None` when no action touches the cluster.
    pub cluster_id: Option<String>,
    /// What the approver types.
    pub subject: String,
    /// What was asked for, and other facts worth a sentence.
    pub remarks: Vec<String>,
    pub warnings: Vec<String>,
    /// Applied in order; one that does not land whole stops the rest.
    pub actions: Vec<Action>,
}

/// An action is made of items, each of which is journalled, written and read back by itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Offsets(OffsetsAction),
    Produce(CopyAction),
    Command(CommandAction),
    Admin(AdminAction),
}

/// What only one run at a time may change.
#[derive(Clone, Debug)]
pub enum Subject {
    Group(String),
    /// That it exists, its partitions and their replicas.
    Topic(String),
    Setting(Resource, String),
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Group(group) => f.write_str(&code(group)),
            Self::Topic(topic) => write!(f, "topic {}", code(topic)),
            Self::Setting(resource, key) => write!(f, "{} of {resource}", code(key)),
        }
    }
}

/// Moves one group's commits. Its items are its moves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OffsetsAction {
    pub group: String,
    pub topic_ids: TopicIds,
    pub moves: Vec<Move>,
}

pub type TopicIds = BTreeMap<String, Option<String>>;

/// False also where a broker is too old to give ids.
pub fn is_recreated(topic: &TopicInfo, then: &TopicIds) -> bool {
    then.get(&topic.topic).and_then(Option::as_ref).zip(topic.id.as_ref()).is_some_and(|(then, now)| then != now)
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Move {
    pub id: TopicPartition,
    /// The commit that the plan expects to find.
    pub from: Option<Commit>,
    /// `None` means no commit.
    pub to: Option<Commit>,
    /// The log's range when the plan was made.
    pub log_start: i64,
    pub log_end: i64,
    /// Some offsets may hold no record, so the counts are upper bounds.
    pub up_to: bool,
    /// When the first and the last record between `from` and `to` were written.
    pub span: Option<(Timestamp, Timestamp)>,
    pub note: Option<String>,
}

/// Copies records to a dead-letter topic. The plan holds their hashes, never their contents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CopyAction {
    pub group: String,
    pub source: TopicPartition,
    pub destination: TopicPartition,
    pub topic_ids: TopicIds,
    /// The destination's log end when the plan was made; the copies land after it.
    pub destination_end: i64,
    pub records: Vec<CopiedRecord>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CopiedRecord {
    pub offset: i64,
    pub sha256: String,
    pub culprit: bool,
    /// Its transaction was aborted.
    pub aborted: bool,
}

/// Runs one of the team's programs. It is one item.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandAction {
    pub run: Vec<String>,
    /// Exits 0 once `run` has had its effect.
    pub check: Option<Vec<String>>,
    /// Runs under the same approval: at a `revert` step, or when the run is declined, is refused or fails.
    pub inverse: Option<Vec<String>>,
    /// What is true between `run` and `inverse`, such as "The consumers are stopped".
    pub effect: Option<String>,
    #[serde(with = "crate::model::stored_path")]
    pub folder: PathBuf,
    #[serde(with = "duration_text")]
    pub within: Duration,
}

impl Move {
    pub fn changes(&self) -> bool {
        self.from != self.to
    }

    pub fn old_offset(&self) -> Option<i64> {
        self.from.as_ref().map(|commit| commit.offset)
    }

    pub fn new_offset(&self) -> Option<i64> {
        self.to.as_ref().map(|commit| commit.offset)
    }

    /// Readable records that the group will never see. Unknown when a commit appears or goes.
    pub fn skipped(&self) -> Option<i64> {
        self.distance().map(|distance| distance.max(0))
    }

    pub fn replayed(&self) -> Option<i64> {
        self.distance().map(|distance| (-distance).max(0))
    }

    /// Like [`Self::skipped`], but a first commit counts every record before it.
    pub fn most_skipped(&self) -> i64 {
        self.skipped().or(self.new_offset().map(|to| self.within_log(to) - self.log_start)).unwrap_or(0)
    }

    /// The offsets between the old commit and the new one that are still in the log.
    pub fn range(&self) -> Option<std::ops::Range<i64>> {
        let (from, to) = (self.within_log(self.old_offset()?), self.within_log(self.new_offset()?));
        (from != to).then(|| from.min(to)..from.max(to))
    }

    fn distance(&self) -> Option<i64> {
        if !self.changes() {
            return Some(0);
        }
        Some(self.within_log(self.new_offset()?) - self.within_log(self.old_offset()?))
    }

    fn within_log(&self, offset: i64) -> i64 {
        offset.min(self.log_end).max(self.log_start)
    }
}

impl Action {
    /// The items that need a write.
    pub fn items(&self) -> Vec<usize> {
        match self {
            Self::Offsets(action) => (0..action.moves.len()).filter(|&item| action.moves[item].changes()).collect(),
            Self::Produce(action) => (0..action.records.len()).collect(),
            Self::Command(_) => vec![0],
            Self::Admin(action) => action.items(),
        }
    }

    pub fn subjects(&self) -> Vec<Subject> {
        match self {
            Self::Offsets(action) => vec![Subject::Group(action.group.clone())],
            Self::Produce(_) | Self::Command(_) => Vec::new(),
            Self::Admin(action) => action.subjects(),
        }
    }

    pub fn has_record_hashes(&self) -> bool {
        matches!(self, Self::Produce(_) | Self::Admin(AdminAction::Produce(_)))
    }
}

impl Plan {
    pub fn offsets(&self) -> impl Iterator<Item = &OffsetsAction> {
        self.actions.iter().filter_map(|action| match action {
            Action::Offsets(offsets) => Some(offsets),
            _ => None,
        })
    }

    /// Each with its place among the actions.
    pub fn admin(&self) -> impl Iterator<Item = (usize, &AdminAction)> {
        self.actions.iter().enumerate().filter_map(|(index, action)| match action {
            Action::Admin(admin) => Some((index, admin)),
            _ => None,
        })
    }

    pub fn moves(&self) -> impl Iterator<Item = &Move> {
        self.offsets().flat_map(|action| &action.moves)
    }

    /// How many writes it takes.
    pub fn changes(&self) -> usize {
        self.actions.iter().map(|action| action.items().len()).sum()
    }

    pub fn skipped(&self) -> Option<i64> {
        total(self.moves().map(Move::skipped))
    }

    pub fn replayed(&self) -> Option<i64> {
        total(self.moves().map(Move::replayed))
    }
}

/// The sum of the known counts; unknown only when there are counts and none is known.
pub fn total(counts: impl Iterator<Item = Option<i64>>) -> Option<i64> {
    let mut counts = counts.peekable();
    if counts.peek().is_none() { Some(0) } else { counts.flatten().reduce(i64::saturating_add) }
}

/// "up to 1,200 records" where any of the moves is inexact.
pub fn amount<'a>(count: i64, moves: impl IntoIterator<Item = &'a Move>) -> String {
    let up_to = count > 0 && moves.into_iter().any(|row| row.up_to && row.range().is_some());
    format!("{}{}", if up_to { "up to " } else { "" }, counted(count, "record"))
}
