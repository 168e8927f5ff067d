//! Readings of topics, for which any gap is a failure.

use std::collections::{BTreeMap, BTreeSet};

use super::positions::missing;
use crate::cluster::admin::sizes;
use crate::cluster::{OffsetAt, OffsetQuery, only};
use crate::context::{Context, Halt};
use crate::model::admin::Resource;
use crate::model::partition::TopicPartition;
use crate::model::plan::{TopicIds, is_recreated};
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::topic::{PartitionInfo, Settings, TopicInfo};
use crate::model::words::{code, listed};

pub fn read_topic(cx: &mut Context, name: &str) -> Result<TopicInfo, Halt> {
    Ok(only(
        read_topics(cx, &[name.to_owned()])?
            .into_iter()
            .map(Ok)
            .collect(),
    )?)
}

/// `None` for a topic that does not exist.
pub fn existing_topics(cx: &mut Context, names: &[String]) -> Result<Vec<Option<TopicInfo>>, Halt> {
    let answers = cx
        .reader()?
        .topics(names, cx.world.request_timeout)
        .into_iter()
        .map(|answer| match answer {
            Err(fault) if fault.kind == FaultKind::NotFound => Ok(None),
            answer => Ok(Some(answer?)),
        });
    answers.collect()
}

pub fn topic_settings(cx: &mut Context, name: &str) -> Result<Settings, Halt> {
    Ok(only(
        cx.reader()?
            .topic_settings(&[name.to_owned()], cx.within()?),
    )?)
}

pub fn partitions_of(topics: &[TopicInfo]) -> BTreeMap<TopicPartition, &PartitionInfo> {
    topics
        .iter()
        .flat_map(|topic| partition_ids(topic).zip(&topic.partitions))
        .collect()
}

pub fn partition_ids(topic: &TopicInfo) -> impl Iterator<Item = TopicPartition> {
    topic
        .partitions
        .iter()
        .map(|info| TopicPartition::new(&topic.topic, info.partition))
}

/// By partition.
pub fn read_offsets(
    cx: &mut Context,
    topic: &TopicInfo,
    query: OffsetQuery,
) -> Result<Vec<Reading<Option<OffsetAt>>>, Halt> {
    Ok(cx.reader()?.offsets(
        &partition_ids(topic)
            .map(|id| (id, query))
            .collect::<Vec<_>>(),
        cx.within()?,
    ))
}

/// Every partition's log start or log end.
pub fn log_bounds(
    cx: &mut Context,
    topic: &TopicInfo,
    query: OffsetQuery,
) -> Result<Vec<i64>, Halt> {
    let read = partition_ids(topic)
        .zip(read_offsets(cx, topic, query)?)
        .map(|(id, answer)| match answer {
            Ok(Some(found)) => Ok(found.offset),
            Ok(None) => Err(Halt::Failed(format!(
                "the broker gave no offsets for {}; try again",
                code(id)
            ))),
            Err(fault) => Err(Halt::Failed(format!("cannot read {}: {fault}", code(id)))),
        });
    read.collect()
}

/// By partition, the bytes on its leader.
pub fn leader_sizes(cx: &mut Context, topic: &TopicInfo) -> Result<Vec<Reading<u64>>, Halt> {
    let led: Vec<_> = partition_ids(topic)
        .zip(&topic.partitions)
        .filter_map(|(id, info)| Some((id, info.leader?)))
        .collect();
    let mut sizes = sizes(cx.reader()?, &led, cx.within()?).into_iter();
    let leaderless = || Err(Fault::new(FaultKind::NoLeader, "a partition has no leader"));
    Ok(topic
        .partitions
        .iter()
        .map(|info| {
            info.leader
                .and_then(|_| sizes.next())
                .unwrap_or_else(leaderless)
        })
        .collect())
}

pub fn settings_of<'a>(
    cx: &mut Context,
    resources: impl Iterator<Item = &'a Resource>,
) -> Result<BTreeMap<Resource, Reading<Settings>>, Halt> {
    let (mut topics, mut brokers) = (Vec::new(), Vec::new());
    for resource in resources.collect::<BTreeSet<_>>() {
        match resource {
            Resource::Topic(topic) => topics.push(topic.clone()),
            Resource::Broker(broker) => brokers.push(*broker),
        }
    }
    let (reader, within) = (cx.reader()?, cx.world.request_timeout);
    let answers = [
        reader.topic_settings(&topics, within),
        reader.admin_reader().broker_settings(&brokers, within),
    ];
    let resources = topics
        .into_iter()
        .map(Resource::Topic)
        .chain(brokers.into_iter().map(Resource::Broker));
    Ok(resources.zip(answers.into_iter().flatten()).collect())
}

pub fn read_topics(cx: &mut Context, names: &[String]) -> Result<Vec<TopicInfo>, Halt> {
    let reader = cx.reader()?;
    let read =
        names
            .iter()
            .zip(reader.topics(names, cx.within()?))
            .map(|(name, topic)| match topic {
                Err(fault) if fault.kind == FaultKind::NotFound => {
                    let known = reader.list_topics(cx.within()?).unwrap_or_default();
                    Err(missing("topic", name, known.iter().map(String::as_str)))
                }
                topic => Ok(topic?),
            });
    read.collect()
}

pub fn topic_ids(topics: &[TopicInfo]) -> TopicIds {
    topics
        .iter()
        .map(|topic| (topic.topic.clone(), topic.id.clone()))
        .collect()
}

pub fn refuse_leaderless(topics: &[TopicInfo], partitions: &[TopicPartition]) -> Result<(), Halt> {
    let leaderless = topics.iter().flat_map(|topic| {
        let infos = topic.partitions.iter().filter(|info| info.leader.is_none());
        infos.map(|info| TopicPartition::new(&topic.topic, info.partition))
    });
    let names: Vec<String> = leaderless
        .filter(|id| partitions.contains(id))
        .map(code)
        .collect();
    if names.is_empty() {
        return Ok(());
    }
    Err(Halt::Refused(format!(
        "there is no leader for {}; bring the broker back first, or leave that out",
        listed(names)
    )))
}

pub fn existing_topic(cx: &mut Context, name: &str) -> Result<Option<TopicInfo>, Halt> {
    Ok(existing_topics(cx, &[name.to_owned()])?.pop().flatten())
}

/// One that has been deleted since has nothing left to undo, though the brokers may still be
/// throttled.
pub fn surviving_topics(cx: &mut Context, then: &TopicIds) -> Result<Vec<TopicInfo>, Halt> {
    let topics = existing_topics(cx, &then.keys().cloned().collect::<Vec<_>>())?
        .into_iter()
        .flatten();
    Ok(topics.filter(|topic| !is_recreated(topic, then)).collect())
}
