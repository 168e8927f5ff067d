//! Records in a partition's log.

use super::digest::sha256;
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
        [&self.key, &self.value].into_iter().flatten().map(Vec::len).sum()
    }

    /// Covers key, value and headers, and tells an absent part from an empty one.
    pub fn sha256(&self) -> String {
        let headers = self.headers.iter().flat_map(|header| [Some(header.name.as_bytes()), header.value.as_deref()]);
        let mut bytes = Vec::new();
        for part in [self.key.as_deref(), self.value.as_deref()].into_iter().chain(headers) {
            bytes.extend(part.map_or(-1, |part| part.len() as i64).to_be_bytes());
            bytes.extend(part.unwrap_or_default());
        }
        sha256(bytes)
    }
}
