//! Every reason to refuse a move of a group's commits.

use std::collections::BTreeSet;

use super::copy_group;
use super::effect::{same, shown};
use crate::cluster::{OffsetQuery, only};
use crate::context::{Context, Halt};
use crate::evidence::topics::refuse_leaderless;
use crate::journal::RunState;
use crate::model::action::{Action, OffsetsAction, OffsetsPurpose};
use crate::model::backup::Backup;
use crate::model::group::{Commit, GroupInfo, GroupKind, Member};
use crate::model::partition::TopicPartition;
use crate::model::plan::{Move, TopicIds, is_recreated};
use crate::model::reading::{FaultKind, Reading};
use crate::model::topic::TopicInfo;
use crate::model::words::{self, code, counted, listed};
use crate::store;

pub const WITHOUT_JOINING: &str =
    "Flink, Spark and `assign()` consumers commit without joining, and would overwrite the reset";

/// The commits are read last, since they are what may move.
pub fn check(cx: &mut Context, action: &OffsetsAction, rows: &[&Move]) -> Result<(), Halt> {
    let ids: Vec<TopicPartition> = rows.iter().map(|row| row.id.clone()).collect();
    let allows_members = action.purpose.allows_members();
    match plain_group(cx, &action.group)? {
        Some(info) if allows_members => no_readers(&info.members, &ids)?,
        Some(info) => no_members(cx, &info)?,
        None => {}
    }
    let backup = sound_backup(cx, &action.group, rows)?;
    same_partitions(cx, &action.topic_ids, &ids)?;
    targets_in_log(cx, rows)?;
    if let OffsetsPurpose::Copy {
        from,
        has_members: false,
    } = &action.purpose
    {
        copy_group::check_source(cx, from, &action.moves)?;
    }
    no_drift(cx, action, rows, &ids, &backup)
}

/// What holds whether or not the consumers run.
pub fn check_running(cx: &mut Context, action: &OffsetsAction) -> Result<(), Halt> {
    let rows: Vec<&Move> = (action.moves.iter())
        .filter(|row| row.changes() || row.aim.is_some())
        .collect();
    let ids: Vec<TopicPartition> = rows.iter().map(|row| row.id.clone()).collect();
    plain_group(cx, &action.group)?;
    same_partitions(cx, &action.topic_ids, &ids)?;
    let moving: Vec<&Move> = rows.into_iter().filter(|row| row.changes()).collect();
    targets_in_log(cx, &moving)
}

pub fn plain_group(cx: &mut Context, group: &str) -> Result<Option<GroupInfo>, Halt> {
    let info = match only(cx.reader()?.groups(&[group.to_owned()], cx.within()?)) {
        // A new group, or one that expired; the drift check tells which.
        Err(fault) if fault.kind == FaultKind::NotFound => return Ok(None),
        info => info?,
    };
    let name = code(group);
    if !matches!(
        info.kind,
        GroupKind::Classic | GroupKind::Consumer | GroupKind::Simple
    ) {
        let members = match info.members.len() {
            0 => String::new(),
            count => format!(", and has {}", counted(count, "member")),
        };
        return Err(Halt::Refused(format!(
            "{name} is no plain consumer group ({:?}){members}; use its own tools",
            info.kind
        )));
    }
    Ok(Some(info))
}

/// Kafka removes the commits of a group that has members only on topics that they do not read.
pub fn no_readers(members: &[Member], ids: &[TopicPartition]) -> Result<(), Halt> {
    let topics: BTreeSet<&String> = ids.iter().map(|id| &id.topic).collect();
    for member in members {
        let assigned = member.assignment.iter().map(|id| &id.topic);
        if let Some(topic) = assigned
            .chain(&member.subscription)
            .find(|it| topics.contains(it))
        {
            return Err(Halt::Refused(format!(
                "the member {} still reads {}. Stop it, or take the topic out of its subscription",
                words::member(member),
                code(topic)
            )));
        }
    }
    Ok(())
}

pub fn no_members(cx: &Context, info: &GroupInfo) -> Result<(), Halt> {
    if info.members.is_empty() {
        return Ok(());
    }
    let name = code(&info.group);
    let (count, names) = (
        counted(info.members.len(), "member"),
        listed(info.members.iter().map(words::member)),
    );
    let mut cause = format!("{name} has {count} ({names}). Stop the consumers first");
    if cx.world.has_wait_flag {
        cause += "; `--wait 5m` waits for them to leave";
    }
    let fixed: Vec<String> = info
        .members
        .iter()
        .filter_map(|member| member.instance_id.as_ref())
        .map(code)
        .collect();
    if !fixed.is_empty() {
        let setting = if info.kind == GroupKind::Consumer {
            "group.consumer.session.timeout.ms"
        } else {
            "session.timeout.ms"
        };
        cause += &format!(
            ". Static members ({}) stay after they stop, until their session timeout \
             (`{setting}`, 45 s by default)",
            listed(fixed)
        );
    }
    Err(Halt::Refused(cause))
}

fn sound_backup(cx: &Context, group: &str, rows: &[&Move]) -> Result<Backup, Halt> {
    let stored = cx.state().backup_of(group);
    let stored = stored.ok_or_else(|| {
        Halt::Refused(format!(
            "there is no backup of {}: `backup_offsets` did not run for it",
            code(group)
        ))
    })?;
    store::backup::verify(&cx.world.run, stored)
        .map_err(|fault| Halt::Refused(format!("{fault}; start a new run")))?;
    let saved = stored.backup.commits(group);
    match rows
        .iter()
        .find(|row| !same(&saved.get(&row.id).cloned(), &row.from))
    {
        None => Ok(stored.backup.clone()),
        Some(row) => Err(Halt::Refused(format!(
            "the backup is out of date: the commit on {} moved between it and the plan. \
             {WITHOUT_JOINING}; stop what commits, and start a new run",
            code(&row.id)
        ))),
    }
}

/// Also refuses a partition among `ids` that has no leader.
pub fn same_partitions(
    cx: &mut Context,
    then: &TopicIds,
    ids: &[TopicPartition],
) -> Result<(), Halt> {
    let names: Vec<String> = then.keys().cloned().collect();
    let mut topics = Vec::new();
    for (name, topic) in names.iter().zip(cx.reader()?.topics(&names, cx.within()?)) {
        if let Some(fate) = fate(&topic, then) {
            return Err(Halt::Refused(format!(
                "the topic {} was {fate} since the plan, so its offsets mean nothing; start a new \
                 run",
                code(name)
            )));
        }
        topics.push(topic?);
    }
    refuse_leaderless(&topics, ids)
}

pub fn fate(topic: &Reading<TopicInfo>, then: &TopicIds) -> Option<&'static str> {
    match topic {
        Err(fault) if fault.kind == FaultKind::NotFound => Some("deleted"),
        Ok(topic) if is_recreated(topic, then) => Some("recreated"),
        _ => None,
    }
}

/// A log end that has grown is no drift. A target that the plan already showed outside the log is
/// let through.
fn targets_in_log(cx: &mut Context, rows: &[&Move]) -> Result<(), Halt> {
    let inside = rows.iter().filter_map(|row| {
        Some((
            &row.id,
            row.new_offset()
                .filter(|to| (row.log_start..=row.log_end).contains(to))?,
        ))
    });
    let asked: Vec<_> = inside
        .flat_map(|(id, to)| [(id, to, OffsetQuery::Start), (id, to, OffsetQuery::End)])
        .collect();
    let queries: Vec<_> = asked
        .iter()
        .map(|&(id, _, query)| (id.clone(), query))
        .collect();
    for ((id, to, query), answer) in asked
        .into_iter()
        .zip(cx.reader()?.offsets(&queries, cx.within()?))
    {
        let cause = match (query, answer.map(|found| found.map(|found| found.offset))) {
            (OffsetQuery::Start, Ok(Some(start))) if to < start => {
                format!("retention has removed it, and the log now starts at {start}")
            }
            (OffsetQuery::End, Ok(Some(end))) if to > end => {
                format!("the log was truncated, and now ends at {end}")
            }
            (_, Err(fault)) if fault.kind == FaultKind::NoLeader => {
                "the partition has no leader".into()
            }
            (_, answer) => {
                answer?;
                continue;
            }
        };
        return Err(Halt::Refused(format!(
            "the target {to} on {} is out of reach: {cause}; start a new run",
            code(id)
        )));
    }
    Ok(())
}

/// A commit that moves outside the plan shows a live consumer just as well as one inside it.
fn no_drift(
    cx: &mut Context,
    action: &OffsetsAction,
    rows: &[&Move],
    ids: &[TopicPartition],
    backup: &Backup,
) -> Result<(), Halt> {
    let group = action.group.as_str();
    let drifted = |id: &TopicPartition, then: &Option<Commit>, now: &Option<Commit>| {
        if same(then, now) {
            return Ok(());
        }
        Err(Halt::Refused(format!(
            "a commit moved since the plan, though {} has no members{}: {} had {} and now has {}. \
             A consumer may have committed before it stopped. Also, {WITHOUT_JOINING}. Once \
             nothing commits, start a new run",
            code(group),
            if action.purpose.allows_members() {
                " on that topic"
            } else {
                ""
            },
            code(id),
            shown(then),
            shown(now)
        )))
    };
    let reader = cx.reader()?;
    let (mut saved, written) = (backup.commits(group), written_by_run(cx.state(), group));
    let planned: BTreeSet<&TopicPartition> = ids.iter().collect();
    let all = match only(reader.commits(&[group.to_owned()], cx.within()?)) {
        Err(fault) if fault.kind == FaultKind::NotFound => Default::default(),
        all => all?,
    };
    for (id, now) in all
        .into_iter()
        .filter(|_| !action.purpose.allows_members())
        .filter(|(id, _)| !planned.contains(id) && !written.contains(id))
    {
        drifted(&id, &saved.remove(&id), &Some(now?))?;
    }
    for (row, now) in rows
        .iter()
        .zip(reader.stable_commits(group, ids, cx.within()?))
    {
        if now
            .as_ref()
            .is_err_and(|fault| fault.kind == FaultKind::PendingTransaction)
        {
            let cause = "would overwrite the reset when it ends; stop its producer, or wait for \
                         it to time out";
            return Err(Halt::Refused(format!(
                "a pending transactional commit on {} {cause}",
                code(&row.id)
            )));
        }
        drifted(&row.id, &row.from, &now?)?;
    }
    Ok(())
}

fn written_by_run<'a>(state: &'a RunState, group: &str) -> BTreeSet<&'a TopicPartition> {
    let mut written = BTreeSet::new();
    for plan in &state.plans {
        for (index, action) in plan.plan.actions.iter().enumerate() {
            let Action::Offsets(offsets) = action else {
                continue;
            };
            let touched = offsets
                .moves
                .iter()
                .enumerate()
                .filter(|(item, _)| offsets.group == group && plan.is_touched(index, *item));
            written.extend(touched.map(|(_, row)| &row.id));
        }
    }
    written
}
