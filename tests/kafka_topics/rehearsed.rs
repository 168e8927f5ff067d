//! What the runbooks' own tests cannot say: several runs in a row, files, and limits.

use serde_json::json;

use crate::cli::Desk;

const SCENARIO: &str = "version: 1\nname: thin\ntopics:\n  orders: { partitions: 3, rate: 1, \
                        replication_factor: 1 }\n  spare: { partitions: 1 }\n";
const RAISE: &str =
    "run raise-replication -i topic=orders -i replication_factor=2 --rehearse thin.yaml";

fn desk(events: &str) -> Desk {
    let desk = Desk::new();
    desk.write("thin.yaml", format!("{SCENARIO}events: [{events}]\n"));
    desk
}

#[test]
fn a_slow_move_is_followed_by_resume_until_its_throttle_is_cleared() {
    let desk = desk("");
    // Each broker has 10.5 MB to fetch.
    let stopped = desk.approve(&desk.json(&format!("{RAISE} -i throttle=100KB -i within=1m")));
    assert_eq!(stopped.exits(5).text("/change"), "under_way");
    assert_eq!(stopped.text("/status"), "under_way");
    let progress = |field: &str| stopped.at(&format!("/progress/{field}")).as_u64().unwrap();
    assert_eq!((progress("done"), progress("total")), (0, 3));
    assert!((17_000_000..progress("bytes_total")).contains(&progress("bytes_done")));
    desk.json("resume last --decline").exits(4);
    desk.line("runs --change under_way").says(&stopped.run());
    desk.line("report last")
        .says("still copying")
        .says("Set the throttle")
        .says("Follow the change");
    assert_eq!(desk.json("resume last").exits(0).text("/change"), "applied");
    desk.line("report last")
        .says("Reassigned 3 partitions")
        .says("Cleared the throttle");
}

#[test]
fn a_lost_request_is_sent_again_and_one_that_landed_unanswered_is_read_back() {
    let desk = desk("{ next_write: { is: lost } }, { next_write: { is: unanswered } }");
    desk.approve(&desk.json(RAISE))
        .exits(5)
        .says("it got no answer");
    assert_eq!(desk.json("resume last").exits(0).text("/change"), "applied");
}

#[test]
fn the_saved_layouts_run_as_files_however_they_are_saved() {
    let desk = desk("");
    let planned = desk
        .json(RAISE)
        .at("/steps/raise_replication/actions/0/reassign");
    let read = |name: &str| std::fs::read_to_string(planned[name].as_str().unwrap()).unwrap();
    let run = "run reassign-partitions -i file=layout.json --rehearse thin.yaml";
    desk.write(
        "layout.json",
        format!("\u{feff}{}", read("plan_file").replace('\n', "\r\n")),
    );
    assert_eq!(
        desk.json(run)
            .exits(3)
            .at("/steps/reassign_partitions/actions/0/reassign/moves"),
        planned["moves"]
    );
    desk.write("layout.json", read("rollback_file"));
    assert_eq!(
        desk.json(run)
            .exits(0)
            .at("/steps/reassign_partitions/changes"),
        0
    );

    for (topic, partition, broker, exit, why) in [
        ("orders", 9, 1, 2, "no partition `orders:9`"),
        ("orders", 0, 7, 4, "live brokers are 1,2,3"),
        ("order", 0, 1, 1, "did you mean"),
    ] {
        let layout = json!({ "partitions": [{ "topic": topic, "partition": partition, "replicas": [broker] }] });
        desk.write("layout.json", layout.to_string());
        desk.json(run).exits(exit).says(why);
    }
}

#[test]
fn no_change_touches_a_protected_topic() {
    let desk = desk("{ open_transaction: { topic: orders, partition: 0 } }");
    for step in [
        "create_topic: { topic: spare-2, partitions: 1, replication_factor: 1 }",
        "add_partitions: { topic: spare, partitions: 2 }",
        "extend_retention: { topic: spare, retention: 30d }",
        "shorten_retention: { topic: spare, retention: 1d }",
        "set_topic_config: { topic: spare, key: segment.ms, value: 3600000 }",
        "abort_transaction: { topic: orders, partition: 0 }",
        "delete_topic: { topic: spare }",
        "raise_replication: { topic: orders, replication_factor: 2 }",
    ] {
        let limits = "limits: { protected_topics: [spare*, orders] }";
        desk.write(
            "own.yaml",
            format!("version: 1\n{limits}\nsteps:\n  - {step}\n  - confirm:\n  - execute:\n"),
        );
        desk.json("run own.yaml --rehearse thin.yaml")
            .exits(4)
            .says("is protected by");
    }
}

#[test]
fn a_loop_over_topics_is_one_plan_and_one_undo() {
    let desk = desk("");
    let step = "extend_retention: { topic: \"{{ item }}\", retention: 30d }\n    for_each: \
                [orders, spare]";
    desk.write(
        "own.yaml",
        format!("version: 1\nsteps:\n  - {step}\n  - confirm:\n  - execute:\n"),
    );
    assert_eq!(
        desk.approve(&desk.json("run own.yaml --rehearse thin.yaml"))
            .exits(0)
            .at("/steps/execute/applied"),
        2
    );
    assert_eq!(
        desk.approve(&desk.json("undo last"))
            .exits(0)
            .at("/steps/execute/applied"),
        2
    );
}

#[test]
fn the_brokers_throttles_are_cleared_though_the_topic_has_been_recreated() {
    let desk = desk("{ at: 30s, recreate_topic: { topic: orders } }");
    desk.approve(&desk.json(&format!("{RAISE} -i throttle=1KB")))
        .exits(5)
        .says("has been deleted");
    desk.line("report last --format markdown")
        .says("has been taken back");
    assert_eq!(
        desk.json("undo last").exits(0).at("/steps/dry_run/changes"),
        0
    );
}

#[test]
fn a_setting_is_a_follow_up_of_the_incident_of_a_group_that_reads_the_topic() {
    let desk = Desk::new();
    let triage = desk.json("triage --group billing --rehearse bad-timestamps");
    let incident = triage.text("/incident");
    let done = desk.approve(&desk.json(&format!(
        "run set-topic-config -i topic=orders -i key=message.timestamp.type -i \
         value=LogAppendTime --same-cluster-as {}",
        triage.run()
    )));
    assert_eq!(done.exits(0).text("/incident"), incident);
    let postmortem = format!("report {incident} --postmortem --format markdown");
    desk.line(&postmortem)
        .says("to `LogAppendTime`. Keep that, or undo it.");
    desk.approve(&desk.json("undo last")).exits(0);
    assert!(!desk.line(&postmortem).exits(0).stdout.contains("Keep that"));
}

#[test]
fn a_rejected_move_leaves_no_throttle_and_resume_sets_it_again() {
    // The throttle takes a write for the topic and one for each broker.
    let answered = "{ next_write: { is: answered } }, ".repeat(4);
    let desk = desk(&format!("{answered}{{ next_write: {{ is: rejected }} }}"));
    let failed = desk.approve(&desk.json(&format!("{RAISE} -i throttle=100KB -i within=1m")));
    assert_eq!(failed.exits(1).text("/change"), "none");
    let again = desk.json(
        &format!("{RAISE} -i throttle=1MB")
            .replace("--rehearse thin.yaml", "--same-cluster-as last"),
    );
    assert_eq!(
        again.exits(3).at("/steps/raise_replication/warnings"),
        json!([])
    );
    // Unthrottled, the copying would be over at once.
    let resumed = desk.json(&format!("resume {}", failed.run()));
    assert_eq!(resumed.exits(5).text("/change"), "under_way");
}
