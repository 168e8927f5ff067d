//! Reads ranges with Fetch requests over our own connections.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use futures_util::future::join_all;
use kafka_protocol::messages::FetchRequest;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::fetch_response::PartitionData;

use super::batch::{self, Batch};
use super::range::{Progress, Read};
use crate::cluster::deadline::Deadline;
use crate::cluster::kafka::client::{Channel, Client, Target, by_topic};
use crate::cluster::kafka::errors::{Error, Outcome, check};
use crate::model::partition::TopicPartition;

const MAX_ANSWER_BYTES: i32 = 8 << 20;
const MAX_WAIT_MS: i32 = 100;

struct Wanted<'a> {
    id: &'a TopicPartition,
    from: i64,
    bytes: usize,
}

/// Each leader's ranges go at their own pace, so that a silent one holds up no other.
pub async fn read(client: &Client, reads: Vec<&mut Read<'_>>, deadline: Deadline) {
    if reads.is_empty() {
        return;
    }
    let leaders = client.route(
        reads
            .iter()
            .map(|read| Target::Leader(&read.range.partition))
            .collect(),
        0,
        deadline,
    );
    let mut lanes: BTreeMap<_, Vec<&mut Read>> = BTreeMap::new();
    for (leader, read) in leaders.await.into_iter().zip(reads) {
        lanes
            .entry((leader.ok(), read.range.committed_only))
            .or_default()
            .push(read);
    }
    join_all(
        lanes
            .into_iter()
            .map(|((_, committed_only), reads)| read_lane(client, reads, committed_only, deadline)),
    )
    .await;
}

async fn read_lane(
    client: &Client,
    mut reads: Vec<&mut Read<'_>>,
    committed_only: bool,
    deadline: Deadline,
) {
    while !reads.is_empty() && !deadline.passed() {
        // A request may name a partition only once.
        let mut named = HashSet::new();
        let due: Vec<_> = reads
            .iter_mut()
            .filter(|read| named.insert(&read.range.partition))
            .collect();
        let wanted: Vec<_> = due
            .iter()
            .map(|it| Wanted {
                id: &it.range.partition,
                from: it.next,
                bytes: it.fetch_bytes(),
            })
            .collect();
        let ask = async |channel: &Channel, share: &[&Wanted]| {
            fetch(channel, share, committed_only).await
        };
        let answers = client
            .ask_all(&wanted, |it| Target::Leader(it.id), deadline, ask)
            .await;
        for (read, answer) in due.into_iter().zip(answers) {
            if let Err(error) = answer.and_then(|data| take(read, &data)) {
                read.fail(error);
            }
        }
        reads.retain(|read| read.progress == Progress::Open);
    }
}

async fn fetch(
    channel: &Channel,
    share: &[&Wanted<'_>],
    committed_only: bool,
) -> Outcome<Vec<Outcome<PartitionData>>> {
    let rows = share.iter().map(|Wanted { id, from, bytes }| {
        let row = FetchPartition::default()
            .with_partition(id.partition)
            .with_fetch_offset(*from);
        (*id, row.with_partition_max_bytes(*bytes as i32))
    });
    let topics = by_topic(rows)
        .map(|(name, rows)| FetchTopic::default().with_topic(name).with_partitions(rows));
    let request = FetchRequest::default()
        .with_max_wait_ms(MAX_WAIT_MS)
        .with_min_bytes(1)
        .with_max_bytes(MAX_ANSWER_BYTES)
        .with_isolation_level(committed_only.into())
        .with_topics(topics.collect());
    let answer = channel.ask(request).await?;
    check(answer.error_code)?;
    let mut found = HashMap::new();
    for topic in answer.responses {
        let id =
            |row: &PartitionData| TopicPartition::new(topic.topic.as_str(), row.partition_index);
        found.extend(topic.partitions.into_iter().map(|row| (id(&row), row)));
    }
    let row = |it: &&Wanted| {
        found
            .remove(it.id)
            .ok_or(Error::Malformed)
            .and_then(|row| check(row.error_code).map(|()| row))
    };
    Ok(share.iter().map(row).collect())
}

fn take(read: &mut Read, data: &PartitionData) -> Outcome<()> {
    let aborted = data
        .aborted_transactions
        .iter()
        .flatten()
        .filter(|_| read.range.committed_only);
    let mut aborted: Vec<_> = aborted
        .map(|it| (it.first_offset, it.producer_id.0))
        .collect();
    aborted.sort_unstable();
    let (mut upcoming, mut aborting) = (VecDeque::from(aborted), HashSet::new());
    let mut bytes = data.records.as_deref().unwrap_or_default();
    while read.progress == Progress::Open
        && let Some(batch) = batch::next(&mut bytes)?
    {
        let Batch {
            last_offset,
            producer_id,
            is_transactional,
            is_control,
            ..
        } = batch;
        aborting.extend(
            std::iter::from_fn(|| upcoming.pop_front_if(|it| it.0 <= last_offset)).map(|it| it.1),
        );
        if is_control {
            // Whichever way it ended, the producer's transaction is over.
            aborting.remove(&producer_id);
        } else if !(is_transactional && aborting.contains(&producer_id)) {
            batch.each_record(&mut |record| read.take(record))?;
        }
        read.pass(last_offset.saturating_add(1));
    }
    let has_stable_end = read.range.committed_only && data.last_stable_offset >= 0;
    let end = if has_stable_end {
        data.last_stable_offset
    } else {
        data.high_watermark
    };
    if read.progress == Progress::Open && read.next >= end {
        read.end_at(end);
    }
    Ok(())
}
