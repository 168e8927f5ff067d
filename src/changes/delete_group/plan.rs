//! Plans to delete a group, or its commits on some topics.

use std::collections::BTreeSet;

use crate::changes::Draft;
use crate::changes::offsets::checks::no_readers;
use crate::context::{Context, Halt};
use crate::evidence::positions::{GroupNow, read_group, read_positions};
use crate::evidence::selection;
use crate::evidence::topics::{read_topics, topic_ids};
use crate::model::action::{Action, AdminAction, GroupDeletion, OffsetsAction, OffsetsPurpose};
use crate::model::partition::TopicPartition;
use crate::model::plan::Move;
use crate::model::reading::{Fault, FaultKind};
use crate::model::words::{self, code, counted, listed};

/// With no `topics`, the whole group goes.
pub fn plan(cx: &mut Context, name: &str, topics: &[String]) -> Result<Draft, Halt> {
    let group = read_group(cx, name, false)?;
    let (is_whole, has_members) = (topics.is_empty(), !group.members.is_empty());
    if is_whole && has_members {
        return Err(Halt::Refused(format!(
            "{} is in use by {}. Stop the consumers first, or give a `topic` that they no longer \
             read",
            code(name),
            listed(group.members.iter().map(words::member))
        )));
    }
    let ids = chosen(name, &group, topics)?;
    no_readers(&group.members, &ids)?;
    let topics = read_topics(cx, &Vec::from_iter(selection::of(&ids).into_keys()))?;
    let positions = read_positions(cx, &group, &topics, &ids)?;
    let moves: Vec<Move> = (positions.iter())
        .map(|(id, position)| position.move_to(id, None, Vec::new()))
        .collect();

    let mut draft = Draft {
        subject: name.to_owned(),
        cluster_id: Some(cx.cluster()?.id),
        warnings: Vec::from_iter(unread(name, &moves)),
        ..Draft::default()
    };
    draft.warnings.extend(has_members.then(|| {
        "The undo needs the consumers stopped: Kafka takes no commit from outside a group that has \
         members."
            .to_owned()
    }));
    let had_commits = !moves.is_empty();
    draft.actions.extend(had_commits.then(|| {
        Action::Offsets(OffsetsAction {
            group: name.to_owned(),
            topic_ids: topic_ids(&topics),
            moves,
            purpose: OffsetsPurpose::Delete { has_members },
        })
    }));
    if is_whole {
        match why_commits_may_be_hidden(cx)? {
            Some(why) => draft.warnings.push(format!(
                "The group itself is left for Kafka to remove once it has no commits, since it may \
                 have some that no backup holds: {why}."
            )),
            None => draft
                .actions
                .push(Action::Admin(AdminAction::DeleteGroup(GroupDeletion {
                    group: name.to_owned(),
                    had_commits,
                }))),
        }
    }
    Ok(draft)
}

fn chosen(name: &str, group: &GroupNow, topics: &[String]) -> Result<Vec<TopicPartition>, Halt> {
    let named = selection::parse(topics).map_err(Halt::bad_input)?;
    let is_named = |id: &&TopicPartition| match named.get(&id.topic) {
        Some(Some(partitions)) => partitions.contains(&id.partition),
        Some(None) => true,
        None => named.is_empty(),
    };
    let ids: Vec<_> = group.commits.keys().filter(is_named).cloned().collect();
    let found = selection::of(&ids);
    match named.keys().find(|topic| !found.contains_key(*topic)) {
        None => Ok(ids),
        Some(topic) => Err(Halt::BadInput(format!(
            "{} has no such commit on {}; it has commits on {}",
            code(name),
            code(topic),
            match listed(selection::of(group.commits.keys()).keys().map(code)) {
                topics if topics.is_empty() => "no topic".into(),
                topics => topics,
            }
        ))),
    }
}

fn unread(name: &str, moves: &[Move]) -> Option<String> {
    let lag = |row: &Move| Some((row.log_end - row.old_offset()?.max(row.log_start)).max(0));
    let records = moves.iter().filter_map(lag).reduce(i64::saturating_add)?;
    let unread = match records {
        0 => String::new(),
        _ => format!(
            "{} has not read up to {}. ",
            code(name),
            counted(records, "record")
        ),
    };
    Some(format!(
        "{unread}A consumer that comes back starts where its `auto.offset.reset` says."
    ))
}

/// Brokers leave out the commits on topics that the account may not describe, and would delete
/// them with the group. Only their disks give such topics away.
fn why_commits_may_be_hidden(cx: &mut Context) -> Result<Option<String>, Halt> {
    let brokers = Vec::from_iter(cx.cluster()?.brokers.iter().map(|broker| broker.id));
    let reader = cx.reader()?;
    let on_disks = reader.admin_reader().topics_on(&brokers, cx.within()?);
    let on_disks = match on_disks.into_iter().collect::<Result<Vec<_>, Fault>>() {
        Ok(topics) => BTreeSet::from_iter(topics.into_iter().flatten()),
        Err(fault) if fault.kind == FaultKind::Unsupported => {
            let why = "this cluster, like many hosted ones, does not list the topics on its disks";
            return Ok(Some(why.into()));
        }
        Err(fault) => return Ok(Some(fault.detail)),
    };
    let visible = BTreeSet::from_iter(reader.list_topics(cx.within()?)?);
    let unlisted = on_disks.difference(&visible);
    // No group commits on Kafka's own topics.
    let unlisted = Vec::from_iter(unlisted.filter(|it| !it.starts_with("__")).cloned());
    let answers = reader.topics(&unlisted, cx.within()?);
    let is_hidden = (answers.iter().filter_map(|it| it.as_ref().err()))
        .any(|fault| fault.kind != FaultKind::NotFound);
    Ok(is_hidden.then(|| "the cluster has topics that this account may not describe".into()))
}
