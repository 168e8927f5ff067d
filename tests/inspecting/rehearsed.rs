//! The runbooks on rehearsal clusters.

use serde_json::json;

use super::cli::{Desk, Ran};
use super::{audit, column, faults, finding, has, items};

fn on(scenario: &str, settings: &str, flags: &str) -> Ran {
    audit(
        "c.properties",
        &settings.replace(' ', "\n"),
        &format!("--rehearse {scenario} {flags}"),
    )
}

#[test]
fn the_pace_of_a_group_that_is_behind_is_held_against_the_poll_interval() {
    // Each member of this scenario manages 80 records a second.
    let ran = on(
        "under-provisioned",
        "group.id=billing max.poll.records=5000 max.poll.interval.ms=60000",
        "",
    );
    has(
        &finding(&ran, "poll_budget"),
        &["error", "slowest member's 80/s"],
    );
    assert_eq!(
        faults(&on("under-provisioned", "group.id=billing", "")),
        [""; 0]
    );
    has(
        &finding(&on("rebalancing", "group.id=billing", ""), "poll_budget"),
        &["warning", "keeps rebalancing"],
    );
}

#[test]
fn the_next_start_is_foreseen() {
    let next = |scenario, settings| finding(&on(scenario, settings, ""), "offset_reset");
    has(
        &next("healthy", "group.id=billing"),
        &["note", "resumes there"],
    );
    has(
        &next("data-loss", "group.id=billing"),
        &["error", "skips up to", "`auto.offset.reset=earliest`"],
    );
    has(
        &next("data-loss", "group.id=billing auto.offset.reset=earliest"),
        &["warning", "from the oldest"],
    );
    has(
        &next("healthy", "group.id=new auto.offset.reset=none"),
        &["error", "fails"],
    );
}

#[test]
fn a_wrong_group_is_named() {
    has(
        &finding(&on("healthy", "group.id=biling", ""), "unknown_group"),
        &["`group.id=billing`"],
    );
    has(
        &finding(
            &on("healthy", "group.id=biling", "-i group=billing"),
            "other_group",
        ),
        &["says `biling`"],
    );
    for (settings, flags) in [
        ("group.id=billing", "-i topics=refunds"),
        ("group.id=billing app.topic=refunds", ""),
    ] {
        has(
            &finding(&on("healthy", settings, flags), "other_topics"),
            &["reads `orders`, but", "`refunds`"],
        );
    }
    assert_eq!(
        faults(&on("healthy", "group.id=billing", "-i topics=orders")),
        [""; 0]
    );
}

fn read(scenario: &str, inputs: &str) -> Ran {
    let inputs: String = inputs
        .split_whitespace()
        .map(|input| format!(" -i {input}"))
        .collect();
    Desk::new().json(&format!(
        "run read-records --rehearse {scenario} -i topic=orders{inputs}"
    ))
}

#[test]
fn records_are_read_from_each_kind_of_start() {
    assert_eq!(
        column(&read("healthy", "partition=2 count=3"), "offset"),
        json!([0, 1, 2])
    );
    assert_eq!(
        column(&read("healthy", "partition=2 offset=70 count=2"), "offset"),
        json!([70, 71])
    );
    let times = |inputs| {
        let times = items(&read("healthy", inputs), "/steps/read_records/records").into_iter();
        let times: Vec<chrono::DateTime<chrono::Utc>> = times
            .map(|it| it["time"].as_str().unwrap().parse().unwrap())
            .collect();
        assert!(times.is_sorted(), "{inputs}");
        times
    };
    let (last, since, followed) = (times("last=30"), times("since=10m"), times("follow=2s"));
    assert_eq!((last.len(), since.len()), (30, 20));
    assert_eq!((last[29] - since[0]).as_seconds_f64().round(), 600.0);
    assert!(
        followed[0] >= last[29] && (400..560).contains(&followed.len()),
        "{}",
        followed.len()
    );
}

#[test]
fn contents_stay_out_when_told_to() {
    let desk = Desk::new();
    let ran = desk.json(
        "run read-records --rehearse healthy -i topic=orders -i show_records=false -i count=1",
    );
    assert_eq!(
        ["key", "value", "headers"].map(|field| column(&ran, field)),
        [json!([null]), json!([null]), json!([null])]
    );
    assert!(
        !std::fs::read_to_string(ran.text("/journal"))
            .unwrap()
            .contains("customer")
    );
}

#[test]
fn a_partition_without_a_leader_is_named_and_the_rest_are_read() {
    let ran = read("broker-fault", "last=5");
    assert_eq!(ran.exits(0).at("/steps/read_records/count"), 5);
    let down = items(&ran, "/steps/read_records/unread_partitions").remove(0);
    read("broker-fault", &format!("partition={down}"))
        .exits(1)
        .says("cannot read `orders`");
}

#[test]
fn a_wrong_start_is_explained() {
    read("healthy", "offset=5")
        .exits(2)
        .says("give `partition` too");
    read("healthy", "partition=6")
        .exits(2)
        .says("partitions 0 to 5");
    read("healthy", "last=5 since=1h")
        .exits(2)
        .says("give one of them");
    read("healthy", "count=10001")
        .exits(2)
        .says("from 1 to 10,000");
    read("healthy", "partition=0 offset=99999999")
        .exits(1)
        .says("is outside `orders:0`");
    Desk::new()
        .line("run read-records --rehearse healthy -i topic=ordres")
        .exits(1)
        .says("did you mean");
}

fn smoke(desk: &Desk, inputs: &str) -> Ran {
    desk.json(&format!(
        "run smoke-test --rehearse healthy -i topic=orders {inputs}"
    ))
}

#[test]
fn a_smoke_test_waits_for_approval_and_finds_its_record() {
    let desk = Desk::new();
    let done = desk.approve(&smoke(&desk, "-i key=foobar -i value=hello"));
    assert_eq!(done.exits(0).at("/change"), "applied");
    // Kafka's murmur2 of `foobar` is -790332482, which without its sign bit leaves 0 of 6.
    assert_eq!(done.at("/steps/round_trip/records/0/partition"), 0);
    assert!(
        done.at("/steps/round_trip/records/0/offset").is_i64()
            && done.at("/steps/round_trip/milliseconds").is_i64()
    );
    desk.line(&format!("report {}", done.run()))
        .says("1 record on 1 partition made the round trip");
}

#[test]
fn a_file_has_keys_only_where_it_is_clear() {
    let desk = Desk::new();
    desk.write("records.txt", "foobar:confidential\r\n\r\nfoobar:b\r\n");
    let partitions = |waiting: &Ran| {
        let records = items(&desk.approve(waiting), "/steps/round_trip/records");
        records
            .iter()
            .map(|record| record["partition"].as_i64().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        partitions(smoke(&desk, "-i file=records.txt").says("with no key")),
        [0, 1]
    );
    let keyed = smoke(&desk, "-i file=records.txt -i key_separator=:");
    assert_eq!(partitions(&keyed), [0, 0]);
    assert!(
        !std::fs::read_to_string(keyed.text("/journal"))
            .unwrap()
            .contains("confidential")
    );
    smoke(&desk, "-i file=records.txt -i key=a")
        .exits(2)
        .says("not both");

    let waiting = smoke(&desk, "-i file=records.txt");
    desk.write("records.txt", "something else\n");
    desk.approve(&waiting).exits(4).says("has changed");
}
