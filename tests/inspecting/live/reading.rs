use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::json;

use super::{cluster, console_consume, console_produce, line, run};
use crate::cli::{Desk, Ran};
use crate::kafka::{Message, PATIENCE, unique, wait_for};
use crate::{column, items};

fn read(topic: &str, inputs: &str) -> Ran {
    run("read-records", &format!("topic={topic} {inputs}"))
}

#[test]
fn every_codec_reads_as_in_the_console_consumer_and_no_group_appears() {
    let (kafka, topic) = (cluster(), unique("codecs"));
    kafka.create_topic_on(&topic, &[&[1, 2], &[2, 3], &[3, 1]]);
    // Only a batch that shrinks is sent compressed.
    let value = |codec: &str| format!("{codec} é ").repeat(60) + "end";
    for codec in ["none", "gzip", "snappy", "lz4", "zstd"] {
        let producer: BaseProducer = kafka
            .client()
            .set("compression.type", codec)
            .create()
            .unwrap();
        (0..3).for_each(|n| {
            producer
                .send(
                    BaseRecord::to(&topic)
                        .partition(n)
                        .key(codec)
                        .payload(&value(codec)),
                )
                .unwrap()
        });
        producer.flush(PATIENCE).unwrap();
    }
    // Java frames snappy in a way of its own.
    console_produce(&topic, &format!("java\t{}\n", value("snappy")), "snappy");

    let records = items(&read(&topic, ""), "/steps/read_records/records");
    let mut lines = Vec::from_iter(records.iter().map(|it| {
        let [key, value] = ["key", "value"].map(|field| it[field].as_str().unwrap());
        format!(
            "Partition:{}\tOffset:{}\t{key}\t{value}",
            it["partition"], it["offset"]
        )
    }));
    lines.sort();
    let groups = kafka.tool("consumer-groups", &["--list"]);
    assert!(!groups.contains("lagbook"), "{groups}");
    assert_eq!(lines, console_consume(&topic, 16));
}

#[test]
fn a_time_and_the_last_records_span_the_partitions() {
    let (kafka, topic) = (cluster(), cluster().topic(3));
    let start = chrono::Utc::now().timestamp_millis() - 3_600_000;
    kafka.send(
        &topic,
        (0..30).map(|n| Message::new(n % 3, n.to_string()).at(start + i64::from(n) * 1000)),
    );
    let since = chrono::DateTime::from_timestamp_millis(start + 10_500)
        .unwrap()
        .to_rfc3339();
    assert_eq!(
        column(&read(&topic, &format!("since={since} count=3")), "value"),
        json!(["11", "12", "13"])
    );
    assert_eq!(
        column(&read(&topic, "last=4"), "value"),
        json!(["26", "27", "28", "29"])
    );
    assert_eq!(
        column(&read(&topic, "partition=1 offset=8"), "value"),
        json!(["25", "28"])
    );
    assert_eq!(column(&read(&topic, "since=1m"), "value"), json!([]));
    kafka.delete_records(&topic, 2, 9);
    assert_eq!(column(&read(&topic, "partition=2"), "value"), json!(["29"]));
}

#[test]
fn the_last_records_are_found_behind_markers_and_aborted_records() {
    let (kafka, topic) = (cluster(), cluster().topic(1));
    kafka.produce(&topic, 0, 3);
    let transaction = kafka.transaction();
    transaction.send(&topic, (0..20).map(|_| Message::new(0, "aborted")));
    transaction.abort();
    wait_for("the marker", || kafka.watermarks(&topic, 0).1 == 24);
    assert_eq!(column(&read(&topic, "last=2"), "offset"), json!([21, 22]));
    assert_eq!(
        column(&read(&topic, "last=2 committed_only=true"), "offset"),
        json!([1, 2])
    );
}

#[test]
fn binary_data_is_spelt_out_and_can_be_had_exactly() {
    let topic = cluster().topic(1);
    let binary =
        Message::new(0, b"\x00\xff\x1b[2J|`\n".as_slice()).header("trace", b"\xfe".as_slice());
    cluster().send(
        &topic,
        [
            binary,
            Message::default(),
            Message::new(0, "x".repeat(2000)),
        ],
    );
    let shown = Desk::new().line(&line("read-records", &format!("topic={topic}")));
    shown
        .exits(0)
        .says(r"\u{0}\xff\u{1b}[2J|`\n")
        .says(r"trace=\xfe");
    assert!(!shown.stdout.contains(['\0', '\x1b']));
    let ran = read(&topic, "encoding=hex max_bytes=9");
    assert_eq!(
        column(&ran, "value"),
        json!(["00ff1b5b324a7c600a", null, "787878787878787878…"])
    );
    assert_eq!(column(&ran, "cut"), json!([false, false, true]));
}

#[test]
fn following_shows_each_new_record_as_it_comes() {
    let (kafka, topic, desk) = (cluster(), cluster().topic(2), Desk::new());
    kafka.produce(&topic, 0, 5);
    let line = line(
        "read-records",
        &format!("topic={topic} follow=100s count=2"),
    ) + " --format json";
    let mut command = desk.command(&line.split(' ').collect::<Vec<_>>());
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut said = BufReader::new(child.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap);
    for (awaited, partition, value) in [("Following", 1, "first"), ("first", 0, "second")] {
        assert!(said.any(|line| line.contains(awaited)));
        kafka.send(&topic, [Message::new(partition, value)]);
    }
    assert_eq!(
        column(&child.wait_with_output().unwrap().into(), "value"),
        json!(["first", "second"])
    );
}

#[test]
fn contents_reach_the_terminal_and_are_recorded_only_when_asked_for() {
    let (kafka, topic) = (cluster(), cluster().topic(1));
    kafka.send(
        &topic,
        [Message::new(0, "marker-value")
            .key("marker-key")
            .header("marker-name", "marker-header")],
    );
    let read = |flags: &str| {
        let desk = Desk::new();
        let ran = desk.line(&format!(
            "run read-records --bootstrap-server {} -i topic={topic} {flags}",
            kafka.bootstrap()
        ));
        let search = std::process::Command::new("grep")
            .args(["-rq", "marker-"])
            .arg(desk.state_dir())
            .status();
        (
            ran.exits(0).stdout.matches("marker-").count(),
            search.unwrap().success(),
        )
    };
    assert_eq!(
        [read(""), read("--format json"), read("--format markdown")],
        [(4, false), (4, false), (0, false)]
    );
    assert_eq!(
        [read("-i show_records=false"), read("-i show_records=true")],
        [(0, false), (4, true)]
    );
}

#[test]
fn a_value_that_was_cut_or_escaped_for_display_is_not_produced() {
    let (kafka, topic, desk) = (cluster(), cluster().topic(1), Desk::new());
    kafka.send(
        &topic,
        [&b"a long value"[..], b"\xff", "ok…".as_bytes()].map(|value| Message::new(0, value)),
    );
    for (offset, exit) in [(0, 4), (1, 4), (2, 3)] {
        let steps = format!(
            "[read_records: {{ topic: {topic}, offset: {offset}, count: 1, show_value: true, \
             max_bytes: 6 }}, produce: {{ topic: {topic}, value: 'copy of {{{{ \
             steps.read_records.records[0].value }}}}' }}, confirm: , execute: ]"
        );
        desk.write(
            "copy.yaml",
            format!("version: 1\nname: copy\nsteps: {steps}"),
        );
        desk.line(&format!(
            "run copy.yaml --bootstrap-server {}",
            kafka.bootstrap()
        ))
        .exits(exit);
    }
}
