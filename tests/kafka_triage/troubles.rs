use std::time::Duration;

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use crate::cli::Desk;
use crate::kafka::{
    Kafka, Operation, Outcome, PATIENCE, Resource, has_kip_848, retry, unique, wait_for,
};
use crate::{triage, triage_until, with_input};

#[test]
fn a_stuck_partition_and_its_owner_reach_the_webhook_with_the_offsets_of_kafkas_own_tool() {
    let kafka = Kafka::shared();
    let (topic, group) = (kafka.topic(3), unique("billing"));
    let consumer = kafka
        .consumer(&group, &[&topic])
        .set("client.id", "billing-7");
    let _consumer = consumer.start(|record| {
        if (record.partition, record.offset) == (1, 5) {
            Outcome::Stall
        } else {
            Outcome::Done
        }
    });
    with_input(kafka, &topic, 3, || {
        triage_until(kafka, &group, "stuck_partition")
    });
    wait_for("the other partitions to drain", || {
        [0, 2].into_iter().all(|number| {
            kafka.committed(&group, &topic)[number]
                == Some(kafka.watermarks(&topic, number as i32).1)
        })
    });

    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let webhook = format!(
        "--group {group} --webhook http://{}/notes",
        server.server_addr()
    );
    let (ran, posted) = std::thread::scope(|scope| {
        let posted = scope.spawn(|| {
            let mut request = server
                .recv_timeout(PATIENCE)
                .unwrap()
                .expect("a report is posted");
            let body: Value = serde_json::from_reader(request.as_reader()).unwrap();
            request.respond(tiny_http::Response::empty(200)).unwrap();
            body
        });
        (triage(kafka, &webhook), posted.join().unwrap())
    });
    assert_eq!(
        ran.at("/steps/classify/findings/0/partitions"),
        json!([{ "topic": topic, "partition": 1 }])
    );
    assert_eq!(posted["data"]["verdict"], "stuck_partition");
    let markdown = posted["data"]["markdown"].as_str().unwrap();
    assert!(
        markdown.contains(&format!(
            "`{topic}:1` (owned by `billing-7` on `127.0.0.1`) is stuck"
        )),
        "{markdown}"
    );

    let table = kafka.tool("consumer-groups", &["--describe", "--group", &group]);
    let rows = table
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>())
        .filter(|row| row.get(1) == Some(&&*topic));
    let mut theirs: Vec<String> = rows.map(|row| row[2..7].join(" ")).collect();
    theirs.sort();
    let cells = |row: &Value| {
        ["partition", "committed", "log_end", "lag", "member"]
            .map(|field| row[field].to_string().replace('"', ""))
    };
    let ours: Vec<String> = ran
        .at("/steps/describe/partitions")
        .as_array()
        .unwrap()
        .iter()
        .map(|row| cells(row).join(" "))
        .collect();
    assert_eq!((ours.len(), ours), (3, theirs));
}

#[test]
fn history_shows_a_crash_loop_and_its_start_under_both_protocols() {
    let kafka = Kafka::shared();
    for kip_848 in [false, true]
        .into_iter()
        .filter(|&kip_848| !kip_848 || has_kip_848())
    {
        let (topic, group) = (kafka.topic(1), unique("billing"));
        let consumer = kafka
            .consumer(&group, &[&topic])
            .restart_after(Duration::from_millis(1200));
        let consumer = if kip_848 {
            consumer.kip_848()
        } else {
            consumer
        };
        let is_poison = |value: &Option<Vec<u8>>| value.as_deref() == Some(b"poison");
        let consumer = consumer.start(move |record| {
            if is_poison(&record.value) {
                Outcome::Crash
            } else {
                Outcome::Done
            }
        });
        with_input(kafka, &topic, 1, || {
            wait_for("a rhythm of commits", || consumer.processed() > 6)
        });
        wait_for("the last commit", || {
            kafka.committed(&group, &topic) == [Some(kafka.watermarks(&topic, 0).1)]
        });

        let before = Utc::now();
        kafka.send(&topic, [crate::kafka::Message::new(0, "poison")]);
        let after = Utc::now();
        let ran = with_input(kafka, &topic, 1, || {
            triage_until(kafka, &group, "crash_loop")
        });
        let began: DateTime<Utc> = ran.text("/steps/classify/began").parse().unwrap();
        assert!(
            (before - began).num_milliseconds() < 1000 && (began - after).num_milliseconds() < 1000,
            "{began} for {before}"
        );
        assert_eq!(ran.at("/steps/classify/began_is_bound"), false);
    }
}

#[test]
fn with_describe_alone_sampling_finds_the_cause_and_the_denials_are_listed() {
    let kafka = Kafka::shared();
    let (topic, group, user) = (kafka.topic(2), unique("billing"), kafka.new_user());
    kafka.allow(&user.name, Operation::Describe, Resource::Group(&group));
    kafka.allow(&user.name, Operation::Describe, Resource::Topic(&topic));
    let consumer = kafka.consumer(&group, &[&topic]);
    let _consumer = consumer.start(|record| {
        if (record.partition, record.offset) == (0, 3) {
            Outcome::Stall
        } else {
            Outcome::Done
        }
    });
    let login = format!(
        "--bootstrap-server {} --command-config {}",
        user.bootstrap,
        user.properties.display()
    );
    let ran = with_input(kafka, &topic, 2, || {
        wait_for("the stall", || {
            kafka.committed(&group, &topic)[0] == Some(3) && kafka.watermarks(&topic, 0).1 > 6
        });
        retry("the verdict", || {
            let ran = Desk::new().json(&format!("triage {login} --group {group} --timeout 60s"));
            if ran.exits(0).at("/steps/classify/verdict") == "stuck_partition" {
                Ok(ran)
            } else {
                Err(ran.stdout)
            }
        })
    });
    assert_eq!(
        [
            ran.at("/steps/history/commits_from"),
            ran.at("/steps/classify/began_is_bound")
        ],
        [json!(null), json!(true)]
    );
    assert_eq!(
        ran.at("/steps/classify/outlook/oldest_unread_seconds"),
        Value::Null
    );
    ran.says("Past commits and rebalances are unknown")
        .says("The oldest unread record of")
        .says("The retention of");
}

#[test]
fn a_fleet_is_ranked_and_looking_leaves_no_trace() {
    let kafka = Kafka::shared();
    let (topic, fleet) = (kafka.topic(2), unique("fleet"));
    let [busy, lost, stopped] = ["a", "b", "c"].map(|name| format!("{fleet}-{name}"));
    (0..2).for_each(|partition| kafka.produce(&topic, partition, 50));
    kafka.commit(&lost, &topic, &[(0, 2), (1, 50)]);
    kafka.commit(&stopped, &topic, &[(0, 20), (1, 20)]);
    let _consumer = kafka.consumer(&busy, &[&topic]).start(|_| Outcome::Done);
    wait_for("the consumer to finish", || {
        kafka.committed(&busy, &topic) == [Some(50), Some(50)]
    });
    kafka.delete_records(&topic, 0, 10);

    let ran = triage(kafka, &format!("--all-groups --match '{fleet}-*'"));
    let told =
        |group: &Value| [&group["group"], &group["verdict"], &group["total_lag"]].map(Value::clone);
    let ranked: Vec<_> = ran
        .at("/groups")
        .as_array()
        .unwrap()
        .iter()
        .map(told)
        .collect();
    assert_eq!(
        json!(ranked),
        json!([
            [lost, "data_loss", 48],
            [stopped, "no_consumers", 60],
            [busy, "healthy", 0]
        ])
    );
    assert_eq!(
        [
            ran.at("/steps/classify/outlook/deleted_records"),
            ran.at("/steps/classify/outlook/readable_records")
        ],
        [8, 40]
    );
    assert_eq!(kafka.committed(&stopped, &topic), [Some(20), Some(20)]);

    let typo = busy.replace("fleet", "flet");
    let failed = Desk::new().json(&format!(
        "triage --bootstrap-server {} --timeout 60s --group {typo}",
        kafka.bootstrap()
    ));
    failed.exits(1).says(&format!("did you mean `{busy}`"));
    let listed = kafka.tool("consumer-groups", &["--list"]);
    assert!(
        listed.contains(&busy) && !listed.contains(&typo) && !listed.contains("lagbook"),
        "{listed}"
    );
}

#[test]
fn sampling_shows_a_crash_loop_whose_members_last_only_a_moment() {
    let kafka = Kafka::shared();
    let (topic, group, user) = (kafka.topic(1), unique("billing"), kafka.new_user());
    kafka.allow(&user.name, Operation::Describe, Resource::Group(&group));
    kafka.allow(&user.name, Operation::Read, Resource::Topic(&topic));
    let five_minutes_ago = Utc::now().timestamp_millis() - 300_000;
    kafka.send(
        &topic,
        (0..10).map(|_| crate::kafka::Message::new(0, "event").at(five_minutes_ago)),
    );
    kafka.commit(&group, &topic, &[(0, 3)]);
    let consumer = kafka
        .consumer(&group, &[&topic])
        .set("fetch.wait.max.ms", 1);
    let consumer = consumer.restart_after(Duration::from_millis(1500));
    let has_epoch = has_kip_848();
    let consumer = if has_epoch {
        consumer.kip_848()
    } else {
        consumer
    };
    // A classic group has no epoch to ask for, so its member must work for long enough to be seen.
    let work = Duration::from_millis(if has_epoch { 0 } else { 300 });
    let consumer = consumer.start(move |_| {
        std::thread::sleep(work);
        Outcome::Crash
    });
    wait_for("the first crash", || consumer.crashes() > 0);

    let login = format!(
        "--bootstrap-server {} --command-config {}",
        user.bootstrap,
        user.properties.display()
    );
    let ran = Desk::new().json(&format!("triage {login} --group {group} --timeout 60s"));
    assert_eq!(
        ran.exits(0).at("/steps/classify/verdict"),
        "crash_loop",
        "{}",
        ran.at("/steps/classify")
    );
}
