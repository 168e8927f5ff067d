//! The epochs of partitions' leaders, and their election.

use std::collections::{BTreeSet, HashMap};

use kafka_protocol::messages::ElectLeadersRequest;
use kafka_protocol::messages::elect_leaders_request::TopicPartitions;

use super::timeout_ms;
use crate::cluster::Written;
use crate::cluster::deadline::Deadline;
use crate::cluster::kafka::client::{Client, WriteChannel, by_topic};
use crate::cluster::kafka::errors::{Code, Error, Outcome, Subject, check, check_with};
use crate::model::partition::TopicPartition;
use crate::model::reading::Reading;

pub async fn epochs(
    client: &Client,
    partitions: &[TopicPartition],
    deadline: Deadline,
) -> Vec<Reading<i32>> {
    if partitions.is_empty() {
        return Vec::new();
    }
    let topics: BTreeSet<&str> = partitions.iter().map(|id| id.topic.as_str()).collect();
    let answer = (client.metadata(Some(&Vec::from_iter(topics)), false, deadline)).await;
    let epoch = |id: &TopicPartition| -> Outcome<i32> {
        let mut topics = answer.as_ref().map_err(Error::clone)?.topics.iter();
        let topic = topics
            .find(|it| {
                it.name
                    .as_ref()
                    .is_some_and(|name| name.as_str() == id.topic)
            })
            .ok_or(Error::Malformed)?;
        check(topic.error_code)?;
        let mut rows = topic.partitions.iter();
        match rows.find(|row| row.partition_index == id.partition) {
            None => Err(Code::UnknownTopicOrPartition.into()),
            Some(row) if row.leader_epoch < 0 => Err(Code::UnsupportedVersion.into()),
            Some(row) => Ok(row.leader_epoch),
        }
    };
    (partitions.iter())
        .map(|id| epoch(id).map_err(|error| Subject::CLUSTER.on(id).fault(error)))
        .collect()
}

pub async fn elect(
    channel: &WriteChannel,
    partitions: &[TopicPartition],
    unclean: bool,
    validate_only: bool,
    deadline: Deadline,
) -> Written<Vec<Written<()>>> {
    let subject = Subject::CLUSTER.needing("ALTER");
    let failed = |error: Error| subject.write_fault(error);
    channel.version::<ElectLeadersRequest>().map_err(failed)?;
    if validate_only {
        return Ok(vec![Ok(()); partitions.len()]);
    }
    let topics = by_topic(partitions.iter().map(|id| (id, id.partition))).map(|(name, rows)| {
        TopicPartitions::default()
            .with_topic(name)
            .with_partitions(rows)
    });
    let request = ElectLeadersRequest::default()
        .with_election_type(unclean.into())
        .with_topic_partitions(Some(topics.collect()))
        .with_timeout_ms(timeout_ms(deadline));
    let answer = channel.tell(request, deadline).await.map_err(failed)?;
    check(answer.error_code).map_err(failed)?;
    let mut results = HashMap::new();
    for topic in &answer.replica_election_results {
        for row in &topic.partition_result {
            let result = match row.error_code == Code::ElectionNotNeeded.code() {
                true => Ok(()),
                false => check_with(row.error_code, row.error_message.as_ref()),
            };
            results.insert(
                TopicPartition::new(topic.topic.as_str(), row.partition_id),
                result,
            );
        }
    }
    let result = |id: &TopicPartition| {
        let result = results.get(id).cloned().unwrap_or(Err(Error::Malformed));
        result.map_err(|error| subject.on(id).write_fault(error))
    };
    Ok(partitions.iter().map(result).collect())
}
