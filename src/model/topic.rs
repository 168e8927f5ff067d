//! Topics, their layout and their settings.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TopicInfo {
    pub topic: String,
    /// Changes when the topic is recreated. Old brokers give none.
    pub id: Option<String>,
    pub internal: bool,
    /// In partition order.
    pub partitions: Vec<PartitionInfo>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartitionInfo {
    pub partition: i32,
    pub leader: Option<i32>,
    pub replicas: Vec<i32>,
    pub in_sync: Vec<i32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setting {
    /// `None` where the broker hides it.
    pub value: Option<String>,
    /// Set on the topic itself, not inherited.
    pub overridden: bool,
}

pub type Settings = BTreeMap<String, Setting>;
