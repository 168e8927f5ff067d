//! Appends records with rdkafka's producer.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use rdkafka::message::{Header, Message, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, ProducerContext};

use super::librdkafka::{self, Context, translate};
use crate::cluster::deadline::Deadline;
use crate::cluster::kafka::client::{Client, lock};
use crate::cluster::kafka::errors::{Code, Error, Outcome, Subject};
use crate::cluster::{WriteFault, Written};
use crate::model::reading::Reading;
use crate::model::record::Record;

const TICK: Duration = Duration::from_millis(2);
/// librdkafka refuses one below `linger.ms`, and takes 0 for none.
const SHORTEST_TIMEOUT: Duration = Duration::from_millis(10);

/// No retries, so that no record is ever appended twice; one request at a time, so that they stay
/// in order.
const PRODUCER: [(&str, &str); 9] = [
    ("acks", "all"),
    ("retries", "0"),
    ("max.in.flight", "1"),
    ("linger.ms", "2"),
    ("partitioner", "murmur2_random"),
    // The broker is the judge of a record's size, and batches stay well below its usual limit.
    ("message.max.bytes", "100000000"),
    ("batch.size", "262144"),
    ("queue.buffering.max.messages", "0"),
    ("queue.buffering.max.kbytes", "2147483647"),
];

/// By the index of the record.
type Receipts = Mutex<Vec<(usize, Outcome<(i32, i64)>)>>;

impl ProducerContext for Context<Receipts> {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, index: usize) {
        let receipt = match result {
            Ok(message) if message.offset() >= 0 => Ok((message.partition(), message.offset())),
            Ok(_) => Err(Error::Malformed),
            Err((error, _)) => Err(translate(error)),
        };
        lock(&self.state).push((index, receipt));
    }
}

/// To the subject's topic, and its partition if it has one. An error means that nothing was sent.
pub fn write(
    client: &Client,
    leaders: &str,
    subject: Subject,
    records: &[Record],
    deadline: Deadline,
) -> Reading<Vec<Written<(i32, i64)>>> {
    // librdkafka sends from its own threads, which may be the first to wake from a freeze.
    let timeout = deadline
        .left()
        .max(SHORTEST_TIMEOUT)
        .as_millis()
        .to_string();
    let settings = [&PRODUCER[..], &[("message.timeout.ms", &timeout)]].concat();
    let producer: BaseProducer<Context<Receipts>> =
        librdkafka::open(&client.connection, leaders, &settings)?;
    let (began, mut open) = (Instant::now(), 0);
    let mut written = vec![Err(subject.write_fault(Code::RequestTimedOut)); records.len()];
    for (index, record) in records.iter().enumerate() {
        let mut message = BaseRecord::with_opaque_to(subject.topic.unwrap_or_default(), index);
        (message.key, message.payload) = (record.key.as_ref(), record.value.as_ref());
        (message.partition, message.timestamp) = (
            subject.partition,
            record.time.map(|time| time.timestamp_millis()),
        );
        let headers = record.headers.iter().map(|it| Header {
            key: &it.name,
            value: it.value.as_ref(),
        });
        message.headers = (!record.headers.is_empty())
            .then(|| headers.fold(OwnedHeaders::new(), OwnedHeaders::insert));
        match producer.send(message) {
            Ok(()) => open += 1,
            Err((error, _)) => {
                written[index] = Err(WriteFault::Rejected(subject.fault(translate(&error))))
            }
        }
    }
    while open > 0 && !deadline.passed() {
        producer.poll(deadline.left().min(TICK));
        for (index, receipt) in
            lock(&rdkafka::producer::Producer::context(&producer).state).drain(..)
        {
            written[index] = receipt.map_err(|error| subject.write_fault(error));
            open -= 1;
        }
    }
    let (records, ms) = (records.len(), began.elapsed().as_millis());
    tracing::debug!(
        request = "Produce",
        brokers = leaders,
        records,
        ms,
        unanswered = open,
        "written by librdkafka"
    );
    librdkafka::close(producer);
    Ok(written)
}
