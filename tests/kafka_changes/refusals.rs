//! Each of the gate's refusals names its cause and leaves the offsets alone.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::cli::Ran;
use crate::fixture::{Fixture, REWOUND, START};
use crate::kafka::{Kafka, wait_for};

#[track_caller]
pub fn refused(fixture: &Fixture, ran: &Ran, cause: &str, commits: &[Option<i64>]) {
    let reason = ran.exits(4).text("/reason");
    assert!(reason.contains(cause), "{reason}");
    assert_eq!(
        (ran.text("/change").as_str(), &fixture.committed()[..]),
        ("none", commits)
    );
}

fn runbook(fixture: &Fixture, steps: &str) {
    let head = "version: 1\nname: trial\ninputs: { group: { type: string } }\nsteps:\n- describe: \
                { group: '{{ group }}' }";
    fixture.desk.write(
        "trial.yaml",
        format!("{head}\n{steps}\n- confirm:\n- execute:\n"),
    );
}

#[test]
fn a_member_that_joined_since_the_plan() {
    let fixture = Fixture::new();
    let waiting = fixture.planned();
    let _member = fixture.member(|member| member.set("client.id", "early-bird"));
    refused(&fixture, &fixture.approve(&waiting), "`early-bird`", &START);
}

#[test]
fn a_static_member_that_has_stopped() {
    let fixture = Fixture::new();
    drop(fixture.member(|member| {
        member
            .static_member("billing-0")
            .set("session.timeout.ms", 240_000)
    }));
    let ran = fixture.reset("--all-topics --to-earliest --execute");
    refused(
        &fixture,
        ran.says("session.timeout.ms"),
        "Static members (`billing-0`)",
        &START,
    );
}

#[test]
fn a_job_that_commits_all_the_time_is_never_overwritten() {
    let (fixture, done) = (Fixture::new(), AtomicBool::new(false));
    let waiting = fixture.reset(&format!(
        "--topic {}:0 --to-earliest --execute",
        fixture.topic
    ));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            (71..)
                .take_while(|_| !done.load(Ordering::SeqCst))
                .take(2000)
                .for_each(|offset| fixture.commit(&[(2, offset)]))
        });
        wait_for("the job's commit", || fixture.committed()[2] > Some(70));
        let ran = fixture.approve(&waiting);
        done.store(true, Ordering::SeqCst);
        ran.exits(4).says("Flink, Spark");
    });
    assert_eq!(fixture.committed()[0], Some(50));
}

#[test]
fn a_pending_transactional_commit() {
    let fixture = Fixture::new();
    let waiting = fixture.planned();
    let transaction = fixture.kafka.transaction();
    transaction.commit_offset(&fixture.group, &fixture.topic, 1, 99);
    refused(
        &fixture,
        &fixture.approve(&waiting),
        "pending transactional commit",
        &START,
    );
    transaction.abort();
}

#[test]
fn a_commit_that_moved_since_the_plan() {
    let fixture = Fixture::new();
    let waiting = fixture.planned();
    fixture.commit(&[(1, 61)]);
    refused(
        &fixture,
        &fixture.approve(&waiting),
        "had offset 60 and now has offset 61",
        &[Some(50), Some(61), Some(70)],
    );
}

#[test]
fn a_log_that_grew_is_no_drift() {
    let fixture = Fixture::new();
    let waiting = fixture.planned();
    fixture.kafka.produce(&fixture.topic, 0, 10);
    fixture.approve(&waiting).exits(0);
    assert_eq!(fixture.committed(), REWOUND);
}

#[test]
fn an_expired_plan() {
    let fixture = Fixture::new();
    runbook(
        &fixture,
        "- backup_offsets:\n- dry_run: { all_topics: true, to_earliest: true, valid_for: 1s }\n- \
         manual: Think.",
    );
    let expires: chrono::DateTime<chrono::Utc> = fixture
        .run("trial.yaml", "")
        .exits(3)
        .text("/steps/dry_run/expires")
        .parse()
        .unwrap();
    wait_for("the plan to expire", || {
        chrono::Utc::now() > expires + chrono::TimeDelta::milliseconds(1)
    });
    refused(
        &fixture,
        &fixture.desk.json("resume last --answer manual=done"),
        "the plan expired",
        &START,
    );
}

#[test]
fn another_cluster() {
    let (fixture, second) = (Fixture::new(), Kafka::builder().start());
    second.create_topic(&fixture.topic, 3, &[]);
    let twin = Fixture {
        group: fixture.group.clone(),
        ..Fixture::bare(&second, fixture.topic.clone())
    };
    twin.commit(&[(0, 50), (1, 60), (2, 70)]);
    let waiting = fixture.planned();
    let resume = format!(
        "resume last --approve {} {}",
        waiting.text("/pending/plan_id"),
        twin.cluster()
    );
    refused(
        &twin,
        &fixture.desk.json(&resume),
        "another cluster",
        &START,
    );
    let undo = format!(
        "undo --backup {} {}",
        waiting.text("/steps/backup_offsets/path"),
        twin.cluster()
    );
    refused(&twin, &fixture.desk.json(&undo), "another cluster", &START);
    assert_eq!(fixture.committed(), START);
}

#[test]
fn a_recreated_topic() {
    let fixture = Fixture::new();
    let waiting = fixture.planned();
    fixture.kafka.delete_topic(&fixture.topic);
    fixture.kafka.create_topic(&fixture.topic, 3, &[]);
    (0..3).for_each(|partition| fixture.kafka.produce(&fixture.topic, partition, 100));
    fixture.commit(&[(0, 50), (1, 60), (2, 70)]);
    refused(
        &fixture,
        &fixture.approve(&waiting),
        "was recreated",
        &START,
    );
    let undo = format!(
        "undo --backup {} {}",
        waiting.text("/steps/backup_offsets/path"),
        fixture.cluster()
    );
    refused(&fixture, &fixture.desk.json(&undo), "was recreated", &START);
}

#[test]
fn a_target_that_retention_has_removed() {
    let fixture = Fixture::new();
    let waiting = fixture.planned();
    fixture.kafka.delete_records(&fixture.topic, 0, 41);
    refused(
        &fixture,
        &fixture.approve(&waiting),
        "retention has removed it",
        &START,
    );
}

#[test]
fn a_missing_or_altered_backup() {
    let fixture = Fixture::new();
    let waiting = fixture.planned();
    let path = waiting.text("/steps/backup_offsets/path");
    std::fs::write(
        &path,
        std::fs::read_to_string(&path)
            .unwrap()
            .replace("\"offset\":60", "\"offset\":6"),
    )
    .unwrap();
    refused(&fixture, &fixture.approve(&waiting), "was altered", &START);
    refused(
        &fixture,
        &fixture
            .desk
            .json(&format!("undo --backup {path} {}", fixture.cluster())),
        "was altered",
        &START,
    );
    std::fs::remove_file(&path).unwrap();
    refused(&fixture, &fixture.approve(&waiting), "is missing", &START);
}
