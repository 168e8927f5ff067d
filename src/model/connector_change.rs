//! Changes to a connector, as plans hold them and as Kafka Connect takes them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::action::OffsetsAction;
use super::connector::{Connector, WorkState, WorkStatus};
use super::partition::TopicPartition;
use super::words::code;

/// A partition or an offset. Those of a source mean something only to its connector.
pub type Fields = serde_json::Map<String, Value>;

const TOPIC: &str = "kafka_topic";
const PARTITION: &str = "kafka_partition";
const OFFSET: &str = "kafka_offset";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConnectorOffset {
    pub partition: Fields,
    /// `None` removes the offset. It must be written out, so that no misspelling removes one.
    #[serde(deserialize_with = "Option::deserialize")]
    pub offset: Option<Fields>,
}

/// The document of Connect's own API, which is also that of backups.
#[derive(Serialize, Deserialize)]
pub struct OffsetsDocument {
    pub offsets: Vec<ConnectorOffset>,
}

/// What a connector has been asked to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Running,
    Paused,
    Stopped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConnectRequest {
    /// The connector if it has failed, and each task that has.
    RestartFailed,
    SetMode(Mode),
    /// Leaves every other partition as it is. The connector must be stopped.
    AlterOffsets(Vec<ConnectorOffset>),
}

/// It is one item.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConnectorRestart {
    pub connector: String,
    pub failed: Vec<Part>,
}

/// A task, or with no id the connector itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub task: Option<i32>,
    pub status: WorkStatus,
}

/// Its items are [`Self::STOP`], [`Self::ALTER`] and [`Self::RESUME`], as far as they are needed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConnectorReset {
    pub connector: String,
    /// Unless it was stopped, its offsets move on until the plan stops it.
    pub was: Mode,
    pub ends: Mode,
    pub offsets: PlannedOffsets,
    /// The run that takes the backup, once the connector has stopped, and the file's name there.
    pub backup_run: String,
    pub backup_file: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlannedOffsets {
    /// The commits of a sink's group.
    Sink(OffsetsAction),
    /// Those of a source, or of a sink that reads another cluster.
    Opaque {
        changes: Vec<OpaqueChange>,
        /// It also removes the offsets that appear until the connector stops.
        removes_all: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpaqueChange {
    pub partition: Fields,
    pub from: Option<Fields>,
    pub to: Option<Fields>,
}

impl ConnectorOffset {
    pub fn of_sink(id: &TopicPartition, offset: Option<i64>) -> Self {
        Self {
            partition: Fields::from_iter([
                (TOPIC.to_owned(), json!(id.topic)),
                (PARTITION.to_owned(), json!(id.partition)),
            ]),
            offset: offset.map(|offset| Fields::from_iter([(OFFSET.to_owned(), json!(offset))])),
        }
    }

    /// `None` if it does not have the form of a sink's.
    pub fn as_sink(&self) -> Option<(TopicPartition, Option<i64>)> {
        let topic = self.partition.get(TOPIC)?.as_str()?;
        let partition = i32::try_from(self.partition.get(PARTITION)?.as_u64()?).ok()?;
        let offset = match &self.offset {
            Some(fields) => Some(fields.get(OFFSET)?.as_i64().filter(|it| *it >= 0)?),
            None => None,
        };
        Some((TopicPartition::new(topic, partition), offset))
    }
}

/// The same for equal fields in any order.
pub fn canonical(fields: &Fields) -> String {
    json!(BTreeMap::from_iter(fields)).to_string()
}

/// Those that have an offset, by their [`canonical`] partition.
pub fn by_partition(offsets: &[ConnectorOffset]) -> BTreeMap<String, &ConnectorOffset> {
    let present = offsets.iter().filter(|it| it.offset.is_some());
    present.map(|it| (canonical(&it.partition), it)).collect()
}

pub fn sink_commits(offsets: &[ConnectorOffset]) -> BTreeMap<TopicPartition, i64> {
    let rows = offsets.iter().filter_map(ConnectorOffset::as_sink);
    rows.filter_map(|(id, offset)| Some((id, offset?)))
        .collect()
}

impl Mode {
    pub fn word(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Paused => "paused",
            Self::Stopped => "stopped",
        }
    }
}

impl Connector {
    /// `None` while it is between workers. One that has failed was trying to run.
    pub fn mode(&self) -> Option<Mode> {
        match self.status.state {
            WorkState::Running | WorkState::Failed => Some(Mode::Running),
            WorkState::Paused => Some(Mode::Paused),
            WorkState::Stopped => Some(Mode::Stopped),
            WorkState::Restarting | WorkState::Unassigned | WorkState::Unknown => None,
        }
    }

    /// The connector itself, and then its tasks.
    pub fn parts(&self) -> impl Iterator<Item = Part> {
        let tasks = self.tasks.iter().map(|(id, status)| (Some(*id), status));
        let all = [(None, &self.status)].into_iter().chain(tasks);
        all.map(|(task, status)| Part {
            task,
            status: status.clone(),
        })
    }

    pub fn failed(&self) -> Vec<Part> {
        self.parts()
            .filter(|it| it.status.state == WorkState::Failed)
            .collect()
    }
}

impl Part {
    pub fn name(&self) -> String {
        self.task
            .map_or_else(|| "the connector itself".into(), |id| format!("task {id}"))
    }

    /// "task 1 (`java.io.IOException`)"
    pub fn with_cause(&self) -> String {
        let cause = (self.status.cause.as_ref()).map(|it| format!(" ({})", code(it)));
        self.name() + &cause.unwrap_or_default()
    }
}

impl ConnectorReset {
    pub const STOP: usize = 0;
    pub const ALTER: usize = 1;
    pub const RESUME: usize = 2;

    pub fn items(&self) -> Vec<usize> {
        let alters = self.offsets.changes() > 0;
        if !alters && self.was == self.ends {
            return Vec::new();
        }
        let items = [
            (Self::STOP, self.was != Mode::Stopped),
            (Self::ALTER, alters),
            (Self::RESUME, self.ends != Mode::Stopped),
        ];
        let needed = items.into_iter().filter(|(_, is_needed)| *is_needed);
        needed.map(|(item, _)| item).collect()
    }

    pub fn sink(&self) -> Option<&OffsetsAction> {
        match &self.offsets {
            PlannedOffsets::Sink(sink) => Some(sink),
            PlannedOffsets::Opaque { .. } => None,
        }
    }
}

impl PlannedOffsets {
    /// How many differ from what the connector had when the plan was made.
    pub fn changes(&self) -> usize {
        match self {
            Self::Sink(sink) => sink.moves.iter().filter(|row| row.changes()).count(),
            Self::Opaque { changes, .. } => changes.iter().filter(|it| it.from != it.to).count(),
        }
    }
}
