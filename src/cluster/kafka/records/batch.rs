//! Kafka's record batches. `kafka-protocol` has them too, but keeps one header of each name and
//! trusts their counts.

use bytes::{Buf, BufMut};

use super::compression::expand;
use crate::cluster::kafka::errors::{Error, Outcome};
use crate::model::record::{Header, Record};
use crate::model::time::Timestamp;

const CODEC: i16 = 0b111;
const BROKERS_TIME: i16 = 1 << 3;
const TRANSACTIONAL: i16 = 1 << 4;
const CONTROL: i16 = 1 << 5;
/// Formats 0 and 1 are from before Kafka 0.11. Brokers up to 3.9 still serve logs in them.
const CURRENT_FORMAT: u8 = 2;

pub struct Batch<'a> {
    pub last_offset: i64,
    pub producer_id: i64,
    pub is_transactional: bool,
    pub is_control: bool,
    /// The first record's, or in an old format the last one's.
    offset: i64,
    body: &'a [u8],
}

/// `None` at the end of the bytes, where a fetch may have cut a batch short.
pub fn next<'a>(bytes: &mut &'a [u8]) -> Outcome<Option<Batch<'a>>> {
    let Some((offset, body)) = frame(bytes) else {
        return Ok(None);
    };
    let old = Batch {
        last_offset: offset,
        producer_id: -1,
        is_transactional: false,
        is_control: false,
        offset,
        body,
    };
    match body.get(4) {
        Some(&CURRENT_FORMAT) => {
            let head = Head::read(&mut { body }).ok_or(Error::Malformed)?;
            Ok(Some(Batch {
                last_offset: offset.saturating_add(head.last_offset_delta.into()),
                producer_id: head.producer_id,
                is_transactional: head.attributes & TRANSACTIONAL != 0,
                is_control: head.attributes & CONTROL != 0,
                ..old
            }))
        }
        Some(0 | 1) => Ok(Some(old)),
        _ => Err(Error::Malformed),
    }
}

fn frame<'a>(bytes: &mut &'a [u8]) -> Option<(i64, &'a [u8])> {
    let (offset, length) = (bytes.try_get_i64().ok()?, bytes.try_get_u32().ok()?);
    Some((offset, bytes.split_off(..length as usize)?))
}

struct Head {
    attributes: i16,
    last_offset_delta: i32,
    first_time: i64,
    max_time: i64,
    producer_id: i64,
    count: i32,
}

impl Head {
    fn read(bytes: &mut &[u8]) -> Option<Self> {
        let mut head = bytes.split_off(..49)?;
        // The leader's epoch, the format and the checksum.
        head.advance(9);
        let (attributes, last_offset_delta) = (head.get_i16(), head.get_i32());
        let (first_time, max_time, producer_id) = (head.get_i64(), head.get_i64(), head.get_i64());
        // The producer's epoch and sequence number.
        head.advance(6);
        Some(Self {
            attributes,
            last_offset_delta,
            first_time,
            max_time,
            producer_id,
            count: head.get_i32(),
        })
    }
}

impl Batch<'_> {
    pub fn each_record(&self, visit: &mut impl FnMut(Record)) -> Outcome<()> {
        let read = if self.body.get(4) == Some(&CURRENT_FORMAT) {
            self.read(visit)
        } else {
            self.read_old(visit)
        };
        read.ok_or(Error::Malformed)
    }

    fn read(&self, visit: &mut impl FnMut(Record)) -> Option<()> {
        let mut body = self.body;
        let head = Head::read(&mut body)?;
        let expanded = expand(head.attributes & CODEC, body)?;
        let mut rest = &expanded[..];
        for _ in 0..head.count {
            // The first byte holds attributes, of which there are none.
            let fields = &mut sized(&mut rest)??.get(1..)?;
            let (own_time, offset) = (
                head.first_time.wrapping_add(varint(fields)?),
                varint(fields)?,
            );
            let (key, value) = (sized(fields)?.map(Vec::from), sized(fields)?.map(Vec::from));
            let headers = (0..varint(fields)?).map(|_| {
                let name = String::from_utf8_lossy(sized(fields)??).into_owned();
                Some(Header {
                    name,
                    value: sized(fields)?.map(Vec::from),
                })
            });
            let (headers, offset) = (
                headers.collect::<Option<_>>()?,
                self.offset.checked_add(offset)?,
            );
            let time = time(if head.attributes & BROKERS_TIME == 0 {
                own_time
            } else {
                head.max_time
            });
            visit(Record {
                offset,
                time,
                key,
                value,
                headers,
            });
        }
        Some(())
    }

    /// A compressed message wraps others, whose offsets count back from its own.
    fn read_old(&self, visit: &mut impl FnMut(Record)) -> Option<()> {
        let (attributes, wrapper) = old_message(self.offset, self.body)?;
        if attributes & CODEC == 0 {
            visit(wrapper);
            return Some(());
        }
        let expanded = expand(attributes & CODEC, wrapper.value.as_deref()?)?;
        let mut rest = &expanded[..];
        let inner: Vec<_> = std::iter::from_fn(|| frame(&mut rest)).collect();
        let shift = self.offset.checked_sub(inner.last()?.0)?;
        for (offset, body) in inner {
            let (_, record) = old_message(offset.checked_add(shift)?, body)?;
            visit(Record {
                time: if attributes & BROKERS_TIME == 0 {
                    record.time
                } else {
                    wrapper.time
                },
                ..record
            });
        }
        Some(())
    }
}

/// With its attributes.
fn old_message(offset: i64, mut body: &[u8]) -> Option<(i16, Record)> {
    let (_checksum, format, attributes) = (
        body.try_get_u32().ok()?,
        body.try_get_u8().ok()?,
        body.try_get_u8().ok()?,
    );
    let time = if format == 0 {
        None
    } else {
        time(body.try_get_i64().ok()?)
    };
    let mut field = || match usize::try_from(body.try_get_i32().ok()?) {
        Ok(length) => Some(Some(body.split_off(..length)?.to_vec())),
        Err(_) => Some(None),
    };
    Some((
        attributes.into(),
        Record {
            offset,
            time,
            key: field()?,
            value: field()?,
            headers: Vec::new(),
        },
    ))
}

fn time(milliseconds: i64) -> Option<Timestamp> {
    Timestamp::from_timestamp_millis(milliseconds).filter(|_| milliseconds >= 0)
}

fn varint(bytes: &mut &[u8]) -> Option<i64> {
    let length = bytes.iter().take(10).position(|byte| *byte < 0x80)? + 1;
    let zigzag = bytes
        .split_off(..length)?
        .iter()
        .rev()
        .fold(0, |high: u64, byte| high << 7 | u64::from(byte & 0x7f));
    Some((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}

/// Bytes that follow their own length, which is negative for none.
fn sized<'a>(bytes: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    usize::try_from(varint(bytes)?).map_or(Some(None), |length| bytes.split_off(..length).map(Some))
}

/// One uncompressed batch. A record without a time gets `now`.
pub fn encode(records: &[&Record], now: Timestamp) -> Vec<u8> {
    let times: Vec<i64> = records
        .iter()
        .map(|record| record.time.unwrap_or(now).timestamp_millis())
        .collect();
    let (first_time, count) = (
        times.first().copied().unwrap_or_default(),
        records.len() as i32,
    );
    let mut checked = Vec::new();
    checked.put_i16(0);
    checked.put_i32(count - 1);
    checked.put_i64(first_time);
    checked.put_i64(times.iter().copied().max().unwrap_or_default());
    // No producer id, epoch or sequence number.
    checked.put_bytes(0xff, 14);
    checked.put_i32(count);
    for ((record, time), index) in records.iter().zip(times).zip(0..) {
        let mut fields = vec![0];
        put_varint(&mut fields, time - first_time);
        put_varint(&mut fields, index);
        put_sized(&mut fields, record.key.as_deref());
        put_sized(&mut fields, record.value.as_deref());
        put_varint(&mut fields, record.headers.len() as i64);
        for header in &record.headers {
            put_sized(&mut fields, Some(header.name.as_bytes()));
            put_sized(&mut fields, header.value.as_deref());
        }
        put_sized(&mut checked, Some(&fields));
    }
    let (offset, no_epoch, checksum) = ([0; 8], [0xff; 4], crc32c::crc32c(&checked).to_be_bytes());
    let length = (checked.len() as u32 + 9).to_be_bytes();
    [
        &offset[..],
        &length,
        &no_epoch,
        &[CURRENT_FORMAT],
        &checksum,
        &checked,
    ]
    .concat()
}

fn put_varint(bytes: &mut Vec<u8>, number: i64) {
    let mut zigzag = (number << 1 ^ number >> 63) as u64;
    while zigzag >= 0x80 {
        bytes.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    bytes.push(zigzag as u8);
}

fn put_sized(bytes: &mut Vec<u8>, field: Option<&[u8]>) {
    put_varint(bytes, field.map_or(-1, |field| field.len() as i64));
    bytes.extend(field.unwrap_or_default());
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(mut bytes: &[u8]) -> Outcome<Vec<Record>> {
        let mut records = Vec::new();
        while let Some(batch) = next(&mut bytes)? {
            batch.each_record(&mut |record| records.push(record))?;
        }
        Ok(records)
    }

    #[test]
    fn no_damage_to_a_batch_panics_and_a_cut_batch_is_left_for_the_next_fetch() {
        let (now, header) = (
            time(1_700_000_000_000),
            Header {
                name: "a".into(),
                value: None,
            },
        );
        let record = Record {
            offset: 0,
            time: now,
            key: None,
            value: Some(vec![7; 200]),
            headers: vec![header; 2],
        };
        let bytes = encode(&[&record], now.unwrap());
        assert_eq!(decode(&bytes).unwrap(), [record]);
        for place in 0..bytes.len() {
            assert_eq!(decode(&bytes[..place]).unwrap(), []);
            for byte in [0, 1, 2, 3, 4, 0x7f, 0x80, 0xff] {
                let damaged = [&bytes[..place], &[byte], &bytes[place + 1..]].concat();
                assert!(decode(&damaged).map_or(0, |records| records.len()) <= 1);
            }
        }
    }
}
