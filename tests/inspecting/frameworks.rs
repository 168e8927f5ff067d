//! Audits of the files that frameworks, bindings and logs have.

use super::cli::{Desk, Ran};
use super::saved::encodings;
use super::{audit, faults, finding, has, items};

const HEARTBEAT: &str = "error heartbeat";

/// A sample, its flags, its client, its faults, and settings in effect.
type Case = (
    &'static str,
    &'static str,
    &'static str,
    &'static [&'static str],
    &'static [&'static str],
);
const CASES: [Case; 9] = [
    (
        "connect-worker.properties",
        "",
        "connect",
        WORKER.0,
        WORKER.1,
    ),
    (
        "connect-worker.properties",
        "-i prefix=consumer",
        "connect",
        WORKER.0,
        WORKER.1,
    ),
    (
        "streams.properties",
        "",
        "streams",
        &[],
        &[
            "application.id=fare-totals",
            "enable.auto.commit=false",
            "auto.offset.reset=earliest",
            "max.poll.records=1000",
            "isolation.level=read_committed",
        ],
    ),
    (
        "quarkus.properties",
        "-i prefix=mp.messaging.incoming.boats",
        "quarkus",
        &[],
        QUARKUS,
    ),
    ("quarkus.properties", "", "quarkus", &[], QUARKUS),
    (
        "log-dump.txt",
        "",
        "java",
        &[],
        &[
            "group.id=peat-survey",
            "max.poll.records=200",
            "group.instance.id?",
        ],
    ),
    (
        "compose-env.yaml",
        "",
        "connect",
        &["error heartbeat CONNECT_CONSUMER_HEARTBEAT_INTERVAL_MS"],
        &[
            "CONNECT_CONSUMER_SESSION_TIMEOUT_MS=8000",
            "CONNECT_CONSUMER_AUTO_OFFSET_RESET=earliest",
        ],
    ),
    (
        "other-syntax.conf",
        "",
        "logstash",
        &["error heartbeat heartbeat_interval_ms"],
        &["group_id=gate-index", "request_timeout_ms=40000"],
    ),
    (
        "python-nested.json",
        "",
        "librdkafka",
        &["warning auto_commit enable.auto.offset.store"],
        &["default.topic.config.auto.offset.reset=earliest"],
    ),
];
const WORKER: (&[&str], &[&str]) = (
    &["warning misspelt_key max.poll.records"],
    &[
        "consumer.max.poll.records=500",
        "consumer.enable.auto.commit=false",
        "consumer.auto.offset.reset=earliest",
        "consumer.group.id?",
    ],
);
const QUARKUS: &[&str] = &[
    "quarkus.application.name=lock-keeper",
    "mp.messaging.incoming.boats.enable.auto.commit=false",
    "mp.messaging.incoming.boats.auto.offset.reset=earliest",
];

fn sample(name: &str) -> String {
    std::fs::read_to_string(format!(
        "{}/fixtures/consumer-settings/{name}",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

/// Each is "setting=value", or "setting?" for one with no value.
#[track_caller]
fn in_effect(ran: &Ran, expected: &[&str]) {
    let line = |it: serde_json::Value| {
        format!(
            "{}{}",
            it["setting"].as_str().unwrap(),
            it["value"]
                .as_str()
                .map_or("?".into(), |it| format!("={it}"))
        )
    };
    let all: Vec<String> = items(ran, "/steps/audit/settings")
        .into_iter()
        .map(line)
        .collect();
    expected.iter().for_each(|setting| {
        assert!(
            all.contains(&setting.to_string()),
            "no {setting} in {all:#?}"
        )
    });
}

#[test]
fn each_sample_gives_its_result_however_it_is_saved() {
    for (name, flags, client, expected, settings) in CASES {
        let text = sample(name);
        let mut variants = encodings(&text);
        if name.ends_with(".properties") {
            variants.extend(
                [" = ", ": ", "\t"]
                    .map(|separator| (separator, text.replace('=', separator).into_bytes())),
            );
        }
        let comment = if name.ends_with(".json") { "//" } else { "#" };
        variants.push((
            "with a title",
            format!("{comment} Settings of the night shift\n{text}").into(),
        ));
        for (how, bytes) in variants {
            let desk = Desk::new();
            desk.write(name, bytes);
            let ran = desk.json(&format!("run audit-consumer-config -i file={name} {flags}"));
            assert_eq!(faults(&ran), expected, "{name} {how}");
            assert_eq!(ran.at("/steps/audit/client"), client, "{name} {how}");
            in_effect(&ran, settings);
        }
    }
}

#[test]
fn a_heartbeat_beyond_the_session_is_found_in_every_syntax() {
    let variables = ["SESSION_TIMEOUT_MS=8000", "HEARTBEAT_INTERVAL_MS=9000"];
    let each =
        |line: &dyn Fn(&str) -> String| variables.map(|variable| line(variable) + "\n").concat();
    let pod = each(&|it| {
        format!(
            "    - name: SPRING_KAFKA_CONSUMER_PROPERTIES_{}\"",
            it.replace('=', "\n      value: \"")
        )
    });
    let dotnet = "{\n // Consumer\n \"Kafka\": { \"GroupId\": \"g\", \"SessionTimeoutMs\": 8000, \"HeartbeatIntervalMs\": 9000 } }";
    let connector = r#"{"name": "s3", "config": {"connector.class": "S3Sink", "topics": "t",
        "consumer.override.session.timeout.ms": "8000", "consumer.override.heartbeat.interval.ms": "9000"}}"#;
    for (name, text, flags, remedy) in [
        (
            "compose.yaml",
            format!(
                "services:\n  a:\n    environment:\n{}",
                each(&|it| format!("    - CONNECT_CONSUMER_{it}"))
            ),
            "",
            "`CONNECT_CONSUMER_HEARTBEAT_INTERVAL_MS=2666`",
        ),
        (
            "pod.yaml",
            format!("spec:\n  containers:\n  - env:\n{pod}"),
            "",
            "PROPERTIES_HEARTBEAT_INTERVAL_MS=2666`",
        ),
        (
            ".env",
            each(&|it| format!("export CONNECT_CONSUMER_{}\"", it.replace('=', "=\""))),
            "",
            "_MS=2666`",
        ),
        (
            ".env",
            each(&|it| format!("APP_KAFKA_{it}")),
            "-i prefix=APP_KAFKA_",
            "`APP_KAFKA_HEARTBEAT_INTERVAL_MS=2666`",
        ),
        (
            ".env",
            each(&|it| format!("MP_MESSAGING_INCOMING_BIG_BOATS_{it}")),
            "",
            "BOATS_HEARTBEAT_INTERVAL_MS=2666`",
        ),
        (
            "appsettings.json",
            dotnet.into(),
            "",
            "`Kafka.HeartbeatIntervalMs=2666`",
        ),
        (
            ".env",
            "Kafka__SessionTimeoutMs=8000\nKafka__HeartbeatIntervalMs=9000".into(),
            "",
            "`Kafka__HeartbeatIntervalMs=2666`",
        ),
        (
            "sink.json",
            connector.into(),
            "",
            "`config.consumer.override.heartbeat.interval.ms=2666`",
        ),
        (
            "a.conf",
            sample("other-syntax.conf").replace('\n', " "),
            "",
            "`heartbeat_interval_ms => \"2666\"`",
        ),
    ] {
        let ran = audit(name, &text, flags);
        let errors: Vec<String> = faults(&ran)
            .into_iter()
            .filter(|fault| fault.starts_with("error"))
            .collect();
        assert!(
            errors.len() == 1 && errors[0].starts_with(HEARTBEAT),
            "{text}\n{errors:?}"
        );
        has(&finding(&ran, "heartbeat"), &[remedy]);
    }
    in_effect(&audit("sink.json", connector, ""), &["name=connect-s3"]);
    audit(".env", &each(&|it| format!("APP_KAFKA_{it}")), "")
        .exits(2)
        .says("-i prefix=APP_KAFKA_");
}

#[test]
fn streams_has_its_layers_and_ignores_some_settings() {
    let own = "main.consumer.max.poll.records=1\nconsumer.max.poll.records=2\nmax.poll.records=3\nmax.task.idle.ms=5\n\
               restore.consumer.max.poll.records=4\nenable.auto.commit=true\ngroup.id=other\n";
    let ran = audit("a.properties", &(sample("streams.properties") + own), "");
    in_effect(
        &ran,
        &[
            "main.consumer.max.poll.records=1",
            "enable.auto.commit=false",
            "application.id=fare-totals",
        ],
    );
    assert_eq!(
        faults(&ran),
        [
            "warning misspelt_key enable.auto.commit",
            "warning misspelt_key group.id"
        ]
    );

    let spring = "spring:\n  kafka:\n    bootstrap-servers: a:1\n    streams:\n      application-id: fare-totals\n      \
                  properties:\n        consumer.session.timeout.ms: 60000\n";
    let ran = audit("application.yaml", spring, "");
    assert_eq!(
        (ran.text("/steps/audit/client"), faults(&ran)),
        ("streams".into(), Vec::new())
    );
    let under = |setting: &str| format!("spring.kafka.streams.{setting}");
    let expected = [
        "application-id=fare-totals",
        "properties.consumer.session.timeout.ms=60000",
        "properties.max.poll.records=1000",
        "properties.auto.offset.reset=earliest",
    ];
    expected
        .iter()
        .for_each(|setting| in_effect(&ran, &[&under(setting)]));
    let plain = audit(
        "a.properties",
        "application.id=7\ngroup.id=billing\nmax.poll.records=9",
        "",
    );
    assert_eq!(
        (plain.text("/steps/audit/client"), faults(&plain)),
        ("java".into(), Vec::new())
    );
}

#[test]
fn each_channel_of_quarkus_is_judged_with_what_they_share() {
    let more = "kafka.session.timeout.ms=8000\n%dev.kafka.session.timeout.ms=1\n\
                %prod.mp.messaging.incoming.cars.heartbeat.interval.ms=9000\n\
                mp.messaging.incoming.cars.heartbeat.interval.ms=1000\nmp.messaging.incoming.cars.group.id=${CARS:cars}\n\
                mp.messaging.incoming.boats.heartbeat.interval.ms=2000\nmp.messaging.incoming.boats.commit-strategy=ignore\n\
                mp.messaging.incoming.mail.connector=smallrye-amqp\n";
    let text = sample("quarkus.properties") + more;
    let expected = [
        "error heartbeat %prod.mp.messaging.incoming.cars.heartbeat.interval.ms",
        "warning no_commits mp.messaging.incoming.boats.commit-strategy",
    ];
    let ran = audit("application.properties", &text, "");
    assert_eq!(faults(&ran), expected);
    assert_eq!(
        ran.at("/steps/audit/findings/0/consumer"),
        "mp.messaging.incoming.cars"
    );
    assert!(!ran.stdout.contains("incoming.mail"));
    assert_eq!(
        faults(&audit("a.properties", &text, "-i group=cars")),
        expected[..1]
    );
    assert_eq!(
        faults(&audit(
            "a.properties",
            &text,
            "-i prefix=mp.messaging.incoming.boats"
        )),
        expected[1..]
    );
    let quoted = sample("quarkus.properties")
        .replace("smallrye-kafka", "'smallrye-kafka'")
        .replace("earliest", "'earliest'");
    assert_eq!(
        faults(&audit("a.properties", &quoted, "")),
        ["error bad_value mp.messaging.incoming.boats.auto.offset.reset"]
    );
    audit("a.properties", &text, "-i group=vans")
        .exits(2)
        .says("theirs are `lock-keeper`, `cars`");
}

#[test]
fn a_binding_of_spring_cloud_stream_overrides_boot() {
    let text = "spring.kafka.consumer.max-poll-records=10\nspring.cloud.stream.bindings.pay-in-0.group=billing\n\
                spring.cloud.stream.bindings.pay-out-0.destination=paid\n\
                spring.cloud.stream.kafka.binder.consumerProperties.max.poll.records=9000\n";
    let ran = audit("application.properties", text, "");
    let reset = "spring.cloud.stream.kafka.bindings.pay-in-0.consumer.configuration.auto.offset.reset=earliest";
    in_effect(
        &ran,
        &["spring.cloud.stream.bindings.pay-in-0.group=billing", reset],
    );
    assert_eq!(
        faults(&ran),
        [
            "warning poll_budget spring.cloud.stream.kafka.binder.consumerProperties.max.poll.records"
        ]
    );
}

#[test]
fn a_log_is_read_for_each_consumer_and_for_nothing_else() {
    let dump = |group: &str, rest: &str| {
        format!(
            "app-1 | 10:02:11 INFO ConsumerConfig values: \napp-1 | \tgroup.id = {group}\n{rest}app-1 | started\n"
        )
    };
    let new_protocol = "\tgroup.protocol = consumer\n\tsession.timeout.ms = 45000\n\tgroup.instance.id = pod-0\n\t\
                        partition.assignment.strategy = [class org.apache.kafka.clients.consumer.RangeAssignor, \
                        class org.apache.kafka.clients.consumer.CooperativeStickyAssignor]\n\tssl.key.password = hunter2\n";
    let producer = "INFO ProducerConfig values:\n\trequest.timeout.ms = 1\n".to_owned();
    let slow = dump("b", "\theartbeat.interval.ms = 50000\n");
    let log = [
        dump("a", new_protocol),
        producer,
        dump("null", ""),
        slow.clone(),
        slow,
    ]
    .concat();
    for text in [log.clone(), log.replace("\n\t", "\\n\\t")] {
        let ran = audit("app.log", &text, "");
        assert_eq!(faults(&ran), ["error heartbeat heartbeat.interval.ms"]);
        assert_eq!(ran.at("/steps/audit/findings/0/consumer"), "b");
        assert!(!ran.stdout.contains("hunter2"));
    }
}

#[test]
fn dotnet_and_logstash_have_names_and_values_of_their_own() {
    let dotnet = r#"{"Producer": {"MessageMaxBytes": 2000}, "Consumer": {"GroupId": "g", "AutoOffsetReset": "Earliest",
        "PartitionAssignmentStrategy": "CooperativeSticky", "IsolationLevel": "ReadUncommitted", "EnableAutoCommit": false,
        "FetchWaitMaxMs": 100, "SessionTimeout": 9, "SesionTimeoutMs": 9, "Topic": "t"}}"#;
    let ran = audit("appsettings.json", dotnet, "");
    assert_eq!(
        faults(&ran),
        [
            "warning misspelt_key Consumer.SessionTimeout",
            "warning misspelt_key Consumer.SesionTimeoutMs"
        ]
    );
    in_effect(
        &ran,
        &[
            "Consumer.IsolationLevel=read_uncommitted",
            "Consumer.FetchWaitMaxMs=100",
        ],
    );

    let pipeline = "input { # kafka { group_id => 'no' }\n kafka { codec => json { group_id => 'no' }\n \
                    partition_assignment_strategy => 'round_robin' max_pol_records => 5 } }\n\
                    output { kafka { topic_id => 'x' request_timeout_ms => 1 } }";
    let ran = audit("a.conf", pipeline, "");
    assert_eq!(faults(&ran), ["error misspelt_key max_pol_records"]);
    in_effect(&ran, &["group_id=logstash", "session_timeout_ms=10000"]);
    audit("a.conf", "input { kafka { group_id => 'g'", "")
        .exits(2)
        .says("is not closed");
}
