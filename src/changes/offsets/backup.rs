//! Reads all that a backup holds.

use std::collections::BTreeSet;

use crate::context::{Context, Halt};
use crate::evidence::positions::{GroupNow, read_groups};
use crate::evidence::topics::{read_topics, topic_ids};
use crate::model::backup::{Backup, BackupRow};
use crate::model::partition::TopicPartition;

pub fn take(cx: &mut Context, names: Vec<String>, new_group: bool) -> Result<Backup, Halt> {
    let groups = read_groups(cx, &names, new_group)?;
    let all_topics: BTreeSet<&String> = groups.iter().flat_map(topics_of).collect();
    let topics = read_topics(cx, &all_topics.into_iter().cloned().collect::<Vec<_>>())?;

    let mut partitions = Vec::new();
    for (name, group) in names.iter().zip(&groups) {
        let own = topics_of(group);
        let existing = topics
            .iter()
            .filter(|topic| own.contains(&topic.topic))
            .flat_map(|topic| {
                topic
                    .partitions
                    .iter()
                    .map(|info| TopicPartition::new(&topic.topic, info.partition))
            });
        for id in existing
            .chain(group.commits.keys().cloned())
            .collect::<BTreeSet<_>>()
        {
            let commit = group.commits.get(&id).cloned();
            partitions.push(BackupRow {
                group: name.clone(),
                topic: id.topic,
                partition: id.partition,
                commit,
            });
        }
    }
    Ok(Backup {
        run: cx.state().start.run.clone(),
        taken: cx.now(),
        cluster_id: cx.cluster()?.id,
        groups: names,
        topic_ids: topic_ids(&topics),
        partitions,
    })
}

fn topics_of(group: &GroupNow) -> BTreeSet<&String> {
    let assigned = group.members.iter().flat_map(|member| &member.assignment);
    group
        .commits
        .keys()
        .chain(assigned)
        .map(|id| &id.topic)
        .collect()
}
