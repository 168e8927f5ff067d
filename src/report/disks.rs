//! The use of the brokers' disks, as sections of the report.

use std::time::Duration;

use super::health::list;
use crate::evidence::disks::{DiskUsage, FolderUsage, State, TopicUsage, used_percent};
use crate::model::admin::size_text;
use crate::model::section::StepSection;
use crate::model::time::{roughly, spell_duration};
use crate::model::words::{code, counted, listed, run_command};

const FOLDERS_IN_HEADLINE: usize = 2;
const MAX_OBSTACLES: usize = 10;

pub fn sections(usage: &DiskUsage) -> Vec<StepSection> {
    let unknown = || "unknown".to_owned();
    let folders = usage.folders.iter().map(|it| {
        let space = it.free_bytes.zip(it.total_bytes);
        let topics =
            (it.topics.iter()).map(|it| format!("{} {}", code(&it.topic), size_text(it.bytes)));
        vec![
            it.broker.to_string(),
            code(&it.path),
            space.map_or_else(unknown, |(free, total)| {
                format!("{}%", used_percent(free, total))
            }),
            it.free_bytes.map_or_else(unknown, size_text),
            growth(it.bytes_per_second),
            match (it.full_in_seconds, it.state) {
                (_, State::Failed) => "failed".into(),
                (Some(seconds), _) => roughly(Duration::from_secs(seconds)),
                (None, State::Unknown) => unknown(),
                (None, _) => "not at this input".into(),
            },
            listed(topics),
        ]
    });
    let columns = [
        "Broker", "Folder", "Used", "Free", "Growth", "Full in", "Topics",
    ];
    let mut folders = list("Log folders", &columns, folders);
    folders.headline = Some(headline(usage));
    folders.sentences.extend(usage.basis.iter().cloned());

    let topics = usage.topics.iter().map(|it| {
        vec![
            code(&it.topic),
            size_text(it.bytes),
            it.bytes_per_second.map(growth).unwrap_or_default(),
            retention(it),
        ]
    });
    let mut topics = list("Topics", &["Topic", "On disk", "Growth", "Keeps"], topics);
    (topics.sentences).push("Sizes are of all replicas, and leave out remote storage.".into());

    let obstacles = usage.obstacles.iter().take(MAX_OBSTACLES);
    let mut obstacles: Vec<_> = obstacles
        .map(|it| format!("{} {}", it.summary, it.advice))
        .collect();
    if usage.obstacles.len() > MAX_OBSTACLES {
        obstacles.push("`--format json` lists the others.".into());
    }
    let prose = [
        ("Retention that cannot act", obstacles),
        ("Not seen", usage.gaps.clone()),
    ];
    let prose = prose.into_iter().filter(|(_, it)| !it.is_empty());
    let prose = prose.map(|(title, sentences)| StepSection {
        title: title.into(),
        sentences,
        ..StepSection::default()
    });
    [folders].into_iter().chain(prose).chain([topics]).collect()
}

fn growth(bytes_per_second: f64) -> String {
    format!("{}/h", size_text((bytes_per_second * 3600.0) as u64))
}

fn retention(topic: &TopicUsage) -> String {
    let Some(cleanup) = topic.cleanup else {
        return String::new();
    };
    let parts = [
        cleanup.is_tiered.then(|| "tiered".to_owned()),
        cleanup.compacts.then(|| "compacted".to_owned()),
        (cleanup.max_age).map(|ms| spell_duration(Duration::from_millis(ms))),
        (cleanup.max_bytes).map(|bytes| format!("{} a partition", size_text(bytes))),
    ];
    match listed(parts.into_iter().flatten()) {
        none if none.is_empty() => "everything".into(),
        some => some,
    }
}

fn headline(usage: &DiskUsage) -> String {
    let troubled = usage.folders.iter().filter(|it| it.state < State::Unknown);
    let troubled: Vec<&FolderUsage> = troubled.collect();
    let mut sentences = Vec::from_iter(
        troubled
            .iter()
            .take(FOLDERS_IN_HEADLINE)
            .map(|it| trouble(it)),
    );
    if troubled.len() > FOLDERS_IN_HEADLINE {
        sentences.push(format!("In all, {} log folders need care.", troubled.len()));
    }
    if troubled.is_empty() {
        let folders = counted(usage.folders.len(), "log folder");
        sentences.push(match usage.state() {
            State::Ok => {
                format!("Of {folders}, none is nearly full, or fills within a day at this input.")
            }
            _ => format!(
                "Of {folders}, none was seen to be filling, but not everything could be seen."
            ),
        });
        sentences.extend(usage.topics.first().map(|it| {
            format!(
                "The largest topic is {}, with {}.",
                code(&it.topic),
                size_text(it.bytes)
            )
        }));
    }
    if !usage.obstacles.is_empty() {
        let topics = listed(usage.obstacles.iter().map(|it| code(&it.topic)));
        sentences.push(format!("Retention cannot act on {topics}."));
    }
    sentences.extend(troubled.iter().find_map(|folder| remedy(usage, folder)));
    sentences.join(" ")
}

fn trouble(folder: &FolderUsage) -> String {
    let place = format!("{} on broker {}", code(&folder.path), folder.broker);
    let Some((free, total)) = folder
        .free_bytes
        .zip(folder.total_bytes)
        .filter(|_| folder.state != State::Failed)
    else {
        return format!("The log folder {place} has failed.");
    };
    let mut sentence = format!(
        "The disk of {place} is {}% full, with {} free",
        used_percent(free, total),
        size_text(free)
    );
    let fastest =
        (folder.topics.iter()).max_by(|a, b| a.bytes_per_second.total_cmp(&b.bytes_per_second));
    if let Some((seconds, fastest)) = folder.full_in_seconds.zip(fastest) {
        sentence += &format!(
            ", and will be full in about {}; {} grows fastest",
            roughly(Duration::from_secs(seconds)),
            code(&fastest.topic)
        );
    }
    sentence + "."
}

/// Keeps half as long of the folder's largest topic on which an age limit works.
fn remedy(usage: &DiskUsage, folder: &FolderUsage) -> Option<String> {
    folder.topics.iter().find_map(|share| {
        let name = share.topic.as_str();
        let topic = usage.topics.iter().find(|it| it.topic == name)?;
        if name.starts_with("__") || usage.obstacles.iter().any(|it| it.topic == name) {
            return None;
        }
        let cleanup = topic.cleanup?;
        let limit = Duration::from_millis(cleanup.max_age?);
        let minutes = topic.age.map_or(limit, |age| age.min(limit)).as_secs() / 60 / 2;
        let half = match minutes {
            0 => return None,
            1..60 => Duration::from_mins(minutes),
            _ => Duration::from_hours(minutes / 60),
        };
        let command = if cleanup.is_tiered {
            let half = half.as_millis().to_string();
            let inputs = [
                ("topic", name),
                ("key", "local.retention.ms"),
                ("value", &half),
            ];
            run_command("set-topic-config", &inputs)
        } else {
            let half = spell_duration(half);
            run_command(
                "shorten-retention",
                &[("topic", name), ("retention", &half)],
            )
        };
        Some(format!("To plan keeping half as much, run {command}."))
    })
}
