use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::{PASSWORD, Site};
use crate::cli::Ran;
use crate::kafka::{Message, unique, wait_for};

impl Site {
    /// A topic with one replica of each partition, and `kilobytes` in each.
    pub(super) fn filled_topic(&self, brokers: &[&[i32]], kilobytes: usize) -> String {
        let topic = unique("orders");
        self.kafka.create_topic_on(&topic, brokers);
        for partition in 0..brokers.len() as i32 {
            // A batch is fetched whole, so they are kept small.
            (0..kilobytes / 50).for_each(|_| {
                _ = self
                    .kafka
                    .send(&topic, [Message::new(partition, vec![7; 50_000])])
            });
        }
        topic
    }

    pub(super) fn throttles(&self, topic: &str) -> usize {
        let brokers = self
            .kafka
            .tool("configs", &["--describe", "--entity-type", "brokers"]);
        [brokers, self.describe(topic).settings]
            .iter()
            .filter(|text| text.contains("throttled"))
            .count()
    }

    fn verify(&self, file: &str) -> usize {
        let said = self.kafka.tool(
            "reassign-partitions",
            &[
                "--verify",
                "--preserve-throttles",
                "--reassignment-json-file",
                file,
            ],
        );
        said.matches("is complete").count()
    }

    fn is_reassigning(&self) -> bool {
        self.run("cluster-health")
            .stdout
            .contains("\"reassigning\"")
    }
}

fn file(waiting: &Ran, step: &str, name: &str) -> String {
    waiting.text(&format!("/steps/{step}/actions/1/reassign/{name}"))
}

pub(super) struct Finally<'a>(pub &'a AtomicBool);

impl Drop for Finally<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[test]
fn replication_rises_under_load_over_sasl_ssl_and_survives_kill_9() {
    let mut site = Site::take();
    site.log_in(&format!(
        "sasl.mechanism=SCRAM-SHA-512\nsasl.username=on-call\nsasl.password={PASSWORD}"
    ));
    let (topic, kafka, stop) = (
        site.filled_topic(&[&[1], &[2], &[3]], 2000),
        site.kafka,
        AtomicBool::new(false),
    );
    let waiting = site.run(&format!(
        "raise-replication -i topic={topic} -i replication_factor=3 -i throttle=10KB"
    ));
    let (run, plan) = (waiting.exits(3).run(), waiting.text("/pending/plan_id"));

    let acknowledged = std::thread::scope(|scope| {
        let load = scope.spawn(|| {
            let turns = (0..).take_while(|_| !stop.load(Ordering::Relaxed));
            let send = |turn: i32| {
                std::thread::sleep(std::time::Duration::from_millis(20));
                (
                    turn,
                    kafka.send(&topic, [Message::new(turn % 3, turn.to_string())])[0],
                )
            };
            turns.map(send).collect::<Vec<_>>()
        });
        let stopper = Finally(&stop);
        let mut command = site.desk.command(&["resume", &run, "--approve", &plan]);
        let mut victim = command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let change = || site.desk.json(&format!("report {run}")).text("/change");
        wait_for("the copying to begin", || {
            site.is_reassigning() && change() == "under_way"
        });
        victim.kill().unwrap();
        victim.wait().unwrap();
        assert_eq!(change(), "under_way");
        let halfway = site.describe(&topic);
        assert!(
            halfway.settings.contains("throttled") && halfway.in_sync == ["1", "2", "3"],
            "{halfway:?}"
        );

        // The throttle is opened as a person would, with Kafka's tool, and is cleared all the same.
        let plan_file = file(&waiting, "raise_replication", "plan_file");
        let faster = [
            "--execute",
            "--additional",
            "--throttle",
            "100000000",
            "--reassignment-json-file",
            &plan_file,
        ];
        kafka.tool("reassign-partitions", &faster);
        assert_eq!(
            site.desk
                .json(&format!("resume {run}"))
                .exits(0)
                .text("/change"),
            "applied"
        );
        drop(stopper);
        load.join().unwrap()
    });

    assert_eq!(
        (
            site.throttles(&topic),
            site.verify(&file(&waiting, "raise_replication", "plan_file"))
        ),
        (0, 3)
    );
    let described = site.describe(&topic);
    assert_eq!(described.leaders, ["1", "2", "3"]);
    assert_eq!(described.replicas, ["1,2,3", "2,3,1", "3,1,2"]);
    assert!(
        described
            .in_sync
            .iter()
            .all(|brokers| brokers.len() == "1,2,3".len()),
        "{described:?}"
    );
    let logs = [0, 1, 2].map(|partition| kafka.records(&topic, partition));
    assert!(
        acknowledged.len() >= 3
            && logs
                .iter()
                .all(|log| log[39].value == Some(vec![7; 50_000]))
    );
    for (turn, offset) in &acknowledged {
        assert_eq!(
            logs[*turn as usize % 3][*offset as usize].value,
            Some(turn.to_string().into_bytes())
        );
    }
    println!(
        "{} records were acknowledged during the move, and all are there",
        acknowledged.len()
    );
    assert!(
        !std::fs::read_to_string(waiting.text("/journal"))
            .unwrap()
            .contains(PASSWORD)
    );
}

#[test]
fn a_file_is_run_with_a_token_and_an_unfinished_move_is_turned_back() {
    use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

    let mut site = Site::take();
    let now = chrono::Utc::now().timestamp();
    let parts = [
        json!({ "alg": "none" }),
        json!({ "sub": "on-call", "iat": now, "exp": now + 3600 }),
    ];
    let [header, claims] = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
    site.log_in(&format!(
        "sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.command=echo {header}.{claims}."
    ));
    let topic = site.filled_topic(&[&[1]], 4000);
    let layout = json!({ "version": 1, "partitions": [{ "topic": topic, "partition": 0, "replicas": [2, 3] }] });
    let path = site.desk.write("layout.json", layout.to_string());

    let waiting = site.run("reassign-partitions -i file=layout.json -i throttle=1KB -i within=3s");
    let unfinished = site.desk.approve(&waiting);
    unfinished.exits(5).says("still copying");
    site.run("reassign-partitions -i file=layout.json")
        .exits(4)
        .says("another reassignment is running");
    site.apply(&site.undo(&unfinished));
    assert_eq!(
        (
            site.throttles(&topic),
            site.verify(&file(&waiting, "reassign_partitions", "rollback_file"))
        ),
        (0, 1)
    );

    site.apply(&site.run("reassign-partitions -i file=layout.json"));
    assert_eq!(
        (
            site.verify(path.to_str().unwrap()),
            site.kafka.watermarks(&topic, 0)
        ),
        (1, (0, 80))
    );
}
