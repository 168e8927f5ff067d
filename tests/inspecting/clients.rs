//! What the audit says of a client, held against that client.

use rdkafka::ClientConfig;
use rdkafka::consumer::BaseConsumer;

use super::{audit, faults, items};

/// Each is accepted by one client or by both, or refused.
pub const CASES: [&str; 21] = [
    "",
    "max.poll.interval.ms=10000",
    "max.poll.interval.ms=0",
    "group.protocol=consumer",
    "group.protocol=consumer session.timeout.ms=45000",
    "group.protocol=CONSUMER heartbeat.interval.ms=3000",
    "group.protocol=consumer partition.assignment.strategy=range",
    "group.remote.assignor=range",
    "auto.offset.reset=smallest",
    "auto.offset.reset=none",
    "auto.offset.reset=EARLIEST",
    "auto.offset.reset=by_duration:PT1H",
    "enable.auto.commit=TRUE",
    "enable.auto.commit=1",
    "partition.assignment.strategy=cooperative-sticky",
    "partition.assignment.strategy=range,cooperative-sticky",
    "partition.assignment.strategy=org.apache.kafka.clients.consumer.CooperativeStickyAssignor",
    "group.instance.id=a/b",
    "fetch.max.bytes=5000",
    "fetch.max.wait.ms=100",
    "isolation.level=READ_COMMITTED",
];

pub fn file(case: &str) -> String {
    format!("group.id=billing\n{}", case.replace(' ', "\n"))
}

pub fn is_said_to_fail(client: &str, case: &str) -> bool {
    let ran = audit("c.properties", &file(case), &format!("-i client={client}"));
    faults(&ran).iter().any(|fault| fault.starts_with("error"))
}

/// The defaults that an audit goes by, as key and value.
pub fn assumed_defaults(client: &str) -> Vec<(String, String)> {
    let settings = items(
        &audit("c.properties", &file(""), &format!("-i client={client}")),
        "/steps/audit/settings",
    );
    let defaults = settings
        .iter()
        .filter(|setting| setting["in_file"] == false);
    defaults
        .filter_map(|it| Some((it["setting"].as_str()?.into(), it["value"].as_str()?.into())))
        .collect()
}

#[test]
fn librdkafka_refuses_what_the_audit_says_it_will() {
    for case in CASES
        .into_iter()
        .chain(["fetch.max.bytes=2000000 receive.message.max.bytes=2000100"])
    {
        // With no broker named, the client connects to nothing.
        let text = file(case);
        let settings = text
            .lines()
            .map(|line| line.split_once('=').unwrap())
            .map(|(k, v)| (k.to_owned(), v.to_owned()));
        let refusal = settings
            .collect::<ClientConfig>()
            .create::<BaseConsumer>()
            .err();
        assert_eq!(
            is_said_to_fail("librdkafka", case),
            refusal.is_some(),
            "{case}: {refusal:?}"
        );
    }
}

#[test]
fn librdkafkas_defaults_are_those_assumed() {
    // A topic's defaults show only once one of its settings is set.
    let real = ClientConfig::new()
        .set("acks", "all")
        .create_native_config()
        .unwrap();
    let defaults = assumed_defaults("librdkafka");
    assert_eq!(defaults.len(), 16);
    for (key, assumed) in defaults {
        assert_eq!(real.get(&key).unwrap(), assumed, "{key}");
    }
}
