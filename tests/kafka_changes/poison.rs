//! A record that crashes its consumer.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::fixture::Fixture;
use crate::kafka::{Kafka, Message, Outcome, Seen, wait_for};

fn header(record: &Seen, name: &str) -> Option<String> {
    record
        .headers
        .iter()
        .find(|(key, _)| key == name)
        .map(|(_, value)| String::from_utf8(value.clone().unwrap()).unwrap())
}

#[test]
fn a_batch_committing_consumer_runs_on_and_no_record_is_lost() {
    let kafka = Kafka::shared();
    let (fixture, dlq) = (Fixture::bare(kafka, kafka.topic(2)), kafka.topic(1));
    let record = |index: u8| match index {
        137 => Message::new(1, b"poison\xff\x00".to_vec()).key("secret-key").header("trace", "t"),
        100 => Message { partition: 1, headers: vec![("empty".into(), None)], ..Message::default() },
        _ => Message::new(1, vec![index]).key(""),
    };
    let processed = Arc::new(Mutex::new(BTreeSet::new()));
    let start = |commit_every| {
        let processed = Arc::clone(&processed);
        fixture.consumer().commit_every(commit_every).start(move |record| {
            if record.value.as_ref().is_some_and(|value| value.starts_with(b"poison")) {
                return Outcome::Crash;
            }
            processed.lock().unwrap().insert(record.offset);
            Outcome::Done
        })
    };
    kafka.send(&fixture.topic, (0..92).map(record));
    let first_batch = start(Duration::from_secs(3600));
    wait_for("the first batch", || first_batch.processed() == 92);
    drop(first_batch);
    kafka.send(&fixture.topic, (92..200).map(record));
    let crashing = start(Duration::from_secs(3600));
    wait_for("the crash", || crashing.crashes() == 1);
    drop(crashing);
    assert_eq!(fixture.committed(), [None, Some(92)]);

    let asking = fixture.run("skip-poison-record", &format!("-i topic={} -i partition=1 -i dlq={dlq}", fixture.topic));
    assert_eq!(asking.exits(3).at("/steps/peek/records/0/offset"), 92);
    let waiting = fixture.desk.json("resume last --answer culprit=137 --timeout 60s");
    let done = fixture.approve(&waiting);
    assert!(!std::fs::read_to_string(done.exits(0).text("/journal")).unwrap().contains("secret-key"));
    assert_eq!(fixture.committed(), [None, Some(138)]);
    fixture.desk.line("report last").says("A member joined");

    let (originals, copies) = (kafka.records(&fixture.topic, 1), kafka.records(&dlq, 0));
    assert_eq!(copies.len(), 46);
    for (original, copy) in originals[92..].iter().zip(&copies) {
        assert_eq!((&copy.key, &copy.value), (&original.key, &original.value));
        assert!(copy.headers.starts_with(&original.headers));
        assert_eq!(header(copy, "lagbook.origin.offset"), Some(original.offset.to_string()));
        assert_eq!(header(copy, "lagbook.role").unwrap(), if original.offset == 137 { "culprit" } else { "bystander" });
    }
    let recovered = start(Duration::from_millis(100));
    wait_for("the rest", || fixture.committed()[1] == Some(200));
    assert_eq!(recovered.crashes(), 0);
    assert_eq!(*processed.lock().unwrap(), (0..200).filter(|&offset| offset != 137).collect());
}

#[test]
fn markers_and_aborted_records_are_stepped_over() {
    let kafka = Kafka::shared();
    let (fixture, dlq) = (Fixture::bare(kafka, kafka.topic(1)), kafka.topic(1));
    for (round, aborts) in [false, true, false].into_iter().enumerate() {
        let transaction = kafka.transaction();
        transaction.send(&fixture.topic, [Message::new(0, "a"), Message::new(0, "b")]);
        if aborts {
            transaction.abort()
        } else {
            transaction.commit()
        }
        wait_for("the marker", || kafka.watermarks(&fixture.topic, 0).1 == 3 * (round as i64 + 1));
    }
    fixture.commit(&[(0, 2)]);
    let skip = |inputs: &str| {
        fixture.run("skip-poison-record", &format!("-i topic={} -i partition=0 {inputs}", fixture.topic))
    };
    skip("-i offset=5").exits(2).says("holds no record");
    skip("-i offset=1").exits(2).says("not among the unread");
    skip("-i offset=6 -i dlq=no-such-topic").exits(1).says("lagbook run create-topic");
    skip("-i offset=6").exits(3).says("drops 3 records");
    fixture.approve(&skip(&format!("-i offset=6 -i dlq={dlq}"))).exits(0);
    let marks: Vec<_> =
        kafka.records(&dlq, 0).iter().map(|copy| header(copy, "lagbook.origin.aborted").is_some()).collect();
    assert_eq!((marks, fixture.committed()), (vec![true, true, false], vec![Some(7)]));
}

#[test]
fn a_record_too_large_for_the_dead_letter_topic_is_not_skipped() {
    let kafka = Kafka::shared();
    let (fixture, dlq) = (Fixture::bare(kafka, kafka.topic(1)), crate::kafka::unique("small"));
    kafka.create_topic(&dlq, 1, &[("max.message.bytes", "1000")]);
    let mut random = fastrand::Rng::with_seed(1);
    kafka.send(&fixture.topic, [Message::new(0, (0..5000).map(|_| random.u8(..)).collect::<Vec<_>>())]);
    fixture.commit(&[(0, 0)]);
    let inputs = format!("-i topic={} -i partition=0 -i offset=0 -i dlq={dlq}", fixture.topic);
    assert_eq!(fixture.approve(&fixture.run("skip-poison-record", &inputs)).exits(1).text("/change"), "none");
    assert_eq!(fixture.committed(), [Some(0)]);
}
