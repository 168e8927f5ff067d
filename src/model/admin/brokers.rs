//! Restarts of brokers, and elections of leaders.

use serde::{Deserialize, Serialize};

use crate::model::action::CommandAction;
use crate::model::partition::TopicPartition;
use crate::model::plan::TopicIds;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BrokerRestart {
    pub broker: i32,
    pub host: String,
    /// With the broker's id and host filled in. Its `within` is also the time that the broker gets
    /// to stop, and then to catch up.
    pub command: CommandAction,
    /// The brokers that the cluster listed when the plan was made.
    pub listed: Vec<i32>,
    /// Some partitions that it led as their preferred leader, with their leader epochs. A restart
    /// raises them all, which still shows when nobody was watching.
    pub epochs: Vec<(TopicPartition, i32)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Election {
    /// Of replicas that are not in sync, for partitions that have no leader.
    pub unclean: bool,
    pub topic_ids: TopicIds,
    pub partitions: Vec<LeaderChange>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeaderChange {
    pub id: TopicPartition,
    pub replicas: Vec<i32>,
    pub from: Option<i32>,
    pub to: i32,
}
