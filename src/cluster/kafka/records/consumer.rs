//! Reads ranges with rdkafka's consumer. It is assigned its partitions, so it never joins a group,
//! and it never commits.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use rdkafka::consumer::base_consumer::PartitionQueue;
use rdkafka::consumer::{BaseConsumer, Consumer as _, ConsumerContext};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::message::{BorrowedMessage, Headers, Message};
use rdkafka::{Offset, TopicPartitionList};

use super::librdkafka::{self, Context, translate};
use super::range::{Progress, Read};
use super::spare::{Purpose, Spares};
use crate::cluster::deadline::Deadline;
use crate::cluster::kafka::client::Client;
use crate::cluster::kafka::errors::Error;
use crate::model::partition::TopicPartition;
use crate::model::reading::Reading;
use crate::model::record::{Header, Record};
use crate::model::time::Timestamp;

/// How often the consumer's own queue, which brings its requests for a token, is served while no
/// record comes.
const TICK: Duration = Duration::from_millis(5);

const SETTINGS: [(&str, &str); 11] = [
    // librdkafka assigns nothing without one.
    ("group.id", "lagbook-never-joins"),
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("auto.offset.reset", "error"),
    ("enable.partition.eof", "true"),
    ("fetch.max.bytes", "8388608"),
    ("queued.max.messages.kbytes", "2048"),
    ("queued.min.messages", "10000"),
    ("fetch.wait.max.ms", "10"),
    ("fetch.queue.backoff.ms", "5"),
    ("fetch.error.backoff.ms", "100"),
];

pub type Consumer = Arc<BaseConsumer<Context<()>>>;

impl ConsumerContext for Context<()> {}

/// One partition's ranges, which are read in turn. It has a queue of its own, since rdkafka's
/// errors name no topic.
struct Lane<'a, 'r> {
    queue: PartitionQueue<Context<()>>,
    reads: VecDeque<&'a mut Read<'r>>,
}

/// The ranges share one isolation level. One that is left open before the deadline needs another
/// way to be read.
pub fn read(client: &Client, spares: &Spares, mut reads: Vec<&mut Read>, deadline: Deadline) {
    let Some(first) = reads.first() else { return };
    let partitions = || reads.iter().map(|read| &read.range.partition);
    let purpose = Purpose {
        topics: partitions()
            .map(|id| &id.topic)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .cloned()
            .collect(),
        committed_only: first.range.committed_only,
        fetch_bytes: reads
            .iter()
            .map(|read| read.fetch_bytes())
            .max()
            .unwrap_or_default(),
    };
    let leaders = super::leader_addresses(client, partitions(), deadline);
    let consumer = match spares
        .take(&purpose)
        .map_or_else(|| open(client, &leaders, &purpose), Ok)
    {
        Ok(consumer) => consumer,
        Err(fault) => {
            return reads
                .iter_mut()
                .for_each(|read| read.fail(Error::Fatal(fault.clone())));
        }
    };
    let (began, ranges) = (Instant::now(), reads.len());
    consume(&consumer, reads, deadline);
    tracing::debug!(
        request = "Fetch",
        brokers = leaders,
        ranges,
        ms = began.elapsed().as_millis(),
        "read by librdkafka"
    );
    match consumer.assignment() {
        Ok(unfinished) if unfinished.count() == 0 => spares.keep(client, purpose, consumer),
        _ => librdkafka::close(consumer),
    }
}

fn open(client: &Client, leaders: &str, purpose: &Purpose) -> Reading<Consumer> {
    let isolation = if purpose.committed_only {
        "read_committed"
    } else {
        "read_uncommitted"
    };
    let own = [
        ("isolation.level", isolation),
        (
            "max.partition.fetch.bytes",
            &purpose.fetch_bytes.to_string(),
        ),
    ];
    librdkafka::open(&client.connection, leaders, &[&SETTINGS[..], &own].concat()).map(Arc::new)
}

fn consume(consumer: &Consumer, reads: Vec<&mut Read>, deadline: Deadline) {
    let mut by_partition: BTreeMap<&TopicPartition, VecDeque<&mut Read>> = BTreeMap::new();
    reads.into_iter().for_each(|read| {
        by_partition
            .entry(&read.range.partition)
            .or_default()
            .push_back(read)
    });
    let lanes = by_partition.into_iter().filter_map(|(id, reads)| {
        let (mut queue, reader) = (
            consumer.split_partition_queue(&id.topic, id.partition)?,
            std::thread::current(),
        );
        queue.set_nonempty_callback(move || reader.unpark());
        Some(Lane { queue, reads })
    });
    let mut lanes: Vec<Lane> = lanes.collect();
    if consumer
        .incremental_assign(&positions(lanes.iter().map(|lane| &*lane.reads[0])))
        .is_err()
    {
        return;
    }
    while !lanes.is_empty() && !deadline.passed() {
        // Its errors are about connections and the unused group, and librdkafka goes on trying.
        while consumer.poll(Duration::ZERO).is_some() && !deadline.passed() {}
        lanes.retain_mut(|lane| lane.drain(consumer, deadline));
        if !lanes.is_empty() {
            std::thread::park_timeout(deadline.left().min(TICK));
        }
    }
}

impl Lane<'_, '_> {
    /// Takes what has come. False once the partition needs nothing more.
    fn drain(&mut self, consumer: &Consumer, deadline: Deadline) -> bool {
        while let Some(read) = self.reads.front_mut() {
            let Some(message) = self
                .queue
                .poll(Duration::ZERO)
                .filter(|_| !deadline.passed())
            else {
                return true;
            };
            if take(read, message) && read.progress == Progress::Open {
                continue;
            }
            let stopped = consumer.incremental_unassign(&positions([&**read].into_iter()));
            self.reads.pop_front();
            let next = self
                .reads
                .front()
                .map(|next| positions([&**next].into_iter()));
            if stopped.is_err()
                || next.is_some_and(|next| consumer.incremental_assign(&next).is_err())
            {
                break;
            }
        }
        false
    }
}

/// False if rdkafka cannot give this record.
fn take(read: &mut Read, message: KafkaResult<BorrowedMessage>) -> bool {
    match message {
        Ok(message) => return record(&message).map(|record| read.take(record)).is_some(),
        Err(KafkaError::PartitionEOF(_)) => read.progress = Progress::AtLogEnd,
        Err(error) => Some(translate(&error))
            .filter(|it| !it.is_transient())
            .into_iter()
            .for_each(|it| read.fail(it)),
    }
    true
}

fn positions<'a>(reads: impl Iterator<Item = &'a Read<'a>>) -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    for Read { range, next, .. } in reads {
        // Only a negative offset is refused, and a range lies inside its log.
        let _ = list
            .add_partition(&range.partition.topic, range.partition.partition)
            .set_offset(Offset::Offset(*next));
    }
    list
}

fn record(message: &BorrowedMessage) -> Option<Record> {
    let header = |it: rdkafka::message::Header<&[u8]>| Header {
        name: it.key.to_owned(),
        value: it.value.map(Vec::from),
    };
    // rdkafka panics at a header whose name is not UTF-8.
    let headers = message
        .headers()
        .map(|headers| unless_it_panics(|| headers.iter().map(header).collect()));
    Some(Record {
        offset: message.offset(),
        time: message
            .timestamp()
            .to_millis()
            .filter(|time| *time >= 0)
            .and_then(Timestamp::from_timestamp_millis),
        key: message.key().map(Vec::from),
        value: message.payload().map(Vec::from),
        headers: headers.unwrap_or(Some(Vec::new()))?,
    })
}

/// Such a panic is neither passed on nor printed.
fn unless_it_panics<T>(work: impl FnOnce() -> T) -> Option<T> {
    thread_local!(static IS_EXPECTED: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !IS_EXPECTED.get() {
                usual(panic);
            }
        }));
    });
    IS_EXPECTED.set(true);
    let outcome = std::panic::catch_unwind(AssertUnwindSafe(work));
    IS_EXPECTED.set(false);
    outcome.ok()
}
