//! Stages every verdict on real Kafka, all at once, and scores `lagbook triage`. See docs/diagnosis.md.
//!
//! `cargo bench --features broker-tests --bench accuracy -- SEED`

mod cases;
#[path = "../../tests/support/kafka/mod.rs"]
mod kafka;
mod score;
mod stage;

use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

use rdkafka::producer::Producer;

use cases::Kind;
use chrono::Utc;
use kafka::{Kafka, Operation, Resource, User, wait_for};
use score::{Answer, Outcome};
use stage::{SharedProducer, Stage};

const DEFAULT_SEED: u64 = 1;

fn main() {
    let seed = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(DEFAULT_SEED);
    let runs = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("accuracy-{seed}"));
    let _ = std::fs::remove_dir_all(&runs);
    let kafka = Kafka::builder().brokers(2).acls().set("group.consumer.heartbeat.interval.ms", 1000).start();
    let producer: SharedProducer =
        kafka.client().set("linger.ms", "20").set("acks", "1").set("log_level", "0").create().unwrap();
    let start = OnceLock::new();
    let stages: Vec<Stage> = cases::draw(seed).into_iter().map(|case| Stage::new(case, &kafka, &start)).collect();
    let user = kafka.new_user();

    let mut most_unsent = 0;
    let outcomes = thread::scope(|scope| {
        let _curtain = Curtain(&stages);
        let (doomed, rest): (Vec<_>, Vec<_>) = stages.iter().partition(|stage| stage.case.kind == Kind::BrokerFault);
        for Stage { case, .. } in &doomed {
            let home = |partition| if partition == case.target { &[2][..] } else { &[1] };
            kafka.create_topic_on(&case.name, &(0..case.partitions).map(home).collect::<Vec<_>>());
            kafka.commit(&case.name, &case.name, &[(case.target, 0)]);
        }
        // The transaction log is created while both brokers are there to hold it.
        kafka.transaction().abort();
        kafka.stop(2);
        wait_for("the partitions to lose their leader", || {
            doomed.iter().all(|Stage { case, .. }| kafka.leaders(&case.name).get(case.target as usize) == Some(&-1))
        });
        for Stage { case, .. } in rest {
            let retention = [("retention.ms", if case.kind == Kind::RetentionRisk { "3600000" } else { "604800000" })];
            kafka.create_topic(&case.name, case.partitions, &retention);
        }
        allow_all_but_history(&kafka, &user, &stages);

        eprintln!("Staging {} cases for about six minutes; the runs are kept in {}", stages.len(), runs.display());
        stages.iter().zip(seed..).for_each(|(stage, seed)| stage.play(scope, &producer, seed));
        start.get_or_init(|| (Instant::now(), Utc::now()));
        let (kafka, user, runs) = (&kafka, &user, &runs);
        let judges: Vec<_> = stages.iter().map(|stage| scope.spawn(move || judge(stage, kafka, user, runs))).collect();
        while !judges.iter().all(|judge| judge.is_finished()) {
            most_unsent = most_unsent.max(producer.in_flight_count());
            thread::sleep(Duration::from_millis(500));
        }
        judges.into_iter().map(|judge| judge.join().unwrap()).collect::<Vec<_>>()
    });
    // A machine that cannot keep up stages other troubles than those intended.
    let backlog = f64::from(most_unsent) / stages.iter().map(|stage| stage.case.rate).sum::<f64>();
    println!(
        "The producers were at most {backlog:.1} s behind; over 5 s, the machine was too busy for the run to count.\n"
    );
    print!("{}", score::report(seed, &outcomes));
}

/// Ends every case, also after a panic, so that their threads can be joined.
struct Curtain<'a>(&'a [Stage<'a>]);

impl Drop for Curtain<'_> {
    fn drop(&mut self) {
        self.0.iter().for_each(Stage::end);
    }
}

fn allow_all_but_history(kafka: &Kafka, user: &User, stages: &[Stage]) {
    kafka.allow(&user.name, Operation::Describe, Resource::Group("*"));
    kafka.allow(&user.name, Operation::DescribeConfigs, Resource::Topic("*"));
    for stage in stages {
        kafka.allow(&user.name, Operation::Read, Resource::Topic(&stage.case.name));
    }
}

fn judge(stage: &Stage, kafka: &Kafka, user: &User, runs: &Path) -> Outcome {
    let triage = |pass: &str, connection: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lagbook"));
        command.args(["triage", "--format", "json", "--group", &stage.case.name]).args(connection);
        command.arg("--state-dir").arg(runs.join(format!("{}-{pass}", stage.case.name)));
        let start = Instant::now();
        let output = command.output().unwrap();
        Answer::of(&output, start.elapsed())
    };
    stage.wait_until(stage.case.triage_at);
    let with_history = triage("history", &["--bootstrap-server", &kafka.bootstrap()]);
    let properties = user.properties.to_str().unwrap();
    let denied = triage("denied", &["--bootstrap-server", &user.bootstrap, "--command-config", properties]);
    stage.end();
    Outcome { case: stage.case.clone(), began: stage.began(), with_history, denied }
}
