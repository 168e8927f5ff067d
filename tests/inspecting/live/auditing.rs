use std::time::Duration;

use super::cluster;
use crate::cli::{Desk, Ran};
use crate::clients::{CASES, assumed_defaults, is_said_to_fail};
use crate::kafka::{Message, Outcome, is_at_least, java, major, unique, wait_for};
use crate::{faults, finding, has};

fn audit(group: &str, settings: &str) -> Ran {
    let text = format!("group.id={group}\n{}", settings.replace(' ', "\n"));
    crate::audit(
        "c.properties",
        &text,
        &format!("--bootstrap-server {} --timeout 60s", cluster().bootstrap()),
    )
}

#[test]
fn the_brokers_limits_the_records_and_the_commits_are_used() {
    let (kafka, topic, group) = (cluster(), cluster().topic(1), unique("billing"));
    kafka.send(&topic, (0..10).map(|_| Message::new(0, vec![b'x'; 20_000])));
    kafka.commit(&group, &topic, &[(0, 1)]);
    kafka.delete_records(&topic, 0, 4);
    let ran = audit(
        &group,
        "session.timeout.ms=110000 max.partition.fetch.bytes=8000",
    );
    has(
        &finding(&ran, "session_bounds"),
        &["error", "from 1s to 1m40s"],
    );
    has(&finding(&ran, "initial_delay"), &["At 0"]);
    has(
        &finding(&ran, "fetch_size"),
        &["warning", "reach 20,000 bytes"],
    );
    has(
        &finding(&ran, "offset_reset"),
        &["error", "skips up to 6 records"],
    );
    let modern = faults(&audit(
        &group,
        "group.protocol=consumer auto.offset.reset=earliest",
    ));
    assert_eq!(
        modern.contains(&"error group_protocol group.protocol".into()),
        major() < 4
    );
    has(
        &finding(&audit(&group.replace("ll", "l"), ""), "unknown_group"),
        &[&format!("`group.id={group}`")],
    );
}

#[test]
fn a_slow_consumers_pace_is_measured_right_after_a_burst() {
    let (kafka, topic, group) = (cluster(), cluster().topic(1), unique("slow"));
    kafka.produce(&topic, 0, 20_000);
    let work = |_: &_| {
        std::thread::sleep(Duration::from_millis(50));
        Outcome::Done
    };
    let consumer = kafka.consumer(&group, &[&topic]).start(work).owning(1);
    wait_for("some seconds of work", || consumer.processed() >= 160);
    // At 20 records a second or fewer, 1,500 take over a minute.
    let ran = audit(&group, "max.poll.records=1500 max.poll.interval.ms=60000");
    has(
        &finding(&ran, "poll_budget"),
        &["error", "slowest member's"],
    );
}

#[test]
fn the_java_client_has_the_assumed_defaults_and_refuses_what_the_audit_says_it_will() {
    let desk = Desk::new();
    let source = desk.write("Probe.java", include_str!("Probe.java"));
    let cases: Vec<&str> = match is_at_least(
        4,
        "the settings that only the Java client of Kafka 4 refuses",
    ) {
        true => CASES
            .into_iter()
            .chain(["heartbeat.interval.ms=45000", "session.timeout.ms=30s"])
            .collect(),
        false => vec![
            "",
            "heartbeat.interval.ms=45000",
            "auto.offset.reset=smallest",
        ],
    };
    let ran = Ran::from(
        java(source.to_str().unwrap(), "256m")
            .arg(cluster().bootstrap())
            .args(&cases)
            .output()
            .unwrap(),
    );
    let printed: Vec<&str> = ran.exits(0).stdout.lines().collect();
    for case in cases {
        let outcome = if is_said_to_fail("java", case) {
            "refused"
        } else {
            "accepted"
        };
        assert!(
            printed.contains(&format!("{outcome} [{case}]").as_str()),
            "{case}\n{}",
            ran.stdout
        );
    }
    let changed_in_3 = [
        "session.timeout.ms",
        "partition.assignment.strategy",
        "group.protocol",
    ];
    for (key, value) in assumed_defaults("java") {
        let is_older = changed_in_3.contains(&key.as_str())
            && !is_at_least(3, &format!("the default of {key}"));
        assert!(
            is_older || printed.contains(&format!("{key}={value}").as_str()),
            "{key}\n{}",
            ran.stdout
        );
    }
}
