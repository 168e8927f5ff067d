//! Audits with no cluster.

use serde_json::Value;

use super::cli::{Desk, Ran};
use super::{audit, faults, finding, has, items};

const JAVA: &str = include_str!("../../fixtures/consumer-settings/java.properties");
const LIBRDKAFKA: &str = include_str!("../../fixtures/consumer-settings/librdkafka.conf");
const SPRING_YAML: &str = include_str!("../../fixtures/consumer-settings/application.yaml");
const SPRING_PROPERTIES: &str =
    include_str!("../../fixtures/consumer-settings/application.properties");

fn java(settings: &str, flags: &str) -> Ran {
    audit(
        "c.properties",
        &format!("group.id=billing\n{}", settings.replace(' ', "\n")),
        flags,
    )
}

fn value(ran: &Ran, setting: &str) -> Value {
    items(ran, "/steps/audit/settings")
        .into_iter()
        .find(|it| it["setting"] == setting)
        .unwrap()["value"]
        .clone()
}

#[test]
fn a_java_file_is_judged_without_a_cluster_and_says_what_is_left() {
    let ran = audit("c.properties", JAVA, "");
    assert_eq!(ran.exits(0).at("/steps/audit/client"), "java");
    let expected = [
        "warning misspelt_key max.poll.intervall.ms",
        "warning heartbeat heartbeat.interval.ms",
        "warning poll_budget max.poll.records",
        "warning fetch_latency fetch.min.bytes",
    ];
    assert_eq!(faults(&ran), expected);
    has(
        &finding(&ran, "misspelt_key"),
        &["ignores it", "`max.poll.interval.ms`"],
    );
    has(
        &finding(&ran, "poll_budget"),
        &["5,000 records in 5m leaves 60ms", "`max.poll.records=500`"],
    );
    has(
        &ran.at("/steps/audit/not_checked").to_string(),
        &["broker's limits", "top pace"],
    );
    has(
        &ran.at("/steps/audit/checklist").to_string(),
        &["idempotent", "graceful", "contiguous"],
    );
}

#[test]
fn librdkafka_has_other_names_and_defaults() {
    let ran = audit("c.conf", LIBRDKAFKA, "");
    let expected = [
        "error misspelt_key fetch.max.wait.ms",
        "error poll_below_session max.poll.interval.ms",
        "warning auto_commit enable.auto.offset.store",
    ];
    assert_eq!(faults(&ran), expected);
    has(&finding(&ran, "misspelt_key"), &["`fetch.wait.max.ms`"]);
    assert_eq!(value(&ran, "isolation.level"), "read_committed");
}

#[test]
fn spring_reads_alike_from_yaml_and_properties() {
    for (name, text) in [
        ("application.yml", SPRING_YAML),
        ("a.properties", SPRING_PROPERTIES),
        ("a.txt", SPRING_YAML),
    ] {
        let ran = audit(name, text, "");
        let expected = [
            "warning misspelt_key spring.kafka.consumer.session-timeout",
            "warning heartbeat spring.kafka.consumer.heartbeat-interval",
        ];
        assert_eq!(faults(&ran), expected, "{name}");
        has(
            &finding(&ran, "misspelt_key"),
            &["`spring.kafka.consumer.properties.session.timeout.ms`"],
        );
        let keys = [
            "group-id",
            "maxPollRecords",
            "fetch-min-size",
            "enable-auto-commit",
        ];
        assert_eq!(
            keys.map(|key| value(&ran, &format!("spring.kafka.consumer.{key}"))),
            ["billing", "200", "65536", "false"]
        );
        has(
            &ran.at("/steps/audit/not_checked").to_string(),
            &["profiles `prod`", "from outside the file"],
        );
        has(
            &finding(&audit(name, text, "-i spring_profiles=prod"), "auto_commit"),
            &["error", "manual acknowledgement"],
        );
    }
}

#[test]
fn springs_consumer_map_beats_its_named_property_which_beats_the_common_map() {
    let lines = [
        "consumer.properties.max.poll.records=1",
        "consumer.max-poll-records=2",
        "properties.max.poll.records=3",
    ];
    for first in 0..3 {
        let text: String = lines[first..]
            .iter()
            .map(|line| format!("spring.kafka.{line}\n"))
            .collect();
        let (key, wins) = lines[first].split_once('=').unwrap();
        assert_eq!(
            value(
                &audit("a.properties", &text, ""),
                &format!("spring.kafka.{key}")
            ),
            wins
        );
    }
}

#[test]
fn sound_settings_have_no_fault() {
    let plug_ins =
        "schema.registry.url=x specific.avro.reader=true acks=all app.threads=4 topic=orders";
    for settings in [
        "",
        plug_ins,
        "group.protocol=consumer enable.auto.commit=false auto.offset.reset=earliest",
    ] {
        assert_eq!(
            faults(&java(settings, "-i strict=true")),
            [""; 0],
            "{settings}"
        );
    }
}

#[test]
fn each_fault_has_its_finding_and_a_value_to_try() {
    for (settings, kind, parts) in [
        (
            "session.timeout.ms=4000 heartbeat.interval.ms=1000",
            "session_bounds",
            &["warning", "6s to 30m", "=45000"][..],
        ),
        ("session.timeout.ms=600000", "session_length", &["10m"]),
        (
            "session.timeout.ms=30s",
            "bad_value",
            &["error", "`session.timeout.ms=30000`"],
        ),
        (
            "max.poll.records=1,000",
            "bad_value",
            &["`max.poll.records=1000`"],
        ),
        (
            "auto.offset.reset=earlist",
            "bad_value",
            &["`auto.offset.reset=earliest`"],
        ),
        (
            "max.poll.records=9 max.poll.records=8",
            "repeated_key",
            &["last wins"],
        ),
        (
            "MAX_POLL_RECORDS=9",
            "misspelt_key",
            &["`max.poll.records`"],
        ),
        (
            "auto.commit.enable=false client.rack=a send.buffer.bytes=1 max.poll.records=1",
            "misspelt_key",
            &["`enable.auto.commit`"],
        ),
        (
            "consumer.max.poll.records=9",
            "misspelt_key",
            &["-i prefix=consumer."],
        ),
        (
            "fetch.max.wait.ms=30000",
            "fetch_timeout",
            &["`request.timeout.ms`"],
        ),
        (
            "max.partition.fetch.bytes=4096",
            "fetch_size",
            &["=1048576"],
        ),
        (
            "max.partition.fetch.bytes=99000000",
            "fetch_limit",
            &["`fetch.max.bytes=99000000`"],
        ),
        (
            "auto.commit.interval.ms=60000",
            "commit_interval",
            &["warning", "up to 1m"],
        ),
        (
            "group.instance.id=one",
            "static_membership",
            &["warning", "fences"],
        ),
        ("", "static_membership", &["note", "not static"]),
        (
            "",
            "eager_rebalance",
            &["CooperativeStickyAssignor", "One rolling restart"],
        ),
        ("", "auto_commit", &["another thread", "up to 5s"]),
        ("", "offset_reset", &["skips the records already there"]),
    ] {
        has(&finding(&java(settings, ""), kind), parts);
    }
}

#[test]
fn a_stated_pace_is_held_against_the_poll_interval() {
    has(
        &finding(&java("", "-i per_record=1s"), "poll_budget"),
        &["error", "8m20s of the 5m", "`max.poll.records=100`"],
    );
    has(
        &finding(&java("", "-i per_record=400ms"), "poll_budget"),
        &["warning"],
    );
    assert_eq!(
        faults(&java("max.poll.records=100", "-i per_record=1s")),
        [""; 0]
    );
    java("", "-i per_record=1s -i strict=true").exits(1);
}

#[test]
fn a_file_that_is_not_understood_gets_no_all_clear() {
    audit("a.properties", "colour=blue\n", "")
        .exits(2)
        .says("holds no Kafka client setting");
    audit("a.yaml", "", "")
        .exits(2)
        .says("holds no Kafka client setting");
    audit("a.yaml", "a:\n\tb: [", "")
        .exits(2)
        .says("is not valid YAML");
    let nested = "kafka:\n  consumer:\n    group.id: billing\n";
    audit("a.yaml", nested, "")
        .exits(2)
        .says("-i prefix=kafka.consumer.");
    assert_eq!(
        value(
            &audit("a.yaml", nested, "-i prefix=kafka.consumer"),
            "group.id"
        ),
        "billing"
    );
}

#[test]
fn secrets_reach_no_output_and_no_file() {
    let broken = [
        "group.id=billing\\\nssl.key.password=hunter2",
        "max.poll.records=5\\\nssl.key.password: hunter2",
        "group.id=a\nsasl.jaas.config=Module required\n  \
         password=\"hunter2\";\nhunter2\nMIIEhunter2+AB/cd==",
        "sasl.password=x\nhunter2",
        "group.id=a\nssl.key.pasword=hunter2\nbootstrap.servers=user:hunter2@kafka",
    ];
    let others = [
        ("a.yml", SPRING_YAML),
        ("a.yml", "a: \"hunter2\n b: 'hunter2"),
        ("a.yml", "a: *hunter2"),
        ("a.conf", LIBRDKAFKA),
    ];
    for (name, text) in broken
        .into_iter()
        .chain([JAVA])
        .map(|text| ("a.properties", text))
        .chain(others)
    {
        let desk = Desk::new();
        desk.write(name, text);
        let ran = desk.json(&format!("run audit-consumer-config -i file={name}"));
        let report = desk
            .line(&format!("report {}", ran.run()))
            .exits(0)
            .stdout
            .clone();
        let journal = std::fs::read_to_string(ran.text("/journal")).unwrap();
        for output in [&ran.stdout, &ran.stderr, &report, &journal] {
            assert!(!output.contains("hunter2"), "{text}\n{output}");
        }
    }
}
