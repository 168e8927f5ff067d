//! Brokers, connections and disks that fail around a write.

use std::process::Command;

use crate::cli::Ran;
use crate::fixture::{Fixture, REWOUND, START};
use crate::kafka::{Kafka, Proxy, unique, wait_for};
use crate::refusals::refused;

#[test]
fn a_connection_cut_after_the_commit_left() {
    let fixture = Fixture::new();
    let waiting = fixture.planned();
    fixture.kafka.proxy().cut_after_next(Proxy::OFFSET_COMMIT);
    let (plan, proxied) = (
        waiting.text("/pending/plan_id"),
        fixture.kafka.proxied_bootstrap(),
    );
    let cut = fixture.desk.json(&format!(
        "resume last --approve {plan} --bootstrap-server {proxied} --timeout 60s"
    ));
    assert!(
        matches!(
            (cut.code, cut.text("/change").as_str()),
            (0, "applied") | (5, "unknown")
        ),
        "{cut:?}"
    );
    fixture.desk.json("resume last").exits(0);
    assert_eq!(fixture.committed(), REWOUND);
}

/// A limit on file size fails writes as a full disk does, at any byte of the journal.
pub fn approve_with_room(fixture: &Fixture, waiting: &Ran, room: u64) -> Ran {
    let limit = std::fs::metadata(waiting.text("/journal")).unwrap().len() + room;
    let (run, plan) = (waiting.run(), waiting.text("/pending/plan_id"));
    let resume = fixture
        .desk
        .command(&["resume", &run, "--approve", &plan, "--timeout", "60s"]);
    let mut limited = Command::new("prlimit");
    limited
        .arg(format!("--fsize={limit}"))
        .arg(resume.get_program())
        .args(resume.get_args());
    Ran::from(
        limited
            .envs(
                resume
                    .get_envs()
                    .filter_map(|(name, value)| Some((name, value?))),
            )
            .output()
            .unwrap(),
    )
}

#[test]
fn a_disk_that_fills_at_any_moment() {
    let fixture = Fixture::new();
    let mut outcomes = std::collections::BTreeSet::new();
    for room in (0..).step_by(400) {
        fixture.commit(&[(0, 50), (1, 60), (2, 70)]);
        let waiting = fixture.planned();
        let ran = approve_with_room(&fixture, &waiting, room);
        match ran.code {
            1 => assert_eq!(fixture.committed(), START),
            0 | 5 | 7 => assert_eq!(fixture.committed(), REWOUND),
            _ => panic!("{ran:?}"),
        }
        fixture.approve(&waiting).exits(0);
        assert_eq!(fixture.committed(), REWOUND);
        outcomes.insert(ran.code);
        if ran.code == 0 {
            break;
        }
    }
    assert!(outcomes.contains(&1) && outcomes.len() >= 3, "{outcomes:?}");
}

/// One cluster serves all three, since starting it takes most of the time.
#[test]
fn a_leaderless_partition_a_moved_coordinator_and_a_cluster_that_is_gone() {
    let kafka = Kafka::builder().brokers(3).start();
    let (lonely, replicated) = (unique("lonely"), unique("replicated"));
    kafka.create_topic_on(&lonely, &[&[1], &[1], &[2]]);
    kafka.create_topic_on(&replicated, &[&[1, 3], &[1, 3], &[1, 3]]);
    let leaderless = Fixture::on(&kafka, lonely.clone());
    let on_broker_2 = |fixture: &Fixture| kafka.coordinator(&fixture.group) == 2;
    let moved = (0..100)
        .map(|_| Fixture::on(&kafka, replicated.clone()))
        .find(on_broker_2)
        .unwrap();
    let waiting = [leaderless.planned(), moved.planned()];

    let during = std::thread::scope(|scope| {
        scope.spawn(|| kafka.stop(2));
        moved.approve(&waiting[1])
    });
    assert!([0, 1, 5].contains(&during.code), "{during:?}");
    wait_for("the partition to lose its leader", || {
        kafka.leaders(&lonely)[2] == -1
    });
    moved.approve(&waiting[1]).exits(0);
    assert_eq!(moved.committed(), REWOUND);

    refused(
        &leaderless,
        &leaderless.approve(&waiting[0]),
        &format!("no leader for `{lonely}:2`"),
        &START,
    );
    refused(
        &leaderless,
        &leaderless.reset("--all-topics --to-earliest"),
        "no leader",
        &START,
    );
    leaderless
        .approve(&leaderless.reset(&format!("--topic {lonely}:0,1 --to-earliest --execute")))
        .exits(0);

    let report = |format: &str| {
        moved
            .desk
            .line(&format!("report last --format {format}"))
            .exits(0)
            .stdout
            .clone()
    };
    let while_up = ["markdown", "json", "html", "text"].map(report);
    [3, 1].into_iter().for_each(|broker| kafka.kill(broker));
    assert_eq!(["markdown", "json", "html", "text"].map(report), while_up);
}
