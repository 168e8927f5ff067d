//! The commits of many groups, or of a very large one, in one request to each coordinator.
//!
//! librdkafka sends a request for each group, and its work on an answer grows with the square of the partitions. This
//! is only a short cut: whatever it does not get cleanly is asked again through librdkafka, which names the fault.

use std::collections::{BTreeMap, HashMap};

use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;
use kafka_protocol::messages::offset_fetch_response::OffsetFetchResponseGroup;
use kafka_protocol::messages::{GroupId, OffsetFetchRequest};

use super::super::client::Client;
use super::text;
use crate::cluster::deadline::Deadline;
use crate::model::group::{Commit, Commits};
use crate::model::partition::TopicPartition;

/// Later versions give topic ids in place of names.
const LAST_WITH_NAMES: i16 = 9;
const GROUPS_PER_REQUEST: usize = 500;

impl Client {
    /// Each group comes with its likely coordinator.
    pub fn commits_in_bulk(&self, groups: &[(&String, i32)], deadline: Deadline) -> HashMap<String, Commits> {
        let mut asked: BTreeMap<i32, Vec<OffsetFetchRequestGroup>> = BTreeMap::new();
        for &(group, coordinator) in groups {
            let all_of = OffsetFetchRequestGroup::default().with_group_id(GroupId(text(group))).with_topics(None);
            asked.entry(coordinator).or_default().push(all_of);
        }
        let brokers: Vec<i32> = asked.keys().copied().collect();
        let answers = self.talk_to_each(&brokers, deadline, move |wire, broker| {
            let mut found = Vec::new();
            for groups in asked[&broker].chunks(GROUPS_PER_REQUEST) {
                let request = OffsetFetchRequest::default().with_groups(groups.to_vec());
                let answered = wire.ask_up_to(LAST_WITH_NAMES, &request)?.groups;
                found.extend(answered.iter().filter_map(|group| Some((group.group_id.to_string(), commits(group)?))));
            }
            Ok(found)
        });
        answers.into_iter().flatten().flatten().collect()
    }
}

/// `None` if any part of the answer is an error.
fn commits(group: &OffsetFetchResponseGroup) -> Option<Commits> {
    let rows = || group.topics.iter().flat_map(|topic| topic.partitions.iter().map(move |row| (topic, row)));
    let is_clean = group.error_code == 0 && rows().all(|(_, row)| row.error_code == 0);
    let commits = rows().filter(|(_, row)| row.committed_offset >= 0).map(|(topic, row)| {
        let commit = Commit {
            offset: row.committed_offset,
            metadata: row.metadata.as_deref().unwrap_or_default().to_owned(),
            leader_epoch: Some(row.committed_leader_epoch).filter(|epoch| *epoch >= 0),
        };
        (TopicPartition::new(topic.name.as_str(), row.partition_index), Ok(commit))
    });
    is_clean.then(|| commits.collect())
}
