//! A look at the unread records themselves, and at how long their topics keep them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::partition::TopicPartition;
use crate::model::time::Timestamp;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inspection {
    pub at: Timestamp,
    /// Only the partitions that were looked at, sorted.
    pub heads: Vec<Head>,
    /// By topic. A topic whose settings could not be read is missing.
    pub retention: BTreeMap<String, Retention>,
    pub keys: Vec<KeyShares>,
    /// What could not be seen, a sentence each.
    pub gaps: Vec<String>,
}

/// What comes first in a partition's backlog.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub id: TopicPartition,
    pub from: i64,
    pub until: i64,
    pub unread: Unread,
    /// The size of the whole log on its leader. It is read only where size deletes records.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log_bytes: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unread {
    /// The oldest unread record, with its timestamp if it has one.
    Record(Option<Timestamp>),
    /// Only transaction markers, aborted records or offsets that compaction emptied.
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retention {
    /// `None` when age deletes nothing.
    pub ms: Option<i64>,
    /// `None` when size deletes nothing.
    pub bytes: Option<i64>,
    pub compacted: bool,
}

/// The commonest keys among a partition's newest records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyShares {
    pub id: TopicPartition,
    pub sampled: usize,
    /// A key, or `None` for records without one, and its count. The commonest comes first.
    pub top: Vec<(Option<String>, usize)>,
    pub hashed: bool,
}

impl Inspection {
    pub fn head(&self, id: &TopicPartition) -> Option<&Head> {
        self.heads
            .get(self.heads.binary_search_by(|head| head.id.cmp(id)).ok()?)
    }
}
