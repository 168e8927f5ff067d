//! Log starts, log ends and offsets by time.

use std::collections::{BTreeMap, HashMap};

use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::list_offsets_response::ListOffsetsPartitionResponse;
use kafka_protocol::messages::{BrokerId, ListOffsetsRequest, ListOffsetsResponse};

use super::client::{Channel, Client, Target, by_topic};
use super::errors::{Code, Error, Outcome, Subject, check};
use super::names::check_partition;
use crate::cluster::deadline::Deadline;
use crate::cluster::{OffsetAt, OffsetQuery};
use crate::model::partition::TopicPartition;
use crate::model::reading::Reading;
use crate::model::time::Timestamp;

const PARTITIONS_PER_REQUEST: usize = 5000;
/// Up to this many queries about a partition are all asked at once.
const FEW_QUERIES: usize = 8;
const TIME_STRIDES: [usize; 3] = [25, 5, 1];
const CONSUMER: BrokerId = BrokerId(-1);
const END: i64 = -1;
const START: i64 = -2;
const FIRST_WITH_ISOLATION: i16 = 2;

/// A partition's distinct queries. They are asked again together, so that its stable end is never
/// older than its end.
struct Wanted<'a> {
    id: &'a TopicPartition,
    queries: Vec<OffsetQuery>,
}

type Found = Outcome<Option<OffsetAt>>;
/// For each of a partition's queries, once it is known.
type Answers = Vec<Option<Found>>;

impl Client {
    pub async fn offsets(
        &self,
        queries: &[(TopicPartition, OffsetQuery)],
        deadline: Deadline,
    ) -> Vec<Reading<Option<OffsetAt>>> {
        let (mut wanted, mut indices) = (Vec::<Wanted>::new(), HashMap::new());
        let mut places = Vec::with_capacity(queries.len());
        for (id, query) in queries {
            places.push(check_partition(id).map(|()| {
                let index = *indices.entry(id).or_insert_with(|| {
                    wanted.push(Wanted {
                        id,
                        queries: Vec::new(),
                    });
                    wanted.len() - 1
                });
                let own = &mut wanted[index].queries;
                let place = own.iter().position(|it| it == query).unwrap_or_else(|| {
                    own.push(*query);
                    own.len() - 1
                });
                (index, place)
            }));
        }
        let found = self
            .ask_all(&wanted, |it| Target::Leader(it.id), deadline, ask_leader)
            .await;
        let reading = |(place, (id, _)): (Reading<(usize, usize)>, &(TopicPartition, _))| {
            let (index, place) = place?;
            let answer = found[index]
                .as_ref()
                .map_err(Error::clone)
                .and_then(|answers| answers[place].clone());
            answer.map_err(|error| Subject::CLUSTER.on(id).fault(error))
        };
        places.into_iter().zip(queries).map(reading).collect()
    }
}

/// Few of a partition's many times are asked first, since the answer for one time often settles the
/// next ones.
async fn ask_leader(channel: &Channel, share: &[&Wanted<'_>]) -> Outcome<Vec<Outcome<Vec<Found>>>> {
    let mut found: Vec<Answers> = share
        .iter()
        .map(|it| vec![None; it.queries.len()])
        .collect();
    let mut is_thinning = true;
    for stride in TIME_STRIDES {
        if stride == 1 || is_thinning {
            ask_open(channel, share, &mut found, stride).await?;
            let settled = share
                .iter()
                .zip(&mut found)
                .map(|(wanted, answers)| infer(&wanted.queries, answers));
            is_thinning = settled.sum::<usize>() > 0;
        }
    }
    let whole = |answers: Answers| {
        let found: Vec<Found> = answers
            .into_iter()
            .map(|it| it.unwrap_or(Err(Error::Malformed)))
            .collect();
        let may_pass =
            |error: &&Error| error.is_transient() || error.is(Code::UnknownTopicOrPartition);
        found
            .iter()
            .find_map(|it| it.as_ref().err().filter(may_pass))
            .cloned()
            .map_or(Ok(found), Err)
    };
    Ok(found.into_iter().map(whole).collect())
}

/// A request may name a partition only once, so there is one for each turn, all in one round trip.
async fn ask_open(
    channel: &Channel,
    share: &[&Wanted<'_>],
    found: &mut [Answers],
    stride: usize,
) -> Outcome<()> {
    // By whether they are stable ends, which go last, and then by turn.
    let mut turns: BTreeMap<(bool, usize), Vec<(usize, usize)>> = BTreeMap::new();
    for (index, Wanted { queries, .. }) in share.iter().enumerate() {
        let is_time = |place: usize| matches!(queries[place], OffsetQuery::Time(_));
        let is_due =
            |&place: &usize| queries.len() <= FEW_QUERIES || !is_time(place) || place % stride == 0;
        for (turn, place) in (0..queries.len())
            .filter(|&place| found[index][place].is_none())
            .filter(is_due)
            .enumerate()
        {
            let turn = if queries[place] == OffsetQuery::StableEnd {
                (true, 0)
            } else {
                (false, turn)
            };
            turns.entry(turn).or_default().push((index, place));
        }
    }
    let batches = || {
        turns
            .iter()
            .flat_map(|(turn, rows)| rows.chunks(PARTITIONS_PER_REQUEST).map(|it| (turn.0, it)))
    };
    let has_isolation = channel.version::<ListOffsetsRequest>()? >= FIRST_WITH_ISOLATION;
    let requests = batches().map(|(is_stable, batch)| {
        let rows = batch
            .iter()
            .map(|&(index, place)| (share[index].id, share[index].queries[place]));
        request(rows).with_isolation_level((is_stable && has_isolation).into())
    });
    for ((_, batch), answer) in batches().zip(channel.ask_each(requests).await?) {
        let rows = rows(&answer);
        for &(index, place) in batch {
            let Wanted { id, queries } = share[index];
            let row = rows
                .get(&(id.topic.as_str(), id.partition))
                .ok_or(Error::Malformed);
            found[index][place] = Some(row.and_then(|row| read(row, queries[place])));
        }
    }
    Ok(())
}

/// The first record from one time on is also the first from any later time up to its own stamp, and
/// a time with no record is followed by none that has one. Gives how many queries that has
/// answered.
fn infer(queries: &[OffsetQuery], answers: &mut Answers) -> usize {
    if answers.iter().all(Option::is_some) {
        return 0;
    }
    let time = |(query, answer)| {
        if let OffsetQuery::Time(time) = query {
            Some((time, answer))
        } else {
            None
        }
    };
    let mut times: Vec<_> = queries
        .iter()
        .copied()
        .zip(answers)
        .filter_map(time)
        .collect();
    times.sort_by_key(|(time, _)| *time);
    let (mut earlier, mut settled) = (None::<Option<OffsetAt>>, 0);
    for (time, answer) in times {
        match (&answer, earlier) {
            (Some(known), _) => earlier = known.as_ref().ok().copied(),
            (None, Some(first)) if first.is_none_or(|first| first.time >= Some(time)) => {
                *answer = Some(Ok(first));
                settled += 1;
            }
            (None, _) => {}
        }
    }
    settled
}

pub fn request<'a>(
    queries: impl Iterator<Item = (&'a TopicPartition, OffsetQuery)>,
) -> ListOffsetsRequest {
    let rows = queries.map(|(id, query)| {
        let timestamp = match query {
            OffsetQuery::Start => START,
            OffsetQuery::End | OffsetQuery::StableEnd => END,
            OffsetQuery::Time(time) => time.timestamp_millis().max(0),
        };
        (
            id,
            ListOffsetsPartition::default()
                .with_partition_index(id.partition)
                .with_timestamp(timestamp),
        )
    });
    let topics = by_topic(rows).map(|(name, rows)| {
        ListOffsetsTopic::default()
            .with_name(name)
            .with_partitions(rows)
    });
    ListOffsetsRequest::default()
        .with_replica_id(CONSUMER)
        .with_topics(topics.collect())
}

fn rows(answer: &ListOffsetsResponse) -> HashMap<(&str, i32), &ListOffsetsPartitionResponse> {
    let topics = answer.topics.iter();
    topics
        .flat_map(|it| {
            it.partitions
                .iter()
                .map(|row| ((it.name.as_str(), row.partition_index), row))
        })
        .collect()
}

fn read(row: &ListOffsetsPartitionResponse, query: OffsetQuery) -> Found {
    check(row.error_code)?;
    let by_time = matches!(query, OffsetQuery::Time(_));
    match row.offset {
        -1 if by_time => Ok(None),
        ..0 => Err(Error::Malformed),
        offset => {
            let time = Timestamp::from_timestamp_millis(row.timestamp)
                .filter(|_| by_time && row.timestamp >= 0);
            Ok(Some(OffsetAt { offset, time }))
        }
    }
}
