//! The file of `kafka-reassign-partitions.sh --reassignment-json-file`.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::json;

use super::Layout;
use crate::model::partition::TopicPartition;
use crate::model::words::{code, printable};

pub const FILE_LIMIT: u64 = 16 << 20;
const SHAPE: &str =
    r#"`{"version":1,"partitions":[{"topic":"orders","partition":0,"replicas":[1,2,3]}]}`"#;

#[derive(Deserialize)]
pub struct File {
    version: Option<i64>,
    partitions: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    topic: String,
    partition: i32,
    replicas: Vec<i32>,
    log_dirs: Option<Vec<String>>,
}

/// Its text goes on from the file's name.
#[derive(Debug, thiserror::Error)]
pub enum LayoutError {
    #[error(
        "holds both the current and the proposed layout; keep only the JSON of the one you want"
    )]
    TwoLayouts,
    #[error("is not Kafka's reassignment JSON ({}); it must hold only an object such as {SHAPE}", quoted(.0))]
    Json(#[from] serde_json::Error),
    #[error("has version {0}, and Kafka's format has only version 1")]
    Version(i64),
    #[error("must list at least one broker for {}, and none twice", code(.0))]
    BadReplicas(TopicPartition),
    #[error(
        "names a log folder for {}, and lagbook moves replicas only between brokers; write `any`, or use \
         `kafka-reassign-partitions.sh`",
        code(.0)
    )]
    LogFolder(TopicPartition),
    #[error("lists {} twice; keep one entry", code(.0))]
    Repeated(TopicPartition),
    #[error("lists no partition")]
    Empty,
}

fn quoted(error: &serde_json::Error) -> String {
    code(
        printable(&error.to_string())
            .chars()
            .take(200)
            .collect::<String>(),
    )
}

pub fn parse(text: &str) -> Result<Layout, LayoutError> {
    if text.contains("Current partition replica assignment")
        && text.contains("Proposed partition reassignment")
    {
        return Err(LayoutError::TwoLayouts);
    }
    let file: File = serde_json::from_str(text)?;
    if let Some(version) = file.version.filter(|version| *version != 1) {
        return Err(LayoutError::Version(version));
    }
    let mut layout = Layout::new();
    for Row {
        topic,
        partition,
        replicas,
        log_dirs,
    } in file.partitions
    {
        let id = TopicPartition::new(topic, partition);
        if replicas.is_empty() || BTreeSet::from_iter(&replicas).len() < replicas.len() {
            return Err(LayoutError::BadReplicas(id));
        }
        if log_dirs.iter().flatten().any(|folder| folder != "any") {
            return Err(LayoutError::LogFolder(id));
        }
        if layout.insert(id.clone(), replicas).is_some() {
            return Err(LayoutError::Repeated(id));
        }
    }
    if layout.is_empty() {
        Err(LayoutError::Empty)
    } else {
        Ok(layout)
    }
}

/// A partition on each line.
pub fn write(layout: &Layout) -> String {
    let row = |(id, replicas): (&TopicPartition, _)| {
        format!(
            "  {}",
            json!({ "topic": id.topic, "partition": id.partition, "replicas": replicas })
        )
    };
    format!(
        "{{\"version\":1,\"partitions\":[\n{}\n]}}\n",
        layout.iter().map(row).collect::<Vec<_>>().join(",\n")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kafkas_own_output_reads_and_is_written_back() {
        let text = r#"{"version":1,"partitions":[{"topic":"a","partition":1,"replicas":[3,1],"log_dirs":["any","any"]}]}"#;
        let layout = parse(text).unwrap();
        assert_eq!(
            layout,
            Layout::from([(TopicPartition::new("a", 1), vec![3, 1])])
        );
        assert_eq!(parse(&write(&layout)).unwrap(), layout);
    }

    #[test]
    fn a_doubtful_file_is_refused_with_the_reason() {
        let file = |rows: &str| format!(r#"{{"partitions":[{rows}]}}"#);
        let row = |rest: &str| format!(r#"{{"topic":"a","partition":0,{rest}}}"#);
        for (text, expected) in [
            (file(""), "lists no partition"),
            (file(&row(r#""replicas":[]"#)), "at least one broker"),
            (file(&row(r#""replicas":[1,1]"#)), "none twice"),
            (file(&row(r#""replica":[1]"#)), "missing field"),
            (
                file(&row(r#""replicas":[1],"log_dirs":["/data"]"#)),
                "names a log folder",
            ),
            (
                file(&[row(r#""replicas":[1]"#), row(r#""replicas":[2]"#)].join(",")),
                "lists `a:0` twice",
            ),
            (r#"{"version":2,"partitions":[]}"#.into(), "version 2"),
            (
                "Current partition replica assignment\n{}\nProposed partition reassignment\n{}"
                    .into(),
                "holds both",
            ),
            (
                format!(r#"{{"partitions":{}"#, "[".repeat(100_000)),
                "is not Kafka's",
            ),
        ] {
            let error = parse(&text).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
