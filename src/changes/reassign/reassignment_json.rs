//! The file of `kafka-reassign-partitions.sh --reassignment-json-file`.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::json;

use super::Layout;
use crate::model::partition::TopicPartition;
use crate::model::words::{code, printable};

pub const FILE_LIMIT: u64 = 16 << 20;
const SHAPE: &str = r#"`{"version":1,"partitions":[{"topic":"orders","partition":0,"replicas":[1,2,3]}]}`"#;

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

/// The error goes on from the file's name.
pub fn parse(text: &str) -> Result<Layout, String> {
    if text.contains("Current partition replica assignment") && text.contains("Proposed partition reassignment") {
        return Err("holds both the current and the proposed layout; keep only the JSON of the one you want".into());
    }
    let file: File = serde_json::from_str(text).map_err(|error| {
        let cause: String = printable(&error.to_string()).chars().take(200).collect();
        format!("is not Kafka's reassignment JSON ({}); it must hold only an object such as {SHAPE}", code(cause))
    })?;
    if let Some(version) = file.version.filter(|version| *version != 1) {
        return Err(format!("has version {version}, and Kafka's format has only version 1"));
    }
    let mut layout = Layout::new();
    for Row { topic, partition, replicas, log_dirs } in file.partitions {
        let id = TopicPartition::new(topic, partition);
        let name = code(&id);
        if replicas.is_empty() || BTreeSet::from_iter(&replicas).len() < replicas.len() {
            return Err(format!("must list at least one broker for {name}, and none twice"));
        }
        if log_dirs.iter().flatten().any(|folder| folder != "any") {
            return Err(format!(
                "names a log folder for {name}, and lagbook moves replicas only between brokers; write `any`, or use \
                 `kafka-reassign-partitions.sh`"
            ));
        }
        if layout.insert(id, replicas).is_some() {
            return Err(format!("lists {name} twice; keep one entry"));
        }
    }
    if layout.is_empty() { Err("lists no partition".into()) } else { Ok(layout) }
}

/// A partition on each line.
pub fn write(layout: &Layout) -> String {
    let row = |(id, replicas): (&TopicPartition, _)| {
        format!("  {}", json!({ "topic": id.topic, "partition": id.partition, "replicas": replicas }))
    };
    format!("{{\"version\":1,\"partitions\":[\n{}\n]}}\n", layout.iter().map(row).collect::<Vec<_>>().join(",\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kafkas_own_output_reads_and_is_written_back() {
        let text =
            r#"{"version":1,"partitions":[{"topic":"a","partition":1,"replicas":[3,1],"log_dirs":["any","any"]}]}"#;
        let layout = parse(text).unwrap();
        assert_eq!(layout, Layout::from([(TopicPartition::new("a", 1), vec![3, 1])]));
        assert_eq!(parse(&write(&layout)), Ok(layout));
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
            (file(&row(r#""replicas":[1],"log_dirs":["/data"]"#)), "names a log folder"),
            (file(&[row(r#""replicas":[1]"#), row(r#""replicas":[2]"#)].join(",")), "lists `a:0` twice"),
            (r#"{"version":2,"partitions":[]}"#.into(), "version 2"),
            ("Current partition replica assignment\n{}\nProposed partition reassignment\n{}".into(), "holds both"),
            (format!(r#"{{"partitions":{}"#, "[".repeat(100_000)), "is not Kafka's"),
        ] {
            let error = parse(&text).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }
}
