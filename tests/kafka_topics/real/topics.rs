use serde_json::json;

use super::Site;
use crate::kafka::{Message, Operation, Outcome, Resource, unique, wait_for};

#[test]
fn a_topic_is_created_grown_and_inspected() {
    let (site, topic, group) = (Site::take(), unique("orders"), unique("billing"));
    let create = format!("create-topic -i topic={topic} -i partitions=2 -i replication_factor");
    site.run(&format!("{create}=4"))
        .exits(4)
        .says("the broker answered");
    site.run(&format!("{create}=3 -i settings=retension.ms=1"))
        .exits(4)
        .says("retension.ms");
    let waiting = site.run(&format!(
        "{create}=3 -i settings=cleanup.policy=compact,delete"
    ));
    assert!(!site.kafka.topic_names().contains(&topic));
    let created = site.apply(&waiting);
    let described = site.describe(&topic);
    assert!(
        described.settings.contains("cleanup.policy=compact,delete"),
        "{described:?}"
    );
    assert_eq!(
        described
            .replicas
            .iter()
            .map(String::len)
            .collect::<Vec<_>>(),
        ["1,2,3".len(); 2]
    );
    site.run(&format!("{create}=3"))
        .exits(4)
        .says("already exists");

    // Java's partitioner puts these keys on partition 0 of 2, and on 0 and 2 of 4.
    site.kafka.send(
        &topic,
        ["21", "foobar"].map(|key| Message::new(0, "x").key(key)),
    );
    site.kafka.commit(&group, &topic, &[(0, 1)]);
    site.undo(&created).exits(4).says("holds 2 records by now");
    let waiting = site.run(&format!("add-partitions -i topic={topic} -i partitions=4"));
    site.report(&waiting)
        .says("50% of 2 sampled keys will move")
        .says("backlog stays")
        .says("cannot be undone");
    let grown = site.apply(&waiting);
    site.undo(&grown)
        .exits(2)
        .says("nothing that can be undone. The partitions added");

    let (described, seen) = (
        site.describe(&topic),
        site.run(&format!("inspect-topic -i topic={topic}")),
    );
    let seen = seen.exits(0).at("/steps/inspect_topic");
    let leaders: Vec<String> = seen["partitions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["leader"].to_string())
        .collect();
    assert_eq!((leaders.len(), &leaders), (4, &described.leaders));
    assert_eq!(
        (&seen["records"], &seen["skew"], &seen["gaps"]),
        (&json!(2), &json!(4.0), &json!([])),
        "{seen:#}"
    );
    assert_eq!(
        seen["settings"],
        json!({ "cleanup.policy": "compact,delete" })
    );
    assert_eq!(
        seen["groups"],
        json!([{ "group": group, "state": "Empty", "members": 0, "lag": 1, "uncommitted_partitions": 0 }])
    );
    let log = site
        .kafka
        .folder()
        .join(format!("data-1/{topic}-0/{:020}.log", 0));
    assert_eq!(seen["bytes"], json!(log.metadata().unwrap().len()));
    assert!(
        seen["partitions"][0]["earliest"].is_string()
            && seen["partitions"][0]["latest"].is_string()
    );
}

#[test]
fn retention_is_extended_alone_and_the_undo_loses_no_record_without_consent() {
    let (site, topic, group) = (Site::take(), unique("orders"), unique("billing"));
    site.kafka.create_topic(
        &topic,
        1,
        &[("retention.ms", "3600000"), ("max.message.bytes", "70000")],
    );
    site.run(&format!(
        "extend-retention -i topic={topic} -i retention=10m"
    ))
    .exits(4)
    .says("never shortens");
    let stale = site.run(&format!(
        "extend-retention -i topic={topic} -i retention=2h"
    ));
    let done = site.apply(&site.run(&format!(
        "extend-retention -i topic={topic} -i retention=1d"
    )));
    site.desk
        .approve(&stale)
        .exits(4)
        .says("has changed to `86400000` since the plan");
    let settings = site.describe(&topic).settings;
    assert!(
        settings.contains("retention.ms=86400000") && settings.contains("max.message.bytes=70000"),
        "{settings}"
    );

    let now = chrono::Utc::now().timestamp_millis();
    site.kafka.send(
        &topic,
        [3, 3, 3, 0].map(|hours| Message::new(0, "x").at(now - hours * 3_600_000)),
    );
    site.kafka.commit(&group, &topic, &[(0, 1)]);
    let loss = format!("`{group}` would lose up to 2 unread records");
    site.undo(&done).exits(4).says(&loss).says("--allow-loss");
    let undoing = (site.desk).json(&format!("undo {} --allow-loss", done.run()));
    undoing.says(&loss);
    site.apply(&undoing);
    assert!(
        site.describe(&topic)
            .settings
            .contains("retention.ms=3600000")
    );
}

#[test]
fn only_a_topic_that_nothing_uses_is_deleted() {
    let (site, group) = (Site::take(), unique("billing"));
    let topic = site.kafka.topic(1);
    let delete = format!("delete-topic -i topic={topic} -i watch=0s");
    site.run("delete-topic -i topic=__consumer_offsets")
        .exits(4)
        .says("internal topic");
    let consumer = site
        .kafka
        .consumer(&group, &[&topic])
        .start(|_| Outcome::Done)
        .owning(1);
    site.run(&delete)
        .exits(4)
        .says(&format!("it is read by `{group}`"));
    drop(consumer);

    wait_for("the member to leave", || site.run(&delete).code == 3);
    let waiting = site.run(&delete);
    site.kafka.produce(&topic, 0, 3);
    site.desk
        .approve(&waiting)
        .exits(4)
        .says("written to since the plan");
    site.run(&delete)
        .exits(4)
        .says("no group is known to have read them");
    let waiting = site.run(&format!("{delete} --allow-loss"));
    waiting.says("holds up to 3 records");
    site.apply(&waiting);
    assert!(!site.kafka.tool("topics", &["--list"]).contains(&topic));
}

#[test]
fn a_topic_is_deleted_without_consent_only_once_every_group_has_read_it() {
    let (mut site, group) = (Site::take(), unique("billing"));
    let topic = site.kafka.topic(2);
    let delete = format!("delete-topic -i topic={topic} -i watch=0s");
    site.kafka.produce(&topic, 0, 20);
    let transaction = site.kafka.transaction();
    transaction.send(&topic, [Message::new(1, "a"), Message::new(1, "b")]);
    transaction.commit();
    wait_for("the marker", || site.kafka.watermarks(&topic, 1).1 == 3);
    site.kafka.commit(&group, &topic, &[(0, 5)]);
    site.run(&delete)
        .exits(4)
        .says(&format!("`{group}` has 18 records unread"));
    site.kafka.commit(&group, &topic, &[(0, 20)]);
    site.run(&delete).exits(4).says("3 records unread");
    // Only the marker is left.
    site.kafka.commit(&group, &topic, &[(1, 2)]);
    site.run(&delete).exits(3);

    let (user, empty) = (site.kafka.new_user(), site.kafka.topic(1));
    site.kafka
        .allow(&user.name, Operation::Describe, Resource::Group(&group));
    site.kafka
        .allow(&user.name, Operation::All, Resource::Topic("*"));
    site.flags = format!(
        "--bootstrap-server {} --command-config {}",
        user.bootstrap,
        user.properties.display()
    );
    wait_for("every broker to know the ACLs", || {
        site.run(&delete).stdout.contains("ACLs may hide groups")
    });
    site.run(&delete).exits(4);
    site.run(&format!("{delete} -i allow_loss=true"))
        .exits(3)
        .says("ACLs may hide groups");
    site.apply(&site.run(&format!("delete-topic -i topic={empty} -i watch=0s")));
}

#[test]
fn a_missing_right_is_named_and_never_reads_as_health() {
    let mut site = Site::take();
    let (user, topic) = (site.kafka.new_user(), site.kafka.topic(1));
    site.kafka
        .allow(&user.name, Operation::Describe, Resource::Topic(&topic));
    site.flags = format!(
        "--bootstrap-server {} --command-config {}",
        user.bootstrap,
        user.properties.display()
    );
    let grow = format!("add-partitions -i topic={topic} -i partitions=2");
    wait_for("every broker to know the ACL", || {
        site.run(&grow)
            .stdout
            .contains("do not allow ALTER on topic")
    });
    let health = site.run("cluster-health");
    assert_eq!(
        health.exits(0).text("/steps/cluster_health/verdict"),
        "unknown",
        "{}",
        health.stdout
    );
    health.says("DESCRIBE on the cluster");
}
