//! Questions to the controller and to single brokers.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_log_dirs_request::DescribableLogDirTopic;
use kafka_protocol::messages::describe_log_dirs_response::DescribeLogDirsResult;
use kafka_protocol::messages::describe_producers_request::TopicRequest;
use kafka_protocol::messages::describe_producers_response::ProducerState;
use kafka_protocol::messages::describe_transactions_response::TransactionState;
use kafka_protocol::messages::{
    ApiKey, ApiVersionsRequest, ConsumerGroupDescribeRequest, DescribeAclsRequest, DescribeClusterRequest,
    DescribeConfigsRequest, DescribeLogDirsRequest, DescribeProducersRequest, DescribeTransactionsRequest, GroupId,
    ListGroupsRequest, ListPartitionReassignmentsRequest, ListTransactionsRequest, TransactionalId,
};

use super::super::client::Client;
use super::changes::{BROKER_RESOURCE, sole};
use super::wire::Wire;
use super::{accepted, by_topic, left_out, reading, text};
use crate::cluster::admin::{AdminReader, AdminRequest};
use crate::cluster::deadline::Deadline;
use crate::cluster::{WriteFault, Written, only};
use crate::model::admin::{LogFolder, OpenTransaction, RunningMove, RunningTransaction};
use crate::model::partition::TopicPartition;
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::time::Timestamp;
use crate::model::topic::{Setting, Settings};

const DESCRIBE_CLUSTER: &str = "DESCRIBE on the cluster";
const DESCRIBE_TRANSACTIONS: &str = "DESCRIBE on transactional ids";
const LOADING_PAUSE: Duration = Duration::from_millis(100);
const SET_ON_BROKER: i8 = 2;
const UNFINISHED_STATES: [&str; 4] = ["Ongoing", "PrepareCommit", "PrepareAbort", "PrepareEpochFence"];

impl Client {
    pub(super) fn ask_each<T: Send + 'static>(
        &self,
        brokers: &[i32],
        within: Duration,
        talk: impl Fn(&mut Wire, i32) -> Written<T> + Send + Sync + 'static,
    ) -> Vec<Reading<T>> {
        self.talk_to_each(brokers, Deadline::after(within), talk).into_iter().map(reading).collect()
    }
}

impl AdminReader for Client {
    fn reassignments(&self, within: Duration) -> Reading<BTreeMap<TopicPartition, RunningMove>> {
        reading(self.talk_to_controller(true, Deadline::after(within), |wire| {
            let request = ListPartitionReassignmentsRequest::default().with_timeout_ms(wire.timeout_ms());
            let answer = wire.ask(&request.with_topics(None))?;
            accepted(answer.error_code, answer.error_message.as_ref(), DESCRIBE_CLUSTER)?;
            let mut running = BTreeMap::new();
            for topic in &answer.topics {
                for row in &topic.partitions {
                    let staying = row.replicas.iter().filter(|broker| !row.removing_replicas.contains(broker));
                    let (target, adding) =
                        (staying.map(|id| id.0).collect(), row.adding_replicas.iter().map(|id| id.0).collect());
                    let id = TopicPartition::new(topic.name.as_str(), row.partition_index);
                    running.insert(id, RunningMove { target, adding });
                }
            }
            Ok(running)
        }))
    }

    fn log_folders(
        &self,
        brokers: &[i32],
        sizes_of: &[TopicPartition],
        within: Duration,
    ) -> Vec<Reading<Vec<LogFolder>>> {
        let topics = by_topic(sizes_of.iter().map(|id| (id, id.partition))).into_iter();
        let topics =
            topics.map(|(name, rows)| DescribableLogDirTopic::default().with_topic(name).with_partitions(rows));
        let request = DescribeLogDirsRequest::default().with_topics(Some(topics.collect()));
        self.ask_each(brokers, within, move |wire, _| {
            let answer = wire.ask(&request)?;
            accepted(answer.error_code, None, DESCRIBE_CLUSTER)?;
            // Older brokers have no error code here, and refuse by listing nothing.
            if answer.results.is_empty() {
                let detail = format!("the broker lists no log folder, which needs {DESCRIBE_CLUSTER}");
                return Err(WriteFault::Rejected(Fault::new(FaultKind::Denied, detail)));
            }
            Ok(answer.results.iter().map(log_folder).collect())
        })
    }

    fn broker_settings(&self, brokers: &[i32], within: Duration) -> Vec<Reading<Settings>> {
        self.ask_each(brokers, within, |wire, broker| {
            let resource = DescribeConfigsResource::default()
                .with_resource_type(BROKER_RESOURCE)
                .with_resource_name(text(&broker.to_string()))
                .with_configuration_keys(None);
            let request = DescribeConfigsRequest::default().with_resources(vec![resource]);
            let answer = sole(wire.ask(&request)?.results, "its settings")?;
            accepted(answer.error_code, answer.error_message.as_ref(), "DESCRIBE_CONFIGS on the cluster")?;
            let settings = answer.configs.iter().map(|entry| {
                let value = entry.value.as_ref().map(ToString::to_string);
                (entry.name.to_string(), Setting { value, overridden: entry.config_source == SET_ON_BROKER })
            });
            Ok(settings.collect())
        })
    }

    fn groups_on(&self, brokers: &[i32], within: Duration) -> Vec<Reading<Vec<String>>> {
        self.ask_each(brokers, within, |wire, _| {
            let mut answer = wire.ask(&ListGroupsRequest::default())?;
            // For a moment after it has taken over another broker's groups. The deadline ends this.
            while answer.error_code == ResponseError::CoordinatorLoadInProgress.code() {
                std::thread::sleep(LOADING_PAUSE);
                answer = wire.ask(&ListGroupsRequest::default())?;
            }
            accepted(answer.error_code, None, DESCRIBE_CLUSTER)?;
            Ok(answer.groups.iter().map(|group| group.group_id.to_string()).collect())
        })
    }

    fn lists_every_group(&self, within: Duration) -> Reading<bool> {
        const DESCRIBE: i32 = 1 << 8;
        reading(self.talk_to_controller(true, Deadline::after(within), |wire| {
            let answer =
                wire.ask(&DescribeClusterRequest::default().with_include_cluster_authorized_operations(true))?;
            accepted(answer.error_code, answer.error_message.as_ref(), DESCRIBE_CLUSTER)?;
            Ok(answer.cluster_authorized_operations & DESCRIBE != 0)
        }))
    }

    fn groups_are_served(&self, leaders: &[Option<i32>], within: Duration) -> Reading<()> {
        self.coordinators_serve(leaders, within)
    }

    fn group_epoch(&self, group: &str, coordinator: i32, within: Duration) -> Reading<i32> {
        let request = ConsumerGroupDescribeRequest::default().with_group_ids(vec![GroupId(text(group))]);
        only(self.ask_each(&[coordinator], within, move |wire, _| {
            let answer = sole(wire.ask(&request)?.groups, "the group")?;
            accepted(answer.error_code, answer.error_message.as_ref(), "DESCRIBE on the group")?;
            Ok(answer.group_epoch)
        }))
    }

    fn open_transactions(&self, led: &[(TopicPartition, i32)], within: Duration) -> Vec<Reading<Vec<OpenTransaction>>> {
        let (leaders, asked) = (Vec::from_iter(led.iter().map(|row| row.1).collect::<BTreeSet<_>>()), led.to_vec());
        let answers = self.ask_each(&leaders, within, move |wire, broker| {
            let own = asked.iter().filter(|(_, leader)| *leader == broker).map(|(id, _)| (id, id.partition));
            let topics = by_topic(own).into_iter();
            let topics =
                topics.map(|(name, rows)| TopicRequest::default().with_name(name).with_partition_indexes(rows));
            let mut found = HashMap::new();
            for topic in wire.ask(&DescribeProducersRequest::default().with_topics(topics.collect()))?.topics {
                for row in &topic.partitions {
                    let open = reading(accepted(row.error_code, row.error_message.as_ref(), "READ on the topic"))
                        .map(|()| row.active_producers.iter().filter_map(open_transaction).collect());
                    found.insert(TopicPartition::new(topic.name.as_str(), row.partition_index), open);
                }
            }
            Ok(found)
        });
        let answers: BTreeMap<_, _> = leaders.iter().zip(answers).collect();
        let answer = |(id, leader): &(TopicPartition, i32)| {
            let found = answers[leader].as_ref().map_err(Fault::clone)?;
            found.get(id).cloned().unwrap_or_else(|| Err(left_out(id)))
        };
        led.iter().map(answer).collect()
    }

    fn running_transactions(&self, brokers: &[i32], within: Duration) -> Vec<Reading<Vec<RunningTransaction>>> {
        self.ask_each(brokers, within, |wire, _| {
            let request = ListTransactionsRequest::default().with_state_filters(UNFINISHED_STATES.map(text).into());
            let listed = wire.ask(&request)?;
            accepted(listed.error_code, None, DESCRIBE_TRANSACTIONS)?;
            let ids = listed.transaction_states.into_iter().map(|state| state.transactional_id).collect();
            let described = wire.ask(&DescribeTransactionsRequest::default().with_transactional_ids(ids))?;
            let mut running = Vec::new();
            for state in &described.transaction_states {
                accepted(state.error_code, None, DESCRIBE_TRANSACTIONS)?;
                running.extend(running_transaction(state));
            }
            Ok(running)
        })
    }

    /// Kafka has no request for this. Ids that match the same ACLs fare alike, so one of each sort is tried.
    fn lists_every_transaction(&self, within: Duration) -> Reading<bool> {
        const ANY: i8 = 1;
        const LITERAL: i8 = 3;
        const TRANSACTIONAL_ID: i8 = 5;
        reading(self.talk_to_controller(true, Deadline::after(within), |wire| {
            let unused = format!("lagbook-{:016x}", fastrand::u64(..));
            if !may_describe(wire, [unused.clone()])? {
                return Ok(false);
            }
            let request = DescribeAclsRequest::default()
                .with_resource_type_filter(TRANSACTIONAL_ID)
                .with_resource_name_filter(None)
                .with_pattern_type_filter(ANY)
                .with_principal_filter(None)
                .with_host_filter(None)
                .with_operation(ANY)
                .with_permission_type(ANY);
            let acls = wire.ask(&request)?;
            if acls.error_code == ResponseError::SecurityDisabled.code() {
                return Ok(true);
            }
            accepted(acls.error_code, acls.error_message.as_ref(), DESCRIBE_CLUSTER)?;
            let ids = acls.resources.iter().map(|resource| match resource.pattern_type {
                LITERAL => resource.resource_name.to_string(),
                _ => format!("{}{unused}", resource.resource_name),
            });
            may_describe(wire, ids)
        }))
    }

    fn caps_min_in_sync(&self, brokers: &[i32], within: Duration) -> Vec<Reading<bool>> {
        /// It came with Kafka 3.7, as the cap did.
        const FETCH_VERSION: i16 = 16;
        self.ask_each(brokers, within, |wire, _| {
            let answer = wire.ask_up_to(0, &ApiVersionsRequest::default())?;
            accepted(answer.error_code, None, DESCRIBE_CLUSTER)?;
            Ok(answer
                .api_keys
                .iter()
                .any(|api| api.api_key == ApiKey::Fetch as i16 && api.max_version >= FETCH_VERSION))
        })
    }

    fn topics_on(&self, brokers: &[i32], within: Duration) -> Vec<Reading<BTreeSet<String>>> {
        self.ask_each(brokers, within, |wire, _| {
            let answer = wire.ask(&DescribeLogDirsRequest::default().with_topics(None))?;
            accepted(answer.error_code, None, DESCRIBE_CLUSTER)?;
            Ok(answer.results.iter().flat_map(|folder| &folder.topics).map(|topic| topic.name.to_string()).collect())
        })
    }

    fn validate(&self, request: &AdminRequest, within: Duration) -> Reading<()> {
        reading(self.administer(request, true, Deadline::after(within))).map(drop)
    }
}

fn log_folder(folder: &DescribeLogDirsResult) -> LogFolder {
    let sizes = folder.topics.iter().flat_map(|topic| {
        // A future log is a copy on its way from another of the broker's folders.
        topic.partitions.iter().filter(|row| !row.is_future_key).filter_map(|row| {
            Some((TopicPartition::new(topic.name.as_str(), row.partition_index), row.partition_size.try_into().ok()?))
        })
    });
    LogFolder {
        path: folder.log_dir.to_string(),
        failed: folder.error_code != 0,
        free_bytes: folder.usable_bytes.try_into().ok(),
        sizes: sizes.collect(),
    }
}

fn open_transaction(producer: &ProducerState) -> Option<OpenTransaction> {
    (producer.current_txn_start_offset >= 0).then(|| OpenTransaction {
        producer_id: producer.producer_id.0,
        first_offset: producer.current_txn_start_offset,
    })
}

/// It may have ended since it was listed.
fn running_transaction(state: &TransactionState) -> Option<RunningTransaction> {
    let partitions = state.topics.iter().flat_map(|topic| {
        topic.partitions.iter().map(|partition| TopicPartition::new(topic.topic.as_str(), *partition))
    });
    let began = state.transaction_start_time_ms;
    UNFINISHED_STATES.contains(&state.transaction_state.as_str()).then(|| RunningTransaction {
        id: state.transactional_id.to_string(),
        producer_id: state.producer_id.0,
        began: Timestamp::from_timestamp_millis(began).filter(|_| began >= 0),
        timeout: Duration::from_millis(state.transaction_timeout_ms.try_into().unwrap_or(0)),
        partitions: partitions.collect(),
    })
}

/// Any broker will do: it checks the ACLs before it looks for the transaction.
fn may_describe(wire: &mut Wire, ids: impl IntoIterator<Item = String>) -> Written<bool> {
    let ids = ids.into_iter().map(|id| TransactionalId(text(&id))).collect();
    let answer = wire.ask(&DescribeTransactionsRequest::default().with_transactional_ids(ids))?;
    let denied = ResponseError::TransactionalIdAuthorizationFailed.code();
    Ok(answer.transaction_states.iter().all(|state| state.error_code != denied))
}
