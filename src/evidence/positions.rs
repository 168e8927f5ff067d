//! Readings for backups and plans. Unlike a diagnosis, these cannot do with a part: any gap stops
//! the step.

use std::collections::BTreeMap;

use super::selection;
use super::topics::{read_topics, refuse_leaderless};
use crate::cluster::OffsetQuery;
use crate::context::{Context, Halt};
use crate::model::group::{Commit, GroupKind, Member};
use crate::model::names::did_you_mean;
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind};
use crate::model::topic::TopicInfo;
use crate::model::words::code;

#[derive(Default)]
pub struct GroupNow {
    pub members: Vec<Member>,
    pub commits: BTreeMap<TopicPartition, Commit>,
}

/// The groups named, or else the one last described.
pub fn chosen_groups(cx: &Context, named: Option<Vec<String>>) -> Result<Vec<String>, Halt> {
    let mut groups = named.map_or_else(|| cx.group(None).map(|group| vec![group]), Ok)?;
    groups.sort();
    groups.dedup();
    if groups.is_empty() {
        Err(Halt::BadInput("the list of groups is empty".into()))
    } else {
        Ok(groups)
    }
}

pub fn read_group(cx: &mut Context, name: &str, may_be_new: bool) -> Result<GroupNow, Halt> {
    let mut groups = read_groups(cx, &[name.to_owned()], may_be_new)?;
    Ok(groups.pop().unwrap_or_default())
}

pub fn read_groups(
    cx: &mut Context,
    names: &[String],
    may_be_new: bool,
) -> Result<Vec<GroupNow>, Halt> {
    let reader = cx.reader()?;
    let answers = reader
        .groups(names, cx.within()?)
        .into_iter()
        .zip(reader.commits(names, cx.within()?));
    let read = names
        .iter()
        .zip(answers)
        .map(|(name, (info, commits))| match info {
            Err(fault) if fault.kind == FaultKind::NotFound && may_be_new => {
                Ok(GroupNow::default())
            }
            Err(fault) if fault.kind == FaultKind::NotFound => {
                let known = reader.list_groups(cx.within()?).unwrap_or_default();
                Err(missing(
                    "group",
                    name,
                    known.iter().map(|listing| listing.group.as_str()),
                ))
            }
            Ok(info) if info.kind == GroupKind::Share => Err(Halt::Refused(format!(
                "{} is a share group, which has start offsets and no commits; use \
                 `kafka-share-groups.sh`",
                code(name)
            ))),
            info => {
                let members = info?.members;
                let commits = commits?
                    .into_iter()
                    .map(|(id, commit)| Ok((id.clone(), commit.map_err(unreadable(&id))?)));
                Ok(GroupNow {
                    members,
                    commits: commits.collect::<Result<_, Halt>>()?,
                })
            }
        });
    read.collect()
}

pub fn read_positions(
    cx: &mut Context,
    group: &GroupNow,
    topics: &[TopicInfo],
    partitions: &[TopicPartition],
) -> Result<Positions, Halt> {
    refuse_leaderless(topics, partitions)?;
    let queries = partitions.iter().flat_map(|id| {
        [
            (id.clone(), OffsetQuery::Start),
            (id.clone(), OffsetQuery::End),
        ]
    });
    let mut answers = cx
        .reader()?
        .offsets(&queries.collect::<Vec<_>>(), cx.within()?)
        .into_iter();
    let read = partitions.iter().map(|id| {
        let mut next = || match answers
            .next()
            .transpose()
            .map_err(unreadable(id))?
            .flatten()
        {
            Some(found) => Ok(found.offset),
            None => Err(Halt::Failed(format!(
                "the broker gave no offsets for {}; try again",
                code(id)
            ))),
        };
        Ok((
            id.clone(),
            Position {
                commit: group.commits.get(id).cloned(),
                log_start: next()?,
                log_end: next()?,
            },
        ))
    });
    read.collect()
}

pub fn unreadable(id: &TopicPartition) -> impl Fn(Fault) -> Halt {
    move |fault| Halt::Failed(format!("cannot read {}: {fault}", code(id)))
}

pub fn missing<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Halt {
    let hint = did_you_mean(name, known).unwrap_or_else(|| "check the name and the cluster".into());
    Halt::Failed(format!("there is no {what} {}; {hint}", code(name)))
}

/// What a partition holds when a plan is made.
#[derive(Clone, Debug)]
pub struct Position {
    pub commit: Option<Commit>,
    pub log_start: i64,
    pub log_end: i64,
}

pub type Positions = BTreeMap<TopicPartition, Position>;

/// One partition's topic and position.
pub fn locate(
    cx: &mut Context,
    group: &GroupNow,
    id: &TopicPartition,
) -> Result<(Vec<TopicInfo>, Position), Halt> {
    let topics = read_topics(cx, std::slice::from_ref(&id.topic))?;
    let (partitions, _) =
        selection::resolve(&selection::of([id]), &topics).map_err(Halt::bad_input)?;
    let position = read_positions(cx, group, &topics, &partitions)?.remove(id);
    Ok((
        topics,
        position.ok_or_else(|| Halt::BadInput(format!("there is no partition {}", code(id))))?,
    ))
}
