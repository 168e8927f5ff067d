//! Fetching and producing records, and the list of topics.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut, without_provenance_mut};
use std::time::Duration;

use rdkafka::bindings as sys;

use super::{Answer, Code, Native, Owned, Refusal, c, error, millis, slice, text};
use crate::model::partition::TopicPartition;
use crate::model::record::{Header, Record};
use crate::model::time::Timestamp;

/// Reads partitions with librdkafka's simple consumer, which has no group and so cannot join one or commit.
pub struct Fetcher<'a> {
    native: &'a Native,
    started: BTreeSet<TopicPartition>,
    queue: Owned<sys::rd_kafka_queue_t>,
    topics: BTreeMap<String, Owned<sys::rd_kafka_topic_t>>,
}

impl<'a> Fetcher<'a> {
    pub fn new(native: &'a Native) -> Self {
        // SAFETY: the borrow keeps the instance alive for longer than the queue.
        let queue = Owned(unsafe { sys::rd_kafka_queue_new(native.client) }, sys::rd_kafka_queue_destroy);
        Self { native, started: BTreeSet::new(), queue, topics: BTreeMap::new() }
    }

    /// Starts a partition at an absolute offset. False if the name or a number cannot be right.
    pub fn start(&mut self, partition: &TopicPartition, offset: i64) -> bool {
        self.stop(partition);
        // SAFETY: the topic is kept until its partitions have been stopped.
        let started = unsafe {
            let topic = sys::rd_kafka_topic_new(self.native.client, c(&partition.topic).as_ptr(), null_mut());
            let Some(topic) = Owned::new(topic, sys::rd_kafka_topic_destroy) else { return false };
            let topic = self.topics.entry(partition.topic.clone()).or_insert(topic);
            offset >= 0 && sys::rd_kafka_consume_start_queue(topic.0, partition.partition, offset, self.queue.0) == 0
        };
        started && self.started.insert(partition.clone())
    }

    /// What was fetched for it and not yet read is dropped.
    pub fn stop(&mut self, partition: &TopicPartition) {
        if let Some(topic) = self.topics.get(&partition.topic).filter(|_| self.started.remove(partition)) {
            // SAFETY: the partition was started on this topic.
            unsafe { sys::rd_kafka_consume_stop(topic.0, partition.partition) };
        }
    }

    /// The offset is the record's, or the one that the read had reached.
    pub fn next(&mut self, within: Duration) -> Option<(TopicPartition, i64, Result<Record, Code>)> {
        // SAFETY: the message lives to the end of the block.
        unsafe {
            let message = sys::rd_kafka_consume_queue(self.queue.0, millis(within));
            let message = Owned::new(message, sys::rd_kafka_message_destroy)?;
            let topic = Some((*message.0).rkt).filter(|topic| !topic.is_null())?;
            let partition = TopicPartition::new(text(sys::rd_kafka_topic_name(topic)), (*message.0).partition);
            Some((partition, (*message.0).offset, failure(message.0).map_or_else(|| record(message.0), Err)))
        }
    }
}

impl Drop for Fetcher<'_> {
    fn drop(&mut self) {
        self.started.clone().iter().for_each(|partition| self.stop(partition));
    }
}

unsafe fn failure(message: *const sys::rd_kafka_message_t) -> Option<Code> {
    error(unsafe { (&raw const (*message).err).cast::<c_int>().read() })
}

unsafe fn bytes(start: *const c_void, length: usize) -> Option<Vec<u8>> {
    (!start.is_null()).then(|| unsafe { slice(start.cast::<u8>(), length) }.to_vec())
}

unsafe fn record(message: *const sys::rd_kafka_message_t) -> Result<Record, Code> {
    unsafe {
        let mut list = null_mut();
        if let Some(code) = error(sys::rd_kafka_message_headers(message, &mut list) as c_int)
            && code != Code::NoEnt
        {
            return Err(code);
        }
        let count = if list.is_null() { 0 } else { sys::rd_kafka_header_cnt(list) };
        let headers = (0..count).map(|index| {
            let (mut name, mut value, mut size) = (null(), null(), 0);
            sys::rd_kafka_header_get_all(list, index, &mut name, &mut value, &mut size);
            Header { name: text(name), value: bytes(value, size) }
        });
        let time = Some(sys::rd_kafka_message_timestamp(message, null_mut())).filter(|time| *time >= 0);
        Ok(Record {
            offset: (*message).offset,
            time: time.and_then(Timestamp::from_timestamp_millis),
            key: bytes((*message).key, (*message).key_len),
            value: bytes((*message).payload, (*message).len),
            headers: headers.collect(),
        })
    }
}

pub(super) unsafe fn deliveries(event: *mut sys::rd_kafka_event_t) -> Vec<(usize, Result<Answer, Refusal>)> {
    let next = || unsafe {
        let message = Some(sys::rd_kafka_event_message_next(event)).filter(|message| !message.is_null())?;
        let outcome = match failure(message) {
            Some(code) => Err(Refusal { code, text: String::new() }),
            None => Ok(Answer::Delivered { partition: (*message).partition, offset: (*message).offset }),
        };
        Some(((*message)._private.addr(), outcome))
    };
    std::iter::from_fn(next).collect()
}

impl Native {
    /// Queues a record, whose outcome comes as an event that carries `number`. After an error it will never be sent.
    pub fn produce(&self, topic: &str, partition: Option<i32>, record: &Record, number: usize) -> Result<(), Code> {
        use sys::rd_kafka_vtype_t::*;
        use sys::{rd_kafka_vu_s__bindgen_ty_1 as Value, rd_kafka_vu_t as Field};
        const COPY: c_int = 0x2;
        let span = |bytes: &Option<Vec<u8>>| bytes.as_ref().map_or((null(), 0), |bytes| (bytes.as_ptr(), bytes.len()));
        let memory = |bytes| {
            let (start, size) = span(bytes);
            Value { mem: sys::rd_kafka_vu_s__bindgen_ty_1__bindgen_ty_1 { ptr: start.cast_mut().cast(), size } }
        };
        let (topic, names) = (c(topic), record.headers.iter().map(|header| c(&header.name)).collect::<Vec<_>>());
        let time = record.time.map_or(0, |time| time.timestamp_millis());
        let mut fields = vec![
            Field { vtype: RD_KAFKA_VTYPE_TOPIC, u: Value { cstr: topic.as_ptr() } },
            Field { vtype: RD_KAFKA_VTYPE_PARTITION, u: Value { i32_: partition.unwrap_or(-1) } },
            Field { vtype: RD_KAFKA_VTYPE_MSGFLAGS, u: Value { i: COPY } },
            Field { vtype: RD_KAFKA_VTYPE_KEY, u: memory(&record.key) },
            Field { vtype: RD_KAFKA_VTYPE_VALUE, u: memory(&record.value) },
            Field { vtype: RD_KAFKA_VTYPE_TIMESTAMP, u: Value { i64_: time } },
            Field { vtype: RD_KAFKA_VTYPE_OPAQUE, u: Value { ptr: without_provenance_mut(number) } },
        ];
        fields.extend(record.headers.iter().zip(&names).map(|(header, name)| {
            let (start, size) = span(&header.value);
            let (name, val, size) = (name.as_ptr(), start.cast(), size as isize);
            let header = sys::rd_kafka_vu_s__bindgen_ty_1__bindgen_ty_2 { name, val, size };
            Field { vtype: RD_KAFKA_VTYPE_HEADER, u: Value { header } }
        }));
        // SAFETY: each field holds the member that its type names, and `COPY` has the bytes copied.
        unsafe {
            let failure = sys::rd_kafka_produceva(self.client, fields.as_ptr(), fields.len());
            let Some(failure) = Owned::new(failure, sys::rd_kafka_error_destroy) else { return Ok(()) };
            Err(error(super::rd_kafka_error_code(failure.0)).unwrap_or(Code::Unknown))
        }
    }

    /// It blocks. Asking for all topics names none, so it cannot create one.
    pub fn topic_names(&self, within: Duration) -> Result<Vec<String>, Code> {
        let mut metadata = null();
        // SAFETY: on success `metadata` holds `topic_cnt` topics until it is destroyed.
        unsafe {
            let outcome = sys::rd_kafka_metadata(self.client, 1, null_mut(), &mut metadata, millis(within));
            let found = metadata.as_ref().ok_or_else(|| error(outcome as c_int).unwrap_or(Code::Unknown))?;
            let names = (0..found.topic_cnt as usize).map(|index| text((*found.topics.add(index)).topic)).collect();
            sys::rd_kafka_metadata_destroy(metadata);
            Ok(names)
        }
    }
}
