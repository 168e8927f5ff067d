//! The cluster, its topics and their leaders.

use std::collections::{BTreeSet, HashMap};

use super::client::Client;
use super::faults::Subject;
use super::ffi::{Answer, Code, OfTopic, Request, Rights};
use super::handle::lock;
use super::names::check_topic;
use crate::cluster::deadline::Deadline;
use crate::model::cluster::ClusterInfo;
use crate::model::partition::TopicPartition;
use crate::model::reading::Reading;
use crate::model::topic::{Settings, TopicInfo};

const TOPICS_PER_REQUEST: usize = 500;

impl Client {
    pub fn cluster(&self, deadline: Deadline) -> Reading<ClusterInfo> {
        let outcome = self.ask_one(Request::Cluster, deadline);
        let Answer::Cluster(mut info) = outcome.map_err(|failed| Subject::CLUSTER.failed(&failed))? else {
            return Err(Subject::CLUSTER.unanswered());
        };
        info.brokers.sort_by_key(|broker| broker.id);
        lock(&self.brokers).clone_from(&info.brokers);
        Ok(info)
    }

    pub fn list_topics(&self, deadline: Deadline) -> Reading<Vec<String>> {
        // This finds a handle that works, or the reason why none does; the call below could only time out.
        self.cluster(deadline)?;
        let names = self.handle()?.native().topic_names(deadline.left());
        let mut names = names.inspect_err(|_| self.start_afresh()).map_err(|error| Subject::CLUSTER.fault(error))?;
        names.sort();
        Ok(names)
    }

    pub fn topics(&self, topics: &[String], rights: bool, deadline: Deadline) -> Vec<Reading<(TopicInfo, Rights)>> {
        let rows = |answer| if let Answer::Topics(rows) = answer { rows } else { Vec::new() };
        let mut answers =
            self.ask_each_topic(topics, "DESCRIBE", |topics| Request::Topics { topics, rights }, rows, deadline);
        let mut leaders = lock(&self.leaders);
        for (topic, answer) in topics.iter().zip(&mut answers) {
            let Ok((info, _)) = answer else {
                leaders.remove(topic);
                continue;
            };
            info.partitions.sort_by_key(|partition| partition.partition);
            leaders.insert(topic.clone(), info.partitions.iter().map(|it| (it.partition, it.leader)).collect());
        }
        answers
    }

    pub fn topic_settings(&self, topics: &[String], deadline: Deadline) -> Vec<Reading<Settings>> {
        let rows = |answer| if let Answer::Settings(rows) = answer { rows } else { Vec::new() };
        self.ask_each_topic(topics, "DESCRIBE_CONFIGS", |topics| Request::Settings { topics }, rows, deadline)
    }

    /// The leader of each partition. Topics are described again only where the last description names none.
    pub fn leaders_of(&self, partitions: &[&TopicPartition], deadline: Deadline) -> Vec<Reading<i32>> {
        let known = |partition: &TopicPartition| {
            lock(&self.leaders).get(&partition.topic).and_then(|leaders| leaders.get(&partition.partition).copied())
        };
        let unsure: BTreeSet<&String> =
            partitions.iter().filter(|it| known(it).flatten().is_none()).map(|it| &it.topic).collect();
        let unsure: Vec<String> = unsure.into_iter().cloned().collect();
        let described: HashMap<_, _> = unsure.iter().zip(self.topics(&unsure, false, deadline)).collect();
        let leader = |partition: &&TopicPartition| {
            let leader = match described.get(&partition.topic) {
                Some(Err(fault)) => return Err(fault.clone()),
                _ => known(partition).ok_or(Code::UnknownPartition),
            };
            let leader = leader.and_then(|leader| leader.ok_or(Code::LeaderNotAvailable));
            leader.map_err(|error| Subject::CLUSTER.on(partition).fault(error))
        };
        partitions.iter().map(leader).collect()
    }

    fn ask_each_topic<T: Clone>(
        &self,
        topics: &[String],
        operation: &'static str,
        request: impl Fn(Vec<String>) -> Request,
        rows: impl Fn(Answer) -> Vec<OfTopic<T>>,
        deadline: Deadline,
    ) -> Vec<Reading<T>> {
        let distinct: BTreeSet<&String> = topics.iter().filter(|topic| check_topic(topic).is_ok()).collect();
        let distinct: Vec<String> = distinct.into_iter().cloned().collect();
        let requests: Vec<Request> = distinct.chunks(TOPICS_PER_REQUEST).map(|chunk| request(chunk.to_vec())).collect();
        let mut found = HashMap::new();
        for (chunk, outcome) in distinct.chunks(TOPICS_PER_REQUEST).zip(self.ask(&requests, deadline)) {
            match outcome {
                Ok(answer) => found.extend(rows(answer).into_iter().map(|(topic, row)| {
                    let row = row.map_err(|error| Subject::topic(&topic).needing(operation).fault(error));
                    (topic, row)
                })),
                Err(failed) => {
                    found.extend(chunk.iter().map(|it| (it.clone(), Err(Subject::topic(it).failed(&failed)))))
                }
            }
        }
        let answer = |topic: &String| {
            check_topic(topic)?;
            found.get(topic).cloned().unwrap_or_else(|| Err(Subject::topic(topic).unanswered()))
        };
        topics.iter().map(answer).collect()
    }
}
