//! Steps about brokers, and the replicas on them.

mod cluster_health;
mod disk_usage;
mod drain_broker;
mod elect_leaders;
mod list_brokers;
mod raise_replication;
mod reassign_partitions;
mod restart_broker;
mod safe_to_stop;
mod set_quota;

use super::StepKind;

pub fn kinds() -> Vec<StepKind> {
    vec![
        StepKind::of::<cluster_health::ClusterHealth>(),
        StepKind::of::<disk_usage::DiskUsage>(),
        StepKind::of::<set_quota::SetQuota>(),
        StepKind::of::<raise_replication::RaiseReplication>(),
        StepKind::of::<reassign_partitions::ReassignPartitions>(),
        StepKind::of::<list_brokers::ListBrokers>(),
        StepKind::of::<safe_to_stop::SafeToStop>(),
        StepKind::of::<restart_broker::RestartBroker>(),
        StepKind::of::<elect_leaders::ElectLeaders>(),
        StepKind::of::<drain_broker::DrainBroker>(),
    ]
}
