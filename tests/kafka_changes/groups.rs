//! Copying and deleting groups.

use crate::cli::Ran;
use crate::fixture::{Fixture, START};
use crate::kafka::{Kafka, Operation, Outcome, Resource, unique};

type Commits = Vec<Option<(i64, String)>>;

/// Partition 0 has metadata, and partition 2 no commit.
fn with_metadata() -> (Fixture<'static>, Commits) {
    let fixture = Fixture::bare(Kafka::shared(), Kafka::shared().topic(3));
    let Fixture {
        kafka,
        group,
        topic,
        ..
    } = &fixture;
    (0..2).for_each(|partition| kafka.produce(topic, partition, 100));
    kafka.commit_with_metadata(group, topic, &[(0, 50, "stream-time é"), (1, 60, "")]);
    let commits = kafka.committed_with_metadata(group, topic);
    (fixture, commits)
}

fn undo(fixture: &Fixture, done: &Ran) {
    let waiting = fixture.desk.json(&format!("undo {}", done.run()));
    fixture.approve(&waiting).exits(0);
}

#[test]
fn a_copy_has_the_metadata_and_is_refused_once_the_original_has_moved() {
    let ((fixture, original), new) = (with_metadata(), unique("invoicing"));
    let commits_of = |group| fixture.kafka.committed_with_metadata(group, &fixture.topic);
    let plan = || fixture.run("copy-group", &format!("-i to={new}"));
    let done = fixture.approve(&plan());
    assert_eq!(done.exits(0).at("/change"), "applied");
    assert_eq!(
        [commits_of(&new), commits_of(&fixture.group)],
        [original.clone(), original]
    );
    undo(&fixture, &done);
    assert_eq!(commits_of(&new), [None, None, None]);

    let stale = plan();
    fixture.commit(&[(1, 61)]);
    fixture
        .approve(&stale)
        .exits(4)
        .says("has moved to offset 61");
    assert_eq!(commits_of(&new), [None, None, None]);
}

#[test]
fn a_deleted_group_is_gone_and_comes_back_exactly() {
    let (fixture, original) = with_metadata();
    let Fixture {
        kafka,
        group,
        topic,
        ..
    } = &fixture;
    let done = fixture.approve(&fixture.run("delete-group", ""));
    done.exits(0).says("has not read up to 90 records");
    assert!(!kafka.tool("consumer-groups", &["--list"]).contains(group));
    undo(&fixture, &done);
    assert_eq!(kafka.committed_with_metadata(group, topic), original);

    let stale = fixture.run("delete-group", "");
    fixture.commit(&[(2, 0)]);
    fixture
        .approve(&stale)
        .exits(4)
        .says("a commit moved since the plan");
    assert_eq!(fixture.committed(), [Some(50), Some(60), Some(0)]);
}

#[test]
fn a_running_group_loses_only_the_commits_of_a_topic_that_it_has_left() {
    let fixture = Fixture::new();
    let Fixture {
        kafka,
        group,
        topic,
        ..
    } = &fixture;
    let current = kafka.topic(1);
    kafka.produce(&current, 0, 5);
    kafka.commit(group, &current, &[(0, 2)]);
    let member = kafka
        .consumer(group, &[&current])
        .start(|_| Outcome::Stall)
        .owning(1);
    let delete = |topic: &str| fixture.run("delete-group", &format!("-i topic={topic}"));
    fixture
        .run("delete-group", "")
        .exits(4)
        .says("is in use by");
    delete(&current).exits(4).says("still reads");

    let done = fixture.approve(&delete(topic));
    done.exits(0).says("The undo needs the consumers stopped");
    assert_eq!(fixture.committed(), [None; 3]);
    assert_eq!(kafka.committed(group, &current), [Some(2)]);
    drop(member);
    let waiting = fixture.desk.json(&format!("undo {} --wait 2m", done.run()));
    fixture.approve(&waiting).exits(0);
    assert_eq!(fixture.committed(), START);
}

#[test]
fn commits_that_the_account_cannot_see_outlive_the_deletion() {
    let fixture = Fixture::new();
    let Fixture {
        kafka,
        group,
        topic,
        ..
    } = &fixture;
    let (hidden, user) = (kafka.topic(1), kafka.new_user());
    kafka.commit(group, &hidden, &[(0, 0)]);
    kafka.allow(&user.name, Operation::Delete, Resource::Group(group));
    kafka.allow(&user.name, Operation::Read, Resource::Topic(topic));
    let waiting = fixture.desk.json(&format!(
        "run delete-group -i group={group} --bootstrap-server {} --command-config {} --timeout 60s",
        user.bootstrap,
        user.properties.display()
    ));
    fixture
        .approve(&waiting)
        .exits(0)
        .says("left for Kafka to remove");
    assert_eq!(fixture.committed(), [None; 3]);
    assert_eq!(kafka.committed(group, &hidden), [Some(0)]);
}
