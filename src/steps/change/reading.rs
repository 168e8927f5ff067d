//! Readings for backups and plans. Unlike a diagnosis, these cannot do with a part: any gap stops the step.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use crate::cluster::{Budget, OffsetQuery, Reader, RecordRange, only};
use crate::model::group::{Commit, Member};
use crate::model::names::did_you_mean;
use crate::model::partition::TopicPartition;
use crate::model::plan::TopicIds;
use crate::model::reading::{Fault, FaultKind};
use crate::model::record::Record;
use crate::model::topic::TopicInfo;
use crate::model::words::{code, listed};
use crate::planning::{Position, Positions};
use crate::steps::{Context, Halt};

#[derive(Default)]
pub(super) struct GroupNow {
    pub members: Vec<Member>,
    pub commits: BTreeMap<TopicPartition, Commit>,
}

/// The groups named, or else the one last described.
pub fn chosen_groups(cx: &Context, named: Option<Vec<String>>) -> Result<Vec<String>, Halt> {
    let mut groups = named.map_or_else(|| cx.group(None).map(|group| vec![group]), Ok)?;
    groups.sort();
    groups.dedup();
    if groups.is_empty() { Err(Halt::BadInput("the list of groups is empty".into())) } else { Ok(groups) }
}

pub(super) fn groups(cx: &mut Context, names: &[String], may_be_new: bool) -> Result<Vec<GroupNow>, Halt> {
    let reader = cx.reader()?;
    let answers = reader.groups(names, cx.within()?).into_iter().zip(reader.commits(names, cx.within()?));
    let read = names.iter().zip(answers).map(|(name, (info, commits))| match info {
        Err(fault) if fault.kind == FaultKind::NotFound && may_be_new => Ok(GroupNow::default()),
        Err(fault) if fault.kind == FaultKind::NotFound => {
            let known = reader.list_groups(cx.within()?).unwrap_or_default();
            Err(missing("group", name, known.iter().map(|listing| listing.group.as_str())))
        }
        info => {
            let members = info?.members;
            let commits = commits?.into_iter().map(|(id, commit)| Ok((id.clone(), commit.map_err(on(&id))?)));
            Ok(GroupNow { members, commits: commits.collect::<Result<_, Halt>>()? })
        }
    });
    read.collect()
}

pub fn topics(cx: &mut Context, names: &[String]) -> Result<Vec<TopicInfo>, Halt> {
    let reader = cx.reader()?;
    let read = names.iter().zip(reader.topics(names, cx.within()?)).map(|(name, topic)| match topic {
        Err(fault) if fault.kind == FaultKind::NotFound => {
            let known = reader.list_topics(cx.within()?).unwrap_or_default();
            Err(missing("topic", name, known.iter().map(String::as_str)))
        }
        topic => Ok(topic?),
    });
    read.collect()
}

pub fn topic_ids(topics: &[TopicInfo]) -> TopicIds {
    topics.iter().map(|topic| (topic.topic.clone(), topic.id.clone())).collect()
}

pub(super) fn positions(
    cx: &mut Context,
    group: &GroupNow,
    topics: &[TopicInfo],
    partitions: &[TopicPartition],
) -> Result<Positions, Halt> {
    refuse_leaderless(topics, partitions)?;
    let queries = partitions.iter().flat_map(|id| [(id.clone(), OffsetQuery::Start), (id.clone(), OffsetQuery::End)]);
    let mut answers = cx.reader()?.offsets(&queries.collect::<Vec<_>>(), cx.within()?).into_iter();
    let read = partitions.iter().map(|id| {
        let mut next = || match answers.next().transpose().map_err(on(id))?.flatten() {
            Some(found) => Ok(found.offset),
            None => Err(Halt::Failed(format!("the broker gave no offsets for {}; try again", code(id)))),
        };
        Ok((id.clone(), Position { commit: group.commits.get(id).cloned(), log_start: next()?, log_end: next()? }))
    });
    read.collect()
}

pub fn refuse_leaderless(topics: &[TopicInfo], partitions: &[TopicPartition]) -> Result<(), Halt> {
    let leaderless = topics.iter().flat_map(|topic| {
        let infos = topic.partitions.iter().filter(|info| info.leader.is_none());
        infos.map(|info| TopicPartition::new(&topic.topic, info.partition))
    });
    let names: Vec<String> = leaderless.filter(|id| partitions.contains(id)).map(code).collect();
    if names.is_empty() {
        return Ok(());
    }
    Err(Halt::Refused(format!(
        "there is no leader for {}; bring the broker back first, or leave that out",
        listed(names)
    )))
}

/// Every record in the range, or an error.
pub fn fetch_all(
    reader: &dyn Reader,
    id: &TopicPartition,
    offsets: Range<i64>,
    committed_only: bool,
    budget: Budget,
    within: Duration,
) -> Result<Vec<Record>, Fault> {
    let range = RecordRange { partition: id.clone(), from: offsets.start, until: offsets.end, committed_only, budget };
    let fetched = only(reader.records(&[range], within))?;
    if fetched.complete || fetched.records.last().is_some_and(|last| last.offset + 1 == offsets.end) {
        return Ok(fetched.records);
    }
    let (records, mebibytes) = (budget.records, budget.bytes >> 20);
    let cause =
        format!("could not be read whole in time and within the limits of {records} records and {mebibytes} MiB");
    Err(Fault::new(FaultKind::TooLarge, format!("{} from {} to {} {cause}", code(id), offsets.start, offsets.end)))
}

pub(super) fn on(id: &TopicPartition) -> impl Fn(Fault) -> Halt {
    move |fault| Halt::Failed(format!("cannot read {}: {fault}", code(id)))
}

fn missing<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Halt {
    let hint = did_you_mean(name, known).unwrap_or_else(|| "check the name and the cluster".into());
    Halt::Failed(format!("there is no {what} {}; {hint}", code(name)))
}
