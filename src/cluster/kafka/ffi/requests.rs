//! Admin requests.

use std::ffi::{CString, c_char, c_int};
use std::ptr::{null, without_provenance_mut};

use rdkafka::bindings as sys;

use super::{Native, Owned, c};
use crate::model::group::Commit;
use crate::model::partition::TopicPartition;

/// librdkafka's own timeout must never fire: a request that timed out while it waited for its coordinator is freed
/// twice when the coordinator comes up. Callers keep their own deadline, and then drop the instance.
const LONGEST_TIMEOUT_MS: c_int = 3_600_000;

/// No list may be empty or name an item twice. `rights` asks what the caller may do with the thing described.
#[derive(Clone)]
pub enum Request {
    Cluster,
    ConsumerGroups,
    Group {
        group: String,
        rights: bool,
    },
    Topics {
        topics: Vec<String>,
        rights: bool,
    },
    Settings {
        topics: Vec<String>,
    },
    AllCommits {
        group: String,
    },
    StableCommits {
        group: String,
        partitions: Vec<TopicPartition>,
    },
    /// Each with a time, or -1 for the end, or -2 for the start.
    Offsets {
        leader: i32,
        queries: Vec<(TopicPartition, i64)>,
        committed_only: bool,
    },
    Commit {
        group: String,
        commits: Vec<(TopicPartition, Commit)>,
    },
    RemoveCommits {
        group: String,
        partitions: Vec<TopicPartition>,
    },
}

impl Native {
    /// The answer comes as an event that carries `number`. Without a `broker`, librdkafka finds the right one.
    pub fn send(&self, request: &Request, number: usize, broker: Option<i32>) {
        let (client, queue) = (self.client, self.events);
        let mut message = [0 as c_char; 256];
        // SAFETY: each call copies its arguments, all of which live to the end of their match arm. The option
        // setters return an error object only for a value out of range, which none of these is.
        unsafe {
            let any = sys::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_ANY;
            let owned = Owned(sys::rd_kafka_AdminOptions_new(client, any), sys::rd_kafka_AdminOptions_destroy);
            let options = owned.0;
            let (buffer, size) = (message.as_mut_ptr(), message.len());
            sys::rd_kafka_AdminOptions_set_opaque(options, without_provenance_mut(number));
            sys::rd_kafka_AdminOptions_set_request_timeout(options, LONGEST_TIMEOUT_MS, buffer, size);
            if let Some(broker) = broker {
                sys::rd_kafka_AdminOptions_set_broker(options, broker, buffer, size);
            }
            if let Request::Group { rights, .. } | Request::Topics { rights, .. } = request {
                sys::rd_kafka_AdminOptions_set_include_authorized_operations(options, c_int::from(*rights));
            }
            let list_commits = |group: &str, partitions| {
                let query = sys::rd_kafka_ListConsumerGroupOffsets_new(c(group).as_ptr(), partitions);
                let mut query = Owned(query, sys::rd_kafka_ListConsumerGroupOffsets_destroy);
                sys::rd_kafka_ListConsumerGroupOffsets(client, &mut query.0, 1, options, queue);
            };
            match request {
                Request::Cluster => sys::rd_kafka_DescribeCluster(client, options, queue),
                Request::ConsumerGroups => sys::rd_kafka_ListConsumerGroups(client, options, queue),
                Request::Group { group, .. } => {
                    sys::rd_kafka_DescribeConsumerGroups(client, &mut c(group).as_ptr(), 1, options, queue);
                }
                Request::Topics { topics, .. } => {
                    let names: Vec<CString> = topics.iter().map(|topic| c(topic)).collect();
                    let mut names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
                    let topics = sys::rd_kafka_TopicCollection_of_topic_names(names.as_mut_ptr(), names.len());
                    let topics = Owned(topics, sys::rd_kafka_TopicCollection_destroy);
                    sys::rd_kafka_DescribeTopics(client, topics.0, options, queue);
                }
                Request::Settings { topics } => {
                    let kind = sys::rd_kafka_ResourceType_t::RD_KAFKA_RESOURCE_TOPIC;
                    let resource = |topic: &String| sys::rd_kafka_ConfigResource_new(kind, c(topic).as_ptr());
                    let mut resources: Vec<_> = topics.iter().map(resource).filter(|new| !new.is_null()).collect();
                    sys::rd_kafka_DescribeConfigs(client, resources.as_mut_ptr(), resources.len(), options, queue);
                    sys::rd_kafka_ConfigResource_destroy_array(resources.as_mut_ptr(), resources.len());
                }
                Request::AllCommits { group } => list_commits(group, null()),
                Request::StableCommits { group, partitions } => {
                    sys::rd_kafka_AdminOptions_set_require_stable_offsets(options, 1);
                    list_commits(group, List::of(partitions).0.0);
                }
                Request::Offsets { queries, committed_only, .. } => {
                    if *committed_only {
                        let level = sys::rd_kafka_IsolationLevel_t::RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED;
                        sys::rd_kafka_AdminOptions_set_isolation_level(options, level);
                    }
                    let mut list = List::of(&[]);
                    queries.iter().for_each(|(partition, query)| list.add(partition).offset = *query);
                    sys::rd_kafka_ListOffsets(client, list.0.0, options, queue);
                }
                Request::Commit { group, commits } => {
                    let mut list = List::of(&[]);
                    commits.iter().for_each(|(partition, commit)| list.add_commit(partition, commit));
                    let change = sys::rd_kafka_AlterConsumerGroupOffsets_new(c(group).as_ptr(), list.0.0);
                    let mut change = Owned(change, sys::rd_kafka_AlterConsumerGroupOffsets_destroy);
                    sys::rd_kafka_AlterConsumerGroupOffsets(client, &mut change.0, 1, options, queue);
                }
                Request::RemoveCommits { group, partitions } => {
                    let change =
                        sys::rd_kafka_DeleteConsumerGroupOffsets_new(c(group).as_ptr(), List::of(partitions).0.0);
                    let mut change = Owned(change, sys::rd_kafka_DeleteConsumerGroupOffsets_destroy);
                    sys::rd_kafka_DeleteConsumerGroupOffsets(client, &mut change.0, 1, options, queue);
                }
            }
        }
    }
}

struct List(Owned<sys::rd_kafka_topic_partition_list_t>);

impl List {
    fn of(partitions: &[TopicPartition]) -> Self {
        // SAFETY: it takes no pointer.
        let list = unsafe { sys::rd_kafka_topic_partition_list_new(16) };
        let mut list = Self(Owned(list, sys::rd_kafka_topic_partition_list_destroy));
        partitions.iter().for_each(|partition| _ = list.add(partition));
        list
    }

    fn add(&mut self, partition: &TopicPartition) -> &mut sys::rd_kafka_topic_partition_t {
        // SAFETY: the element stays in place until the next `add`, which the borrow rules out.
        unsafe {
            &mut *sys::rd_kafka_topic_partition_list_add(self.0.0, c(&partition.topic).as_ptr(), partition.partition)
        }
    }

    fn add_commit(&mut self, partition: &TopicPartition, commit: &Commit) {
        let (row, metadata) = (self.add(partition), commit.metadata.as_bytes());
        row.offset = commit.offset;
        // SAFETY: the list frees the metadata, so it comes from librdkafka's allocator, which aborts when out of memory.
        unsafe {
            sys::rd_kafka_topic_partition_set_leader_epoch(row, commit.leader_epoch.unwrap_or(-1));
            if !metadata.is_empty() {
                row.metadata = sys::rd_kafka_mem_malloc(std::ptr::null_mut(), metadata.len());
                row.metadata.cast::<u8>().copy_from_nonoverlapping(metadata.as_ptr(), metadata.len());
                row.metadata_size = metadata.len();
            }
        }
    }
}
