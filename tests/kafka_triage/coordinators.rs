//! Brokers list only the groups that they serve, and say nothing of the rest.

use std::collections::BTreeSet;
use std::time::Duration;

use lagbook::internals::cluster::{Reader, census, kafka::connect};
use lagbook::internals::config::ConnectionRequest;
use serde_json::json;

use crate::cli::Desk;
use crate::kafka::{Kafka, unique, wait_for};
use crate::triage;

const WITHIN: Duration = Duration::from_secs(20);

/// A topic on broker 1, and groups on it that both brokers coordinate.
fn stage_groups(kafka: &Kafka) -> BTreeSet<String> {
    kafka.create_topic_on("orders", &[&[1]]);
    let prefix = unique("billing");
    let groups: BTreeSet<String> = (0..10).map(|number| format!("{prefix}-{number}")).collect();
    groups.iter().for_each(|group| kafka.commit(group, "orders", &[(0, 0)]));
    assert!(groups.iter().any(|group| kafka.coordinator(group) == 2));
    groups
}

/// `None` when the list is known not to be whole.
fn all_groups(reader: &dyn Reader) -> Option<BTreeSet<String>> {
    let list = |brokers| reader.admin_reader().groups_on(&Vec::from_iter(brokers), WITHIN);
    let census = census::take(reader, &[], WITHIN, list);
    let lists: Vec<_> = census.listed.into_iter().collect::<Result<_, _>>().ok()?;
    census.gap.is_none().then(|| lists.into_iter().flatten().collect())
}

#[test]
fn no_group_goes_missing_in_silence_while_its_coordinator_changes() {
    let kafka = Kafka::builder().brokers(2).set("leader.imbalance.check.interval.seconds", 1).start();
    let groups = stage_groups(&kafka);
    let request = ConnectionRequest { bootstrap: Some(kafka.bootstrap()), ..ConnectionRequest::default() };
    let reader = connect(&request.resolve().unwrap().connection.unwrap()).unwrap().reader;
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
    let wrong: Vec<_> = kafka.leaders("__consumer_offsets").iter().map(|leader| Some(3 - leader)).collect();
    let fault = reader.admin_reader().groups_are_served(&wrong, WITHIN).unwrap_err();
    assert!(fault.detail.contains("taking over groups"), "{fault}");
}

#[test]
fn groups_on_an_offline_part_of_the_offsets_topic_are_said_to_be_missing() {
    let kafka = Kafka::builder().brokers(2).set("offsets.topic.replication.factor", 1).start();
    let served = Vec::from_iter(stage_groups(&kafka).into_iter().filter(|group| kafka.coordinator(group) == 1));
    assert_eq!(triage(&kafka, "--all-groups --window 0s").at("/steps/describe_all/gaps"), json!([]));
    kafka.stop(2);

    let (desk, at) = (Desk::new(), format!("--bootstrap-server {} --timeout 20s", kafka.bootstrap()));
    let (scan, offline) = (format!("triage --all-groups --window 0s {at}"), "`__consumer_offsets` is offline");
    wait_for("the cluster to drop broker 2", || desk.line(&scan).code == 0);
    let ran = desk.json(&scan);
    assert_eq!(ran.exits(0).at("/steps/describe_all/groups"), json!(served));
    assert!(ran.text("/steps/describe_all/gaps/0").contains(offline), "{}", ran.stdout);
    let report = desk.line(&format!("report {} --format markdown", ran.run())).stdout;
    assert!(report.lines().take(5).any(|line| line.contains(offline)), "{report}");

    desk.json(&format!("reset --all-groups --all-topics --to-earliest {at}")).exits(1).says(offline);
    desk.json(&format!("run delete-topic -i topic=orders {at}")).says("cannot rule out").says(offline);
}
