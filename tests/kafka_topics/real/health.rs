use serde_json::{Value, json};

use super::{Site, hours_from_now};
use crate::cli::Ran;
use crate::kafka::{
    Message, Operation, Resource, User, is_at_least, major, retry, unique, wait_for,
};

#[track_caller]
fn finding(ran: &Ran, kind: &str) -> Value {
    let findings = ran.exits(0).at("/steps/cluster_health/findings");
    let found = findings
        .as_array()
        .unwrap()
        .iter()
        .find(|finding| finding["kind"] == kind);
    found
        .unwrap_or_else(|| panic!("no {kind} in {}", ran.stdout))
        .clone()
}

fn is_healthy(site: &Site) -> bool {
    site.run("cluster-health")
        .exits(0)
        .text("/steps/cluster_health/verdict")
        == "healthy"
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
    assert!(
        finding(&at_once, "offline")["partitions"]
            .as_array()
            .unwrap()
            .contains(&ours)
    );

    let ran = retry("the failover", || {
        let ran = site.run("cluster-health");
        let gaps = ran.at("/steps/cluster_health/gaps");
        if gaps == json!([]) {
            Ok(ran)
        } else {
            Err(gaps)
        }
    });
    let (offline, short) = (finding(&ran, "offline"), finding(&ran, "under_replicated"));
    let unavailable = site
        .kafka
        .tool("topics", &["--describe", "--unavailable-partitions"]);
    assert_eq!(
        offline["partitions"].as_array().unwrap().len(),
        unavailable.matches("Partition:").count()
    );
    let has = |finding: &Value, group: &str| {
        finding["groups"]
            .as_array()
            .unwrap()
            .contains(&json!(group))
    };
    assert!(
        has(&offline, &held) && !has(&offline, &served) && has(&short, &served),
        "{}",
        ran.stdout
    );
    site.report(&ran)
        .says("Broker 3 is down")
        .says(&format!("`{single}:1`"))
        .says("Held up:")
        .says("corrupt index");

    site.kafka.start(3);
    wait_for("the broker to catch up", || is_healthy(&site));
    assert_eq!(
        finding(&site.run("cluster-health"), "leader_imbalance")["brokers"],
        json!([3])
    );
}

fn gaps(ran: &Ran) -> String {
    ran.exits(0).at("/steps/cluster_health/gaps").to_string()
}

/// It may see the cluster, every group and these topics, but no transactional id.
fn observer(site: &Site, topics: &str) -> User {
    let user = site.kafka.new_user();
    site.kafka
        .allow(&user.name, Operation::Describe, Resource::Cluster);
    site.kafka
        .allow(&user.name, Operation::Describe, Resource::Group("*"));
    site.kafka
        .allow(&user.name, Operation::Read, Resource::Topic(topics));
    site.kafka.allow(
        &user.name,
        Operation::DescribeConfigs,
        Resource::Topic(topics),
    );
    user
}

fn run_as(site: &Site, user: &User, runbook: &str) -> Ran {
    let login = format!(
        "--bootstrap-server {} --command-config {}",
        user.bootstrap,
        user.properties.display()
    );
    site.desk.json(&format!("run {runbook} {login}"))
}

#[track_caller]
fn assert_no_abort_is_advised(ran: &Ran) {
    assert!(
        !ran.exits(0).stdout.contains("run abort-transaction"),
        "{}",
        ran.stdout
    );
}

#[test]
fn a_running_transaction_is_traced_to_its_producer_however_its_records_are_stamped() {
    let (site, group) = (Site::take(), unique("billing"));
    let (topic, transaction) = (site.kafka.topic(1), site.kafka.transaction());
    site.kafka.produce(&topic, 0, 2);
    site.kafka.commit(&group, &topic, &[(0, 2)]);
    transaction.send(
        &topic,
        [Message::new(0, "replayed").at(hours_from_now(-48))],
    );
    if !is_at_least(3, "a transaction's age and owner") {
        let ran = site.run("cluster-health");
        assert!(
            gaps(&ran).contains("its age and owner are not known"),
            "{}",
            ran.stdout
        );
        return transaction.abort();
    }
    let young = site.run("cluster-health -i hanging_after=1h");
    assert!(
        !young.exits(0).stdout.contains("hanging_transaction") && !gaps(&young).contains(&topic),
        "{}",
        young.stdout
    );

    transaction.send(
        &topic,
        [Message::new(0, "stamped ahead").at(hours_from_now(1) - 60_000)],
    );
    let ran = retry("the transaction to age", || {
        let ran = site.run("cluster-health -i hanging_after=1s");
        if ran.stdout.contains("hanging_transaction") {
            Ok(ran)
        } else {
            Err(ran.stdout)
        }
    });
    assert_no_abort_is_advised(&ran);
    let found = finding(&ran, "hanging_transaction");
    assert_eq!(
        (&found["topics"], &found["groups"]),
        (&json!([topic]), &json!([group]))
    );
    let (summary, listed) = (
        found["summary"].as_str().unwrap(),
        site.kafka.tool("transactions", &["list"]),
    );
    let row: Vec<&str> = listed
        .lines()
        .find(|line| line.contains("Ongoing"))
        .unwrap()
        .split_whitespace()
        .collect();
    assert!(
        summary.starts_with(&format!("Producer {} (`{}`)", row[2], row[0])),
        "{summary}\n{listed}"
    );
    assert!(summary.contains("stop at offset 2"), "{summary}");
    transaction.abort();
}

#[test]
fn a_transaction_that_acls_hide_is_a_gap() {
    let site = Site::take();
    let (topic, transaction, user) = (
        site.kafka.topic(1),
        site.kafka.transaction(),
        observer(&site, "*"),
    );
    transaction.send(&topic, [Message::new(0, "pending")]);
    let look = || run_as(&site, &user, "cluster-health -i hanging_after=0s");
    let assert_hidden = |ran: Ran| {
        assert_no_abort_is_advised(&ran);
        let cause = if major() == 2 {
            "does not offer"
        } else {
            "DESCRIBE on every transactional id"
        };
        assert!(
            gaps(&ran).contains(&format!("`{topic}:0`")) && gaps(&ran).contains(cause),
            "{}",
            ran.stdout
        );
        assert_ne!(ran.text("/steps/cluster_health/verdict"), "healthy");
    };
    assert_hidden(look());
    if is_at_least(3, "a transaction that the ACLs show") {
        site.kafka.allow(
            &user.name,
            Operation::Describe,
            Resource::TransactionalId("*"),
        );
        wait_for("the transaction to show", || {
            look().stdout.contains("Its coordinator is running it")
        });
        let deny = format!(
            "--add --deny-principal User:{} --operation Describe --transactional-id transaction \
             --resource-pattern-type prefixed",
            user.name
        );
        site.kafka
            .tool("acls", &deny.split(' ').collect::<Vec<_>>());
        assert_hidden(retry("the denial to take effect", || {
            let ran = look();
            if ran.stdout.contains("Its coordinator is running it") {
                Err(ran.stdout)
            } else {
                Ok(ran)
            }
        }));
    }
    transaction.abort();
}

#[test]
fn an_orphan_comes_with_the_command_that_ends_it_once_every_broker_can_be_asked() {
    let (site, topic) = (Site::take(), unique("orders"));
    site.kafka.create_topic_on(&topic, &[&[1]]);
    site.kafka.create_topic_on(&unique("payments"), &[&[1, 3]]);
    site.kafka.produce(&topic, 0, 3);
    site.kafka.orphan_transaction(&topic, 424_242);
    // Until a producer has asked for one, no broker is a coordinator.
    drop(site.kafka.transaction());

    site.kafka.stop(3);
    let blind = site.run("cluster-health -i hanging_after=0s");
    let refused = site.run(&format!(
        "abort-transaction -i topic={topic} -i partition=0"
    ));
    site.kafka.start(3);
    refused.exits(4).says("only on proof");
    if !is_at_least(3, "the proof that a transaction is an orphan") {
        // With no ListTransactions nothing is ever proved, and the topic must not spoil the other
        // tests' cluster.
        site.kafka.tool("topics", &["--delete", "--topic", &topic]);
    } else {
        let ran = retry("the proof", || {
            let ran = site.run("cluster-health");
            if ran.stdout.contains("no coordinator knows") {
                Ok(ran)
            } else {
                Err(ran.stdout)
            }
        });
        let advice = finding(&ran, "hanging_transaction")["advice"]
            .as_str()
            .unwrap()
            .to_owned();
        let command = advice.split('`').nth(1).unwrap();
        let runbook = command.strip_prefix("lagbook run ").unwrap();
        assert_eq!(
            runbook,
            format!("abort-transaction -i topic={topic} -i partition=0")
        );
        site.apply(&site.run(runbook));
    }
    assert_no_abort_is_advised(&blind);
    assert!(
        gaps(&blind).contains("(producer 424242)"),
        "{}",
        blind.stdout
    );
    wait_for("a healthy cluster", || is_healthy(&site));
}

#[test]
fn a_minimum_above_the_replica_count_is_a_fault_only_where_it_stops_producers() {
    let (site, topic) = (Site::take(), unique("ledger"));
    let create =
        format!("--create --topic {topic} --replica-assignment 1 --config min.insync.replicas=2");
    site.kafka
        .tool("topics", &create.split(' ').collect::<Vec<_>>());
    let ran = retry("the topic to show", || {
        let ran = site.run("cluster-health");
        let is_settled = ran.stdout.contains(&topic) && gaps(&ran) == "[]";
        if is_settled { Ok(ran) } else { Err(ran.stdout) }
    });
    let findings = ran.at("/steps/cluster_health/findings");
    let is_below = findings
        .as_array()
        .unwrap()
        .iter()
        .any(|finding| finding["kind"] == "below_minimum");
    let takes_writes = site.kafka.takes_write(&topic);
    site.kafka.tool("topics", &["--delete", "--topic", &topic]);
    assert_eq!(is_below, !takes_writes, "{findings}");
}

#[test]
fn topics_and_groups_that_acls_hide_are_gaps() {
    let site = Site::take();
    let (seen, _hidden) = (site.kafka.topic(1), site.kafka.topic(1));
    let ran = run_as(&site, &observer(&site, &seen), "cluster-health");
    assert!(
        gaps(&ran).contains("that could not be seen; that needs DESCRIBE"),
        "{}",
        ran.stdout
    );

    let stop = run_as(
        &site,
        &observer(&site, &seen),
        "check-broker-stop -i brokers=2",
    );
    stop.says("that could not be seen; that needs DESCRIBE");
    assert_ne!(stop.text("/steps/safe_to_stop/verdict"), "safe");

    let reader = site.kafka.new_user();
    site.kafka
        .allow(&reader.name, Operation::Read, Resource::Topic(&seen));
    wait_for("the gap", || {
        run_as(&site, &reader, &format!("inspect-topic -i topic={seen}"))
            .stdout
            .contains("Groups may be missing")
    });
}

#[test]
fn a_topic_s_input_is_not_taken_from_stamps_that_are_wrong() {
    let (site, group) = (Site::take(), unique("billing"));
    let topic = site.kafka.topic(2);
    site.kafka.send(
        &topic,
        (0..600).map(|_| Message::new(1, "stamped ahead").at(hours_from_now(1) - 60_000)),
    );
    site.kafka.commit(&group, &topic, &[(0, 0)]);
    let ran = std::thread::scope(|scope| {
        let (desk, line) = (
            &site.desk,
            format!("run inspect-topic -i topic={topic} {}", site.flags),
        );
        let inspecting = scope.spawn(move || desk.json(&line));
        while !inspecting.is_finished() {
            site.kafka.send(
                &topic,
                [Message::new(0, "replayed").at(hours_from_now(-48))],
            );
        }
        inspecting.join().unwrap()
    });
    let seen = ran.exits(0).at("/steps/inspect_topic");
    assert!(
        seen["partitions"][0]["rate"].as_f64().unwrap() > 0.0,
        "{seen:#}"
    );
    assert_eq!(
        (
            &seen["partitions"][1]["rate"],
            &seen["groups"][0]["uncommitted_partitions"]
        ),
        (&json!(0.0), &json!(1))
    );
}
