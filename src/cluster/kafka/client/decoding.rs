//! Decodes a broker's answer without trusting the counts in it.
//!
//! `kafka-protocol` reserves room for as many items as a count claims, and a refused allocation
//! aborts the process.

use std::ops::Range;

use bytes::{Buf, Bytes, TryGetError};
use kafka_protocol::protocol::Decodable;
use kafka_protocol::protocol::buf::ByteBuf;

/// Room for this many items does no harm, and a field's tag may be this large however little
/// follows it.
const HARMLESS_COUNT: usize = 1 << 16;
const LONGEST_VARINT: usize = 5;

/// `None` for bytes that are no such message.
pub fn decode<T: Decodable>(rest: &mut &[u8], version: i16) -> Option<T> {
    T::decode(&mut Trial(rest), version).ok()?;
    T::decode(rest, version).ok()
}

/// Gives no number that is larger than the bytes left could hold. A true count is never that large,
/// so a sound message keeps its shape, though not its values, and one with a false count runs out
/// of bytes.
struct Trial<'a>(&'a [u8]);

impl Trial<'_> {
    fn largest_count(&self) -> usize {
        self.0.len().max(HARMLESS_COUNT)
    }
}

impl Buf for Trial<'_> {
    fn remaining(&self) -> usize {
        self.0.len()
    }

    fn chunk(&self) -> &[u8] {
        self.0
    }

    fn advance(&mut self, count: usize) {
        self.0.advance(count);
    }

    fn try_get_i32(&mut self) -> Result<i32, TryGetError> {
        let largest = self.largest_count().try_into().unwrap_or(i32::MAX);
        self.0.try_get_i32().map(|number| number.min(largest))
    }

    /// Only booleans and varints are read by the byte, and a varint is a count, a length or a tag.
    fn try_get_u8(&mut self) -> Result<u8, TryGetError> {
        let length = self
            .0
            .iter()
            .take(LONGEST_VARINT - 1)
            .take_while(|byte| **byte >= 0x80)
            .count()
            + 1;
        let varint = self
            .0
            .iter()
            .take(length)
            .rev()
            .fold(0, |high, byte| high << 7 | u64::from(byte & 0x7f));
        match usize::try_from(varint).unwrap_or(usize::MAX) {
            requested if requested > self.largest_count() => Err(TryGetError {
                requested,
                available: self.0.len(),
            }),
            _ => self.0.try_get_u8(),
        }
    }
}

impl ByteBuf for Trial<'_> {
    fn peek_bytes(&mut self, range: Range<usize>) -> Bytes {
        self.0.peek_bytes(range)
    }

    fn get_bytes(&mut self, size: usize) -> Bytes {
        self.0.get_bytes(size)
    }
}

#[cfg(test)]
mod tests {
    use kafka_protocol::messages::{
        DescribeLogDirsResponse, OffsetFetchResponse, SaslAuthenticateResponse,
    };

    use super::*;

    /// In version 1: a throttle time of 2^31 - 1, and one folder `/d` with the topic `t` and its
    /// partition 70,000.
    const PLAIN: &[u8] = b"\x7f\xff\xff\xff\0\0\0\x01\0\0\0\x02/d\0\0\0\x01\0\x01t\0\0\0\x01\
                           \0\x01\x11\x70\0\0\0\0\0\0\0\x09\0\0\0\0\0\0\0\0\0";
    /// The same in version 2, which has varints, and ends with an unknown field under the tag
    /// 10,000.
    const COMPACT: &[u8] = b"\x7f\xff\xff\xff\x02\0\0\x03/d\x02\x02t\x02\
                             \0\x01\x11\x70\0\0\0\0\0\0\0\x09\0\0\0\0\0\0\0\0\0\0\0\0\x01\x90\x4e\0";

    #[test]
    fn large_numbers_that_are_no_counts_come_through() {
        for (version, mut bytes) in [(1, PLAIN), (2, COMPACT)] {
            let answer: DescribeLogDirsResponse = decode(&mut bytes, version).unwrap();
            let partition = &answer.results[0].topics[0].partitions[0];
            assert_eq!(
                (
                    answer.throttle_time_ms,
                    partition.partition_index,
                    bytes.len()
                ),
                (i32::MAX, 70_000, 0)
            );
        }
    }

    #[test]
    fn a_value_longer_than_a_harmless_count_comes_through() {
        let plain = [&b"\0\0\xff\xff\0\x02\0\0"[..], &[7; 1 << 17]].concat();
        let compact = [&b"\0\0\0\x81\x80\x08"[..], &[7; 1 << 17], &[0; 9]].concat();
        for (version, bytes) in [(0, plain), (2, compact)] {
            let answer: SaslAuthenticateResponse = decode(&mut &bytes[..], version).unwrap();
            assert_eq!(answer.auth_bytes.len(), 1 << 17);
        }
    }

    #[test]
    fn a_count_of_billions_is_refused_at_every_depth() {
        for place in [4, 14, 21] {
            let bytes = [&PLAIN[..place], b"\x7f\xff\xff\xff", &PLAIN[place + 4..]].concat();
            assert_eq!(decode::<DescribeLogDirsResponse>(&mut &bytes[..], 1), None);
        }
        for place in [4, 10, 13] {
            let bytes = [
                &COMPACT[..place],
                b"\xff\xff\xff\xff\x0f",
                &COMPACT[place + 1..],
            ]
            .concat();
            assert_eq!(decode::<DescribeLogDirsResponse>(&mut &bytes[..], 2), None);
        }
        assert_eq!(
            decode::<OffsetFetchResponse>(&mut &b"\0\0\0\0\xff\xff\xff\xff\xff"[..], 9),
            None
        );
    }
}
