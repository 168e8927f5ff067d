//! A change, spelt out in absolute values before anyone is asked to approve it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::action::{Action, AdminAction, OffsetsAction, RedriveAction};
use super::app::{AppAction, AppTask};
use super::bounds::{Aim, Bounds, Direction};
use super::connector_change::ConnectorReset;
use super::group::Commit;
use super::partition::TopicPartition;
use super::time::Timestamp;
use super::topic::TopicInfo;
use super::words::counted;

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
    /// Set when the consumers must stop first. `actions` then holds only that stop, or nothing if a
    /// person sees to it, and the writes are those of an exact plan that is made afterwards.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bounds: Option<Bounds>,
    /// The plan with bounds from which the gate made this one: its exact plan, or else new bounds
    /// in its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub follows: Option<String>,
}

/// Begins the remark that says what was asked for.
pub const TARGET: &str = "Target: ";

pub type TopicIds = BTreeMap<String, Option<String>>;

/// False also where a broker is too old to give ids.
pub fn is_recreated(topic: &TopicInfo, then: &TopicIds) -> bool {
    then.get(&topic.topic)
        .and_then(Option::as_ref)
        .zip(topic.id.as_ref())
        .is_some_and(|(then, now)| then != now)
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
    /// For a plan with bounds. A partition without one is never written to under such a plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub aim: Option<Aim>,
}

impl Move {
    /// The lowest starting commit that bounds allow; consumers only go on from there. `None` when
    /// they allow only a partition that still has no commit.
    pub fn least_start(&self) -> Option<i64> {
        let from = self.old_offset()?;
        Some(match self.aim {
            Some(aim) if aim.direction == Direction::Back => from.min(aim.target),
            _ => from,
        })
    }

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
        self.skipped()
            .or(self
                .new_offset()
                .map(|to| self.within_log(to) - self.log_start))
            .unwrap_or(0)
    }

    /// The offsets between the old commit and the new one that are still in the log.
    pub fn range(&self) -> Option<std::ops::Range<i64>> {
        let (from, to) = (
            self.within_log(self.old_offset()?),
            self.within_log(self.new_offset()?),
        );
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

impl Plan {
    pub fn target(&self) -> Option<&str> {
        self.remarks.iter().find_map(|it| it.strip_prefix(TARGET))
    }

    /// Its own actions, and then those that its bounds foresee.
    pub fn all_actions(&self) -> impl Iterator<Item = &Action> {
        let foreseen = self.bounds.iter().flat_map(|bounds| &bounds.actions);
        self.actions.iter().chain(foreseen)
    }

    /// With bounds, its only action, unless a person stops the consumers.
    pub fn stop(&self) -> Option<&AppAction> {
        match self.actions.first() {
            Some(Action::App(action)) if action.task == AppTask::Stop => Some(action),
            _ => None,
        }
    }

    pub fn offsets(&self) -> impl Iterator<Item = &OffsetsAction> {
        self.all_actions().filter_map(|action| match action {
            Action::Offsets(offsets) => Some(offsets),
            _ => None,
        })
    }

    /// Each with its place among the actions.
    pub fn admin(&self) -> impl Iterator<Item = (usize, &AdminAction)> {
        self.actions
            .iter()
            .enumerate()
            .filter_map(|(index, action)| match action {
                Action::Admin(admin) => Some((index, admin)),
                _ => None,
            })
    }

    /// Each with its place among the actions.
    pub fn redrives(&self) -> impl Iterator<Item = (usize, &RedriveAction)> {
        self.admin().filter_map(|(index, action)| match action {
            AdminAction::Redrive(redrive) => Some((index, redrive)),
            _ => None,
        })
    }

    /// The files of the run that it refers to. A journal holds only their names.
    pub fn files_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        self.actions.iter_mut().flat_map(|action| match action {
            Action::Admin(AdminAction::Reassign(moves)) => {
                vec![&mut moves.plan_file, &mut moves.rollback_file]
            }
            _ => Vec::new(),
        })
    }

    pub fn moves(&self) -> impl Iterator<Item = &Move> {
        self.offsets().flat_map(|action| &action.moves)
    }

    /// How many writes it takes.
    pub fn changes(&self) -> usize {
        self.all_actions().map(|action| action.items().len()).sum()
    }

    /// Its own moves, and those that it asks of Kafka Connect for a sink.
    pub fn moves_with_sinks(&self) -> impl Iterator<Item = &Move> {
        let sinks = self.connector_resets().filter_map(ConnectorReset::sink);
        self.moves().chain(sinks.flat_map(|sink| &sink.moves))
    }

    pub fn connector_resets(&self) -> impl Iterator<Item = &ConnectorReset> {
        self.admin().filter_map(|(_, action)| match action {
            AdminAction::ResetConnector(reset) => Some(reset),
            _ => None,
        })
    }

    pub fn skipped(&self) -> Option<i64> {
        self.count(Move::skipped)
    }

    pub fn replayed(&self) -> Option<i64> {
        self.count(Move::replayed)
    }

    /// What the offsets of a source come to is unknown.
    fn count(&self, of: fn(&Move) -> Option<i64>) -> Option<i64> {
        let sources = self.connector_resets().filter(|it| it.sink().is_none());
        total(self.moves_with_sinks().map(of).chain(sources.map(|_| None)))
    }
}

/// The sum of the known counts; unknown only when there are counts and none is known.
pub fn total(counts: impl Iterator<Item = Option<i64>>) -> Option<i64> {
    let mut counts = counts.peekable();
    if counts.peek().is_none() {
        Some(0)
    } else {
        counts.flatten().reduce(i64::saturating_add)
    }
}

/// "up to 1,200 records" where any of the moves is inexact.
pub fn amount<'a>(count: i64, moves: impl IntoIterator<Item = &'a Move>) -> String {
    let up_to = count > 0
        && moves
            .into_iter()
            .any(|row| row.up_to && row.range().is_some());
    format!(
        "{}{}",
        if up_to { "up to " } else { "" },
        counted(count, "record")
    )
}
