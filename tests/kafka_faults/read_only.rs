//! A state folder that is read-only from the start. One that becomes so later does not stop a
//! journal that is open.

use std::process::Command;

use crate::cli::{Desk, Ran};
use crate::kafka::{Kafka, succeed};
use crate::run::command;

#[test]
fn a_change_that_cannot_be_journalled_is_not_made() {
    let (kafka, desk) = (Kafka::builder().start(), Desk::new());
    let topic = kafka.topic(1);
    kafka.produce(&topic, 0, 10);
    kafka.commit("billing", &topic, &[(0, 7)]);
    let cluster = format!("--bootstrap-server {} --group billing", kafka.bootstrap());
    let reset = format!("reset {cluster} --all-topics --to-earliest --execute");
    let waiting = desk.json(&reset);
    let approve = format!(
        "resume last --approve {}",
        waiting.exits(3).text("/pending/plan_id")
    );

    succeed(
        Command::new("chmod")
            .args(["-R", "a-w"])
            .arg(desk.state_dir()),
    );
    let ran = [&approve, &reset, "report last"]
        .map(|line| Ran::from(command(&desk, line).output().unwrap()));
    succeed(
        Command::new("chmod")
            .args(["-R", "u+w"])
            .arg(desk.state_dir()),
    );

    let [approved, begun, reported] = ran;
    approved.exits(1).says("Permission denied");
    begun
        .exits(1)
        .says("cannot write to the state folder")
        .says("--state-dir");
    assert_eq!(reported.run(), waiting.run());
    assert_eq!(kafka.committed("billing", &topic), [Some(7)]);
    desk.approve(&waiting).exits(0);
    assert_eq!(kafka.committed("billing", &topic), [Some(0)]);
}
