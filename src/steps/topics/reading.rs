//! Readings that the steps on topics share with the gate.

use std::collections::{BTreeMap, BTreeSet};

use crate::cluster::admin::{AdminRequest, sizes};
use crate::cluster::{OffsetAt, OffsetQuery, only};
use crate::model::admin::Resource;
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::topic::{PartitionInfo, Settings, TopicInfo};
use crate::model::words::code;
use crate::steps::change::topics;
use crate::steps::{Context, Halt};

/// How Kafka's own topics begin, and those of Schema Registry and the Confluent Platform.
const INTERNAL_PREFIXES: [&str; 3] = ["__", "_schemas", "_confluent"];

pub(super) fn topic(cx: &mut Context, name: &str) -> Result<TopicInfo, Halt> {
    Ok(only(topics(cx, &[name.to_owned()])?.into_iter().map(Ok).collect())?)
}

/// `None` for a topic that does not exist.
pub fn existing(cx: &mut Context, names: &[String]) -> Result<Vec<Option<TopicInfo>>, Halt> {
    let answers = cx.reader()?.topics(names, cx.world.request_timeout).into_iter().map(|answer| match answer {
        Err(fault) if fault.kind == FaultKind::NotFound => Ok(None),
        answer => Ok(Some(answer?)),
    });
    answers.collect()
}

pub(super) fn topic_settings(cx: &mut Context, name: &str) -> Result<Settings, Halt> {
    Ok(only(cx.reader()?.topic_settings(&[name.to_owned()], cx.within()?))?)
}

pub(super) fn refuse_internal(topic: &TopicInfo) -> Result<(), Halt> {
    if topic.internal || INTERNAL_PREFIXES.iter().any(|prefix| topic.topic.starts_with(prefix)) {
        return Err(Halt::Refused(format!(
            "{} is an internal topic, which the cluster or its services depend on as it is",
            code(&topic.topic)
        )));
    }
    Ok(())
}

pub fn partitions_of(topics: &[TopicInfo]) -> BTreeMap<TopicPartition, &PartitionInfo> {
    topics.iter().flat_map(|topic| ids(topic).zip(&topic.partitions)).collect()
}

pub(super) fn ids(topic: &TopicInfo) -> impl Iterator<Item = TopicPartition> {
    topic.partitions.iter().map(|info| TopicPartition::new(&topic.topic, info.partition))
}

/// By partition.
pub(super) fn offsets(
    cx: &mut Context,
    topic: &TopicInfo,
    query: OffsetQuery,
) -> Result<Vec<Reading<Option<OffsetAt>>>, Halt> {
    Ok(cx.reader()?.offsets(&ids(topic).map(|id| (id, query)).collect::<Vec<_>>(), cx.within()?))
}

/// Every partition's log start or log end.
pub(super) fn bounds(cx: &mut Context, topic: &TopicInfo, query: OffsetQuery) -> Result<Vec<i64>, Halt> {
    let read = ids(topic).zip(offsets(cx, topic, query)?).map(|(id, answer)| match answer {
        Ok(Some(found)) => Ok(found.offset),
        Ok(None) => Err(Halt::Failed(format!("the broker gave no offsets for {}; try again", code(id)))),
        Err(fault) => Err(Halt::Failed(format!("cannot read {}: {fault}", code(id)))),
    });
    read.collect()
}

/// By partition, the bytes on its leader.
pub(super) fn leader_sizes(cx: &mut Context, topic: &TopicInfo) -> Result<Vec<Reading<u64>>, Halt> {
    let led: Vec<_> = ids(topic).zip(&topic.partitions).filter_map(|(id, info)| Some((id, info.leader?))).collect();
    let mut sizes = sizes(cx.reader()?, &led, cx.within()?).into_iter();
    let leaderless = || Err(Fault::new(FaultKind::NoLeader, "a partition has no leader"));
    Ok(topic.partitions.iter().map(|info| info.leader.and_then(|_| sizes.next()).unwrap_or_else(leaderless)).collect())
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
    let answers = [reader.topic_settings(&topics, within), reader.admin_reader().broker_settings(&brokers, within)];
    let resources = topics.into_iter().map(Resource::Topic).chain(brokers.into_iter().map(Resource::Broker));
    Ok(resources.zip(answers.into_iter().flatten()).collect())
}

/// Has the broker check a change without making it.
pub fn validate(cx: &mut Context, request: &AdminRequest) -> Result<(), Halt> {
    cx.reader()?.admin_reader().validate(request, cx.within()?).map_err(|fault| match fault.kind {
        FaultKind::Other | FaultKind::Denied => Halt::Refused(format!("the cluster would not take it: {fault}")),
        _ => fault.into(),
    })
}
