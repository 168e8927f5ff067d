//! Writes commits, and reads them back.

use std::collections::BTreeMap;
use std::time::Duration;

use super::checks;
use crate::changes::effect::{Effect, NO_CLUSTER};
use crate::cluster::{WriteFault, Writer, Written};
use crate::context::{Context, Halt};
use crate::host::interrupt::Interrupt;
use crate::host::threads::together;
use crate::journal::Outcome;
use crate::model::action::OffsetsAction;
use crate::model::group::Commit;
use crate::model::plan::Move;
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::words::{code, counted};

pub const MEMBER_JOINED: &str = "a member joined the group, so the broker took no commit";

/// Kafka refuses a commit of about 1 MB whole. Half of that leaves room for what the estimate
/// misses.
const BATCH_BYTES: usize = 500_000;
/// A commit's record in the offsets topic, without its names and metadata.
const RECORD_OVERHEAD: usize = 64;
/// A commit that timed out has been seen to land just after the coordinator answered again.
const LATE_LANDING: Duration = Duration::from_secs(2);

impl Effect for OffsetsAction {
    fn check(&self, cx: &mut Context, items: &[usize]) -> Result<(), Halt> {
        checks::check(cx, self, &rows(self, items))
    }

    /// Removals go last: a group that loses its only commits may be deleted.
    fn batches(&self, items: Vec<usize>) -> Vec<Vec<usize>> {
        let (commits, removals): (Vec<usize>, Vec<usize>) = items
            .into_iter()
            .partition(|&item| self.moves[item].to.is_some());
        let (mut batches, mut batch, mut bytes) = (Vec::new(), Vec::new(), 0);
        for item in commits {
            let row = &self.moves[item];
            let size = RECORD_OVERHEAD
                + self.group.len()
                + row.id.topic.len()
                + row.to.as_ref().map_or(0, |to| to.metadata.len());
            if bytes + size > BATCH_BYTES {
                batches.push(std::mem::take(&mut batch));
                bytes = 0;
            }
            bytes += size;
            batch.push(item);
        }
        batches.extend([batch, removals]);
        batches
    }

    fn apply(
        &self,
        cx: &mut Context,
        writer: Option<&dyn Writer>,
        _: &str,
        items: &[usize],
    ) -> Vec<Outcome> {
        let rows = rows(self, items);
        cx.progress(&format!(
            "Writing {} of {}",
            counted(rows.len(), "commit"),
            code(&self.group)
        ));
        let answers = match writer {
            Some(writer) => write(writer, &self.group, &rows, cx.world.request_timeout),
            None => return vec![Outcome::Unchanged(NO_CLUSTER.into()); rows.len()],
        };
        let judged = |cx: &mut Context| -> Vec<Outcome> {
            let (found, lost) = read(cx, self, &rows);
            let judged = rows.iter().zip(&answers).zip(found);
            judged
                .map(|((row, answer), found)| unless_lost(row, &lost, judge(row, answer, found)))
                .collect()
        };
        let outcomes = judged(cx);
        if !outcomes
            .iter()
            .any(|outcome| matches!(outcome, Outcome::Unknown(_)))
        {
            return outcomes;
        }
        // Ctrl-C does not cut this short: it would leave unknown what can be known.
        let _ = cx.world.clock.sleep(LATE_LANDING, &Interrupt::default());
        judged(cx)
    }

    fn settle(&self, cx: &mut Context, _: &str, items: &[usize]) -> Result<Vec<Outcome>, Halt> {
        let rows = rows(self, items);
        cx.cluster()?;
        let (mut found, mut lost) = read(cx, self, &rows);
        if rows
            .iter()
            .zip(&found)
            .any(|(row, found)| found.as_ref().is_ok_and(|found| same(found, &row.from)))
        {
            cx.sleep(LATE_LANDING)?;
            (found, lost) = read(cx, self, &rows);
        }
        let outcomes = rows.iter().zip(found).map(|(row, found)| match found {
            Ok(found) if same(&found, &row.to) => Outcome::Applied,
            Ok(found) if same(&found, &row.from) => {
                Outcome::Unchanged("it still holds its old commit".into())
            }
            Ok(found) => overwritten(row, &found),
            Err(fault) => Outcome::Unknown(format!("it cannot be read back: {fault}")),
        });
        Ok(rows
            .iter()
            .zip(outcomes)
            .map(|(row, outcome)| unless_lost(row, &lost, outcome))
            .collect())
    }

    fn is_repeatable(&self) -> bool {
        true
    }
}

fn rows<'a>(action: &'a OffsetsAction, items: &[usize]) -> Vec<&'a Move> {
    items.iter().map(|&item| &action.moves[item]).collect()
}

/// A batch is all commits or all removals.
fn write(writer: &dyn Writer, group: &str, rows: &[&Move], within: Duration) -> Vec<Written<()>> {
    let commits: Vec<_> = rows
        .iter()
        .filter_map(|row| Some((row.id.clone(), row.to.clone()?)))
        .collect();
    if commits.is_empty() {
        writer.remove_commits(
            group,
            &rows.iter().map(|row| row.id.clone()).collect::<Vec<_>>(),
            within,
        )
    } else {
        writer.commit(group, &commits, within)
    }
}

/// The topics that have been deleted or recreated since the plan, each with that word.
type Lost = BTreeMap<String, &'static str>;

fn read(
    cx: &mut Context,
    action: &OffsetsAction,
    rows: &[&Move],
) -> (Vec<Reading<Option<Commit>>>, Lost) {
    let (ids, within) = (
        rows.iter().map(|row| row.id.clone()).collect::<Vec<_>>(),
        cx.world.request_timeout,
    );
    let Ok(reader) = cx.reader() else {
        return (
            vec![
                Err(Fault::new(
                    FaultKind::Unreachable,
                    "the cluster does not answer"
                ));
                rows.len()
            ],
            Lost::new(),
        );
    };
    let names: Vec<String> = action.topic_ids.keys().cloned().collect();
    let (commits, topics) = together(
        || reader.stable_commits(&action.group, &ids, within),
        || reader.topics(&names, within),
    );
    let fates = topics
        .iter()
        .map(|topic| checks::fate(topic, &action.topic_ids));
    (
        commits,
        names
            .into_iter()
            .zip(fates)
            .filter_map(|(name, fate)| Some((name, fate?)))
            .collect(),
    )
}

/// A commit names its topic, not the topic's id, so it reads back as planned on a successor too.
fn unless_lost(row: &Move, lost: &Lost, outcome: Outcome) -> Outcome {
    match (lost.get(&row.id.topic), outcome) {
        (Some(fate), Outcome::Applied | Outcome::Diverged(_)) => Outcome::Diverged(format!(
            "the topic {} was {fate} around the write, so the planned offsets mean nothing; \
             triage the group",
            code(&row.id.topic)
        )),
        (_, outcome) => outcome,
    }
}

fn judge(row: &Move, answer: &Written<()>, found: Reading<Option<Commit>>) -> Outcome {
    match (answer, found) {
        (_, Ok(found)) if same(&found, &row.to) => Outcome::Applied,
        (Err(WriteFault::Rejected(fault)), _) if fault.kind == FaultKind::GroupActive => {
            Outcome::Unchanged(MEMBER_JOINED.into())
        }
        (Err(WriteFault::Rejected(fault)), _) => Outcome::Unchanged(fault.to_string()),
        (Err(WriteFault::Unanswered(fault)), _) => {
            Outcome::Unknown(format!("it got no answer: {fault}"))
        }
        (Ok(()), Err(fault)) => {
            Outcome::Unknown(format!("it was accepted, but cannot be read back: {fault}"))
        }
        (Ok(()), Ok(found)) => overwritten(row, &found),
    }
}

fn overwritten(row: &Move, found: &Option<Commit>) -> Outcome {
    Outcome::Diverged(format!(
        "{} now has {}, so something else has committed",
        code(&row.id),
        shown(found)
    ))
}

/// The leader epoch is left out: old brokers do not give it back.
pub fn same(one: &Option<Commit>, other: &Option<Commit>) -> bool {
    let essence = |commit: &Option<Commit>| {
        commit
            .as_ref()
            .map(|commit| (commit.offset, commit.metadata.clone()))
    };
    essence(one) == essence(other)
}

pub fn shown(commit: &Option<Commit>) -> String {
    commit.as_ref().map_or("no commit".into(), |commit| {
        format!("offset {}", commit.offset)
    })
}
