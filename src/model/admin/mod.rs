//! Readings of topics and brokers, and the parts of changes to them.

mod brokers;
mod bytes;
mod partitioner;
mod quorum;
mod readings;
mod replicas;
mod settings;

pub use brokers::{BrokerRestart, Election, LeaderChange};
pub use bytes::{parse_size, size_text};
pub use partitioner::java_partition;
pub use quorum::{Quorum, Voter};
pub use readings::{LogFolder, OpenTransaction, RunningMove, RunningTransaction};
pub use replicas::{Reassignment, ReplicaMove, brokers_text};
pub use settings::{
    Configuration, Purpose, Resource, SettingChange, holds, own_settings, whole_setting,
};
