//! Steps about brokers, and the replicas on them.

mod cluster_health;
mod disk_usage;
mod raise_replication;
mod reassign_partitions;

use super::StepKind;

pub fn kinds() -> Vec<StepKind> {
    vec![
        StepKind::of::<cluster_health::ClusterHealth>(),
        StepKind::of::<disk_usage::DiskUsage>(),
        StepKind::of::<raise_replication::RaiseReplication>(),
        StepKind::of::<reassign_partitions::ReassignPartitions>(),
    ]
}
