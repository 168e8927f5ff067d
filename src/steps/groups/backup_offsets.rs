use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::changes::offsets::backup;
use crate::context::{Context, Halt};
use crate::evidence::positions::chosen_groups;
use crate::runbook::spec::Role;
use crate::steps::Step;
use crate::steps::arguments::GroupNames;
use crate::store;

/// Stores every commit of a group with its metadata, and which partitions have none. It works on a
/// live group, but only a backup that still matches the group lets a plan through.
#[derive(Deserialize, JsonSchema)]
pub struct BackupOffsets {
    #[serde(flatten)]
    groups: GroupNames,
    /// Accept a group that does not exist yet.
    #[serde(default)]
    new_group: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The full backup, for `lagbook undo --backup`.
    path: String,
    /// The offsets alone, for Kafka's `--from-file`.
    csv_path: String,
    /// The hash of the full backup's file.
    sha256: String,
}

impl Step for BackupOffsets {
    const KIND: &str = "backup_offsets";
    const ROLE: Role = Role::BacksUp;
    type Output = Output;

    fn run(self, cx: &mut Context) -> Result<Output, Halt> {
        let Self { groups, new_group } = self;
        let names = chosen_groups(cx, groups.group)?;
        let backup = backup::take(cx, names, new_group)?;
        let stored = store::backup::store(&cx.world.run, cx.state().backups.len() + 1, backup)?;
        let path = |name: &str| cx.state().place.file(name);
        let output = Output {
            path: path(&stored.file),
            csv_path: path(&stored.csv_file),
            sha256: stored.sha256.clone(),
        };
        cx.record_backup(stored)?;
        Ok(output)
    }
}
