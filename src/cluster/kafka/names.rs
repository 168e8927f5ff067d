//! Names that Kafka cannot hold. They are answered here, so that one of them does not fail a whole
//! request.

use std::collections::HashMap;
use std::hash::Hash;

use super::errors::{Code, Error, Subject};
use crate::model::partition::TopicPartition;
use crate::model::reading::Reading;

const LONGEST_TOPIC: usize = 249;
const LONGEST_GROUP: usize = i16::MAX as usize;

pub fn check_group(group: &str) -> Reading<()> {
    let possible = !group.is_empty() && group.len() <= LONGEST_GROUP && !group.contains('\0');
    possible
        .then_some(())
        .ok_or_else(|| Subject::group(group).fault(Code::InvalidGroupId))
}

pub fn check_topic(topic: &str) -> Reading<()> {
    let legal = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    let possible = (1..=LONGEST_TOPIC).contains(&topic.len()) && topic.bytes().all(legal);
    possible
        .then_some(())
        .ok_or_else(|| Subject::topic(topic).fault(Code::InvalidTopicException))
}

pub fn check_partition(partition: &TopicPartition) -> Reading<()> {
    check_topic(&partition.topic)?;
    let unknown = || {
        Subject::CLUSTER
            .on(partition)
            .fault(Code::UnknownTopicOrPartition)
    };
    (partition.partition >= 0).then_some(()).ok_or_else(unknown)
}

/// A reading for each name, though `ask` sees only those that pass `check`, and each of them once.
pub async fn ask_once_each<'a, N: Eq + Hash, T: Clone>(
    names: &'a [N],
    check: impl Fn(&N) -> Reading<()>,
    ask: impl AsyncFnOnce(&[&'a N]) -> Vec<Reading<T>>,
) -> Vec<Reading<T>> {
    let (mut distinct, mut places) = (Vec::new(), HashMap::new());
    let mut place = |name: &'a N| {
        *places.entry(name).or_insert_with(|| {
            distinct.push(name);
            distinct.len() - 1
        })
    };
    let places: Vec<Reading<usize>> = names
        .iter()
        .map(|name| check(name).map(|()| place(name)))
        .collect();
    let answers = if distinct.is_empty() {
        Vec::new()
    } else {
        ask(&distinct).await
    };
    if answers.len() == names.len() {
        return answers;
    }
    let missing = || Err(Subject::CLUSTER.fault(Error::Malformed));
    places
        .into_iter()
        .map(|place| answers.get(place?).cloned().unwrap_or_else(missing))
        .collect()
}
