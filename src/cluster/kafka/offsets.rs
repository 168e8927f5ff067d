//! Log starts, log ends and offsets by time.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use super::client::{Client, Failed, Outcome};
use super::faults::Subject;
use super::ffi::{Answer, Code, Request, Row};
use super::groups::PARTITIONS_PER_REQUEST;
use super::handle::lock;
use crate::cluster::deadline::Deadline;
use crate::cluster::{OffsetAt, OffsetQuery};
use crate::model::partition::TopicPartition;
use crate::model::reading::{FaultKind, Reading};
use crate::model::time::Timestamp;

const END: i64 = -1;
const START: i64 = -2;
/// The waits before each further round for partitions whose leader was changing.
const PAUSES_MS: [u64; 5] = [0, 100, 200, 400, 800];

type Query = (TopicPartition, OffsetQuery);
type Found = Reading<Option<OffsetAt>>;

impl Client {
    pub fn offsets(&self, queries: &[Query], deadline: Deadline) -> Vec<Found> {
        let mut found: HashMap<&Query, Found> = HashMap::new();
        let (stable, others): (Vec<&Query>, Vec<&Query>) =
            queries.iter().partition(|(_, query)| *query == OffsetQuery::StableEnd);
        // A silent broker must leave time for the stable ends on the others.
        let first = if stable.is_empty() { deadline } else { deadline.at_most(deadline.left() * 3 / 4) };
        self.find_with_retries(others, first, &mut found);
        let lost: HashMap<&TopicPartition, Found> = (found.iter())
            .filter(|((_, query), answer)| *query == OffsetQuery::End && answer.is_err())
            .map(|((partition, _), answer)| (partition, answer.clone()))
            .collect();
        let (hopeless, stable): (Vec<&Query>, _) = stable.into_iter().partition(|it| lost.contains_key(&it.0));
        found.extend(hopeless.into_iter().map(|query| (query, lost[&query.0].clone())));
        self.find_with_retries(stable, deadline, &mut found);
        let unanswered = |query: &Query| Err(Subject::CLUSTER.on(&query.0).unanswered());
        queries.iter().map(|query| found.get(query).cloned().unwrap_or_else(|| unanswered(query))).collect()
    }

    fn find_with_retries<'q>(
        &self,
        queries: Vec<&'q Query>,
        deadline: Deadline,
        found: &mut HashMap<&'q Query, Found>,
    ) {
        let mut open = self.find(&queries, &HashMap::new(), deadline, found);
        for pause in PAUSES_MS.map(Duration::from_millis) {
            if open.is_empty() || deadline.left() <= pause + Duration::from_millis(100) {
                return;
            }
            std::thread::sleep(pause);
            self.start_afresh();
            open.keys().for_each(|(partition, _)| drop(lock(&self.leaders).remove(&partition.topic)));
            open = self.find(&open.keys().copied().collect::<Vec<_>>(), &open, deadline, found);
        }
    }

    /// One round. It gives the queries that are worth another, each with its leader if that one was unreachable.
    fn find<'q>(
        &self,
        queries: &[&'q Query],
        unreachable: &HashMap<&'q Query, Option<i32>>,
        deadline: Deadline,
        found: &mut HashMap<&'q Query, Found>,
    ) -> HashMap<&'q Query, Option<i32>> {
        let partitions: Vec<&TopicPartition> = queries.iter().map(|(partition, _)| partition).collect();
        // Requests go to one leader each, so that a silent broker costs only its own partitions, and hold one kind
        // of query each, so that no partition is in one twice.
        let mut batches: BTreeMap<(i32, i64, usize), BTreeMap<&TopicPartition, &Query>> = BTreeMap::new();
        let mut times: HashMap<&TopicPartition, usize> = HashMap::new();
        let mut seen = HashSet::new();
        for (&query, leader) in queries.iter().zip(self.leaders_of(&partitions, deadline)) {
            let (partition, wanted) = (&query.0, wire_value(query.1));
            match leader {
                Err(fault) => drop(found.insert(query, Err(fault))),
                Ok(leader) if unreachable.get(query) == Some(&Some(leader)) => {}
                Ok(_) if !seen.insert(query) => {}
                Ok(leader) => {
                    let turn =
                        if wanted < 0 { 0 } else { *times.entry(partition).and_modify(|n| *n += 1).or_default() };
                    batches.entry((leader, wanted.min(0), turn)).or_default().insert(partition, query);
                }
            }
        }
        let mut chunks: Vec<(i32, Vec<&Query>)> = Vec::new();
        for ((leader, ..), batch) in batches {
            let batch: Vec<&Query> = batch.into_values().collect();
            chunks.extend(batch.chunks(PARTITIONS_PER_REQUEST).map(|chunk| (leader, chunk.to_vec())));
        }
        let requests: Vec<Request> = chunks.iter().map(|(leader, chunk)| request(*leader, chunk)).collect();
        let mut again = HashMap::new();
        for ((leader, chunk), outcome) in chunks.into_iter().zip(self.ask(&requests, deadline)) {
            let silent = matches!(outcome, Err(Failed::Silent(_)));
            for (query, answer) in chunk.iter().zip(read(&chunk, outcome)) {
                if answer.as_ref().is_err_and(|fault| may_pass(fault.kind)) {
                    again.insert(*query, silent.then_some(leader));
                }
                found.insert(query, answer);
            }
        }
        again
    }
}

/// A leader that was described a moment ago and does not know the partition may still be taking it up.
fn may_pass(kind: FaultKind) -> bool {
    matches!(kind, FaultKind::NoLeader | FaultKind::NotFound | FaultKind::Unreachable | FaultKind::Timeout)
}

fn wire_value(query: OffsetQuery) -> i64 {
    match query {
        OffsetQuery::Start => START,
        OffsetQuery::End | OffsetQuery::StableEnd => END,
        OffsetQuery::Time(time) => time.timestamp_millis().max(0),
    }
}

fn request(leader: i32, chunk: &[&Query]) -> Request {
    let queries = chunk.iter().map(|(partition, query)| (partition.clone(), wire_value(*query))).collect();
    let committed_only = chunk.iter().any(|(_, query)| *query == OffsetQuery::StableEnd);
    Request::Offsets { leader, queries, committed_only }
}

fn read(chunk: &[&Query], outcome: Outcome) -> Vec<Found> {
    let rows: HashMap<&TopicPartition, &Row> = match &outcome {
        Ok(Answer::Rows(rows)) => rows.iter().map(|row| (&row.partition, row)).collect(),
        _ => HashMap::new(),
    };
    let answer = |(partition, query): &&Query| {
        let subject = Subject::CLUSTER.on(partition);
        outcome.as_ref().map_err(|failed| subject.failed(failed))?;
        let by_time = matches!(query, OffsetQuery::Time(_));
        match rows.get(partition).ok_or_else(|| subject.unanswered())? {
            Row { error: Some(error), .. } => Err(subject.fault(*error)),
            Row { offset: -1, .. } if by_time => Ok(None),
            // librdkafka drops the error of a broker's failed request, and leaves -1001.
            Row { offset: ..0, .. } => Err(subject.fault(Code::BrokerTransportFailure)),
            Row { offset, time, .. } => {
                let time = Timestamp::from_timestamp_millis(*time).filter(|_| by_time && *time >= 0);
                Ok(Some(OffsetAt { offset: *offset, time }))
            }
        }
    };
    chunk.iter().map(answer).collect()
}
