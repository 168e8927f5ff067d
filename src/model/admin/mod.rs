//! Changes to topics and brokers, and the readings that they rest on.

mod bytes;
mod partitioner;
mod readings;
mod replicas;
mod settings;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use bytes::{parse_size, size_text};
pub use partitioner::java_partition;
pub use readings::{LogFolder, OpenTransaction, RunningMove};
pub use replicas::{Reassignment, ReplicaMove, brokers_text};
pub use settings::{Configuration, Purpose, Resource, SettingChange, holds, own_settings, whole_setting};

use super::plan::{Subject, TopicIds};

/// Each holds the state that it replaces, which is its backup.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AdminAction {
    CreateTopic(NewTopic),
    AddPartitions(Growth),
    DeleteTopic(Removal),
    /// Its items are its changes.
    Configure(Configuration),
    /// Its items are its moves.
    Reassign(Reassignment),
    /// Its items are its records.
    Produce(Production),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewTopic {
    pub topic: String,
    pub partitions: i32,
    pub replication_factor: i16,
    pub settings: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Growth {
    pub topic: String,
    pub topic_ids: TopicIds,
    pub from: i32,
    pub to: i32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Removal {
    pub topic: String,
    pub topic_ids: TopicIds,
    /// By partition.
    pub replicas: Vec<Vec<i32>>,
    /// Those set on the topic itself.
    pub settings: BTreeMap<String, String>,
    pub activity: Activity,
}

/// The offsets that move while a topic is in use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    /// By partition.
    pub log_ends: Vec<i64>,
    /// By group, each partition with its commit.
    pub commits: BTreeMap<String, Vec<(i32, i64)>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Production {
    pub topic: String,
    pub topic_ids: TopicIds,
    pub source: RecordSource,
    pub records: Vec<PlannedRecord>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordSource {
    /// From the runbook's inputs, which the journal holds anyway.
    Given { key: Option<String>, value: String },
    /// A record a line. It is read again for the write, so that its contents stay out of the journal.
    File {
        #[serde(with = "crate::model::stored_path")]
        path: PathBuf,
        key_separator: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlannedRecord {
    pub partition: i32,
    /// The partition's log end when the plan was made; the record lands there or later.
    pub log_end: i64,
    pub sha256: String,
}

impl AdminAction {
    /// The items that need a write.
    pub fn items(&self) -> Vec<usize> {
        let count = match self {
            Self::CreateTopic(_) | Self::DeleteTopic(_) => 1,
            Self::AddPartitions(growth) => usize::from(growth.from != growth.to),
            Self::Configure(configuration) => configuration.changes.len(),
            Self::Reassign(reassignment) => reassignment.moves.len(),
            Self::Produce(production) => production.records.len(),
        };
        (0..count).collect()
    }

    /// The topics that it changes.
    pub fn topics(&self) -> Vec<&String> {
        match self {
            Self::CreateTopic(NewTopic { topic, .. })
            | Self::AddPartitions(Growth { topic, .. })
            | Self::DeleteTopic(Removal { topic, .. })
            | Self::Produce(Production { topic, .. }) => vec![topic],
            Self::Configure(Configuration { topic_ids, .. }) | Self::Reassign(Reassignment { topic_ids, .. }) => {
                topic_ids.keys().collect()
            }
        }
    }

    pub fn subjects(&self) -> Vec<Subject> {
        match self {
            Self::CreateTopic(_) | Self::AddPartitions(_) | Self::DeleteTopic(_) | Self::Reassign(_) => {
                self.topics().into_iter().cloned().map(Subject::Topic).collect()
            }
            Self::Configure(Configuration { changes, .. }) => {
                changes.iter().map(|change| Subject::Setting(change.resource.clone(), change.key.clone())).collect()
            }
            Self::Produce(_) => Vec::new(),
        }
    }

    pub fn can_be_undone(&self) -> bool {
        matches!(self, Self::CreateTopic(_) | Self::Configure(_) | Self::Reassign(_))
    }

    /// The part made of the items that pass `keep`, if there are any.
    pub fn only(&self, keep: impl Fn(usize) -> bool) -> Option<Self> {
        fn retain<T>(items: &mut Vec<T>, keep: impl Fn(usize) -> bool) {
            let mut indices = 0..;
            items.retain(|_| indices.next().is_some_and(&keep));
        }
        let mut part = self.items().into_iter().any(&keep).then(|| self.clone())?;
        match &mut part {
            Self::Configure(configuration) => retain(&mut configuration.changes, keep),
            Self::Reassign(reassignment) => retain(&mut reassignment.moves, keep),
            Self::Produce(production) => retain(&mut production.records, keep),
            Self::CreateTopic(_) | Self::AddPartitions(_) | Self::DeleteTopic(_) => {}
        }
        Some(part)
    }
}
