//! Names that Kafka cannot hold. They are answered here, so that one of them does not fail a whole request.

use super::faults::Subject;
use super::ffi::Code;
use crate::model::partition::TopicPartition;
use crate::model::reading::Reading;

const LONGEST_TOPIC: usize = 249;
const LONGEST_GROUP: usize = i16::MAX as usize;

pub fn check_group(group: &str) -> Reading<()> {
    let possible = !group.is_empty() && group.len() <= LONGEST_GROUP && !group.contains('\0');
    possible.then_some(()).ok_or_else(|| Subject::group(group).fault(Code::InvalidGroupId))
}

pub fn check_topic(topic: &str) -> Reading<()> {
    let legal = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    let possible = (1..=LONGEST_TOPIC).contains(&topic.len()) && topic.bytes().all(legal);
    possible.then_some(()).ok_or_else(|| Subject::topic(topic).fault(Code::InvalidTopic))
}

pub fn check_partition(partition: &TopicPartition) -> Reading<()> {
    check_topic(&partition.topic)?;
    (partition.partition >= 0).then_some(()).ok_or_else(|| Subject::CLUSTER.on(partition).fault(Code::UnknownPartition))
}
