//! Questions to the controller and to single brokers.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use kafka_protocol::messages::describe_log_dirs_request::DescribableLogDirTopic;
use kafka_protocol::messages::describe_log_dirs_response::DescribeLogDirsResult;
use kafka_protocol::messages::describe_producers_request::TopicRequest;
use kafka_protocol::messages::describe_producers_response::ProducerState;
use kafka_protocol::messages::{
    ApiKey, ConsumerGroupDescribeRequest, DescribeLogDirsRequest, DescribeProducersRequest,
    ListPartitionReassignmentsRequest,
};

use super::{BROKER_RESOURCE, leaders, quorum, quotas, sole, timeout_ms, transactions};
use crate::cluster::admin::{AdminReader, AdminRequest};
use crate::cluster::deadline::Deadline;
use crate::cluster::kafka::client::{Channel, Client, Target, by_topic};
use crate::cluster::kafka::errors::{Error, Outcome, Subject, check, check_with};
use crate::cluster::kafka::groups::group_id;
use crate::cluster::kafka::topics::{settings, settings_request};
use crate::cluster::{WriteFault, only};
use crate::model::admin::{
    LogFolder, OpenTransaction, Quorum, RunningMove, RunningTransaction, whole_setting,
};
use crate::model::group::ShareOffsets;
use crate::model::partition::TopicPartition;
use crate::model::quota::{FetchQuota, Quotas};
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::time::Timestamp;
use crate::model::topic::Settings;

const SET_ON_BROKER: i8 = 2;

impl Client {
    fn ask_each<T>(
        &self,
        brokers: &[i32],
        subject: Subject,
        within: Duration,
        ask: impl AsyncFn(&Channel, i32) -> Outcome<T>,
    ) -> Vec<Reading<T>> {
        self.block_on(self.ask_brokers(brokers, subject, Deadline::after(within), ask))
    }
}

impl AdminReader for Client {
    fn reassignments(&self, within: Duration) -> Reading<BTreeMap<TopicPartition, RunningMove>> {
        let deadline = Deadline::after(within);
        let ask = async |channel: &Channel| {
            let request =
                ListPartitionReassignmentsRequest::default().with_timeout_ms(timeout_ms(deadline));
            let answer = channel.ask(request.with_topics(None)).await?;
            check_with(answer.error_code, answer.error_message.as_ref()).map(|()| answer.topics)
        };
        let topics = self
            .block_on(self.ask(Target::Controller, deadline, ask))
            .map_err(|it| Subject::CLUSTER.fault(it))?;
        let mut running = BTreeMap::new();
        for topic in &topics {
            for row in &topic.partitions {
                let staying = row
                    .replicas
                    .iter()
                    .filter(|broker| !row.removing_replicas.contains(broker));
                let (target, adding) = (
                    staying.map(|id| id.0).collect(),
                    row.adding_replicas.iter().map(|id| id.0).collect(),
                );
                let id = TopicPartition::new(topic.name.as_str(), row.partition_index);
                running.insert(id, RunningMove { target, adding });
            }
        }
        Ok(running)
    }

    fn log_folders(
        &self,
        brokers: &[i32],
        sizes_of: &[TopicPartition],
        within: Duration,
    ) -> Vec<Reading<Vec<LogFolder>>> {
        let topics = by_topic(sizes_of.iter().map(|id| (id, id.partition))).map(|(name, rows)| {
            DescribableLogDirTopic::default()
                .with_topic(name)
                .with_partitions(rows)
        });
        let request = DescribeLogDirsRequest::default().with_topics(Some(topics.collect()));
        self.ask_each(brokers, Subject::CLUSTER, within, async |channel, _| {
            Ok(log_dirs(channel, request.clone())
                .await?
                .iter()
                .map(log_folder)
                .collect())
        })
    }

    fn whole_log_folders(&self, brokers: &[i32], within: Duration) -> Vec<Reading<Vec<LogFolder>>> {
        self.ask_each(brokers, Subject::CLUSTER, within, async |channel, _| {
            let request = DescribeLogDirsRequest::default().with_topics(None);
            let folders = log_dirs(channel, request).await?;
            Ok(folders.iter().map(log_folder).collect())
        })
    }

    fn broker_settings(&self, brokers: &[i32], within: Duration) -> Vec<Reading<Settings>> {
        self.ask_each(
            brokers,
            Subject::CLUSTER.needing("DESCRIBE_CONFIGS"),
            within,
            async |channel, broker| {
                let answer = sole(
                    channel
                        .ask(settings_request(BROKER_RESOURCE, &[&broker.to_string()]))
                        .await?
                        .results,
                )?;
                check_with(answer.error_code, answer.error_message.as_ref())
                    .map(|()| settings(&answer, SET_ON_BROKER))
            },
        )
    }

    fn groups_on(&self, brokers: &[i32], within: Duration) -> Vec<Reading<Vec<String>>> {
        let lists = self
            .block_on(self.groups_of(brokers, Deadline::after(within)))
            .into_iter();
        lists
            .map(|list| Ok(list?.into_iter().map(|listing| listing.group).collect()))
            .collect()
    }

    fn lists_every_group(&self, within: Duration) -> Reading<bool> {
        const DESCRIBE: i32 = 8;
        let untold = || {
            Fault::new(
                FaultKind::Unsupported,
                "the brokers do not tell an account's rights on the cluster",
            )
        };
        Ok(self
            .block_on(self.rights_on_cluster(Deadline::after(within)))?
            .ok_or_else(untold)?
            .allow(DESCRIBE))
    }

    fn groups_are_served(&self, leaders: &[Option<i32>], within: Duration) -> Reading<()> {
        self.block_on(self.coordinators_serve(leaders, Deadline::after(within)))
    }

    fn group_epoch(&self, group: &str, coordinator: i32, within: Duration) -> Reading<i32> {
        let request = ConsumerGroupDescribeRequest::default().with_group_ids(vec![group_id(group)]);
        // A coordinator that has moved is not waited for: the caller's next sample finds the new
        // one.
        let ask = async |channel: &Channel, _| sole(channel.ask(request.clone()).await?.groups);
        let answer = only(self.ask_each(&[coordinator], Subject::group(group), within, ask))?;
        check(answer.error_code)
            .map(|()| answer.group_epoch)
            .map_err(|error| Subject::group(group).fault(error))
    }

    fn share_offsets(&self, groups: &[String], within: Duration) -> Vec<Reading<ShareOffsets>> {
        self.block_on(self.share_offsets_of(groups, Deadline::after(within)))
    }

    fn quotas(&self, within: Duration) -> Reading<Quotas> {
        self.block_on(self.ask(Target::Any, Deadline::after(within), quotas::all))
            .map_err(|error| Subject::CLUSTER.needing("DESCRIBE_CONFIGS").fault(error))
    }

    fn fetch_quotas(&self, within: Duration) -> Reading<Vec<FetchQuota>> {
        self.block_on(self.ask(Target::Any, Deadline::after(within), quotas::on_fetching))
            .map_err(|error| Subject::CLUSTER.needing("DESCRIBE_CONFIGS").fault(error))
    }

    fn controller_time(&self, within: Duration) -> Reading<Timestamp> {
        self.block_on(self.ask(Target::Any, Deadline::after(within), quorum::leader_time))
            .map_err(|error| Subject::CLUSTER.fault(error))
    }

    fn quorum(&self, within: Duration) -> Reading<Option<Quorum>> {
        self.block_on(self.ask(Target::Any, Deadline::after(within), quorum::describe))
            .map_err(|error| Subject::CLUSTER.fault(error))
    }

    fn leader_epochs(&self, partitions: &[TopicPartition], within: Duration) -> Vec<Reading<i32>> {
        self.block_on(leaders::epochs(self, partitions, Deadline::after(within)))
    }

    fn min_in_sync(&self, topics: &[String], within: Duration) -> Vec<Reading<Option<usize>>> {
        const KEY: &str = "min.insync.replicas";
        let minimum = |settings: Settings| usize::try_from(whole_setting(&settings, KEY)?).ok();
        let answers =
            self.block_on(self.topic_settings(topics, Some(KEY), Deadline::after(within)));
        answers.into_iter().map(|it| it.map(minimum)).collect()
    }

    fn open_transactions(
        &self,
        led: &[(TopicPartition, i32)],
        within: Duration,
    ) -> Vec<Reading<Vec<OpenTransaction>>> {
        let leaders = Vec::from_iter(led.iter().map(|row| row.1).collect::<BTreeSet<_>>());
        let answers = self.ask_each(
            &leaders,
            Subject::CLUSTER,
            within,
            async |channel, broker| {
                let own = led
                    .iter()
                    .filter(|(_, leader)| *leader == broker)
                    .map(|(id, _)| (id, id.partition));
                let topics = by_topic(own).map(|(name, rows)| {
                    TopicRequest::default()
                        .with_name(name)
                        .with_partition_indexes(rows)
                });
                let mut found = HashMap::new();
                for topic in channel
                    .ask(DescribeProducersRequest::default().with_topics(topics.collect()))
                    .await?
                    .topics
                {
                    for row in &topic.partitions {
                        let open = check(row.error_code).map(|()| {
                            row.active_producers
                                .iter()
                                .filter_map(open_transaction)
                                .collect::<Vec<_>>()
                        });
                        found.insert(
                            TopicPartition::new(topic.name.as_str(), row.partition_index),
                            open,
                        );
                    }
                }
                Ok(found)
            },
        );
        let answers: BTreeMap<_, _> = leaders.iter().zip(answers).collect();
        let answer = |(id, leader): &(TopicPartition, i32)| {
            let found = answers[leader]
                .as_ref()
                .map_err(Fault::clone)?
                .get(id)
                .cloned();
            found
                .unwrap_or(Err(Error::Malformed))
                .map_err(|error| Subject::CLUSTER.on(id).needing("READ").fault(error))
        };
        led.iter().map(answer).collect()
    }

    fn running_transactions(
        &self,
        brokers: &[i32],
        within: Duration,
    ) -> Vec<Reading<Vec<RunningTransaction>>> {
        self.ask_each(brokers, Subject::CLUSTER, within, async |channel, _| {
            transactions::running(channel).await
        })
    }

    fn lists_every_transaction(&self, within: Duration) -> Reading<bool> {
        let asked = self.ask(
            Target::Any,
            Deadline::after(within),
            transactions::may_describe_all,
        );
        self.block_on(asked)
            .map_err(|error| Subject::CLUSTER.fault(error))
    }

    fn caps_min_in_sync(&self, brokers: &[i32], within: Duration) -> Vec<Reading<bool>> {
        /// It came with Kafka 3.7, as the cap did.
        const FETCH_VERSION: i16 = 16;
        self.ask_each(brokers, Subject::CLUSTER, within, async |channel, _| {
            Ok(channel.offers(ApiKey::Fetch, FETCH_VERSION))
        })
    }

    fn topics_on(&self, brokers: &[i32], within: Duration) -> Vec<Reading<BTreeSet<String>>> {
        self.ask_each(brokers, Subject::CLUSTER, within, async |channel, _| {
            let folders =
                log_dirs(channel, DescribeLogDirsRequest::default().with_topics(None)).await?;
            Ok(folders
                .iter()
                .flat_map(|folder| &folder.topics)
                .map(|topic| topic.name.to_string())
                .collect())
        })
    }

    fn validate(&self, request: &AdminRequest, within: Duration) -> Reading<()> {
        let answers = self.block_on(self.administer(request, true, Deadline::after(within)));
        answers
            .map(drop)
            .map_err(|(WriteFault::Rejected(fault) | WriteFault::Unanswered(fault))| fault)
    }
}

async fn log_dirs(
    channel: &Channel,
    request: DescribeLogDirsRequest,
) -> Outcome<Vec<DescribeLogDirsResult>> {
    let answer = channel.ask(request).await?;
    check(answer.error_code)?;
    // Older brokers have no error code here, and refuse by listing nothing.
    if answer.results.is_empty() {
        let detail = "the broker lists no log folder, which needs DESCRIBE on the cluster";
        return Err(Error::Fatal(Fault::new(FaultKind::Denied, detail)));
    }
    Ok(answer.results)
}

fn log_folder(folder: &DescribeLogDirsResult) -> LogFolder {
    let sizes = folder.topics.iter().flat_map(|topic| {
        // A future log is a copy on its way from another of the broker's folders.
        topic
            .partitions
            .iter()
            .filter(|row| !row.is_future_key)
            .filter_map(|row| {
                Some((
                    TopicPartition::new(topic.name.as_str(), row.partition_index),
                    row.partition_size.try_into().ok()?,
                ))
            })
    });
    LogFolder {
        path: folder.log_dir.to_string(),
        failed: folder.error_code != 0,
        free_bytes: folder.usable_bytes.try_into().ok(),
        total_bytes: folder.total_bytes.try_into().ok(),
        sizes: sizes.collect(),
    }
}

fn open_transaction(producer: &ProducerState) -> Option<OpenTransaction> {
    (producer.current_txn_start_offset >= 0).then_some(OpenTransaction {
        producer_id: producer.producer_id.0,
        first_offset: producer.current_txn_start_offset,
        producer_epoch: producer.producer_epoch.try_into().unwrap_or(-1),
        coordinator_epoch: producer.coordinator_epoch,
    })
}
