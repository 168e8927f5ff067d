//! Faults that the shared cluster must not have.

use serde_json::Value;

use crate::cli::Desk;
use crate::kafka::{Kafka, retry, unique, wait_for};
use crate::triage;

#[test]
fn a_compacted_past_and_a_dead_broker_are_told_and_the_rest_is_still_read() {
    let kafka = Kafka::builder()
        .brokers(2)
        .set("log.cleaner.backoff.ms", 200)
        .start();
    let (topic, group) = (unique("orders"), unique("billing"));
    kafka.create_topic_on(&topic, &[&[1], &[2], &[1]]);
    (0..3).for_each(|partition| kafka.produce(&topic, partition, 30));
    compaction_is_a_gap(&kafka, &topic, &group);

    kafka.stop(2);
    wait_for("the partition to lose its leader", || {
        kafka.leaders(&topic) == [1, -1, 1]
    });
    let ran = retry("the coordinator to settle", || {
        let ran = triage(&kafka, &format!("--group {group}"));
        if ran.at("/steps/describe/known_lag").is_null() {
            Err(ran.stdout)
        } else {
            Ok(ran)
        }
    });
    let lags: Vec<Value> = ran
        .at("/steps/describe/partitions")
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["lag"].clone())
        .collect();
    assert_eq!(
        (lags, ran.text("/steps/classify/verdict")),
        (
            vec![20.into(), Value::Null, 20.into()],
            "broker_fault".into()
        )
    );

    let report = Desk::new().line(&format!(
        "triage --bootstrap-server {} --timeout 60s --group {group} --format markdown",
        kafka.bootstrap()
    ));
    let lead = report.exits(0).stdout.lines().nth(2).unwrap();
    assert!(
        lead.starts_with(&format!(
            "**Broker 2 is down; `{topic}:1` cannot be read.**"
        )),
        "{}",
        report.stdout
    );
    report.says("at least 40 (1 partition unknown)");
}

fn compaction_is_a_gap(kafka: &Kafka, topic: &str, group: &str) {
    let commit = |offset| kafka.commit(group, topic, &[(0, offset), (1, offset), (2, offset)]);
    (1..=10).for_each(commit);
    let gaps = || {
        triage(kafka, &format!("--group {group} --window 0s --since 1h"))
            .at("/steps/history/gaps")
            .to_string()
    };
    assert_eq!(gaps(), "[]");

    let eager = "segment.ms=100,min.cleanable.dirty.ratio=0";
    kafka.tool(
        "configs",
        &[
            "--alter",
            "--entity-type",
            "topics",
            "--entity-name",
            "__consumer_offsets",
            "--add-config",
            eager,
        ],
    );
    wait_for("compaction to show", || {
        commit(10);
        gaps().contains("as Kafka has compacted older ones")
    });
}
