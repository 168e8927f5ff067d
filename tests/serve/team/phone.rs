//! From an alert to the post-mortem, in Chromium at the size of a phone.

use std::time::Duration;

use serde_json::json;

use super::browser::find;
use super::provider::node;
use super::{Office, ok};
use crate::alert;
use crate::kafka::Outcome;
use crate::postgres::Postgres;
use crate::site::{Site, assert_has};

#[test]
fn one_person_proposes_the_fix_and_a_second_approves_it() {
    let app = json!({ "start": ["touch", "running"], "stop": ["rm", "running"] });
    let profile = json!({ "limits": { "second_approver": true }, "apps": { "payments-*": app } });
    let postgres = Postgres::start();
    let flags = format!(
        "--ticket gitlab:1 --window 2m --state-url {}",
        postgres.url()
    );
    let office = Office::open_with(Site::new(), profile, &flags);
    let (kafka, (group, topic)) = (office.kafka, office.stopped_group("payments"));
    let labels = json!({ "alertname": "KafkaConsumerLag", "consumergroup": group });
    let running = office.site.path(".config/lagbook/running");
    let people = || {
        office.serving.hear(&[alert("firing", labels)]);
        let notes = office.site.desk.notes("gitlab:1");
        let link = find(&notes[0], r"(http://[\d.:]+/incidents/[\w-]+)");
        node("phone.mjs")
            .args([&link, "owner", "colleague"])
            .output()
            .unwrap()
    };
    let (ran, consumer) = std::thread::scope(|scope| {
        let (people, mut consumer) = (scope.spawn(people), None);
        while !people.is_finished() {
            kafka.produce(&topic, 0, 2);
            if consumer.is_none() && running.exists() {
                consumer = Some(kafka.consumer(&group, &[&topic]).start(|_| Outcome::Done));
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        (people.join().unwrap(), consumer)
    });
    assert!(
        ran.status.success(),
        "{}",
        String::from_utf8_lossy(&ran.stderr)
    );
    assert!(consumer.unwrap().processed() > 6);
    let postmortem = String::from_utf8(ran.stdout).unwrap();
    let both = "| `owner` (verified) | Approved by `colleague` (verified)";
    assert_has(
        &postmortem,
        &["**Cause:** `no_consumers`", "**Recovered:** by", both],
    );
    assert_eq!(
        ok(200, office.bot().get("/runs?change=applied"))["runs"][0]["runbook"],
        "fix"
    );
}
