//! Readings of topics and brokers, and the parts of changes to them.

mod abort;
mod brokers;
mod bytes;
mod cleanup;
mod partitioner;
mod quorum;
mod readings;
mod replicas;
mod settings;

pub use abort::TransactionAbort;
pub use brokers::{BrokerRestart, Election, LeaderChange};
pub use bytes::{parse_size, size_text};
pub use cleanup::Cleanup;
pub use partitioner::{PARTITIONERS, Partitioner, java_partition};
pub use quorum::{Quorum, Voter};
pub use readings::{LogFolder, OpenTransaction, RunningMove, RunningTransaction};
pub use replicas::{Reassignment, ReplicaMove, brokers_text};
pub use settings::{
    Configuration, Loss, Purpose, Resource, SettingChange, holds, is_same_value, own_settings,
    text_setting, whole_setting,
};
