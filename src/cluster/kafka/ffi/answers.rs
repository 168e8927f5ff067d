//! The results of admin requests, copied out of their events.

// Every function here reads a live librdkafka object that its caller vouches for, and does nothing else.
#![allow(unsafe_op_in_unsafe_fn)]

use std::collections::BTreeSet;
use std::ffi::c_int;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use rdkafka::bindings as sys;

use super::{Code, error, optional_text, slice, text};
use crate::model::cluster::{Broker, ClusterInfo};
use crate::model::group::{GroupInfo, GroupKind, GroupListing, GroupState, Member};
use crate::model::partition::TopicPartition;
use crate::model::topic::{PartitionInfo, Setting, Settings, TopicInfo};

/// Kafka's numbers for the ACL operations allowed. `None` unless asked for and given.
pub type Rights = Option<BTreeSet<i32>>;

/// A topic's name, and what is said about it.
pub type OfTopic<T> = (String, Result<T, Code>);

pub enum Answer {
    Cluster(ClusterInfo),
    ConsumerGroups(Vec<GroupListing>),
    Group(GroupInfo, Rights),
    Topics(Vec<OfTopic<(TopicInfo, Rights)>>),
    Settings(Vec<OfTopic<Settings>>),
    Rows(Vec<Row>),
    Delivered { partition: i32, offset: i64 },
}

/// The failure of a whole request.
#[derive(Clone)]
pub struct Refusal {
    pub code: Code,
    pub text: String,
}

/// What an answer says about one partition. Numbers are negative where it says nothing.
pub struct Row {
    pub partition: TopicPartition,
    pub error: Option<Code>,
    pub offset: i64,
    pub time: i64,
    pub leader_epoch: i32,
    pub metadata: String,
}

pub(super) unsafe fn read(event: *mut sys::rd_kafka_event_t) -> Result<Answer, Refusal> {
    if let Some(code) = error(super::rd_kafka_event_error(event)) {
        return Err(Refusal { code, text: text(sys::rd_kafka_event_error_string(event)) });
    }
    let is = |result: unsafe extern "C" fn(*mut sys::rd_kafka_event_t) -> *const sys::rd_kafka_event_t| {
        !result(event).is_null()
    };
    if is(sys::rd_kafka_event_DescribeCluster_result) {
        Ok(cluster(event))
    } else if is(sys::rd_kafka_event_ListConsumerGroups_result) {
        items(event, sys::rd_kafka_ListConsumerGroups_result_errors).iter().try_for_each(|&error| check(error))?;
        let groups = items(event, sys::rd_kafka_ListConsumerGroups_result_valid);
        Ok(Answer::ConsumerGroups(groups.iter().map(|&group| listing(group)).collect()))
    } else if is(sys::rd_kafka_event_DescribeConsumerGroups_result) {
        group(sole(items(event, sys::rd_kafka_DescribeConsumerGroups_result_groups))?)
    } else if is(sys::rd_kafka_event_DescribeTopics_result) {
        Ok(Answer::Topics(items(event, sys::rd_kafka_DescribeTopics_result_topics).iter().map(|&t| topic(t)).collect()))
    } else if is(sys::rd_kafka_event_DescribeConfigs_result) {
        let resources = items(event, sys::rd_kafka_DescribeConfigs_result_resources);
        Ok(Answer::Settings(resources.iter().map(|&resource| settings(resource)).collect()))
    } else if is(sys::rd_kafka_event_ListOffsets_result) {
        let found = items(event, sys::rd_kafka_ListOffsets_result_infos).iter().map(|&info| Row {
            time: sys::rd_kafka_ListOffsetsResultInfo_timestamp(info),
            ..row(sys::rd_kafka_ListOffsetsResultInfo_topic_partition(info))
        });
        Ok(Answer::Rows(found.collect()))
    } else if is(sys::rd_kafka_event_ListConsumerGroupOffsets_result) {
        group_rows(items(event, sys::rd_kafka_ListConsumerGroupOffsets_result_groups))
    } else if is(sys::rd_kafka_event_AlterConsumerGroupOffsets_result) {
        group_rows(items(event, sys::rd_kafka_AlterConsumerGroupOffsets_result_groups))
    } else if is(sys::rd_kafka_event_DeleteConsumerGroupOffsets_result) {
        group_rows(items(event, sys::rd_kafka_DeleteConsumerGroupOffsets_result_groups))
    } else {
        Err(Refusal::malformed())
    }
}

impl Refusal {
    pub fn malformed() -> Self {
        Self { code: Code::BadMessage, text: String::new() }
    }
}

/// Calls an accessor that returns an array and writes its length.
unsafe fn items<'a, O, T>(owner: *const O, accessor: unsafe extern "C" fn(*const O, *mut usize) -> *mut T) -> &'a [T] {
    let mut count = 0;
    let start = accessor(owner, &mut count);
    slice(start, count)
}

fn sole<T: Copy>(items: &[T]) -> Result<T, Refusal> {
    items.first().copied().ok_or_else(Refusal::malformed)
}

unsafe fn check(failure: *const sys::rd_kafka_error_t) -> Result<(), Refusal> {
    match (!failure.is_null()).then(|| error(super::rd_kafka_error_code(failure))).flatten() {
        Some(code) => Err(Refusal { code, text: text(sys::rd_kafka_error_string(failure)) }),
        None => Ok(()),
    }
}

unsafe fn rights<O>(
    owner: *const O,
    accessor: unsafe extern "C" fn(*const O, *mut usize) -> *const sys::rd_kafka_AclOperation_t,
) -> Rights {
    let mut count = 0;
    let start = accessor(owner, &mut count);
    (!start.is_null()).then(|| slice(start.cast::<c_int>(), count).iter().copied().collect())
}

unsafe fn node_id(node: *const sys::rd_kafka_Node_t) -> Option<i32> {
    (!node.is_null()).then(|| sys::rd_kafka_Node_id(node)).filter(|id| *id >= 0)
}

unsafe fn cluster(result: *const sys::rd_kafka_event_t) -> Answer {
    let brokers = items(result, sys::rd_kafka_DescribeCluster_result_nodes).iter().map(|&node| Broker {
        id: sys::rd_kafka_Node_id(node),
        host: text(sys::rd_kafka_Node_host(node)),
        port: sys::rd_kafka_Node_port(node),
        rack: optional_text(sys::rd_kafka_Node_rack(node)),
    });
    let info = ClusterInfo {
        id: text(sys::rd_kafka_DescribeCluster_result_cluster_id(result)),
        brokers: brokers.collect(),
        controller: node_id(sys::rd_kafka_DescribeCluster_result_controller(result)),
    };
    Answer::Cluster(info)
}

fn kind(simple: c_int, protocol: sys::rd_kafka_consumer_group_type_t) -> GroupKind {
    match protocol {
        sys::rd_kafka_consumer_group_type_t::RD_KAFKA_CONSUMER_GROUP_TYPE_CONSUMER => GroupKind::Consumer,
        _ if simple != 0 => GroupKind::Simple,
        _ => GroupKind::Classic,
    }
}

unsafe fn listing(group: *const sys::rd_kafka_ConsumerGroupListing_t) -> GroupListing {
    let simple = sys::rd_kafka_ConsumerGroupListing_is_simple_consumer_group(group);
    GroupListing {
        group: text(sys::rd_kafka_ConsumerGroupListing_group_id(group)),
        kind: kind(simple, sys::rd_kafka_ConsumerGroupListing_type(group)),
    }
}

unsafe fn group(group: *const sys::rd_kafka_ConsumerGroupDescription_t) -> Result<Answer, Refusal> {
    use sys::rd_kafka_consumer_group_state_t::*;
    check(sys::rd_kafka_ConsumerGroupDescription_error(group))?;
    let simple = sys::rd_kafka_ConsumerGroupDescription_is_simple_consumer_group(group);
    let members = 0..sys::rd_kafka_ConsumerGroupDescription_member_count(group);
    let info = GroupInfo {
        group: text(sys::rd_kafka_ConsumerGroupDescription_group_id(group)),
        state: match sys::rd_kafka_ConsumerGroupDescription_state(group) {
            RD_KAFKA_CONSUMER_GROUP_STATE_STABLE => GroupState::Stable,
            RD_KAFKA_CONSUMER_GROUP_STATE_PREPARING_REBALANCE => GroupState::PreparingRebalance,
            RD_KAFKA_CONSUMER_GROUP_STATE_COMPLETING_REBALANCE => GroupState::CompletingRebalance,
            RD_KAFKA_CONSUMER_GROUP_STATE_EMPTY => GroupState::Empty,
            RD_KAFKA_CONSUMER_GROUP_STATE_DEAD => GroupState::Dead,
            _ => GroupState::Unknown,
        },
        kind: kind(simple, sys::rd_kafka_ConsumerGroupDescription_type(group)),
        members: members.map(|index| member(sys::rd_kafka_ConsumerGroupDescription_member(group, index))).collect(),
        coordinator: node_id(sys::rd_kafka_ConsumerGroupDescription_coordinator(group)),
    };
    Ok(Answer::Group(info, rights(group, sys::rd_kafka_ConsumerGroupDescription_authorized_operations)))
}

unsafe fn member(member: *const sys::rd_kafka_MemberDescription_t) -> Member {
    let assignment = sys::rd_kafka_MemberAssignment_partitions(sys::rd_kafka_MemberDescription_assignment(member));
    Member {
        id: text(sys::rd_kafka_MemberDescription_consumer_id(member)),
        client_id: text(sys::rd_kafka_MemberDescription_client_id(member)),
        host: text(sys::rd_kafka_MemberDescription_host(member)),
        instance_id: optional_text(sys::rd_kafka_MemberDescription_group_instance_id(member)),
        assignment: rows(assignment).into_iter().map(|row| row.partition).collect(),
    }
}

unsafe fn topic(topic: *const sys::rd_kafka_TopicDescription_t) -> OfTopic<(TopicInfo, Rights)> {
    let name = text(sys::rd_kafka_TopicDescription_name(topic));
    if let Err(refusal) = check(sys::rd_kafka_TopicDescription_error(topic)) {
        return (name, Err(refusal.code));
    }
    let ids = |nodes: &[*const sys::rd_kafka_Node_t]| nodes.iter().filter_map(|&node| node_id(node)).collect();
    let partitions = items(topic, sys::rd_kafka_TopicDescription_partitions).iter().map(|&partition| PartitionInfo {
        partition: sys::rd_kafka_TopicPartitionInfo_partition(partition),
        leader: node_id(sys::rd_kafka_TopicPartitionInfo_leader(partition)),
        replicas: ids(items(partition, sys::rd_kafka_TopicPartitionInfo_replicas)),
        in_sync: ids(items(partition, sys::rd_kafka_TopicPartitionInfo_isr)),
    });
    let id = sys::rd_kafka_TopicDescription_topic_id(topic);
    let halves = [sys::rd_kafka_Uuid_most_significant_bits(id), sys::rd_kafka_Uuid_least_significant_bits(id)];
    let info = TopicInfo {
        topic: name.clone(),
        // As Kafka's tools spell it, which librdkafka does not.
        id: (halves != [0, 0]).then(|| BASE64_URL_SAFE_NO_PAD.encode(halves.map(i64::to_be_bytes).concat())),
        internal: sys::rd_kafka_TopicDescription_is_internal(topic) != 0,
        partitions: partitions.collect(),
    };
    (name, Ok((info, rights(topic, sys::rd_kafka_TopicDescription_authorized_operations))))
}

unsafe fn settings(resource: *const sys::rd_kafka_ConfigResource_t) -> OfTopic<Settings> {
    let on_topic = sys::rd_kafka_ConfigSource_t::RD_KAFKA_CONFIG_SOURCE_DYNAMIC_TOPIC_CONFIG as c_int;
    let settings = items(resource, sys::rd_kafka_ConfigResource_configs).iter().map(|&entry| {
        let value = optional_text(sys::rd_kafka_ConfigEntry_value(entry));
        let overridden = super::rd_kafka_ConfigEntry_source(entry) == on_topic;
        (text(sys::rd_kafka_ConfigEntry_name(entry)), Setting { value, overridden })
    });
    let outcome = error(super::rd_kafka_ConfigResource_error(resource)).map_or_else(|| Ok(settings.collect()), Err);
    (text(sys::rd_kafka_ConfigResource_name(resource)), outcome)
}

unsafe fn group_rows(results: &[*const sys::rd_kafka_group_result_t]) -> Result<Answer, Refusal> {
    let result = sole(results)?;
    check(sys::rd_kafka_group_result_error(result))?;
    Ok(Answer::Rows(rows(sys::rd_kafka_group_result_partitions(result))))
}

unsafe fn rows(list: *const sys::rd_kafka_topic_partition_list_t) -> Vec<Row> {
    let Some(list) = list.as_ref() else { return Vec::new() };
    (0..list.cnt as usize).map(|index| row(list.elems.add(index))).collect()
}

unsafe fn row(row: *const sys::rd_kafka_topic_partition_t) -> Row {
    Row {
        partition: TopicPartition::new(text((*row).topic), (*row).partition),
        error: error((&raw const (*row).err).cast::<c_int>().read()),
        offset: (*row).offset,
        time: -1,
        leader_epoch: sys::rd_kafka_topic_partition_get_leader_epoch(row),
        metadata: String::from_utf8_lossy(slice((*row).metadata.cast::<u8>(), (*row).metadata_size)).into_owned(),
    }
}
