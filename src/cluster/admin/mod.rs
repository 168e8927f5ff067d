//! Questions about brokers, and changes to topics and brokers. Only the gate can reach the changing
//! half.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Reader, Written};
use crate::model::action::NewTopic;
use crate::model::admin::{
    LogFolder, OpenTransaction, Quorum, Resource, RunningMove, RunningTransaction,
};
use crate::model::group::ShareOffsets;
use crate::model::partition::TopicPartition;
use crate::model::quota::{FetchQuota, QuotaEntity, QuotaKey, Quotas};
use crate::model::reading::{Fault, FaultKind, Reading};
use crate::model::time::Timestamp;
use crate::model::topic::Settings;
use crate::model::words::code;

/// As with [`Reader`], no call changes anything, each returns by `within`, and a batch gets one
/// answer per item.
pub trait AdminReader: Send + Sync {
    fn reassignments(&self, within: Duration) -> Reading<BTreeMap<TopicPartition, RunningMove>>;

    /// Asks each broker itself, so one that is down is `Unreachable` even while the cluster still
    /// lists it.
    fn log_folders(
        &self,
        brokers: &[i32],
        sizes_of: &[TopicPartition],
        within: Duration,
    ) -> Vec<Reading<Vec<LogFolder>>>;

    /// The same, with the size of every replica, even those that the account may not describe.
    fn whole_log_folders(&self, brokers: &[i32], within: Duration) -> Vec<Reading<Vec<LogFolder>>>;

    /// A setting counts as overridden when it was set on that one broker while it ran.
    fn broker_settings(&self, brokers: &[i32], within: Duration) -> Vec<Reading<Settings>>;

    /// The groups that each broker coordinates.
    fn groups_on(&self, brokers: &[i32], within: Duration) -> Vec<Reading<Vec<String>>>;

    /// Without DESCRIBE on the cluster, brokers list only the groups that the account may describe,
    /// and do not say so.
    fn lists_every_group(&self, within: Duration) -> Reading<bool>;

    /// Whether each partition of the offsets topic has its groups loaded on the broker named for
    /// it.
    fn groups_are_served(&self, leaders: &[Option<i32>], within: Duration) -> Reading<()>;

    /// A KIP-848 group's epoch, which rises whenever a member joins or leaves.
    fn group_epoch(&self, group: &str, coordinator: i32, within: Duration) -> Reading<i32>;

    /// How far share groups have got. These are no commits, and [`Reader::commits`] never gives
    /// them.
    fn share_offsets(&self, groups: &[String], within: Duration) -> Vec<Reading<ShareOffsets>>;

    /// The quotas that have a `consumer_byte_rate`, in no order.
    fn fetch_quotas(&self, within: Duration) -> Reading<Vec<FetchQuota>>;

    /// Every quota on the bytes that clients produce or fetch.
    fn quotas(&self, within: Duration) -> Reading<Quotas>;

    /// The time on the active controller's clock. It takes KRaft, and DESCRIBE on the cluster.
    fn controller_time(&self, within: Duration) -> Reading<Timestamp>;

    /// `None` for a cluster on ZooKeeper. A quorum that has no leader gives no answer.
    fn quorum(&self, within: Duration) -> Reading<Option<Quorum>>;

    /// Each rises whenever its partition gets another leader, or loses the one that it has.
    fn leader_epochs(&self, partitions: &[TopicPartition], within: Duration) -> Vec<Reading<i32>>;

    /// Each topic's `min.insync.replicas`, at a fraction of the cost of all its settings.
    fn min_in_sync(&self, topics: &[String], within: Duration) -> Vec<Reading<Option<usize>>>;

    /// Each partition comes with its leader.
    fn open_transactions(
        &self,
        led: &[(TopicPartition, i32)],
        within: Duration,
    ) -> Vec<Reading<Vec<OpenTransaction>>>;

    /// The transactions that each broker coordinates and has yet to end.
    fn running_transactions(
        &self,
        brokers: &[i32],
        within: Duration,
    ) -> Vec<Reading<Vec<RunningTransaction>>>;

    /// Brokers list only the transactions that the account may describe, and do not say so.
    fn lists_every_transaction(&self, within: Duration) -> Reading<bool>;

    /// Whether each broker, as a leader, holds `min.insync.replicas` down to the partition's number
    /// of replicas.
    fn caps_min_in_sync(&self, brokers: &[i32], within: Duration) -> Vec<Reading<bool>>;

    /// The topics on each broker's disks, even those that the account may not describe.
    fn topics_on(&self, brokers: &[i32], within: Duration) -> Vec<Reading<BTreeSet<String>>>;

    /// Whether the broker would take the request. Kafka offers that for no deletion and no
    /// reassignment. Of an election it tells only whether the broker knows the request.
    fn validate(&self, request: &AdminRequest, within: Duration) -> Reading<()>;
}

pub trait AdminWriter: Send + Sync {
    /// One answer for each of the request's items. A reassignment is answered once it has begun.
    fn change(&self, request: &AdminRequest, within: Duration) -> Vec<Written<()>>;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AdminRequest {
    CreateTopic(NewTopic),
    AddPartitions {
        topic: String,
        total: i32,
    },
    DeleteTopic(String),
    /// Writes an abort marker, behind the back of any coordinator.
    AbortTransaction(TopicPartition, OpenTransaction),
    /// With all its commits. Deleting a group that does not exist succeeds.
    DeleteGroup(String),
    /// `None` removes the quota.
    SetQuota {
        entity: QuotaEntity,
        key: QuotaKey,
        rate: Option<f64>,
    },
    /// Leaves every other setting as it is. `None` removes the resource's own value.
    Configure {
        resource: Resource,
        values: Vec<(String, Option<String>)>,
    },
    Reassign {
        moves: Vec<(TopicPartition, Vec<i32>)>,
        /// Those that may be on their way elsewhere.
        cancel_first: Vec<TopicPartition>,
    },
    /// A partition that needs no election succeeds.
    Elect {
        partitions: Vec<TopicPartition>,
        unclean: bool,
    },
}

impl AdminRequest {
    pub fn items(&self) -> usize {
        match self {
            Self::AbortTransaction(..) => 1,
            Self::DeleteGroup(_) | Self::SetQuota { .. } => 1,
            Self::Configure { values, .. } => values.len(),
            Self::Reassign { moves, .. } => moves.len(),
            Self::Elect { partitions, .. } => partitions.len(),
            Self::CreateTopic(_) | Self::AddPartitions { .. } | Self::DeleteTopic(_) => 1,
        }
    }
}

/// The bytes of each partition on the broker given with it.
pub fn sizes(
    reader: &dyn Reader,
    replicas: &[(TopicPartition, i32)],
    within: Duration,
) -> Vec<Reading<u64>> {
    let (partitions, brokers): (BTreeSet<_>, BTreeSet<_>) = replicas.iter().cloned().unzip();
    let (partitions, brokers) = (Vec::from_iter(partitions), Vec::from_iter(brokers));
    let folders: BTreeMap<_, _> = brokers
        .iter()
        .zip(
            reader
                .admin_reader()
                .log_folders(&brokers, &partitions, within),
        )
        .collect();
    let size = |(id, broker): &(TopicPartition, i32)| {
        let folders = folders
            .get(broker)
            .map(Result::as_ref)
            .transpose()
            .map_err(Fault::clone)?;
        let found = folders
            .into_iter()
            .flatten()
            .find_map(|folder| folder.sizes.get(id).copied());
        found.ok_or_else(|| {
            Fault::new(
                FaultKind::NotFound,
                format!("broker {broker} gives no size for {}", code(id)),
            )
        })
    };
    replicas.iter().map(size).collect()
}
