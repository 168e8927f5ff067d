//! Records in a partition's log.

use super::digest::Salt;
use super::time::Timestamp;

/// It has no `Serialize`, so that keys and payloads cannot reach a journal by accident.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    pub offset: i64,
    pub time: Option<Timestamp>,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<Header>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub name: String,
    pub value: Option<Vec<u8>>,
}

impl Record {
    /// The bytes of key and value together.
    pub fn size(&self) -> usize {
        [&self.key, &self.value]
            .into_iter()
            .flatten()
            .map(Vec::len)
            .sum()
    }

    /// The bytes of an uncompressed batch that holds only this record, which is what
    /// `max.message.bytes` limits.
    pub fn batch_size(&self) -> usize {
        const BATCH_HEADER: usize = 61;
        // Lengths are zigzag varints, so each byte holds seven bits of twice the number.
        let varint = |number: usize| (number * 2).max(1).ilog2() as usize / 7 + 1;
        let field =
            |bytes: Option<&[u8]>| bytes.map_or(1, |bytes| varint(bytes.len()) + bytes.len());
        let headers = self
            .headers
            .iter()
            .map(|it| field(Some(it.name.as_bytes())) + field(it.value.as_deref()));
        let headers = varint(self.headers.len()) + headers.sum::<usize>();
        // The attributes and the two deltas take a byte each.
        let body = 3 + field(self.key.as_deref()) + field(self.value.as_deref()) + headers;
        BATCH_HEADER + varint(body) + body
    }

    /// Covers key, value and headers, and tells an absent part from an empty one.
    pub fn sha256(&self, salt: &Salt) -> String {
        let headers = self
            .headers
            .iter()
            .flat_map(|header| [Some(header.name.as_bytes()), header.value.as_deref()]);
        let mut bytes = Vec::new();
        for part in [self.key.as_deref(), self.value.as_deref()]
            .into_iter()
            .chain(headers)
        {
            bytes.extend(part.map_or(-1, |part| part.len() as i64).to_be_bytes());
            bytes.extend(part.unwrap_or_default());
        }
        salt.sha256(&bytes)
    }
}
