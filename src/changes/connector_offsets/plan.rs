//! Plans a connector's offsets. Those of a sink are judged as any group's are.

use std::collections::{BTreeMap, BTreeSet};

use super::table::shown;
use crate::changes::Draft;
use crate::changes::offsets::restore::{self, Earlier};
use crate::changes::offsets::strategy::Strategy;
use crate::changes::offsets::target::{self, Forward, Target};
use crate::changes::offsets::{bounds, record_facts, warnings};
use crate::context::{Context, Halt};
use crate::evidence::connectors::{offsets, status, workers};
use crate::evidence::positions::{GroupNow, Positions, read_group, read_positions};
use crate::evidence::selection::{self, Selection};
use crate::evidence::topics::{read_topics, topic_ids};
use crate::host::text;
use crate::model::action::{AdminAction, OffsetsAction, OffsetsPurpose};
use crate::model::bounds::{Aim, Direction};
use crate::model::connector_change::{
    ConnectorOffset, ConnectorReset, Mode, OffsetsDocument, OpaqueChange, PlannedOffsets,
    by_partition, canonical, sink_commits,
};
use crate::model::digest::sha256;
use crate::model::group::Commit;
use crate::model::partition::TopicPartition;
use crate::model::plan::{Move, TopicIds};
use crate::model::words::{code, listed};

const FILE_LIMIT: u64 = 16 << 20;

pub enum Wanted {
    /// With no `topics`, every partition that has an offset.
    Target {
        strategy: Strategy,
        topics: Selection,
        allow_loss: bool,
    },
    Listed(Vec<ConnectorOffset>),
}

pub fn read_file(cx: &Context, name: &str) -> Result<Vec<ConnectorOffset>, Halt> {
    let text = text::read_document(&cx.path(name), FILE_LIMIT).map_err(Halt::bad_input)?;
    let invalid = |why: String| {
        let form = code(r#"{"offsets": [{"partition": {…}, "offset": {…}}]}"#);
        Halt::BadInput(format!(
            "{}: {why}. It must have the form {form}",
            code(name)
        ))
    };
    let OffsetsDocument { offsets } =
        serde_json::from_str(&text).map_err(|error| invalid(code(error)))?;
    let mut seen = BTreeSet::new();
    match offsets
        .iter()
        .find(|it| !seen.insert(canonical(&it.partition)))
    {
        Some(twice) => Err(invalid(format!(
            "{} is there twice",
            shown(Some(&twice.partition))
        ))),
        None if offsets.is_empty() => Err(invalid("it has no offset".into())),
        None => Ok(offsets),
    }
}

/// The connector ends as it is now, unless `ends` says otherwise.
pub fn plan(
    cx: &mut Context,
    name: &str,
    wanted: &Wanted,
    ends: Option<Mode>,
) -> Result<Draft, Halt> {
    let workers = workers(cx)?;
    let was = status(cx, name)?.mode().ok_or_else(|| {
        Halt::Failed(format!(
            "the connector {} is between workers; try again once it has one",
            code(name)
        ))
    })?;
    let (found, is_live) = (offsets(cx, name)?, was != Mode::Stopped);
    let mut draft = Draft::admin(cx, name, [])?;
    let offsets = match workers.sink_group(name, cx.within()?)? {
        Some(group) => {
            PlannedOffsets::Sink(of_sink(cx, group, &found, wanted, is_live, &mut draft)?)
        }
        None => opaque(name, &found, wanted, &mut draft.warnings)?,
    };
    let (run, number) = (&cx.state().start.run, cx.state().plans.len() + 1);
    let reset = ConnectorReset {
        connector: name.to_owned(),
        was,
        ends: ends.unwrap_or(was),
        offsets,
        backup_run: run.clone(),
        backup_file: format!("connector-offsets-{number}-{}.json", &sha256(name)[..8]),
    };
    if is_live && reset.offsets.changes() > 0 {
        draft.remarks.push(String::from(match reset.sink() {
            Some(_) => {
                "The offsets move on until the connector has stopped. A replay then repeats more, \
                 and a skip skips less and never rewinds."
            }
            None => {
                "The offsets move on until the connector has stopped. The targets stay as shown."
            }
        }));
    }
    let Draft { actions, .. } = Draft::admin(cx, name, [AdminAction::ResetConnector(reset)])?;
    Ok(Draft { actions, ..draft })
}

fn of_sink(
    cx: &mut Context,
    group: String,
    found: &[ConnectorOffset],
    wanted: &Wanted,
    is_live: bool,
    draft: &mut Draft,
) -> Result<OffsetsAction, Halt> {
    let commits = sink_commits(found).into_iter();
    let now = GroupNow {
        commits: commits
            .map(|(id, offset)| (id, Commit::at(offset)))
            .collect(),
        members: Vec::new(),
    };
    if !now.commits.is_empty() && read_group(cx, &group, true)?.commits.is_empty() {
        return Err(Halt::Refused(format!(
            "Connect gives offsets for this sink, but its group {} has none that this account can \
             see here, so no target can be checked against the log. Check the account's rights, \
             and the workers' `consumer.` settings",
            code(&group)
        )));
    }
    let (topic_ids, mut moves) = match wanted {
        Wanted::Listed(offsets) => {
            let earlier = as_commits(offsets)?;
            let (topic_ids, positions) = locate(cx, &now, &selection::of(earlier.keys()))?;
            let (mut moves, warnings) = restore::moves(&earlier, &positions);
            draft.warnings.extend(warnings);
            for row in moves.iter_mut().filter(|_| is_live) {
                row.aim = aim_of_listed(row);
            }
            (topic_ids, moves)
        }
        Wanted::Target {
            strategy,
            topics,
            allow_loss,
        } => {
            let scope = match strategy.listed_for(&group) {
                Some(offsets) => selection::of(offsets.keys()),
                None if topics.is_empty() => selection::of(now.commits.keys()),
                None => topics.clone(),
            };
            if scope.is_empty() {
                return Err(Halt::BadInput(
                    "the connector has no offsets yet; name its `topics`".into(),
                ));
            }
            let (topic_ids, positions) = locate(cx, &now, &scope)?;
            let target =
                strategy.target(cx, &group, &positions, *allow_loss, &mut draft.warnings)?;
            let forward = match target {
                Target::Time(_) | Target::CommittedAt { .. } if !allow_loss => Forward::Held,
                _ => Forward::Allowed,
            };
            let mut moves = target::moves(&target, &positions, forward).map_err(Halt::failed)?;
            if is_live {
                bounds::aim(&mut moves, &target, &positions, forward).map_err(Halt::failed)?;
            }
            draft.remarks.push(strategy.describe(cx.now()));
            let rewind = warnings::forward_in_a_rewind(&moves).filter(|_| strategy.is_rewind());
            draft.warnings.extend(rewind);
            draft.warnings.extend(warnings::held_back(&moves));
            (topic_ids, moves)
        }
    };
    record_facts::annotate(cx, &mut moves)?;
    draft.warnings.extend(warnings::first_commits(&moves));
    Ok(OffsetsAction {
        group,
        topic_ids,
        moves,
        purpose: OffsetsPurpose::Move,
    })
}

fn locate(
    cx: &mut Context,
    now: &GroupNow,
    scope: &Selection,
) -> Result<(TopicIds, Positions), Halt> {
    let topics = read_topics(cx, &Vec::from_iter(scope.keys().cloned()))?;
    let (partitions, _) = selection::resolve(scope, &topics).map_err(Halt::bad_input)?;
    Ok((
        topic_ids(&topics),
        read_positions(cx, now, &topics, &partitions)?,
    ))
}

fn as_commits(offsets: &[ConnectorOffset]) -> Result<BTreeMap<TopicPartition, Earlier>, Halt> {
    let rows = offsets.iter().map(|row| {
        let (id, offset) = row.as_sink().ok_or_else(|| {
            Halt::BadInput(format!(
                "the entry for {} is not a sink's, which has `kafka_topic` and `kafka_partition`, \
                 and a `kafka_offset` of 0 or more",
                shown(Some(&row.partition))
            ))
        })?;
        let earlier = Earlier {
            commit: offset.map(Commit::at),
            was_deleted: false,
        };
        Ok((id, earlier))
    });
    rows.collect()
}

fn aim_of_listed(row: &Move) -> Option<Aim> {
    let (from, target) = (row.old_offset()?, row.new_offset()?);
    let direction = match from < target {
        true => Direction::Forward,
        false => Direction::Back,
    };
    Some(Aim { target, direction })
}

fn opaque(
    name: &str,
    found: &[ConnectorOffset],
    wanted: &Wanted,
    warnings: &mut Vec<String>,
) -> Result<PlannedOffsets, Halt> {
    let unreadable = found.iter().filter(|it| it.offset.is_none());
    let unreadable = BTreeSet::from_iter(unreadable.map(|it| canonical(&it.partition)));
    let found = by_partition(found);
    let change = |row: &ConnectorOffset, to| OpaqueChange {
        partition: row.partition.clone(),
        from: (found.get(&canonical(&row.partition))).and_then(|it| it.offset.clone()),
        to,
    };
    let (changes, removes_all): (Vec<_>, _) = match wanted {
        Wanted::Listed(rows) => (
            rows.iter()
                .map(|it| change(it, it.offset.clone()))
                .collect(),
            false,
        ),
        Wanted::Target {
            strategy: Strategy::Plain(Target::Current),
            ..
        } => (
            found
                .values()
                .map(|it| change(it, it.offset.clone()))
                .collect(),
            false,
        ),
        Wanted::Target {
            strategy: Strategy::Plain(Target::Earliest),
            topics,
            ..
        } if topics.is_empty() => (found.values().map(|it| change(it, None)).collect(), true),
        Wanted::Target { .. } => {
            return Err(Halt::BadInput(format!(
                "{} is a source, or reads another cluster, so only it knows what its offsets mean. \
                 Give a `file`, or `to_earliest` with no `topics` to remove them all; `to_current` \
                 shows them",
                code(name)
            )));
        }
    };
    // Connect stores a partition under its JSON, and looks it up with the fields in its own order.
    let is_touched = |partition: &&String| {
        removes_all
            || changes
                .iter()
                .any(|it| canonical(&it.partition) == **partition)
    };
    if let Some(partition) = unreadable.iter().find(is_touched) {
        return Err(Halt::Refused(format!(
            "Connect lists the partition {} with no offset, as it does when the connector orders \
             those fields its own way. No backup can hold that offset, and a change may not reach \
             the connector; use the connector's own tools",
            code(partition)
        )));
    }
    if changes.iter().any(|it| it.from != it.to) {
        warnings.push(
            "Only the connector knows what these offsets mean. lagbook cannot count the records \
             that this skips or repeats, and `max_skipped` does not apply."
                .into(),
        );
    }
    if changes
        .iter()
        .any(|it| it.from.is_some() && it.to.is_none())
    {
        warnings.push(
            "With no offset, the connector starts as a new one would. Some then read everything \
             again, and some only what is new."
                .into(),
        );
    }
    let new = changes
        .iter()
        .filter(|it| it.from.is_none() && it.to.is_some());
    let new = listed(new.map(|it| shown(Some(&it.partition))));
    warnings.extend((!new.is_empty()).then(|| {
        format!(
            "The connector has no offset for {new} now. It ignores a partition that is misspelt."
        )
    }));
    Ok(PlannedOffsets::Opaque {
        changes,
        removes_all,
    })
}
