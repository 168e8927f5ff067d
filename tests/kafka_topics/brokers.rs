//! The broker runbooks on the rehearsal, where that takes limits or several runs in a row.

use serde_json::json;

use crate::cli::{Desk, Ran};

const ROLL: &str = "run restart-brokers -i command=restart,BROKER_ID";
const OFFLINE: &str = "{ at: -4m, add_topic: { topic: pair, with: { replication_factor: 2 } } }, \
                       { at: -3m, broker_down: { broker: 2 } }, { at: -2m, broker_down: { broker: 1 } }, \
                       { at: -1m, broker_up: { broker: 2 } }";

fn desk(events: &str) -> Desk {
    let (desk, scenario) = (
        Desk::new(),
        include_str!("../../runbooks/tests/brokers.yaml"),
    );
    desk.write("brokers.yaml", format!("{scenario}events: [{events}]\n"));
    desk
}

fn own(desk: &Desk, limits: &str, step: &str) -> Ran {
    let steps = format!("steps:\n  - {step}\n  - confirm:\n  - execute:\n");
    desk.write("own.yaml", format!("version: 1\nlimits: {limits}\n{steps}"));
    desk.json("run own.yaml --rehearse brokers.yaml")
}

#[test]
fn a_protected_broker_is_neither_restarted_nor_drained() {
    let desk = desk("");
    for step in [
        "restart_broker: { broker: 2, command: [restart, BROKER_ID] }",
        "drain_broker: { broker: 2 }",
    ] {
        own(&desk, "{ protected_brokers: [2] }", step)
            .exits(4)
            .says("broker 2 is protected by `protected_brokers`");
        own(&desk, "{ protected_brokers: [3] }", step).exits(3);
    }
}

#[test]
fn no_limit_on_skipped_records_admits_an_unclean_election() {
    let step = "elect_leaders: { topic: pair, unclean: true, allow_loss: true }";
    own(&desk(OFFLINE), "{ max_skipped: 1000000 }", step)
        .exits(4)
        .says("the limit `max_skipped` refuses it");
}

#[test]
fn one_approval_can_cover_a_roll() {
    let desk = desk("");
    let step = "restart_broker: { broker: \"{{ item }}\", command: [restart, BROKER_ID] }\n    \
                for_each: [2, 3, 4, 1]";
    let done = desk.approve(&own(&desk, "{}", step));
    assert_eq!(done.exits(0).at("/steps/execute/applied"), 4);
}

#[test]
fn a_roll_halts_at_a_surprise_and_resumes_where_it_was() {
    let desk =
        desk("{ at: 10s, broker_down: { broker: 4 } }, { at: 1m, broker_up: { broker: 4 } }");
    let second = desk.approve(&desk.json(&format!("{ROLL} --rehearse brokers.yaml")));
    let halted = desk.approve(&second);
    let resume = || desk.json(&format!("resume {}", halted.run()));
    halted.exits(5).says("broker 4 went down");
    resume().exits(5).says("broker 4 went down");

    desk.write("wait.yaml", "version: 1\nsteps: [sleep: 2m]\n");
    let same = format!("--same-cluster-as {}", halted.run());
    desk.json(&format!("run wait.yaml {same}")).exits(0);
    desk.json(&format!("{ROLL} {same}"))
        .exits(4)
        .says("another run has an unsettled write");
    let next = resume();
    assert_eq!(next.exits(3).text("/pending/step"), "each[2].confirm");
    let journal = std::fs::read_to_string(next.text("/journal")).unwrap();
    assert_eq!(journal.matches("write_begun").count(), 2);
}

#[test]
fn a_broker_that_was_restarted_since_the_plan_is_not_restarted_again() {
    let desk = desk("");
    let first = desk.json(&format!("{ROLL} -i brokers=2 --rehearse brokers.yaml"));
    let second = desk.json(&format!(
        "{ROLL} -i brokers=2 --same-cluster-as {}",
        first.run()
    ));
    assert_eq!(
        desk.approve(&second).at("/steps/each/0/execute/applied"),
        json!(1)
    );
    desk.approve(&first).exits(4).says("broker 2 has restarted");
}

#[test]
fn an_unclean_election_is_refused_once_the_lost_broker_is_back() {
    let desk = desk(&format!(
        "{OFFLINE}, {{ at: 1m, broker_up: {{ broker: 1 }} }}"
    ));
    let waiting =
        desk.json("run elect-leaders -i unclean=true -i allow_loss=true --rehearse brokers.yaml");
    desk.write("wait.yaml", "version: 1\nsteps: [sleep: 2m]\n");
    desk.json("run wait.yaml --same-cluster-as last").exits(0);
    desk.approve(&waiting)
        .exits(4)
        .says("has got a leader again");
}
