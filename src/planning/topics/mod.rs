//! The arithmetic behind changes to topics.

pub mod keys;
pub mod placement;
pub mod reassignment_json;
pub mod retention;
pub mod throttle;

use std::collections::BTreeMap;

use crate::model::partition::TopicPartition;

/// Each partition's replicas, the preferred leader first.
pub type Layout = BTreeMap<TopicPartition, Vec<i32>>;
