use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, json};

use super::reading::{self, GroupNow};
use crate::journal::Event;
use crate::model::backup::{Backup, BackupRow};
use crate::model::partition::TopicPartition;
use crate::runbook::spec::{Argument, Output, Role, StepSpec, Type};
use crate::steps::{Arguments, Context, Halt, StepKind};
use crate::store;

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "backup_offsets",
        about: "Stores every commit of a group with its metadata, and which partitions have none. It works on a live \
                group, but only a backup that still matches the group lets a plan through.",
        role: Role::BacksUp,
        arguments: &[GROUPS, NEW_GROUP],
        one_of: &[],
        outputs: &[
            Output::text("path", "The full backup, for `lagbook undo --backup`."),
            Output::text("csv_path", "The offsets alone, for Kafka's `--from-file`."),
            Output::text("sha256", "The hash of the full backup's file."),
        ],
    },
    run,
};

pub const GROUPS: Argument = Argument::optional(
    "group",
    Type::List(&Type::String),
    "One group or several; the one last described if not given.",
);
pub(super) const NEW_GROUP: Argument =
    Argument::with_default("new_group", Type::Boolean, "false", "Accept a group that does not exist yet.");

#[derive(Deserialize)]
struct Args {
    group: Option<Vec<String>>,
    new_group: bool,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let Args { group, new_group } = arguments.parse()?;
    let names = reading::chosen_groups(cx, group)?;
    let groups = reading::groups(cx, &names, new_group)?;
    let all_topics: BTreeSet<&String> = groups.iter().flat_map(topics_of).collect();
    let topics = reading::topics(cx, &all_topics.into_iter().cloned().collect::<Vec<_>>())?;

    let mut partitions = Vec::new();
    for (name, group) in names.iter().zip(&groups) {
        let own = topics_of(group);
        let existing = topics
            .iter()
            .filter(|topic| own.contains(&topic.topic))
            .flat_map(|topic| topic.partitions.iter().map(|info| TopicPartition::new(&topic.topic, info.partition)));
        for id in existing.chain(group.commits.keys().cloned()).collect::<BTreeSet<_>>() {
            let commit = group.commits.get(&id).cloned();
            partitions.push(BackupRow { group: name.clone(), topic: id.topic, partition: id.partition, commit });
        }
    }
    let backup = Backup {
        run: cx.state().start.run.clone(),
        taken: cx.now(),
        cluster_id: cx.cluster()?.id,
        groups: names,
        topic_ids: reading::topic_ids(&topics),
        partitions,
    };
    let folder = &cx.world.folder;
    let stored = store::backup::store(folder, cx.state().backups.len() + 1, backup).map_err(Halt::Failed)?;
    let path = |name: &str| folder.path.join(name).display().to_string();
    let output = json!({ "path": path(&stored.file), "csv_path": path(&stored.csv_file), "sha256": stored.sha256 });
    cx.record(Event::BackedUp(stored))?;
    Ok(output)
}

fn topics_of(group: &GroupNow) -> BTreeSet<&String> {
    let assigned = group.members.iter().flat_map(|member| &member.assignment);
    group.commits.keys().chain(assigned).map(|id| &id.topic).collect()
}
