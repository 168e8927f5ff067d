//! Plans to put commits back as a run or a backup found them.

use std::collections::BTreeMap;

use super::restore::{self, Earlier};
use super::{record_facts, set_aside, warnings};
use crate::changes::Draft;
use crate::changes::kind::Landed;
use crate::changes::undo::{same_cluster, with_target};
use crate::context::{Context, Halt};
use crate::evidence::positions::{read_groups, read_positions};
use crate::evidence::selection;
use crate::evidence::topics::{read_topics, topic_ids};
use crate::model::action::{Action, OffsetsAction, OffsetsPurpose};
use crate::model::backup::Backup;
use crate::model::partition::TopicPartition;
use crate::model::plan::{TopicIds, is_recreated};
use crate::model::time::utc;
use crate::model::words::{code, listed};

const SIDE_EFFECTS: &str = "Restoring offsets cannot take back what the consumers have done since.";

/// What to go back to.
#[derive(Default)]
struct Past {
    topic_ids: TopicIds,
    groups: BTreeMap<String, BTreeMap<TopicPartition, Earlier>>,
    /// It lists every commit, so any other is new.
    whole: bool,
}

pub fn of_run(cx: &mut Context, landed: &[Landed<OffsetsAction>]) -> Result<Vec<Draft>, Halt> {
    let mut past = Past::default();
    // Latest first, so that the earliest state of a partition is the one that stays.
    for Landed { action, items } in landed.iter().rev() {
        past.topic_ids.extend(action.topic_ids.clone());
        let rows = items.iter().map(|&item| &action.moves[item]).map(|row| {
            let was_deleted = row
                .old_offset()
                .is_some_and(|offset| offset < row.log_start);
            (
                row.id.clone(),
                Earlier {
                    commit: row.from.clone(),
                    was_deleted,
                },
            )
        });
        past.groups
            .entry(action.group.clone())
            .or_default()
            .extend(rows);
    }
    plan_groups(cx, &past)
}

pub fn of_backup(cx: &mut Context, backup: Backup) -> Result<Vec<Draft>, Halt> {
    same_cluster(cx, &backup.cluster_id)?;
    let mut groups: BTreeMap<_, BTreeMap<_, _>> = backup
        .groups
        .into_iter()
        .map(|group| (group, BTreeMap::new()))
        .collect();
    for row in backup.partitions {
        let earlier = Earlier {
            commit: row.commit,
            was_deleted: false,
        };
        groups
            .entry(row.group)
            .or_default()
            .insert(TopicPartition::new(row.topic, row.partition), earlier);
    }
    let past = Past {
        topic_ids: backup.topic_ids,
        groups,
        whole: true,
    };
    let drafts = plan_groups(cx, &past)?;
    let target = format!(
        "the backup that run {} took at {}",
        code(&backup.run),
        utc(backup.taken)
    );
    Ok(with_target(drafts, target, Vec::new()))
}

fn plan_groups(cx: &mut Context, past: &Past) -> Result<Vec<Draft>, Halt> {
    let drafts = past.groups.keys().map(|name| plan_group(cx, past, name));
    let mut drafts = drafts.collect::<Result<Vec<_>, _>>()?;
    set_aside::warn(cx, &mut drafts)?;
    Ok(drafts)
}

fn plan_group(cx: &mut Context, past: &Past, name: &str) -> Result<Draft, Halt> {
    let cluster_id = cx.cluster()?.id;
    let group = read_groups(cx, &[name.to_owned()], true)?
        .pop()
        .unwrap_or_default();
    let mut earlier = past.groups.get(name).cloned().unwrap_or_default();
    for id in group.commits.keys().filter(|_| past.whole) {
        earlier.entry(id.clone()).or_insert(Earlier {
            commit: None,
            was_deleted: false,
        });
    }
    let selection = selection::of(earlier.keys());
    let topics = read_topics(cx, &selection.keys().cloned().collect::<Vec<_>>())?;
    let recreated = topics
        .iter()
        .filter(|topic| is_recreated(topic, &past.topic_ids));
    let recreated: Vec<String> = recreated.map(|topic| code(&topic.topic)).collect();
    if !recreated.is_empty() {
        let names = listed(recreated);
        return Err(Halt::Refused(format!(
            "{names} was recreated since, so the old offsets mean nothing there; plan a reset"
        )));
    }
    let (partitions, _) = selection::resolve(&selection, &topics).map_err(Halt::refused)?;
    let (mut moves, mut warnings) =
        restore::moves(&earlier, &read_positions(cx, &group, &topics, &partitions)?);
    record_facts::annotate(cx, &mut moves)?;
    warnings.extend(warnings::live_group(name, &group.members));
    warnings.push(SIDE_EFFECTS.into());
    let topic_ids = topic_ids(&topics);
    Ok(Draft {
        subject: name.to_owned(),
        cluster_id: Some(cluster_id),
        warnings,
        actions: vec![Action::Offsets(OffsetsAction {
            group: name.to_owned(),
            topic_ids,
            moves,
            purpose: OffsetsPurpose::Move,
        })],
        ..Draft::default()
    })
}
