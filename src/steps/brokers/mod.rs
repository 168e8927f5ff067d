//! Steps about brokers, and the replicas on them.

mod cluster_health;
mod raise_replication;
mod reassign_partitions;
mod set_quota;

use super::StepKind;

pub fn kinds() -> Vec<StepKind> {
    vec![
        StepKind::of::<cluster_health::ClusterHealth>(),
        StepKind::of::<set_quota::SetQuota>(),
        StepKind::of::<raise_replication::RaiseReplication>(),
        StepKind::of::<reassign_partitions::ReassignPartitions>(),
    ]
}
