//! One fault, and the runs that meet it: two triages and two writes.

use std::sync::mpsc::channel;
use std::time::Duration;

use fastrand::Rng;

use crate::cli::Desk;
use crate::fault::Fault;
use crate::kafka::{Kafka, Message, unique};
use crate::oracle;
use crate::run::{Moment, Run};

pub const RUNS_PER_ROUND: usize = 4;
pub const PARTITIONS: i32 = 3;
pub const LOG_END: i64 = 100;
pub const OLD: i64 = 50;
pub const PLANNED: i64 = 40;
/// About the length of a rolling restart, over which that round's runs are spread.
const ROLLING_MS: u64 = 15_000;

pub struct Topic {
    pub name: String,
    is_replicated: bool,
}

impl Topic {
    pub fn create(&self, kafka: &Kafka) {
        let copies = if self.is_replicated { 3 } else { 1 };
        kafka.create_topic_on(
            &self.name,
            &[
                &[1, 2, 3][..copies],
                &[2, 3, 1][..copies],
                &[3, 1, 2][..copies],
            ],
        );
        kafka.send(
            &self.name,
            (0..PARTITIONS * LOG_END as i32).map(|index| Message::new(index % PARTITIONS, "event")),
        );
    }
}

pub enum Work {
    /// The group's only backlog is on one partition, so that overlooking that one would make it
    /// look healthy.
    Triage { behind: i32 },
    /// A plan that waits for approval. Each of its groups is a write of its own.
    Write { groups: [String; 2], plan: String },
}

pub struct Subject {
    pub desk: Desk,
    pub work: Work,
    arguments: String,
}

/// Gives how each run ended, and how long it took.
pub fn play(kafka: &Kafka, fault: Fault, seed: u64) -> Vec<(String, Duration)> {
    let mut random = Rng::with_seed(seed);
    let (victim, topic) = (
        random.i32(2..=3),
        Topic {
            name: unique("orders"),
            is_replicated: random.bool(),
        },
    );
    topic.create(kafka);
    let mut group = || {
        let is_on_victim = fault == Fault::CoordinatorRestarted || random.bool();
        std::iter::repeat_with(|| unique("billing"))
            .find(|it| (kafka.coordinator(it) == victim) == is_on_victim)
            .unwrap()
    };
    let subjects = [
        write(kafka, &topic, [group(), group()]),
        write(kafka, &topic, [group(), group()]),
        triage(kafka, &topic, group(), victim - 1),
        triage(kafka, &topic, group(), 0),
    ];

    // The cluster's fault comes at the first write's moment. The other runs are then somewhere near
    // theirs.
    let runs: Vec<Run> = std::thread::scope(|scope| {
        let (cue, cued) = channel();
        let mut threads = Vec::new();
        for (index, subject) in subjects.iter().enumerate() {
            let spread = if fault == Fault::RollingRestart {
                ROLLING_MS
            } else {
                1200
            };
            let start = Duration::from_millis(if index == 0 { 0 } else { random.u64(..spread) });
            let (moment, cue) = (
                Moment::draw(&subject.work, &mut random),
                (index == 0).then(|| cue.clone()),
            );
            let line = format!(
                "{} --bootstrap-server {} --timeout 4s",
                subject.arguments,
                kafka.proxied_bootstrap()
            );
            threads.push(scope.spawn(move || {
                std::thread::sleep(start);
                Run::under(fault, &subject.desk, &line, moment, cue)
            }));
        }
        drop(cue);
        let _ = cued.recv();
        fault.strike_cluster(kafka, victim, &topic, &mut random);
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    });
    fault.mend_cluster(kafka, victim);

    let judge = |(subject, run): (&Subject, &Run)| {
        (
            oracle::judge(kafka, fault, &topic, subject, &run.ran),
            run.took,
        )
    };
    let outcomes = subjects.iter().zip(&runs).map(judge).collect();
    if fault != Fault::TopicDeleted {
        kafka.delete_topic(&topic.name);
    }
    outcomes
}

fn triage(kafka: &Kafka, topic: &Topic, group: String, behind: i32) -> Subject {
    let commit = |partition| (partition, if partition == behind { OLD } else { LOG_END });
    kafka.commit(
        &group,
        &topic.name,
        &(0..PARTITIONS).map(commit).collect::<Vec<_>>(),
    );
    let arguments = format!("triage --group {group} --window 3s");
    Subject {
        desk: Desk::new(),
        work: Work::Triage { behind },
        arguments,
    }
}

fn write(kafka: &Kafka, topic: &Topic, groups: [String; 2]) -> Subject {
    for group in &groups {
        kafka.commit_range(
            kafka.coordinator(group),
            group,
            &topic.name,
            0..PARTITIONS,
            OLD,
        );
    }
    let (desk, [first, second]) = (Desk::new(), &groups);
    let flags = format!(
        "--group {first} --group {second} --all-topics --to-offset {PLANNED} --execute --timeout \
         60s"
    );
    let waiting = desk.json(&format!(
        "reset --bootstrap-server {} {flags}",
        kafka.bootstrap()
    ));
    let plan = waiting.exits(3).text("/pending/plan_id");
    Subject {
        desk,
        arguments: format!("resume last --approve {plan}"),
        work: Work::Write { groups, plan },
    }
}
