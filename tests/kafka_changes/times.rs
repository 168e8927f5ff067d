//! A reset by time loses nothing unless it is told that it may.

use crate::fixture::{Fixture, START, column, now_ms};
use crate::kafka::{Kafka, Message, wait_for};
use crate::refusals::refused;

const MINUTE: i64 = 60_000;

fn spelt(milliseconds: i64) -> String {
    chrono::DateTime::from_timestamp_millis(milliseconds)
        .unwrap()
        .to_rfc3339()
}

/// Each partition has a record a minute, and offset 70 is the first of the last half hour.
fn with_a_record_a_minute() -> Fixture<'static> {
    let (fixture, first) = (
        Fixture::bare(Kafka::shared(), Kafka::shared().topic(3)),
        now_ms() - 100 * MINUTE,
    );
    let record = |n: i32| Message::new(n % 3, "x").at(first + i64::from(n / 3) * MINUTE + 55_000);
    fixture.kafka.send(&fixture.topic, (0..300).map(record));
    fixture
}

#[test]
fn a_partition_that_is_further_behind_stays_and_one_with_no_commit_gets_its_target() {
    let fixture = with_a_record_a_minute();
    fixture.commit(&[(0, 90), (1, 20)]);
    for target in [
        "--by-duration 30m".to_owned(),
        format!("--to-datetime {}", spelt(now_ms() - 30 * MINUTE)),
    ] {
        let reset =
            |flag: &str| fixture.reset(&format!("--topic {} {target} {flag}", fixture.topic));
        let held = reset("");
        assert_eq!(
            column(held.exits(0).says("Left where the group is"), "to"),
            [Some(70), Some(20), Some(70)]
        );
        assert_eq!(
            column(reset("--allow-loss").exits(0).says("FORWARD"), "to"),
            [Some(70); 3]
        );
    }
}

#[test]
fn an_earlier_commit_that_lies_ahead_skips_nothing() {
    let fixture = Fixture::new();
    let then = now_ms() + 50;
    wait_for("that moment to pass", || now_ms() > then + 50);
    fixture.commit(&[(0, 5), (1, 99)]);
    let reset = |flag: &str| {
        fixture.reset(&format!(
            "--all-topics --to-committed-at {} {flag}",
            spelt(then)
        ))
    };
    assert_eq!(
        column(reset("").exits(0), "to"),
        [Some(5), Some(60), Some(70)]
    );
    assert_eq!(column(reset("--allow-loss").exits(0), "to"), START);
}

#[test]
fn a_duration_counts_from_the_start_of_the_run() {
    let fixture = Fixture::new();
    let steps = "[manual: Stop them., dry_run: { group: '{{ group }}', all_topics: true, \
                 by_duration: 30m }]";
    fixture.desk.write(
        "late.yaml",
        format!("version: 1\nname: late\ninputs: {{ group: {{ type: string }} }}\nsteps: {steps}"),
    );
    fixture.run("late.yaml", "").exits(3);
    // It is under half an hour old when the run starts, and older once the wait is over.
    let written = now_ms() - 30 * MINUTE;
    let (topic, group) = (fixture.kafka.topic(1), &fixture.group);
    fixture.kafka.send(
        &topic,
        [
            Message::new(0, "badly processed").at(written),
            Message::new(0, "later"),
        ],
    );
    fixture.kafka.commit(group, &topic, &[(0, 2)]);
    let plan = fixture
        .desk
        .json("resume last --answer manual=done --timeout 60s")
        .exits(0)
        .at("/steps/dry_run/partitions");
    assert_eq!(
        plan.as_array()
            .unwrap()
            .iter()
            .find(|row| row["topic"] == *topic)
            .unwrap()["to"],
        0
    );
}

#[test]
fn record_time_stands_in_for_history_only_with_consent() {
    let (fixture, login) = Fixture::without_history();
    let group = &fixture.group;
    for line in [
        format!("run replay-after-bad-deploy -i group={group} -i since=1h {login}"),
        format!("reset --group {group} --all-topics --to-committed-at 1h --execute {login}"),
    ] {
        refused(&fixture, &fixture.desk.json(&line), "--allow-loss", &START);
        let waiting = fixture.desk.json(&format!("{line} --allow-loss"));
        assert_eq!(
            column(waiting.exits(3).says("record time is used"), "to"),
            [Some(0); 3]
        );
    }
}

#[test]
fn a_history_that_does_not_reach_back_is_no_licence_either() {
    let fixture = with_a_record_a_minute();
    fixture.commit(&[(0, 90), (1, 90), (2, 90)]);
    fixture
        .run("replay-after-bad-deploy", "-i since=30m")
        .exits(4)
        .says("--allow-loss");
    assert_eq!(
        column(
            fixture
                .run("replay-after-bad-deploy", "-i since=3h")
                .exits(3),
            "to"
        ),
        [Some(0); 3]
    );
}
