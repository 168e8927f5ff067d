//! The runbooks that read a whole cluster, beside Kafka's nearest tools.
//!
//! `PARTITIONS` in the environment sets another size, for a quick trial.

use serde_json::json;

use crate::cli::Desk;
use crate::kafka::{Kafka, Message, use_full_jit, wait_for};
use crate::measure::{Timed, side_by_side, timed};
use crate::tables::Speed::TimesKafkasTool;
use crate::tables::Tables;

const PER_TOPIC: usize = 500;
/// Two replicas of each, so that one broker can stop and can be drained.
const REPLICAS: [&[i32]; 3] = [&[1, 2], &[2, 3], &[3, 1]];

fn stage(partitions: usize) -> (Kafka, Vec<String>) {
    use_full_jit();
    let shape = Kafka::builder().brokers(3);
    let kafka = (shape.set("offsets.topic.replication.factor", 2))
        .set("auto.leader.rebalance.enable", false)
        .set("broker.session.timeout.ms", 60_000)
        .start();
    let replicas = Vec::from_iter(REPLICAS.into_iter().cycle().take(PER_TOPIC));
    let topics =
        Vec::from_iter((0..partitions.div_ceil(PER_TOPIC)).map(|it| format!("feed-{it:03}")));
    for topic in &topics {
        kafka.create_topic_on(topic, &replicas);
        kafka.send(
            topic,
            (0..PER_TOPIC as i32).map(|it| Message::new(it, "event")),
        );
    }
    (kafka, topics)
}

pub fn measure() -> Tables {
    let partitions = std::env::var("PARTITIONS").map_or(10_000, |text| text.parse().unwrap());
    let ((kafka, topics), desk) = (stage(partitions), Desk::new());
    let lagbook = |runbook: &str, exit: i32| -> Result<Timed, String> {
        let line = format!(
            "run {runbook} --format markdown --bootstrap-server {}",
            kafka.bootstrap()
        );
        timed(&desk.command(&Vec::from_iter(line.split(' '))), exit)
    };
    let tool = |name: &str, arguments: &[&str]| timed(&kafka.tool_command(name, arguments), 0);
    let check = || lagbook("check-broker-stop -i brokers=3", 0);
    wait_for("the replicas to be in sync", || {
        check().is_ok_and(|ran| ran.stdout.contains("Broker 3 can stop now"))
    });

    let listed = Vec::from_iter(topics.iter().map(|topic| json!({ "topic": topic })));
    let listed = desk.write(
        "topics.json",
        json!({ "version": 1, "topics": listed }).to_string(),
    );
    let generate = [
        "--generate",
        "--broker-list",
        "1,2",
        "--topics-to-move-json-file",
        listed.to_str().unwrap(),
    ];
    let last = topics.last().unwrap();
    let comparisons = [
        (
            "`check-broker-stop`; `kafka-topics.sh --at-min-isr-partitions`",
            side_by_side([
                Box::new(|| check()?.showing("Broker 3 can stop now")),
                // With every replica in sync it prints nothing.
                Box::new(|| Ok(tool("topics", &["--describe", "--at-min-isr-partitions"])?.cost)),
            ]),
        ),
        (
            "`disk-usage`; `kafka-log-dirs.sh`",
            side_by_side([
                Box::new(|| lagbook("disk-usage", 0)?.showing("feed-")),
                Box::new(|| tool("log-dirs", &["--describe"])?.showing(last)),
            ]),
        ),
        (
            "The plan of `drain-broker`; `kafka-reassign-partitions.sh --generate`",
            side_by_side([
                Box::new(|| lagbook("drain-broker -i broker=3", 3)?.showing("Reassign ")),
                Box::new(|| tool("reassign-partitions", &generate)?.showing(last)),
            ]),
        ),
    ];
    let mut tables = Tables::default();
    for (work, sides) in comparisons {
        tables.compare(work, &sides, TimesKafkasTool(3.0), Some(100.0));
    }
    tables.remarks.push(format!(
        "The cluster has {partitions} partitions in {} topics, with two replicas each.",
        topics.len()
    ));
    tables
}
