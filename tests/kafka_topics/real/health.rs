use serde_json::{Value, json};

use super::Site;
use crate::cli::Ran;
use crate::kafka::{Message, major, retry, unique, wait_for};

#[track_caller]
fn finding(ran: &Ran, kind: &str) -> Value {
    let findings = ran.exits(0).at("/steps/cluster_health/findings");
    let found = findings.as_array().unwrap().iter().find(|finding| finding["kind"] == kind);
    found.unwrap_or_else(|| panic!("no {kind} in {}", ran.stdout)).clone()
}

fn is_healthy(site: &Site) -> bool {
    site.run("cluster-health").exits(0).text("/steps/cluster_health/verdict") == "healthy"
}

#[test]
fn a_killed_broker_is_named_with_its_partitions_and_the_groups_they_hold_up() {
    let (site, [single, copied]) = (Site::take(), ["orders", "payments"].map(unique));
    let [held, served] = ["billing", "ledger"].map(unique);
    site.kafka.create_topic_on(&single, &[&[1], &[3]]);
    site.kafka.create_topic_on(&copied, &[&[3, 1]]);
    site.kafka.commit(&held, &single, &[(0, 0), (1, 0)]);
    site.kafka.commit(&served, &copied, &[(0, 0)]);
    wait_for("a healthy cluster", || is_healthy(&site));

    site.kafka.kill(3);
    let began = std::time::Instant::now();
    let at_once = site.run("cluster-health");
    println!(
        "right after the kill it took {:?}, with gaps {}",
        began.elapsed(),
        at_once.at("/steps/cluster_health/gaps")
    );
    let ours = json!({ "topic": single, "partition": 1 });
    assert_eq!(finding(&at_once, "broker_down")["brokers"], json!([3]));
    assert!(finding(&at_once, "offline")["partitions"].as_array().unwrap().contains(&ours));

    let ran = retry("the failover", || {
        let ran = site.run("cluster-health");
        let gaps = ran.at("/steps/cluster_health/gaps");
        if gaps == json!([]) { Ok(ran) } else { Err(gaps) }
    });
    let (offline, short) = (finding(&ran, "offline"), finding(&ran, "under_replicated"));
    let unavailable = site.kafka.tool("topics", &["--describe", "--unavailable-partitions"]);
    assert_eq!(offline["partitions"].as_array().unwrap().len(), unavailable.matches("Partition:").count());
    let has = |finding: &Value, group: &str| finding["groups"].as_array().unwrap().contains(&json!(group));
    assert!(has(&offline, &held) && !has(&offline, &served) && has(&short, &served), "{}", ran.stdout);
    site.report(&ran).says("Broker 3 is down").says(&format!("`{single}:1`")).says("Held up:").says("corrupt index");

    site.kafka.start(3);
    wait_for("the broker to catch up", || is_healthy(&site));
    assert_eq!(finding(&site.run("cluster-health"), "leader_imbalance")["brokers"], json!([3]));
}

#[test]
fn a_silent_transaction_is_traced_to_its_producer() {
    let (site, group) = (Site::take(), unique("billing"));
    let (topic, transaction) = (site.kafka.topic(1), site.kafka.transaction());
    site.kafka.produce(&topic, 0, 2);
    site.kafka.commit(&group, &topic, &[(0, 2)]);
    transaction.send(&topic, [Message::new(0, "pending")]);
    let found = finding(&site.run("cluster-health -i hanging_after=0s"), "hanging_transaction");
    assert_eq!((&found["topics"], &found["groups"]), (&json!([topic]), &json!([group])));
    let summary = found["summary"].as_str().unwrap();
    assert!(summary.contains("stop at offset 2"), "{summary}");
    // Kafka 2 has neither the tool nor the request that names a transaction.
    if major() > 2 {
        let listed = site.kafka.tool("transactions", &["list"]);
        let row: Vec<&str> = listed.lines().find(|line| line.contains("Ongoing")).unwrap().split_whitespace().collect();
        assert!(summary.starts_with(&format!("Producer {} (`{}`)", row[2], row[0])), "{summary}\n{listed}");
    }
    transaction.abort();
}
