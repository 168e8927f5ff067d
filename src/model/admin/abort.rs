//! The abort of transactions that no coordinator knows.

use serde::{Deserialize, Serialize};

use super::OpenTransaction;
use crate::model::partition::TopicPartition;
use crate::model::plan::TopicIds;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TransactionAbort {
    pub partition: TopicPartition,
    pub topic_ids: TopicIds,
    pub transactions: Vec<OpenTransaction>,
    /// The groups that were seen to read the partition, whose incidents the change belongs to.
    pub readers: Vec<String>,
}
