//! Appends records with Produce requests over our own connections.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::{ProduceRequest, TopicName};

use super::batch;
use crate::cluster::deadline::Deadline;
use crate::cluster::kafka::admin::timeout_ms;
use crate::cluster::kafka::client::{Channel, Client, Target, WriteChannel, text};
use crate::cluster::kafka::errors::{Error, Outcome, Subject, check};
use crate::cluster::kafka::offsets;
use crate::cluster::{OffsetQuery, WriteFault, Written};
use crate::host::clock::{Clock, SystemClock};
use crate::model::partition::TopicPartition;
use crate::model::record::Record;
use crate::model::topic::TopicInfo;

/// Well below a broker's usual limit. A larger record goes alone, and the broker is the judge of
/// it.
const BATCH_BYTES: usize = 256 * 1024;
const RECORD_OVERHEAD: usize = 32;
const ALL_REPLICAS: i16 = -1;

/// The topic has a partition with a leader.
pub async fn write(
    client: &Client,
    topic: &TopicInfo,
    partition: Option<i32>,
    records: &[Record],
    deadline: Deadline,
) -> Vec<Written<(i32, i64)>> {
    let led: Vec<i32> = topic
        .partitions
        .iter()
        .filter(|it| it.leader.is_some())
        .map(|it| it.partition)
        .collect();
    let for_keyless = fastrand::choice(led).unwrap_or_default();
    let hashed = |key: &[u8]| {
        (murmur2::murmur2(key, murmur2::KAFKA_SEED) & 0x7fff_ffff) as usize % topic.partitions.len()
    };
    let mut shares: BTreeMap<i32, Vec<(usize, &Record)>> = BTreeMap::new();
    for (index, record) in records.iter().enumerate() {
        let partition = partition
            .or(record.key.as_deref().map(|key| hashed(key) as i32))
            .unwrap_or(for_keyless);
        shares.entry(partition).or_default().push((index, record));
    }
    let write_share = async |partition: i32, share: Vec<(usize, &Record)>| {
        let (indices, records): (Vec<usize>, Vec<&Record>) = share.into_iter().unzip();
        let written = append(
            client,
            &TopicPartition::new(&topic.topic, partition),
            &records,
            deadline,
        )
        .await;
        indices.into_iter().zip(written).collect::<Vec<_>>()
    };
    let written = join_all(
        shares
            .into_iter()
            .map(|(partition, share)| write_share(partition, share)),
    )
    .await;
    written
        .into_iter()
        .flatten()
        .collect::<BTreeMap<_, _>>()
        .into_values()
        .collect()
}

/// One batch at a time, so that they stay in order.
async fn append(
    client: &Client,
    id: &TopicPartition,
    mut records: &[&Record],
    deadline: Deadline,
) -> Vec<Written<(i32, i64)>> {
    let subject = Subject::CLUSTER.on(id).needing("WRITE");
    let leads = async |channel: &Channel| {
        let answer = channel
            .ask(offsets::request([(id, OffsetQuery::Start)].into_iter()))
            .await?;
        answer
            .topics
            .iter()
            .flat_map(|topic| &topic.partitions)
            .try_for_each(|row| check(row.error_code))
    };
    let channel = match client
        .open_for_write(Target::Leader(id), deadline, leads)
        .await
    {
        Ok(channel) => channel,
        Err(error) => return vec![Err(WriteFault::Rejected(subject.fault(error))); records.len()],
    };
    let mut written = Vec::new();
    while !records.is_empty() {
        let batch;
        (batch, records) = records.split_at(batch_length(records));
        let first = send(&channel, id, batch, deadline)
            .await
            .map_err(|error| subject.write_fault(error));
        written.extend(
            (0..batch.len() as i64)
                .map(|index| Ok((id.partition, first.clone()?.saturating_add(index)))),
        );
    }
    written
}

fn batch_length(records: &[&Record]) -> usize {
    let totals = records.iter().scan(0, |total, record| {
        let headers = record
            .headers
            .iter()
            .map(|it| it.name.len() + it.value.as_ref().map_or(0, Vec::len));
        *total += RECORD_OVERHEAD + record.size() + headers.sum::<usize>();
        Some(*total)
    });
    totals
        .take_while(|total| *total <= BATCH_BYTES)
        .count()
        .max(1)
}

/// Gives the offset of the first record.
async fn send(
    channel: &WriteChannel,
    id: &TopicPartition,
    records: &[&Record],
    deadline: Deadline,
) -> Outcome<i64> {
    let batch = batch::encode(records, SystemClock.now());
    let row = PartitionProduceData::default()
        .with_index(id.partition)
        .with_records(Some(batch.into()));
    let topic = TopicProduceData::default()
        .with_name(TopicName(text(&id.topic)))
        .with_partition_data(vec![row]);
    let request = ProduceRequest::default()
        .with_transactional_id(None)
        .with_acks(ALL_REPLICAS)
        .with_timeout_ms(timeout_ms(deadline))
        .with_topic_data(vec![topic]);
    let answer = channel.tell(request, deadline).await?;
    let row = answer
        .responses
        .iter()
        .flat_map(|topic| &topic.partition_responses)
        .next()
        .ok_or(Error::Malformed)?;
    check(row.error_code)?;
    Some(row.base_offset)
        .filter(|offset| *offset >= 0)
        .ok_or(Error::Malformed)
}
