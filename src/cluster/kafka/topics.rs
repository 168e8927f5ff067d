//! The cluster, its topics and their settings.

use std::collections::HashMap;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use futures_util::future::join_all;
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::DescribeConfigsResult;
use kafka_protocol::messages::metadata_response::MetadataResponseTopic;
use kafka_protocol::messages::{
    BrokerId, DescribeClusterRequest, DescribeConfigsRequest, MetadataRequest,
};

use super::client::{Channel, Client, Target, text};
use super::errors::{Error, Outcome, Subject, check};
use super::names::{ask_once_each, check_topic};
use crate::cluster::deadline::Deadline;
use crate::model::cluster::ClusterInfo;
use crate::model::reading::Reading;
use crate::model::topic::{PartitionInfo, Setting, Settings, TopicInfo};

const TOPICS_PER_REQUEST: usize = 500;
pub const TOPIC_RESOURCE: i8 = 2;
const SET_ON_TOPIC: i8 = 1;

/// The ACL operations that the account may do on something, as one bit for each.
#[derive(Clone, Copy)]
pub struct Rights(i32);

impl Rights {
    pub const NONE: Self = Self(0);

    /// `None` where they were not asked for, or the broker does not tell.
    pub fn told(bits: i32) -> Option<Self> {
        (bits != i32::MIN).then_some(Self(bits))
    }

    /// By Kafka's number for the operation.
    pub fn allow(self, operation: i32) -> bool {
        self.0 & (1 << operation) != 0
    }
}

impl Client {
    pub async fn cluster(&self, deadline: Deadline) -> Reading<ClusterInfo> {
        self.describe_cluster(deadline)
            .await
            .map_err(|error| Subject::CLUSTER.fault(error))
    }

    pub async fn rights_on_cluster(&self, deadline: Deadline) -> Reading<Option<Rights>> {
        let ask = async |channel: &Channel| match channel.version::<DescribeClusterRequest>() {
            Ok(_) => {
                let request = DescribeClusterRequest::default()
                    .with_include_cluster_authorized_operations(true);
                let answer = channel.ask(request).await?;
                check(answer.error_code)
                    .map(|()| Rights::told(answer.cluster_authorized_operations))
            }
            Err(_) if (8..=10).contains(&channel.version::<MetadataRequest>()?) => {
                let request =
                    MetadataRequest::default().with_include_cluster_authorized_operations(true);
                Ok(Rights::told(
                    channel
                        .ask(request.with_topics(Some(Vec::new())))
                        .await?
                        .cluster_authorized_operations,
                ))
            }
            Err(_) => Ok(None),
        };
        self.ask(Target::Any, deadline, ask)
            .await
            .map_err(|error| Subject::CLUSTER.fault(error))
    }

    pub async fn list_topics(&self, deadline: Deadline) -> Reading<Vec<String>> {
        let answer = self
            .metadata(None, false, deadline)
            .await
            .map_err(|error| Subject::CLUSTER.fault(error))?;
        let mut names: Vec<String> = answer
            .topics
            .iter()
            .filter_map(|it| Some(it.name.as_ref()?.to_string()))
            .collect();
        names.sort();
        Ok(names)
    }

    pub async fn topics(
        &self,
        topics: &[String],
        rights: bool,
        deadline: Deadline,
    ) -> Vec<Reading<(TopicInfo, Option<Rights>)>> {
        let ask = async |topics: &[&str]| {
            let answer = self.metadata(Some(topics), rights, deadline).await?;
            Ok(answer
                .topics
                .iter()
                .filter_map(|it| Some((it.name.as_ref()?.to_string(), described(it))))
                .collect())
        };
        ask_about_each(topics, "DESCRIBE", ask).await
    }

    /// All of them, or `only` one.
    pub async fn topic_settings(
        &self,
        topics: &[String],
        only: Option<&str>,
        deadline: Deadline,
    ) -> Vec<Reading<Settings>> {
        let ask = async |topics: &[&str]| {
            let mut request = settings_request(TOPIC_RESOURCE, topics);
            for resource in &mut request.resources {
                resource.configuration_keys = only.map(|key| vec![text(key)]);
            }
            let answer = self
                .ask(Target::Any, deadline, async |channel| {
                    channel.ask(request.clone()).await
                })
                .await?;
            let read = |it: &DescribeConfigsResult| {
                check(it.error_code).map(|()| settings(it, SET_ON_TOPIC))
            };
            Ok(answer
                .results
                .iter()
                .map(|it| (it.resource_name.to_string(), read(it)))
                .collect())
        };
        ask_about_each(topics, "DESCRIBE_CONFIGS", ask).await
    }
}

async fn ask_about_each<T: Clone>(
    topics: &[String],
    operation: &'static str,
    ask: impl AsyncFn(&[&str]) -> Outcome<HashMap<String, Outcome<T>>>,
) -> Vec<Reading<T>> {
    let ask_chunk = async |topics: Vec<&str>| {
        let mut found = ask(&topics).await;
        let reading = |topic: &str| {
            let row = found
                .as_mut()
                .map_err(|error| error.clone())
                .and_then(|it| it.remove(topic).ok_or(Error::Malformed)?);
            row.map_err(|error| Subject::topic(topic).needing(operation).fault(error))
        };
        topics.into_iter().map(reading).collect::<Vec<_>>()
    };
    let ask_all = async |topics: &[&String]| {
        let chunks = topics
            .chunks(TOPICS_PER_REQUEST)
            .map(|chunk| ask_chunk(chunk.iter().map(|it| it.as_str()).collect()));
        join_all(chunks).await.into_iter().flatten().collect()
    };
    ask_once_each(topics, |topic| check_topic(topic), ask_all).await
}

fn described(topic: &MetadataResponseTopic) -> Outcome<(TopicInfo, Option<Rights>)> {
    check(topic.error_code)?;
    let ids = |brokers: &[BrokerId]| {
        brokers
            .iter()
            .map(|broker| broker.0)
            .filter(|id| *id >= 0)
            .collect()
    };
    let partitions = topic.partitions.iter().map(|partition| PartitionInfo {
        partition: partition.partition_index,
        leader: Some(partition.leader_id.0).filter(|id| *id >= 0),
        replicas: ids(&partition.replica_nodes),
        in_sync: ids(&partition.isr_nodes),
    });
    let mut info = TopicInfo {
        topic: topic
            .name
            .as_ref()
            .map(|name| name.to_string())
            .unwrap_or_default(),
        // As Kafka's tools spell it.
        id: (!topic.topic_id.is_nil())
            .then(|| BASE64_URL_SAFE_NO_PAD.encode(topic.topic_id.as_bytes())),
        internal: topic.is_internal,
        partitions: partitions.collect(),
    };
    info.partitions.sort_by_key(|partition| partition.partition);
    Ok((info, Rights::told(topic.topic_authorized_operations)))
}

pub fn settings_request(resource_type: i8, names: &[&str]) -> DescribeConfigsRequest {
    let resource = |name: &&str| {
        DescribeConfigsResource::default()
            .with_resource_type(resource_type)
            .with_resource_name(text(name))
            .with_configuration_keys(None)
    };
    DescribeConfigsRequest::default().with_resources(names.iter().map(resource).collect())
}

/// `own_source` is Kafka's number for a setting made on the resource itself.
pub fn settings(resource: &DescribeConfigsResult, own_source: i8) -> Settings {
    let entries = resource.configs.iter().map(|entry| {
        let value = entry.value.as_ref().map(ToString::to_string);
        (
            entry.name.to_string(),
            Setting {
                value,
                overridden: entry.config_source == own_source,
            },
        )
    });
    entries.collect()
}
