//! Decodes the records of `__consumer_offsets`.

use std::collections::BTreeSet;

use crate::model::evidence::{Change, MemberChange};
use crate::model::record::Record;
use crate::model::time::Timestamp;

/// The first version of a classic group's value with compact strings and tagged fields.
const FLEXIBLE_GROUP: i16 = 4;

#[derive(Debug, PartialEq, Eq)]
pub enum OffsetsRecord<'a> {
    /// No offset means that the commit was deleted.
    Commit {
        topic: &'a str,
        partition: i32,
        offset: Option<i64>,
    },
    Membership(Membership),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Membership {
    /// A classic group's members after a rebalance, or `None` in a version that we cannot read.
    Generation(Option<BTreeSet<String>>),
    /// One member of a KIP-848 group.
    Member { id: String, is_present: bool },
}

/// The group that a record belongs to. It is cheap, since most records are other groups'.
pub fn group_of(record: &Record) -> Option<&str> {
    Bytes::plain(record.key.as_deref()?.get(2..)?).string()
}

/// `None` for a kind of record that we have no use for, or one that is malformed.
pub fn decode(record: &Record) -> Option<OffsetsRecord<'_>> {
    let mut key = Bytes::plain(record.key.as_deref()?);
    let kind = key.i16()?;
    key.string()?;
    let value = record.value.as_deref();
    Some(match kind {
        0 | 1 => {
            let offset = match value {
                Some(value) => Some(i64::from_be_bytes(Bytes::plain(value.get(2..)?).array()?)),
                None => None,
            };
            OffsetsRecord::Commit {
                topic: key.string()?,
                partition: key.i32()?,
                offset,
            }
        }
        2 => OffsetsRecord::Membership(Membership::Generation(
            value.map_or(Some(BTreeSet::new()), generation),
        )),
        5 => OffsetsRecord::Membership(Membership::Member {
            id: key.string()?.to_owned(),
            is_present: value.is_some(),
        }),
        _ => return None,
    })
}

fn generation(value: &[u8]) -> Option<BTreeSet<String>> {
    let mut bytes = Bytes::plain(value);
    let version = bytes
        .i16()
        .filter(|version| (0..=FLEXIBLE_GROUP).contains(version))?;
    bytes.compact = version == FLEXIBLE_GROUP;
    let _protocol_type = bytes.string()?;
    let _generation = bytes.i32()?;
    let (_protocol, _leader) = (bytes.string()?, bytes.string()?);
    let _time = bytes.take(if version >= 2 { 8 } else { 0 })?;
    let count = bytes.count()?;
    let member = |_| {
        let id = bytes.string()?.to_owned();
        let _instance_id = if version >= 3 { bytes.string()? } else { "" };
        let (_client_id, _host) = (bytes.string()?, bytes.string()?);
        let _timeouts = bytes.take(if version >= 1 { 8 } else { 4 })?;
        let (_subscription, _assignment) = (bytes.blob()?, bytes.blob()?);
        bytes.skip_tags()?;
        Some(id)
    };
    (0..count).map(member).collect()
}

/// Turns a group's membership records, oldest first, into who came and went. Whoever is in the
/// first one counts as having joined.
pub fn changes(records: impl Iterator<Item = (Timestamp, Membership)>) -> Vec<MemberChange> {
    let mut members: Option<BTreeSet<String>> = None;
    let mut changes = Vec::new();
    for (at, record) in records {
        let only = |change| vec![MemberChange { at, change }];
        changes.extend(match record {
            Membership::Generation(None) => only(Change::Rebalanced),
            Membership::Generation(Some(now)) => {
                let before = members.replace(now.clone());
                match MemberChange::between(before.as_ref().unwrap_or(&BTreeSet::new()), &now, at) {
                    changes if !changes.is_empty() => changes,
                    _ if !now.is_empty() => only(Change::Rebalanced),
                    _ if before.is_none() => only(Change::Left),
                    none => none,
                }
            }
            Membership::Member {
                id,
                is_present: true,
            } => match members.get_or_insert_default().insert(id) {
                true => only(Change::Joined),
                false => Vec::new(),
            },
            Membership::Member {
                id,
                is_present: false,
            } => {
                members.get_or_insert_default().remove(&id);
                only(Change::Left)
            }
        });
    }
    changes
}

/// Kafka's wire types, big-endian. A null string or array reads as an empty one.
struct Bytes<'a> {
    rest: &'a [u8],
    compact: bool,
}

impl<'a> Bytes<'a> {
    fn plain(rest: &'a [u8]) -> Self {
        Self {
            rest,
            compact: false,
        }
    }

    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..count)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    fn i16(&mut self) -> Option<i16> {
        self.array().map(i16::from_be_bytes)
    }

    fn i32(&mut self) -> Option<i32> {
        self.array().map(i32::from_be_bytes)
    }

    fn varint(&mut self) -> Option<usize> {
        let length = self.rest.iter().take(5).position(|byte| byte & 0x80 == 0)? + 1;
        Some(
            self.take(length)?
                .iter()
                .rev()
                .fold(0, |value, byte| value << 7 | usize::from(byte & 0x7f)),
        )
    }

    fn count(&mut self) -> Option<usize> {
        if self.compact {
            Some(self.varint()?.saturating_sub(1))
        } else {
            Some(self.i32()?.max(0) as usize)
        }
    }

    fn blob(&mut self) -> Option<&'a [u8]> {
        let length = self.count()?;
        self.take(length)
    }

    fn string(&mut self) -> Option<&'a str> {
        let length = if self.compact {
            self.count()?
        } else {
            self.i16()?.max(0) as usize
        };
        str::from_utf8(self.take(length)?).ok()
    }

    fn skip_tags(&mut self) -> Option<()> {
        for _ in 0..if self.compact { self.varint()? } else { 0 } {
            let (_tag, length) = (self.varint()?, self.varint()?);
            self.take(length)?;
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn record(key: &[u8], value: Option<&[u8]>) -> Record {
        Record {
            key: Some(key.to_vec()),
            value: value.map(<[u8]>::to_vec),
            ..Record::default()
        }
    }

    #[test]
    fn a_commit_and_its_deletion_are_read() {
        let key = b"\0\x01\0\x01g\0\x02ab\0\0\0\x07";
        let commit = record(key, Some(b"\0\x04\0\0\0\0\0\0\x01\x02\xff\xff\xff\xff"));
        assert_eq!(group_of(&commit), Some("g"));
        assert_eq!(
            decode(&commit),
            Some(OffsetsRecord::Commit {
                topic: "ab",
                partition: 7,
                offset: Some(258)
            })
        );
        assert_eq!(
            decode(&record(key, None)),
            Some(OffsetsRecord::Commit {
                topic: "ab",
                partition: 7,
                offset: None
            })
        );
        assert_eq!(decode(&record(key, Some(b"\0\x04\0"))), None);
    }

    #[test]
    fn a_generation_is_read_in_the_oldest_and_the_flexible_version() {
        let oldest = b"\0\0\0\x01c\0\0\0\x09\xff\xff\xff\xff\0\0\0\x01\0\x02m1\0\0\0\0\0\0\0\x05\0\0\0\0\0\0\0\x01x";
        let flexible = b"\0\x04\x02c\0\0\0\x09\0\0TIMETIME\x02\x03m1\0\x01\x01TIMEOUTS\x01\x02x\x01\x07\x01y\0";
        for value in [&oldest[..], flexible] {
            assert_eq!(generation(value), Some(BTreeSet::from(["m1".to_owned()])));
        }
        assert_eq!(generation(b"\0\x05"), None);
    }

    #[test]
    fn only_a_new_member_id_is_a_join() {
        let generation = |ids: &[&str]| {
            Membership::Generation(Some(ids.iter().map(ToString::to_string).collect()))
        };
        let member = |is_present| Membership::Member {
            id: "k".into(),
            is_present,
        };
        let classic = [
            generation(&["a"]),
            generation(&["a"]),
            generation(&["b"]),
            generation(&[]),
            generation(&[]),
        ];
        let records = classic
            .into_iter()
            .chain([member(true), member(true), member(false)]);
        let found = changes(records.map(|record| (Timestamp::UNIX_EPOCH, record)));
        let kinds: Vec<_> = found.iter().map(|change| change.change).collect();
        use Change::{Joined, Left, Rebalanced};
        assert_eq!(
            kinds,
            [Joined, Rebalanced, Left, Joined, Left, Joined, Left]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_bytes_make_it_panic(kind in 0u8..7, version in 0u8..6, rest in prop::collection::vec(prop_oneof![0u8..4, any::<u8>()], 0..60)) {
            let key = [&[0, kind, 0, 1, b'g'], &rest[..]].concat();
            let record = record(&key, Some(&[&[0, version], &rest[..]].concat()));
            prop_assert_eq!(group_of(&record), Some("g"));
            prop_assert!(decode(&record).is_none() || [0, 1, 2, 5].contains(&kind));
        }
    }
}
