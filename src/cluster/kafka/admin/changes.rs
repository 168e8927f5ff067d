//! Changes to topics and brokers. Each is sent once.

use std::collections::HashMap;
use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::alter_partition_reassignments_request::{ReassignablePartition, ReassignableTopic};
use kafka_protocol::messages::create_partitions_request::CreatePartitionsTopic;
use kafka_protocol::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kafka_protocol::messages::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kafka_protocol::messages::{
    AlterPartitionReassignmentsRequest, BrokerId, CreatePartitionsRequest, CreateTopicsRequest, DeleteTopicsRequest,
    IncrementalAlterConfigsRequest, TopicName,
};

use super::wire::Wire;
use super::{accepted, by_topic, left_out, reading, text};
use crate::cluster::admin::{AdminRequest, AdminWriter};
use crate::cluster::deadline::Deadline;
use crate::cluster::kafka::client::Client;
use crate::cluster::{WriteFault, Written};
use crate::model::action::NewTopic;
use crate::model::admin::Resource;
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind};
use crate::model::words::code;

const TOPIC_RESOURCE: i8 = 2;
pub const BROKER_RESOURCE: i8 = 4;
const SET: i8 = 0;
const REMOVE: i8 = 1;
/// Later versions name topics in another field.
const DELETE_BY_NAME: i16 = 5;

impl AdminWriter for Client {
    fn change(&self, request: &AdminRequest, within: Duration) -> Vec<Written<()>> {
        let answers = self.administer(request, false, Deadline::after(within));
        answers.unwrap_or_else(|fault| vec![Err(fault); request.items()])
    }
}

impl Client {
    pub(super) fn administer(
        &self,
        request: &AdminRequest,
        validate_only: bool,
        deadline: Deadline,
    ) -> Written<Vec<Written<()>>> {
        let own = request.clone();
        let talk = move |wire: &mut Wire| send(wire, &own, validate_only);
        match request {
            // Only a broker itself can check its settings.
            AdminRequest::Configure { resource: Resource::Broker(broker), .. } => {
                self.talk_to_each(&[*broker], deadline, move |wire, _| talk(wire)).swap_remove(0)
            }
            _ => self.talk_to_controller(validate_only, deadline, talk),
        }
    }
}

fn send(wire: &mut Wire, request: &AdminRequest, validate_only: bool) -> Written<Vec<Written<()>>> {
    match request {
        AdminRequest::CreateTopic(new) => create(wire, new, validate_only)?,
        AdminRequest::AddPartitions { topic, total } => grow(wire, topic, *total, validate_only)?,
        AdminRequest::Configure { resource, values } => configure(wire, resource, values, validate_only)?,
        AdminRequest::DeleteTopic(_) | AdminRequest::Reassign { .. } if validate_only => {
            return Err(WriteFault::Rejected(Fault::new(FaultKind::Unsupported, "Kafka has no dry run for this")));
        }
        AdminRequest::DeleteTopic(topic) => delete(wire, topic)?,
        AdminRequest::Reassign { moves, cancel_first } => return reassign(wire, moves, cancel_first),
    }
    Ok(vec![Ok(()); request.items()])
}

fn create(wire: &mut Wire, new: &NewTopic, validate_only: bool) -> Written<()> {
    let setting = |(key, value): (&String, &String)| {
        CreatableTopicConfig::default().with_name(text(key)).with_value(Some(text(value)))
    };
    let topic = CreatableTopic::default()
        .with_name(TopicName(text(&new.topic)))
        .with_num_partitions(new.partitions)
        .with_replication_factor(new.replication_factor)
        .with_configs(new.settings.iter().map(setting).collect());
    let request = CreateTopicsRequest::default()
        .with_topics(vec![topic])
        .with_timeout_ms(wire.timeout_ms())
        .with_validate_only(validate_only);
    let answer = sole(wire.ask(&request)?.topics, &new.topic)?;
    accepted(answer.error_code, answer.error_message.as_ref(), &format!("CREATE on topic {}", code(&new.topic)))
}

fn grow(wire: &mut Wire, topic: &str, total: i32, validate_only: bool) -> Written<()> {
    let wanted =
        CreatePartitionsTopic::default().with_name(TopicName(text(topic))).with_count(total).with_assignments(None);
    let request = CreatePartitionsRequest::default()
        .with_topics(vec![wanted])
        .with_timeout_ms(wire.timeout_ms())
        .with_validate_only(validate_only);
    let answer = sole(wire.ask(&request)?.results, topic)?;
    accepted(answer.error_code, answer.error_message.as_ref(), &format!("ALTER on topic {}", code(topic)))
}

fn delete(wire: &mut Wire, topic: &str) -> Written<()> {
    let request = DeleteTopicsRequest::default()
        .with_topic_names(vec![TopicName(text(topic))])
        .with_timeout_ms(wire.timeout_ms());
    let answer = sole(wire.ask_up_to(DELETE_BY_NAME, &request)?.responses, topic)?;
    accepted(answer.error_code, answer.error_message.as_ref(), &format!("DELETE on topic {}", code(topic)))
}

fn configure(
    wire: &mut Wire,
    resource: &Resource,
    values: &[(String, Option<String>)],
    validate_only: bool,
) -> Written<()> {
    let (kind, name, guarded) = match resource {
        Resource::Topic(topic) => (TOPIC_RESOURCE, topic.clone(), resource.to_string()),
        Resource::Broker(broker) => (BROKER_RESOURCE, broker.to_string(), "the cluster".into()),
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
    let request =
        IncrementalAlterConfigsRequest::default().with_resources(vec![wanted]).with_validate_only(validate_only);
    let answer = sole(wire.ask(&request)?.responses, &name)?;
    accepted(answer.error_code, answer.error_message.as_ref(), &format!("ALTER_CONFIGS on {guarded}"))
}

/// A KRaft controller that is sent back to the old replicas in mid-move never finishes. Hence the cancellation.
fn reassign(
    wire: &mut Wire,
    moves: &[(TopicPartition, Vec<i32>)],
    cancel_first: &[TopicPartition],
) -> Written<Vec<Written<()>>> {
    let cancelled = set_targets(wire, cancel_first.iter().map(|id| (id, None)).collect())?;
    let is_free = |id: &TopicPartition| cancelled.get(id).is_none_or(Result::is_ok);
    let started =
        set_targets(wire, moves.iter().filter(|(id, _)| is_free(id)).map(|(id, to)| (id, Some(to))).collect());
    let answers = moves.iter().map(|(id, _)| {
        let start = || started.as_ref().map_err(WriteFault::clone).and_then(|answers| answers[id].clone());
        match cancelled.get(id) {
            None => start(),
            Some(Err(fault)) => Err(fault.clone()),
            // The cancellation has changed it already.
            Some(Ok(())) => reading(start()).map_err(WriteFault::Unanswered),
        }
    });
    Ok(answers.collect())
}

/// `None` cancels a move, if there is one. Every partition gets an answer.
fn set_targets(
    wire: &mut Wire,
    targets: Vec<(&TopicPartition, Option<&Vec<i32>>)>,
) -> Written<HashMap<TopicPartition, Written<()>>> {
    const NEEDS: &str = "ALTER on the cluster";
    let mut answers: HashMap<_, Written<()>> =
        targets.iter().map(|&(id, _)| (id.clone(), Err(WriteFault::Unanswered(left_out(id))))).collect();
    if targets.is_empty() {
        return Ok(answers);
    }
    let rows = targets.into_iter().map(|(id, replicas)| {
        let replicas = replicas.map(|replicas| replicas.iter().copied().map(BrokerId).collect());
        (id, ReassignablePartition::default().with_partition_index(id.partition).with_replicas(replicas))
    });
    let topics = by_topic(rows)
        .into_iter()
        .map(|(name, rows)| ReassignableTopic::default().with_name(name).with_partitions(rows));
    let request =
        AlterPartitionReassignmentsRequest::default().with_timeout_ms(wire.timeout_ms()).with_topics(topics.collect());
    let answer = wire.ask(&request)?;
    accepted(answer.error_code, answer.error_message.as_ref(), NEEDS)?;
    for topic in &answer.responses {
        for row in &topic.partitions {
            let had_ended = row.error_code == ResponseError::NoReassignmentInProgress.code();
            let verdict = if had_ended { Ok(()) } else { accepted(row.error_code, row.error_message.as_ref(), NEEDS) };
            answers.insert(TopicPartition::new(topic.name.as_str(), row.partition_index), verdict);
        }
    }
    Ok(answers)
}

pub fn sole<T>(answers: Vec<T>, about: &str) -> Written<T> {
    answers.into_iter().next().ok_or_else(|| WriteFault::Unanswered(left_out(about)))
}
