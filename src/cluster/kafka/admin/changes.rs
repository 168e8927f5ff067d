//! Changes to topics and brokers. Each is sent once.

use std::collections::HashMap;
use std::time::Duration;

use kafka_protocol::messages::alter_partition_reassignments_request::{
    ReassignablePartition, ReassignableTopic,
};
use kafka_protocol::messages::create_partitions_request::CreatePartitionsTopic;
use kafka_protocol::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kafka_protocol::messages::incremental_alter_configs_request::{
    AlterConfigsResource, AlterableConfig,
};
use kafka_protocol::messages::{
    AlterClientQuotasRequest, AlterPartitionReassignmentsRequest, BrokerId,
    CreatePartitionsRequest, CreateTopicsRequest, DeleteGroupsRequest, DeleteTopicsRequest,
    IncrementalAlterConfigsRequest, TopicName,
};

use super::{BROKER_RESOURCE, leaders, quotas, sole, timeout_ms, transactions};
use crate::cluster::admin::{AdminRequest, AdminWriter};
use crate::cluster::deadline::Deadline;
use crate::cluster::kafka::client::{Client, Target, WriteChannel, by_topic, text};
use crate::cluster::kafka::errors::{Code, Error, Outcome, Subject, check_with};
use crate::cluster::kafka::groups::group_id;
use crate::cluster::kafka::topics::TOPIC_RESOURCE;
use crate::cluster::{WriteFault, Written};
use crate::model::action::NewTopic;
use crate::model::admin::Resource;
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind};

const SET: i8 = 0;
const REMOVE: i8 = 1;

impl AdminWriter for Client {
    fn change(&self, request: &AdminRequest, within: Duration) -> Vec<Written<()>> {
        let answers = self.block_on(self.administer(request, false, Deadline::after(within)));
        answers.unwrap_or_else(|fault| vec![Err(fault); request.items()])
    }
}

impl Client {
    pub(super) async fn administer(
        &self,
        request: &AdminRequest,
        validate_only: bool,
        deadline: Deadline,
    ) -> Written<Vec<Written<()>>> {
        let target = match request {
            // Only a broker itself can check its settings.
            AdminRequest::Configure {
                resource: Resource::Broker(broker),
                ..
            } => Target::Broker(*broker),
            AdminRequest::AbortTransaction(id, _) => Target::Leader(id),
            AdminRequest::DeleteGroup(group) => Target::Coordinator(group),
            _ => Target::Controller,
        };
        let subject = subject(request);
        let channel = self
            .open_for_write(target, deadline, async |channel| channel.ping().await)
            .await;
        let channel = channel.map_err(|error| WriteFault::Rejected(subject.fault(error)))?;
        let change = Change {
            channel,
            validate_only,
            deadline,
        };
        let done = match request {
            AdminRequest::CreateTopic(new) => change.create(new).await,
            AdminRequest::AddPartitions { topic, total } => {
                change.add_partitions(topic, *total).await
            }
            AdminRequest::Configure { resource, values } => {
                change.configure(resource, values).await
            }
            AdminRequest::SetQuota { entity, key, rate } => {
                change
                    .set_quota(quotas::alteration(entity, *key, *rate))
                    .await
            }
            AdminRequest::DeleteGroup(group) if !validate_only => change.delete_group(group).await,
            AdminRequest::DeleteGroup(_) => Err(Error::Fatal(Fault::new(
                FaultKind::Unsupported,
                "Kafka has no dry run for deleting a group",
            ))),
            AdminRequest::DeleteTopic(_)
            | AdminRequest::AbortTransaction(..)
            | AdminRequest::Reassign { .. }
                if validate_only =>
            {
                Err(Error::Fatal(Fault::new(
                    FaultKind::Unsupported,
                    "Kafka has no dry run for this",
                )))
            }
            AdminRequest::DeleteTopic(topic) => change.delete(topic).await,
            AdminRequest::AbortTransaction(id, open) => {
                transactions::abort(&change.channel, id, open, deadline).await
            }
            AdminRequest::Reassign {
                moves,
                cancel_first,
            } => {
                return change.reassign(subject, moves, cancel_first).await;
            }
            AdminRequest::Elect {
                partitions,
                unclean,
            } => {
                let channel = &change.channel;
                return leaders::elect(channel, partitions, *unclean, validate_only, deadline)
                    .await;
            }
        };
        done.map(|()| vec![Ok(()); request.items()])
            .map_err(|error| subject.write_fault(error))
    }
}

fn subject(request: &AdminRequest) -> Subject<'_> {
    match request {
        AdminRequest::CreateTopic(new) => Subject::topic(&new.topic).needing("CREATE"),
        AdminRequest::AddPartitions { topic, .. } => Subject::topic(topic).needing("ALTER"),
        AdminRequest::DeleteGroup(group) => Subject::group(group).needing("DELETE"),
        AdminRequest::SetQuota { .. } => Subject::CLUSTER.needing("ALTER_CONFIGS"),
        AdminRequest::DeleteTopic(topic) => Subject::topic(topic).needing("DELETE"),
        AdminRequest::AbortTransaction(id, _) => Subject::CLUSTER
            .on(id)
            .needing("ALTER, or on older brokers CLUSTER_ACTION,"),
        AdminRequest::Configure {
            resource: Resource::Topic(topic),
            ..
        } => Subject::topic(topic).needing("ALTER_CONFIGS"),
        AdminRequest::Configure { .. } => Subject::CLUSTER.needing("ALTER_CONFIGS"),
        AdminRequest::Reassign { .. } | AdminRequest::Elect { .. } => {
            Subject::CLUSTER.needing("ALTER")
        }
    }
}

struct Change {
    channel: WriteChannel,
    validate_only: bool,
    deadline: Deadline,
}

impl Change {
    async fn create(&self, new: &NewTopic) -> Outcome<()> {
        let setting = |(key, value): (&String, &String)| {
            CreatableTopicConfig::default()
                .with_name(text(key))
                .with_value(Some(text(value)))
        };
        let topic = CreatableTopic::default()
            .with_name(TopicName(text(&new.topic)))
            .with_num_partitions(new.partitions)
            .with_replication_factor(new.replication_factor)
            .with_configs(new.settings.iter().map(setting).collect());
        let request = CreateTopicsRequest::default()
            .with_topics(vec![topic])
            .with_timeout_ms(timeout_ms(self.deadline))
            .with_validate_only(self.validate_only);
        let answer = sole(self.channel.tell(request, self.deadline).await?.topics)?;
        check_with(answer.error_code, answer.error_message.as_ref())
    }

    async fn add_partitions(&self, topic: &str, total: i32) -> Outcome<()> {
        let wanted = CreatePartitionsTopic::default()
            .with_name(TopicName(text(topic)))
            .with_count(total)
            .with_assignments(None);
        let request = CreatePartitionsRequest::default()
            .with_topics(vec![wanted])
            .with_timeout_ms(timeout_ms(self.deadline))
            .with_validate_only(self.validate_only);
        let answer = sole(self.channel.tell(request, self.deadline).await?.results)?;
        check_with(answer.error_code, answer.error_message.as_ref())
    }

    async fn set_quota(&self, request: AlterClientQuotasRequest) -> Outcome<()> {
        let request = request.with_validate_only(self.validate_only);
        let answer = sole(self.channel.tell(request, self.deadline).await?.entries)?;
        check_with(answer.error_code, answer.error_message.as_ref())
    }

    async fn delete_group(&self, group: &str) -> Outcome<()> {
        let request = DeleteGroupsRequest::default().with_groups_names(vec![group_id(group)]);
        let answer = sole(self.channel.tell(request, self.deadline).await?.results)?;
        match check_with(answer.error_code, None) {
            Err(error) if error.is(Code::GroupIdNotFound) => Ok(()),
            deleted => deleted,
        }
    }

    async fn delete(&self, topic: &str) -> Outcome<()> {
        let request = DeleteTopicsRequest::default()
            .with_topic_names(vec![TopicName(text(topic))])
            .with_timeout_ms(timeout_ms(self.deadline));
        let answer = sole(self.channel.tell(request, self.deadline).await?.responses)?;
        check_with(answer.error_code, answer.error_message.as_ref())
    }

    async fn configure(
        &self,
        resource: &Resource,
        values: &[(String, Option<String>)],
    ) -> Outcome<()> {
        let (kind, name) = match resource {
            Resource::Topic(topic) => (TOPIC_RESOURCE, topic.clone()),
            Resource::Broker(broker) => (BROKER_RESOURCE, broker.to_string()),
        };
        let setting = |(key, value): &(String, Option<String>)| {
            AlterableConfig::default()
                .with_name(text(key))
                .with_config_operation(if value.is_some() { SET } else { REMOVE })
                .with_value(value.as_deref().map(text))
        };
        let wanted = AlterConfigsResource::default()
            .with_resource_type(kind)
            .with_resource_name(text(&name))
            .with_configs(values.iter().map(setting).collect());
        let request = IncrementalAlterConfigsRequest::default()
            .with_resources(vec![wanted])
            .with_validate_only(self.validate_only);
        let answer = sole(self.channel.tell(request, self.deadline).await?.responses)?;
        check_with(answer.error_code, answer.error_message.as_ref())
    }

    /// A KRaft controller that is sent back to the old replicas in mid-move never finishes. Hence
    /// the cancellation.
    async fn reassign(
        &self,
        subject: Subject<'_>,
        moves: &[(TopicPartition, Vec<i32>)],
        cancel_first: &[TopicPartition],
    ) -> Written<Vec<Written<()>>> {
        let cancelled = self
            .set_targets(cancel_first.iter().map(|id| (id, None)).collect())
            .await;
        let cancelled = cancelled.map_err(|error| subject.write_fault(error))?;
        let is_free = |id: &TopicPartition| cancelled.get(id).is_none_or(Result::is_ok);
        let free = moves
            .iter()
            .filter(|(id, _)| is_free(id))
            .map(|(id, to)| (id, Some(to)));
        let started = self.set_targets(free.collect()).await;
        let answers = moves.iter().map(|(id, _)| {
            let subject = subject.on(id);
            let start = || {
                started
                    .as_ref()
                    .map_err(Error::clone)
                    .and_then(|answers| answers[id].clone())
            };
            match cancelled.get(id) {
                None => start().map_err(|error| subject.write_fault(error)),
                Some(Err(error)) => Err(subject.write_fault(error.clone())),
                // The cancellation has changed it already.
                Some(Ok(())) => {
                    start().map_err(|error| WriteFault::Unanswered(subject.fault(error)))
                }
            }
        });
        Ok(answers.collect())
    }

    /// `None` cancels a move, if there is one. Every partition gets an answer.
    async fn set_targets(
        &self,
        targets: Vec<(&TopicPartition, Option<&Vec<i32>>)>,
    ) -> Outcome<HashMap<TopicPartition, Outcome<()>>> {
        let mut answers: HashMap<_, _> = targets
            .iter()
            .map(|&(id, _)| (id.clone(), Err(Error::Malformed)))
            .collect();
        if targets.is_empty() {
            return Ok(answers);
        }
        let rows = targets.into_iter().map(|(id, replicas)| {
            let replicas =
                replicas.map(|replicas| replicas.iter().copied().map(BrokerId).collect());
            (
                id,
                ReassignablePartition::default()
                    .with_partition_index(id.partition)
                    .with_replicas(replicas),
            )
        });
        let topics = by_topic(rows).map(|(name, rows)| {
            ReassignableTopic::default()
                .with_name(name)
                .with_partitions(rows)
        });
        let request = AlterPartitionReassignmentsRequest::default()
            .with_timeout_ms(timeout_ms(self.deadline))
            .with_topics(topics.collect());
        let answer = self.channel.tell(request, self.deadline).await?;
        check_with(answer.error_code, answer.error_message.as_ref())?;
        for topic in &answer.responses {
            for row in &topic.partitions {
                let had_ended = row.error_code == Code::NoReassignmentInProgress.code();
                let verdict = if had_ended {
                    Ok(())
                } else {
                    check_with(row.error_code, row.error_message.as_ref())
                };
                answers.insert(
                    TopicPartition::new(topic.name.as_str(), row.partition_index),
                    verdict,
                );
            }
        }
        Ok(answers)
    }
}
