//! The commits of one or more groups at one moment.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::digest::sha256;
use super::group::Commit;
use super::partition::TopicPartition;
use super::plan::TopicIds;
use super::time::Timestamp;
use super::words::printable_json;

pub const BACKUP_FORMAT: u32 = 1;
pub const BACKUP_FILE_LIMIT: u64 = 256 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Backup {
    pub run: String,
    pub taken: Timestamp,
    pub cluster_id: String,
    pub groups: Vec<String>,
    pub topic_ids: TopicIds,
    /// Every partition of the groups' topics.
    pub partitions: Vec<BackupRow>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BackupRow {
    pub group: String,
    pub topic: String,
    pub partition: i32,
    /// `None` records that there was no commit.
    pub commit: Option<Commit>,
}

impl Backup {
    /// A partition that is not among them had no commit.
    pub fn commits(&self, group: &str) -> BTreeMap<TopicPartition, Commit> {
        let rows = self.partitions.iter().filter(|row| row.group == group);
        rows.filter_map(|row| {
            Some((
                TopicPartition::new(&row.topic, row.partition),
                row.commit.clone()?,
            ))
        })
        .collect()
    }

    pub fn checksum(&self) -> String {
        sha256(compact(self))
    }

    /// The backup file: JSON with a partition on each line, so that it can be read in a ticket.
    pub fn to_text(&self) -> String {
        let rows: Vec<String> = self
            .partitions
            .iter()
            .map(|row| format!("  {}", compact(row)))
            .collect();
        let fields = [
            ("lagbook_backup", compact(&BACKUP_FORMAT)),
            ("checksum", compact(&self.checksum())),
            ("run", compact(&self.run)),
            ("taken", compact(&self.taken)),
            ("cluster_id", compact(&self.cluster_id)),
            ("groups", compact(&self.groups)),
            ("topic_ids", compact(&self.topic_ids)),
            ("partitions", format!("[\n{}\n ]", rows.join(",\n"))),
        ];
        format!(
            "{{\n{}\n}}\n",
            fields
                .map(|(name, value)| format!(" \"{name}\": {value}"))
                .join(",\n")
        )
    }
}

/// JSON in which nothing is invisible, so that it survives a terminal and a copy.
fn compact(value: &impl Serialize) -> String {
    printable_json(&serde_json::to_string(value).unwrap_or_default())
}
