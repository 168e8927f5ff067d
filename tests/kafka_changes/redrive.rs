//! Dead letters that go back.

use std::time::Duration;

use rustix::process::Signal;

use crate::cli::{Desk, Ran};
use crate::fixture::{Fixture, now_ms};
use crate::kafka::{Kafka, Message, Operation, Resource, Seen, unique, wait_for};

struct Scene {
    fixture: Fixture<'static>,
    dlq: String,
}

impl Scene {
    fn new(partitions: i32, settings: &[(&str, &str)]) -> Self {
        let (kafka, topic) = (Kafka::shared(), unique("orders"));
        kafka.create_topic(&topic, partitions, settings);
        Self::of(Fixture::bare(kafka, topic))
    }

    fn of(fixture: Fixture<'static>) -> Self {
        let dlq = fixture.kafka.topic(2);
        Self { fixture, dlq }
    }

    fn send(&self, records: impl IntoIterator<Item = Message>) -> Vec<i64> {
        self.fixture.kafka.send(&self.fixture.topic, records)
    }

    fn records(&self, partition: i32) -> Vec<Seen> {
        self.fixture.kafka.records(&self.fixture.topic, partition)
    }

    fn values(&self, partition: i32) -> String {
        let values = self.records(partition).into_iter();
        String::from_utf8(values.flat_map(|it| it.value.unwrap()).collect()).unwrap()
    }

    /// Gives the id of the plan.
    fn skip(&self, partition: i32, from: i64, culprit: i64) -> String {
        let Self { fixture, dlq } = self;
        fixture.commit(&[(partition, from)]);
        let topic = &fixture.topic;
        let inputs =
            format!("-i topic={topic} -i partition={partition} -i offset={culprit} -i dlq={dlq}");
        let done = fixture.approve(&fixture.run("skip-poison-record", &inputs));
        done.exits(0).text("/steps/dry_run/plan_id")
    }

    /// Writes the records, and a bystander's dead letter for each, faster than a skip does.
    fn set_aside(&self, records: Vec<Message>) {
        let offsets = self.send(records.clone());
        let letters = records.into_iter().zip(offsets).map(|(record, offset)| {
            let partition = record.partition;
            Message {
                partition: 0,
                ..record
            }
            .header("lagbook.plan", "0123456789ab")
            .header("lagbook.role", "bystander")
            .header("lagbook.origin.topic", &*self.fixture.topic)
            .header("lagbook.origin.partition", partition.to_string())
            .header("lagbook.origin.offset", offset.to_string())
        });
        self.fixture.kafka.send(&self.dlq, letters);
    }

    fn line(&self, flags: &str) -> String {
        let cluster = self.fixture.cluster();
        format!("redrive {cluster} --dlq {} {flags}", self.dlq)
    }

    /// It names the target, so that the groups of other tests on this broker do not matter.
    fn redrive_at(&self, desk: &Desk, flags: &str) -> Ran {
        desk.json(&self.line(&format!("--to {} {flags}", self.fixture.topic)))
    }

    fn redrive(&self, flags: &str) -> Ran {
        self.redrive_at(&self.fixture.desk, flags)
    }

    fn apply(&self, flags: &str) -> Ran {
        let done = self.fixture.approve(&self.redrive(flags));
        assert_eq!(done.exits(0).text("/change"), "applied");
        done
    }

    #[track_caller]
    fn has_nothing_to_send(&self, flags: &str) {
        for desk in [&self.fixture.desk, &Desk::new()] {
            let ran = self.redrive_at(desk, flags);
            assert_eq!(ran.exits(0).at("/steps/dry_run/changes"), 0);
        }
    }
}

/// With one letter as the value of each.
fn letters(partition: i32, values: &str) -> Vec<Message> {
    let values = values.bytes();
    values.map(|it| Message::new(partition, [it])).collect()
}

#[track_caller]
fn assert_redriven(copy: &Seen, original: &Seen) {
    let (mark, headers) = copy.headers.split_last().unwrap();
    assert_eq!(
        (&copy.key, &copy.value, headers, &*mark.0),
        (
            &original.key,
            &original.value,
            &original.headers[..],
            "lagbook.redriven"
        )
    );
}

#[test]
fn bystanders_go_back_byte_for_byte_in_order_and_once() {
    let (scene, began) = (Scene::new(2, &[]), now_ms());
    let twins = Message::new(1, b"\xff\x00".to_vec()).key("secret-key");
    scene.send([
        Message {
            partition: 1,
            headers: vec![("a".into(), None), ("a".into(), Some(Vec::new()))],
            ..Message::default()
        },
        Message::new(1, "").key("").at(began - 3_600_000),
        twins.clone(),
        twins.clone(),
        Message::new(1, "own").header("lagbook.plan", "its own"),
        Message::new(1, "poison"),
        twins,
    ]);
    // Each is in the dead-letter topic twice.
    let plan = scene.skip(1, 0, 5);
    scene.skip(1, 0, 5);
    scene.redrive("--plan typo").exits(2).says(&plan);

    let waiting = scene.redrive("");
    waiting.says("come after newer ones").says("no undo");
    let done = scene.fixture.approve(&waiting);
    let journal = std::fs::read_to_string(done.exits(0).text("/journal")).unwrap();
    assert!(!journal.contains("secret-key"));
    let records = scene.records(1);
    assert_eq!((records.len(), scene.records(0).len()), (12, 0));
    for (index, (copy, original)) in records[7..].iter().zip(&records).enumerate() {
        assert_redriven(copy, original);
        assert!(copy.time >= Some(began));
        let told = done.at(&format!("/steps/find_redriven/records/{index}"));
        assert_eq!(
            (
                told["origin_offset"].as_i64(),
                told["target_offset"].as_i64()
            ),
            (Some(original.offset), Some(copy.offset))
        );
    }
    scene.has_nothing_to_send("");
    scene.has_nothing_to_send(&format!("--plan {plan}"));
    let undo = scene.fixture.desk.line("undo last");
    undo.exits(2).says("stay there");

    let rewind = scene.fixture.reset("--all-topics --to-earliest");
    (rewind
        .exits(0)
        .says("past offset 5 of")
        .says("crash on it again"))
    .says("redrove offsets 0 to 4 of")
    .says("twice");
    scene
        .redrive("")
        .says("1 culprit. Once the consumer is fixed");
    let last = scene.apply("--role culprits").run();
    assert_redriven(&scene.records(1)[12], &records[5]);
    assert!(!scene.redrive("").exits(0).stdout.contains("Left in"));

    let (desk, group) = (&scene.fixture.desk, &scene.fixture.group);
    let practice = desk.json(&format!("triage --rehearse healthy --group {group}"));
    desk.line(&format!("export --group {group} -o all.tar.gz"))
        .exits(0);
    let draft = desk.line("report all.tar.gz --postmortem --format markdown");
    draft.exits(0).says(&done.run()).says(&last);
    assert!(!draft.stdout.contains(&practice.run()));
}

#[test]
fn a_redriven_record_that_is_set_aside_again_goes_once_more() {
    let scene = Scene::new(1, &[]);
    scene.send(letters(0, "aX"));
    scene.skip(0, 0, 1);
    scene.apply("");
    scene.send(letters(0, "Y"));
    scene.skip(0, 2, 3);
    // Only the second dead letter still shows that the first was sent.
    (scene.fixture.kafka).delete_records(&scene.fixture.topic, 0, 3);
    let desk = Desk::new();
    desk.approve(&scene.redrive_at(&desk, "")).exits(0);
    assert_eq!(scene.values(0), "Ya");
    assert_eq!(scene.records(0)[1].headers.len(), 1);
}

#[test]
fn aborted_records_never_go_back() {
    let scene = Scene::new(1, &[]);
    let (kafka, topic) = (scene.fixture.kafka, &scene.fixture.topic);
    let transaction = kafka.transaction();
    transaction.send(topic, letters(0, "xy"));
    // The record is sound, but its dead letter is aborted.
    transaction.send(&scene.dlq, [connect(topic, Message::new(0, "z"), 99)]);
    transaction.abort();
    wait_for("the marker", || kafka.watermarks(topic, 0).1 == 3);
    scene.send(letters(0, "aX"));
    scene.skip(0, 1, 4);
    kafka.send(&scene.dlq, [connect(topic, Message::new(0, "x"), 0)]);
    scene.apply("--role all");
    assert_eq!(scene.values(0), "aXaX");
}

fn connect(topic: &str, record: Message, offset: i64) -> Message {
    let partition = record.partition;
    record
        .header("__connect.errors.topic", topic)
        .header("__connect.errors.partition", partition.to_string())
        .header("__connect.errors.offset", offset.to_string())
        .header("__connect.errors.connector.name", "sink")
        .header("__connect.errors.exception.message", "boom")
}

fn spring(prefix: &str, topic: &str, record: Message, offset: i64) -> Message {
    let partition = record.partition;
    let name = |name: &str| format!("{prefix}{name}");
    record
        .header(&name("exception-fqcn"), "java.lang.IllegalStateException")
        .header(&name("original-topic"), topic)
        .header(&name("original-partition"), partition.to_be_bytes())
        .header(&name("original-offset"), offset.to_be_bytes())
        .header(&name("original-timestamp-type"), "CreateTime")
}

#[test]
fn springs_and_connects_dead_letters_go_back_as_culprits() {
    let scene = Scene::new(2, &[]);
    let (kafka, topic) = (scene.fixture.kafka, &scene.fixture.topic);
    kafka.send(&scene.dlq, letters(0, "?"));
    scene.redrive("").exits(4).says("context.headers.enable");
    let record = |value: &str| {
        Message::new(1, value)
            .key("k")
            .header("__TypeId__", "Order")
    };
    scene.send(["a", "b", "c"].map(record));
    let elsewhere = |letter| Message {
        partition: 0,
        ..letter
    };
    let dead = [
        elsewhere(connect(topic, record("c"), 2)),
        spring("kafka_", topic, record("b"), 1).header("retry_topic-attempts", [0, 0, 0, 4]),
        spring("kafka_dlt-", topic, record("a"), 0),
    ];
    kafka.send(&scene.dlq, dead);
    scene.redrive("").exits(4).says("--role culprits");

    let mut session =
        (scene.fixture.desk).at_terminal(&scene.line(&format!("--role culprits --to {topic}")));
    session.expect("to approve");
    assert_eq!(session.send(&format!("{topic}\n")).end().0, 0);
    let records = scene.records(1);
    assert_eq!(records.len(), 6);
    (records[3..].iter().zip(&records))
        .for_each(|(copy, original)| assert_redriven(copy, original));
    scene.has_nothing_to_send("--role all");
}

#[test]
fn other_readers_and_hidden_ones_make_the_operator_choose() {
    let (fixture, login) = Fixture::without_history();
    let scene = Scene::of(fixture);
    let Scene { fixture, dlq } = &scene;
    let (kafka, topic, desk) = (fixture.kafka, &fixture.topic, &fixture.desk);
    scene.skip(2, 70, 72);
    desk.json(&scene.line("")).exits(3);

    let user = login
        .split(".properties")
        .next()
        .unwrap()
        .rsplit('/')
        .next();
    kafka.allow(user.unwrap(), Operation::Read, Resource::Topic(dlq));
    let hidden = desk.json(&format!("redrive {login} --dlq {dlq}"));
    hidden.exits(4).says("ACLs may hide groups");

    let audit = unique("audit");
    kafka.commit(&audit, topic, &[(0, 1)]);
    let refused = desk.json(&scene.line(""));
    refused.exits(4).says(&audit).says(&format!("--to {topic}"));
    let retry = kafka.topic(2);
    let line = scene.line(&format!("--to {retry}"));
    let waiting = desk.json(&line);
    fixture.approve(waiting.says("fewer partitions")).exits(0);
    assert_eq!(
        (kafka.records(&retry, 0).len(), scene.records(2).len()),
        (2, 100)
    );
    Desk::new().json(&line).exits(0).says("Sent before");
    scene
        .redrive("")
        .exits(3)
        .says("has already sent 2 records");
}

#[test]
fn no_old_record_replaces_a_newer_one_in_a_compacted_topic() {
    let scene = Scene::new(1, &[("cleanup.policy", "compact")]);
    let keyed = |key: &str, value: &str| Message::new(0, value).key(key);
    scene.set_aside(vec![
        keyed("1", "a"),
        keyed("2", "b"),
        keyed("2", "c"),
        keyed("3", "d"),
    ]);
    scene.send([keyed("1", "N")]);
    let waiting = scene.redrive("");
    waiting.says("Left out: 1 record whose key has a newer record");
    scene.send([keyed("3", "M")]);
    scene
        .fixture
        .approve(&waiting)
        .exits(4)
        .says("a newer record");
    scene.apply("");
    assert_eq!(scene.values(0), "abcdNMbc");
    scene.apply("--allow-loss");
    assert_eq!(scene.values(0), "abcdNMbcad");
}

#[test]
fn a_recreated_topic_is_named_and_a_missing_partition_takes_a_choice() {
    let scene = Scene::new(2, &[]);
    let (kafka, topic) = (scene.fixture.kafka, &scene.fixture.topic);
    scene.set_aside(letters(1, "ab"));
    let (waiting, plain) = (scene.redrive(""), scene.line(""));
    kafka.delete_topic(topic);
    scene
        .fixture
        .desk
        .json(&plain)
        .exits(4)
        .says("no such topic");
    kafka.create_topic(topic, 1, &[]);
    scene.fixture.approve(&waiting).exits(4).says("recreated");
    scene
        .fixture
        .desk
        .json(&plain)
        .exits(4)
        .says("now has 1 partition");
    scene.apply("");
    assert_eq!(scene.values(0), "ab");
    scene.has_nothing_to_send("");

    let kept = Scene::new(1, &[]);
    kept.set_aside(letters(0, "ab"));
    kafka.delete_topic(&kept.fixture.topic);
    kafka.create_topic(&kept.fixture.topic, 1, &[]);
    kept.apply("").says("recreated or truncated");
    kept.has_nothing_to_send("");
}

#[test]
fn of_two_approved_plans_only_the_first_writes() {
    let (scene, other) = (Scene::new(1, &[]), Desk::new());
    scene.set_aside(letters(0, "ab"));
    let waiting = scene.redrive_at(&other, "");
    scene.apply("");
    other
        .approve(&waiting)
        .exits(4)
        .says("another run has sent");
    assert_eq!(scene.values(0), "abab");

    // Once retention has taken them, only the journal shows that they were sent.
    (scene.fixture.kafka).delete_records(&scene.fixture.topic, 0, 4);
    scene.redrive("").exits(0).says("Sent before");
    scene.redrive_at(&other, "").exits(3).says("is unknown");
}

#[test]
fn kill_9_at_every_event_loses_and_doubles_nothing() {
    let scene = Scene::new(2, &[]);
    for events in 0.. {
        scene.set_aside([letters(0, "ab"), letters(1, "cd")].concat());
        let waiting = scene.redrive("");
        let state = (scene.fixture).signal_approval(&waiting, Signal::KILL, events, Duration::ZERO);
        if scene.fixture.approve(&waiting).code != 0 {
            let rest = scene.redrive("");
            scene.fixture.approve(rest.says("is unknown")).exits(0);
        }
        let expected = ["ab", "cd"].map(|values| values.repeat(2 * (events + 1)));
        assert_eq!(
            [scene.values(0), scene.values(1)],
            expected,
            "after {events} events"
        );
        if state.is_over() {
            assert!(events > 6, "no kill met a write");
            break;
        }
    }
}
