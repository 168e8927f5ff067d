//! The actions of a plan as journals store them: add to these shapes, and never rename or remove.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::admin::{BrokerRestart, Configuration, Election, Reassignment, TransactionAbort};
use super::app::AppAction;
use super::connector_change::{ConnectorReset, ConnectorRestart};
use super::partition::TopicPartition;
use super::plan::{Move, TopicIds};
use super::quota::QuotaChange;
use super::time::DurationText;

/// An action is made of items, each of which is journalled, written and read back by itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Offsets(OffsetsAction),
    Produce(CopyAction),
    Command(CommandAction),
    Admin(AdminAction),
    App(AppAction),
}

impl Action {
    /// The items that need a write.
    pub fn items(&self) -> Vec<usize> {
        match self {
            Self::Offsets(action) => (0..action.moves.len())
                .filter(|&item| action.moves[item].changes())
                .collect(),
            Self::Produce(action) => (0..action.records.len()).collect(),
            Self::Command(_) => vec![0],
            Self::Admin(action) => action.items(),
            Self::App(action) => (0..action.run.len()).collect(),
        }
    }

    pub fn has_record_hashes(&self) -> bool {
        matches!(
            self,
            Self::Produce(_) | Self::Admin(AdminAction::Produce(_) | AdminAction::Redrive(_))
        )
    }
}

/// Moves one group's commits. Its items are its moves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OffsetsAction {
    pub group: String,
    pub topic_ids: TopicIds,
    pub moves: Vec<Move>,
    #[serde(default, skip_serializing_if = "OffsetsPurpose::is_move")]
    pub purpose: OffsetsPurpose,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OffsetsPurpose {
    #[default]
    Move,
    /// The targets are the commits of `from`, which must still have them unless it has members.
    Copy { from: String, has_members: bool },
    /// With members, it removes only commits on topics that they do not read.
    Delete { has_members: bool },
}

impl OffsetsPurpose {
    pub fn is_move(&self) -> bool {
        *self == Self::Move
    }

    pub fn is_deletion(&self) -> bool {
        matches!(self, Self::Delete { .. })
    }

    pub fn allows_members(&self) -> bool {
        *self == Self::Delete { has_members: true }
    }
}

/// Removes a group whose commits the plan has removed before. It is one item.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GroupDeletion {
    pub group: String,
    pub had_commits: bool,
}

/// Copies records to a dead-letter topic. The plan holds their hashes, never their contents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CopyAction {
    pub group: String,
    pub source: TopicPartition,
    pub destination: TopicPartition,
    pub topic_ids: TopicIds,
    /// The destination's log end when the plan was made; the copies land after it.
    pub destination_end: i64,
    pub records: Vec<CopiedRecord>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CopiedRecord {
    pub offset: i64,
    pub sha256: String,
    pub culprit: bool,
    /// Its transaction was aborted.
    pub aborted: bool,
}

/// Runs one of the team's programs. It is one item.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandAction {
    pub run: Vec<String>,
    /// Exits 0 once `run` has had its effect.
    pub check: Option<Vec<String>>,
    /// Runs under the same approval: at a `revert` step, or when the run is declined, is refused
    /// or fails.
    pub inverse: Option<Vec<String>>,
    /// What is true between `run` and `inverse`, such as "The consumers are stopped".
    pub effect: Option<String>,
    #[serde(with = "crate::model::stored_path")]
    pub folder: PathBuf,
    #[serde(with = "DurationText")]
    pub within: Duration,
}

/// Each holds the state that it replaces, which is its backup.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AdminAction {
    CreateTopic(NewTopic),
    AddPartitions(NewPartitions),
    DeleteTopic(TopicDeletion),
    /// Its items are its transactions.
    AbortTransaction(TransactionAbort),
    /// Its items are its changes.
    Configure(Configuration),
    /// Its items are its moves.
    Reassign(Reassignment),
    RestartBroker(BrokerRestart),
    /// Its items are its partitions.
    Elect(Election),
    /// Its items are its records.
    Produce(ProduceAction),
    /// Its items are its records.
    Redrive(RedriveAction),
    DeleteGroup(GroupDeletion),
    SetQuota(QuotaChange),
    RestartConnector(ConnectorRestart),
    ResetConnector(ConnectorReset),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewTopic {
    pub topic: String,
    pub partitions: i32,
    pub replication_factor: i16,
    pub settings: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewPartitions {
    pub topic: String,
    pub topic_ids: TopicIds,
    pub from: i32,
    pub to: i32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TopicDeletion {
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
pub struct ProduceAction {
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
    /// A record a line. It is read again for the write, so that its contents stay out of the
    /// journal.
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

/// Sends the dead letters of one partition back. The plan holds their hashes, never their contents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RedriveAction {
    pub dlq: String,
    pub origin: TopicPartition,
    pub target: TopicPartition,
    /// Those that set the records aside, as far as the dead letters say.
    pub groups: BTreeSet<String>,
    /// Of the dead-letter topic and the target.
    pub topic_ids: TopicIds,
    /// The target's log end when the plan was made; the records land there or later.
    pub log_end: i64,
    /// The target may be compacted, so a newer record with one of these keys voids the plan.
    pub guards_keys: bool,
    pub records: Vec<RedrivenRecord>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RedrivenRecord {
    /// In the partition of origin.
    pub offset: i64,
    pub dlq_partition: i32,
    pub dlq_offset: i64,
    /// Of the record without its dead-letter headers.
    pub sha256: String,
    pub culprit: bool,
}

impl RedrivenRecord {
    pub fn role(&self) -> &'static str {
        if self.culprit { "culprit" } else { "bystander" }
    }
}

impl AdminAction {
    /// The items that need a write.
    pub fn items(&self) -> Vec<usize> {
        let count = match self {
            Self::CreateTopic(_) | Self::DeleteTopic(_) => 1,
            Self::AddPartitions(growth) => usize::from(growth.from != growth.to),
            Self::AbortTransaction(abort) => abort.transactions.len(),
            Self::Configure(configuration) => configuration.changes.len(),
            Self::Reassign(reassignment) => reassignment.moves.len(),
            Self::RestartBroker(_) => 1,
            Self::Elect(election) => election.partitions.len(),
            Self::Produce(production) => production.records.len(),
            Self::Redrive(redrive) => redrive.records.len(),
            Self::DeleteGroup(_) | Self::RestartConnector(_) => 1,
            Self::SetQuota(quota) => usize::from(quota.from != quota.to),
            Self::ResetConnector(reset) => return reset.items(),
        };
        (0..count).collect()
    }
}
