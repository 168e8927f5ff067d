//! Brokers list only the groups that they serve, and say nothing of the rest.

use std::collections::BTreeSet;
use std::time::Duration;

use lagbook::internals::cluster::{Reader, kafka::connect};
use lagbook::internals::config::ConnectionRequest;
use lagbook::internals::evidence::group_scan;
use serde_json::json;

use crate::cli::Desk;
use crate::kafka::{Kafka, Operation, Resource, unique, wait_for};
use crate::triage;

const WITHIN: Duration = Duration::from_secs(20);

/// A topic on broker 1, and groups on it that both brokers coordinate.
fn stage_groups(kafka: &Kafka) -> BTreeSet<String> {
    kafka.create_topic_on("orders", &[&[1]]);
    let prefix = unique("billing");
    let groups: BTreeSet<String> = (0..10).map(|number| format!("{prefix}-{number}")).collect();
    groups
        .iter()
        .for_each(|group| kafka.commit(group, "orders", &[(0, 0)]));
    assert!(groups.iter().any(|group| kafka.coordinator(group) == 2));
    groups
}

/// `None` when the list is known not to be whole.
fn all_groups(reader: &dyn Reader) -> Option<BTreeSet<String>> {
    let list = |brokers| {
        reader
            .admin_reader()
            .groups_on(&Vec::from_iter(brokers), WITHIN)
    };
    let group_scan = group_scan::take(reader, &[], WITHIN, list);
    let lists: Vec<_> = group_scan
        .listed
        .into_iter()
        .collect::<Result<_, _>>()
        .ok()?;
    group_scan
        .gap
        .is_none()
        .then(|| lists.into_iter().flatten().collect())
}

#[test]
fn no_group_goes_missing_in_silence_while_its_coordinator_changes() {
    let kafka = Kafka::builder()
        .brokers(2)
        .set("leader.imbalance.check.interval.seconds", 1)
        .start();
    let groups = stage_groups(&kafka);
    let request = ConnectionRequest {
        bootstrap: Some(kafka.bootstrap()),
        ..ConnectionRequest::default()
    };
    let reader = connect(&request.resolve().unwrap().connection.unwrap())
        .unwrap()
        .reader;
    assert_eq!(all_groups(&*reader).as_ref(), Some(&groups));

    std::thread::scope(|scope| {
        let restart = scope.spawn(|| {
            kafka.stop(2);
            kafka.start(2);
            wait_for("broker 2 to serve again", || {
                kafka.leaders("__consumer_offsets").contains(&2) && all_groups(&*reader).is_some()
            });
        });
        while !restart.is_finished() {
            assert_eq!(all_groups(&*reader).as_ref().unwrap_or(&groups), &groups);
            std::thread::sleep(Duration::from_millis(10));
        }
    });

    // The same answer as from a broker that has yet to learn that it leads.
    let wrong: Vec<_> = kafka
        .leaders("__consumer_offsets")
        .iter()
        .map(|leader| Some(3 - leader))
        .collect();
    let fault = reader
        .admin_reader()
        .groups_are_served(&wrong, WITHIN)
        .unwrap_err();
    assert!(fault.detail.contains("taking over groups"), "{fault}");
}

#[test]
fn groups_on_an_offline_part_of_the_offsets_topic_are_said_to_be_missing() {
    let kafka = Kafka::builder()
        .brokers(2)
        .set("offsets.topic.replication.factor", 1)
        .start();
    let served = Vec::from_iter(
        stage_groups(&kafka)
            .into_iter()
            .filter(|group| kafka.coordinator(group) == 1),
    );
    assert_eq!(
        triage(&kafka, "--all-groups --window 0s").at("/steps/describe_all/gaps"),
        json!([])
    );
    kafka.stop(2);

    let (desk, at) = (
        Desk::new(),
        format!("--bootstrap-server {} --timeout 20s", kafka.bootstrap()),
    );
    let (scan, offline) = (
        format!("triage --all-groups --window 0s {at}"),
        "`__consumer_offsets` is offline",
    );
    wait_for("the cluster to drop broker 2", || {
        desk.line(&scan).code == 0
    });
    let ran = desk.json(&scan);
    assert_eq!(ran.exits(0).at("/steps/describe_all/groups"), json!(served));
    assert!(
        ran.text("/steps/describe_all/gaps/0").contains(offline),
        "{}",
        ran.stdout
    );
    let report = desk
        .line(&format!("report {} --format markdown", ran.run()))
        .stdout;
    assert!(
        report.lines().take(5).any(|line| line.contains(offline)),
        "{report}"
    );

    desk.json(&format!(
        "reset --all-groups --all-topics --to-earliest {at}"
    ))
    .exits(1)
    .says(offline);
    desk.json(&format!("run delete-topic -i topic=orders {at}"))
        .says("cannot rule out")
        .says(offline);
}

#[test]
fn a_fleet_is_read_without_a_broker_that_has_just_died_and_that_broker_is_named() {
    // The cluster goes on listing the dead broker for as long as the test lasts.
    let shape = Kafka::builder()
        .brokers(2)
        .set("broker.session.timeout.ms", 600_000);
    let kafka = shape.set("zookeeper.session.timeout.ms", 60_000).start();
    let served = Vec::from_iter(
        stage_groups(&kafka)
            .into_iter()
            .filter(|group| kafka.coordinator(group) == 1),
    );
    kafka.kill(2);

    let (desk, at) = (
        Desk::new(),
        format!("--bootstrap-server {} --timeout 20s", kafka.bootstrap()),
    );
    let ran = desk.json(&format!("triage --all-groups --window 0s {at}"));
    assert_eq!(ran.exits(0).at("/steps/describe_all/groups"), json!(served));
    let named = "The groups on broker 2 could not be listed";
    assert!(
        ran.text("/steps/describe_all/gaps/0").starts_with(named),
        "{}",
        ran.stdout
    );
    let report = desk
        .line(&format!("report {} --format markdown", ran.run()))
        .stdout;
    assert!(
        report.lines().take(5).any(|line| line.contains(named)),
        "{report}"
    );
}

#[test]
fn a_list_of_groups_says_that_acls_may_hide_some_until_the_account_may_describe_the_cluster() {
    let (kafka, desk, hidden) = (Kafka::shared(), Desk::new(), "ACLs may hide groups");
    let (topic, user, fleet) = (kafka.topic(1), kafka.new_user(), unique("fleet"));
    let [seen, unseen] = ["a", "b"].map(|name| format!("{fleet}-{name}"));
    [&seen, &unseen]
        .into_iter()
        .for_each(|group| kafka.commit(group, &topic, &[(0, 0)]));
    kafka.allow(&user.name, Operation::Describe, Resource::Group(&seen));
    kafka.allow(&user.name, Operation::Describe, Resource::Topic(&topic));
    let at = format!(
        "--bootstrap-server {} --command-config {} --timeout 60s",
        user.bootstrap,
        user.properties.display()
    );
    let scan = || {
        desk.json(&format!(
            "triage --all-groups --match '{fleet}-*' --window 0s {at}"
        ))
    };

    let ran = scan();
    assert_eq!(ran.exits(0).at("/steps/describe_all/groups"), json!([seen]));
    assert!(
        ran.text("/steps/describe_all/gaps/0").contains(hidden),
        "{}",
        ran.stdout
    );
    desk.line(&format!("report {} --format markdown", ran.run()))
        .says(hidden);
    desk.line(&format!("triage --all-groups --match {unseen} {at}"))
        .exits(1)
        .says(hidden);
    let plan = desk.json(&format!(
        "reset --all-groups --all-topics --to-earliest {at}"
    ));
    assert!(
        plan.exits(0)
            .text("/steps/list_groups/gaps/0")
            .contains(hidden),
        "{}",
        plan.stdout
    );
    desk.line(&format!("report {} --format markdown", plan.run()))
        .says(hidden);

    kafka.allow(&user.name, Operation::Describe, Resource::Cluster);
    assert_eq!(scan().exits(0).at("/steps/describe_all/gaps"), json!([]));
}
