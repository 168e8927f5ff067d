//! Stages incidents and healthy look-alikes with real applications on real Kafka, all at once, and
//! scores `lagbook triage`. See docs/accuracy.md.
//!
//! `cargo bench --features broker-tests --bench applications -- SEED [PART OF A KIND'S NAME]`
//!
//! `field` in place of a name selects the kinds of `field_reports.rs`.

mod field_reports;
mod hosts;
mod incidents;
#[path = "../../tests/support/kafka/mod.rs"]
mod kafka;
mod kind;
mod look_alikes;
mod play;
#[path = "../../tests/support/score.rs"]
mod score;
mod stage;
mod triage;

use std::fs;
use std::path::Path;
use std::thread;

use fastrand::Rng;
use kafka::{Operation, Resource, User};
use kind::{Kind, Placement};
use play::Play;
use score::{Access, Moment};
use stage::{BROKER_STOPS_AT, Stage};

fn main() {
    let mut arguments = std::env::args().skip(1).filter(|it| it != "--bench");
    let seed = arguments.next().map_or(1, |it| it.parse().expect("a seed"));
    let part = arguments.next().unwrap_or_default();
    let mut rng = Rng::with_seed(seed);
    let mut kinds: Vec<Kind> = match part.as_str() {
        "field" => field_reports::KINDS.to_vec(),
        _ => [incidents::KINDS, look_alikes::KINDS, field_reports::KINDS]
            .concat()
            .into_iter()
            .filter(|it| it.name.contains(&part))
            .collect(),
    };
    rng.shuffle(&mut kinds);

    let stage = Stage::new();
    // A copy, so that a build during the run changes nothing.
    let lagbook = stage.kafka.folder().join("lagbook");
    fs::copy(env!("CARGO_BIN_EXE_lagbook"), &lagbook).unwrap();
    let cast = |(index, kind): (usize, &Kind)| {
        Play::new(
            *kind,
            kind.draw(&mut rng),
            format!("case-{index:02}"),
            &stage,
        )
    };
    let plays: Vec<_> = kinds.iter().enumerate().map(cast).collect();
    eprintln!(
        "Staging {} cases for about eleven minutes. The applications log to {}",
        plays.len(),
        stage.hosts.sandbox.folder.display()
    );
    let user = user_without_history(&stage, &plays);
    for play in &plays {
        play.prepare();
        if !play.shape.starts_late {
            play.start_all("");
        }
    }
    let doomed = plays
        .iter()
        .filter(|it| it.shape.placement == Placement::Doomed);
    let doomed: Vec<_> = doomed.map(|it| it.name.as_str()).collect();
    stage.hosts.start_klag(&stage.kafka, &doomed);
    let early = || plays.iter().filter(|play| !play.shape.starts_late);
    thread::scope(|scope| early().for_each(|it| drop(scope.spawn(|| it.wait_until_joined()))));
    early().for_each(|play| play.feed(|_| 1.0));
    eprintln!("Every application has started");

    let moments = perform(&stage, &plays, &user, &lagbook);
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("seed-{seed}.jsonl.zst"));
    score::save(&path, &moments);
    println!("Seed {seed}, recorded in {}.\n", path.display());
    print!("{}", score::report(&moments));
}

fn perform(stage: &Stage, plays: &[Play], user: &User, lagbook: &Path) -> Vec<Moment> {
    stage.start_clock();
    thread::scope(|scope| {
        scope.spawn(|| {
            stage.wait_until(BROKER_STOPS_AT);
            stage.kafka.stop(2);
        });
        let mut judges = Vec::new();
        for play in plays {
            scope.spawn(|| (play.kind.play)(play));
            for access in Access::ALL {
                judges.extend(triage::schedule(play, access).into_iter().map(|seconds| {
                    scope.spawn(move || {
                        play.at(seconds);
                        triage::triage(play, access, user, lagbook)
                    })
                }));
            }
        }
        let judged: Vec<_> = judges.into_iter().map(|judge| judge.join()).collect();
        stage.end();
        judged.into_iter().map(Result::unwrap).collect()
    })
}

/// As on hosted Kafka, it may read its own topics and their settings, but not `__consumer_offsets`.
fn user_without_history(stage: &Stage, plays: &[Play]) -> User {
    let user = stage.kafka.new_user();
    let allow = |operation, resource| stage.kafka.allow(&user.name, operation, resource);
    allow(Operation::Describe, Resource::Group("*"));
    allow(Operation::DescribeConfigs, Resource::Topic("*"));
    allow(Operation::DescribeConfigs, Resource::Cluster);
    let topics: Vec<_> = plays.iter().flat_map(Play::topics).collect();
    for topic in &topics {
        stage
            .kafka
            .allow(&user.name, Operation::Read, Resource::Topic(topic));
    }
    user
}
