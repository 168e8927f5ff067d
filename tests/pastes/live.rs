//! The output of the tool that comes with the Kafka version under test.

use lagbook::internals::model::evidence::Committed;
use lagbook::internals::model::group::{GroupKind, GroupState};
use lagbook::internals::paste::parse;

use crate::kafka::{Kafka, Outcome, has_kip_848, is_at_least, unique};
use crate::{figures, only_sample, read};

/// Both streams, as a terminal shows them.
fn describe(kafka: &Kafka, arguments: &[&str]) -> String {
    let output = kafka.try_tool(
        "consumer-groups",
        &kafka.bootstrap(),
        &[&["--describe"], arguments].concat(),
    );
    let text = [output.stderr, output.stdout]
        .map(|bytes| String::from_utf8(bytes).unwrap())
        .concat();
    println!("{text}");
    text
}

#[test]
fn a_stopped_group_and_a_missing_one() {
    let kafka = Kafka::shared();
    let (topic, group) = (kafka.topic(2), unique("night shift 2"));
    kafka.produce(&topic, 0, 30);
    kafka.produce(&topic, 1, 8);
    kafka.commit(&group, &topic, &[(0, 10), (1, 7)]);

    let offsets = describe(kafka, &["--group", &group]);
    let state = describe(kafka, &["--group", &group, "--state"]);
    assert_eq!(
        figures(&read(&format!("{offsets}{state}"))),
        [format!("{group}: 2 (0) lag 21, 0 members")]
    );
    assert_eq!(only_sample(&state).state, GroupState::Empty);
    let error = parse(&[&describe(kafka, &["--group", "nobody"])])
        .unwrap_err()
        .to_string();
    assert!(error.contains("`nobody` does not exist"), "{error}");
}

#[test]
fn a_live_group_with_an_uncommitted_partition_and_an_idle_member() {
    let kafka = Kafka::shared();
    let (topic, group) = (kafka.topic(2), unique("billing"));
    kafka.produce(&topic, 0, 30);
    kafka.produce(&topic, 1, 8);
    kafka.commit(&group, &topic, &[(0, 10)]);
    let start = |name: &str| {
        let consumer = kafka
            .consumer(&group, &[&topic])
            .set("client.id", "my app")
            .static_member(name);
        if has_kip_848() {
            consumer.kip_848()
        } else {
            consumer
        }
        .start(|_| Outcome::Stall)
    };
    let consumers = ["a", "b", "c"].map(start);
    crate::kafka::wait_for("two members to own a partition each", || {
        consumers
            .iter()
            .filter(|consumer| consumer.assigned() == 1)
            .count()
            == 2
    });

    let views = [
        &["--verbose"][..],
        &["--members", "--verbose"],
        &["--state"],
    ];
    let text = crate::kafka::retry("all three members to have joined", || {
        let text = views
            .map(|view| describe(kafka, &[&["--group", &group], view].concat()))
            .concat();
        let found = figures(&read(&text));
        if found == [format!("{group}: 2 (1) lag 20, 3 members")] {
            Ok(text)
        } else {
            Err(found)
        }
    });
    let sample = only_sample(&text);
    assert_eq!(
        (sample.state, sample.partitions[1].committed),
        (GroupState::Stable, Committed::Never)
    );
    assert_eq!(
        (sample.partitions[1].log_end, &sample.gaps),
        (Some(8), &Vec::new())
    );
    let members = sample.members.unwrap();
    assert!(
        members
            .iter()
            .all(|member| member.client_id == "my app" && member.host == "/127.0.0.1"),
        "{members:?}"
    );
    assert!(
        members.iter().all(|member| member.instance_id.is_some()),
        "{members:?}"
    );
    assert_eq!(
        members
            .iter()
            .filter(|member| member.assignment.is_empty())
            .count(),
        1
    );
}

#[test]
fn a_share_group() {
    if !is_at_least(4, "the whole test, for lack of share groups") {
        return;
    }
    let kafka = Kafka::shared();
    let (topic, group) = (kafka.topic(1), unique("labels"));
    kafka.produce(&topic, 0, 30);
    let tool = |arguments: &[&str]| {
        let output = kafka.try_tool(
            "share-groups",
            &kafka.bootstrap(),
            &[&["--group", &group], arguments].concat(),
        );
        [output.stderr, output.stdout]
            .map(|bytes| String::from_utf8(bytes).unwrap())
            .concat()
    };
    tool(&[
        "--reset-offsets",
        "--topic",
        &topic,
        "--to-offset",
        "10",
        "--execute",
    ]);
    for view in [&["--describe"][..], &["--describe", "--verbose"]] {
        crate::kafka::retry("the group's lag", || {
            let text = tool(view);
            let sample = parse(&[&text])
                .map_err(|error| format!("{error}{text}"))?
                .groups
                .remove(0)
                .samples
                .remove(0);
            if (sample.total_lag(), sample.kind) == (Some(20), GroupKind::Share) {
                Ok(())
            } else {
                Err(text)
            }
        });
    }
}
