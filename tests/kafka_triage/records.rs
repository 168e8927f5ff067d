//! What only the records themselves can show.

use chrono::Utc;
use serde_json::Value;

use crate::kafka::{Kafka, Message, Outcome, unique, wait_for};
use crate::{triage, triage_until};

#[test]
fn markers_and_aborted_records_are_no_lag_but_one_poison_record_is() {
    let kafka = Kafka::shared();
    let (topic, group) = (kafka.topic(1), unique("billing"));
    let (kept, aborted) = (kafka.transaction(), kafka.transaction());
    kept.send(&topic, [Message::new(0, "event")]);
    kept.commit();
    aborted.send(&topic, vec![Message::new(0, "event"); 40]);
    aborted.abort();
    wait_for("both markers", || kafka.watermarks(&topic, 0).1 == 43);
    let consumer = kafka.consumer(&group, &[&topic]);
    let _consumer = consumer.start(|record| {
        if record.value.as_deref() == Some(b"poison") {
            Outcome::Stall
        } else {
            Outcome::Done
        }
    });
    wait_for("the commit", || {
        kafka.committed(&group, &topic) == [Some(1)]
    });
    let ran = triage(kafka, &format!("--group {group}"));
    assert_eq!(
        (
            ran.text("/steps/classify/verdict"),
            ran.at("/steps/describe/total_lag")
        ),
        ("healthy".into(), 42.into())
    );

    kafka.send(
        &topic,
        [
            Message::new(0, "event"),
            Message::new(0, "poison").at(Utc::now().timestamp_millis() - 600_000),
        ],
    );
    wait_for("the commit before the poison", || {
        kafka.committed(&group, &topic) == [Some(44)]
    });
    assert_eq!(
        triage_until(kafka, &group, "stalled_group").at("/steps/describe/total_lag"),
        1
    );
}

#[test]
fn an_open_transaction_is_not_a_stuck_consumer() {
    let kafka = Kafka::shared();
    let (topic, group) = (kafka.topic(2), unique("billing"));
    let consumer = kafka.consumer(&group, &[&topic]).start(|_| Outcome::Done);
    let transaction = kafka.transaction();
    crate::with_input(kafka, &topic, 2, || {
        wait_for("a rhythm of commits", || consumer.processed() > 12);
        let offset = transaction.send(&topic, [Message::new(1, "event")])[0];
        triage_until(kafka, &group, "open_transaction").says(&format!(
            "`{topic}:1` has stood at its last stable offset, {offset},"
        ));
    });
    transaction.abort();
}

#[test]
fn the_oldest_unread_record_has_an_age_unless_it_is_stamped_in_the_future() {
    let kafka = Kafka::shared();
    let outlook = |minutes_ago: i64| {
        let (topic, group) = (unique("orders"), unique("billing"));
        kafka.create_topic(&topic, 1, &[("retention.ms", "7200000")]);
        kafka.send(
            &topic,
            vec![
                Message::new(0, "event").at(Utc::now().timestamp_millis() - minutes_ago * 60_000);
                20
            ],
        );
        kafka.commit(&group, &topic, &[(0, 5)]);
        triage(kafka, &format!("--group {group} --window 0s --since 1h"))
    };
    let old = outlook(30);
    let seconds = |field: &str| {
        old.at(&format!("/steps/classify/outlook/{field}"))
            .as_u64()
            .unwrap()
    };
    assert_eq!(old.text("/steps/classify/verdict"), "retention_risk");
    assert!(
        (1800..2000).contains(&seconds("oldest_unread_seconds")),
        "{}",
        old.stdout
    );
    assert!(
        (seconds("oldest_unread_seconds") + seconds("expiry_seconds")).abs_diff(7200) <= 1,
        "{}",
        old.stdout
    );

    let future = outlook(-30);
    assert_eq!(
        future.at("/steps/classify/outlook/oldest_unread_seconds"),
        Value::Null
    );
    future
        .says("The age of the oldest unread record is unknown")
        .says("stamped in the future");
}
