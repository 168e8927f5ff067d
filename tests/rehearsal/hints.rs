//! A refusal offers only the flags that its command has.

use crate::cli::Desk;

const STOP: &str = "Stop the consumers first";
const WAIT: &str = "`--wait 5m`";

#[test]
fn reset_and_undo_offer_to_wait_for_members() {
    let desk = Desk::new();
    desk.write(
        "back.yaml",
        "version: 1
name: back
past: 20m
topics: { orders: { partitions: 2, rate: 10 } }
groups: { billing: { topics: [orders], members: 1, pace: 100 } }
events:
  - { at: 1m, stop: { group: billing } }
  - { at: 10m, start: { group: billing } }
",
    );
    let reset = "reset --rehearse back.yaml --group billing --all-topics --shift-by -1 --execute";
    desk.line(reset).exits(4).says(STOP).says(WAIT);

    let applied = desk.approve(&desk.json(&format!("{reset} --wait 5m")));
    let run = applied.exits(0).run();
    desk.write(
        "pause.yaml",
        "version: 1\nname: pause\ndescription: Lets time pass.\nsteps:\n  - sleep: { duration: 15m }\n",
    );
    desk.line(&format!("run pause.yaml --same-cluster-as {run}"))
        .exits(0);
    desk.line(&format!("undo {run}"))
        .exits(4)
        .says(STOP)
        .says(WAIT);
}

#[test]
fn run_does_not_offer_to_wait() {
    let refused = Desk::new().line(
        "run reset-offsets --rehearse healthy -i group=billing -i all_topics=true \
         -i to_earliest=true -i execute=true",
    );
    refused.exits(4).says(STOP);
    assert!(!format!("{}{}", refused.stdout, refused.stderr).contains("--wait"));
}
