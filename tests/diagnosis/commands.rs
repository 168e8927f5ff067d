//! `lagbook triage` and the steps behind it, through the binary.

use std::fs::File;
use std::path::Path;

use serde_json::{Value, json};

use crate::cli::{Desk, Ran};

fn paste(name: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures/pastes")
        .join(name)
        .display()
        .to_string()
}

fn scenario(desk: &Desk, body: &str) {
    desk.write("scene.yaml", format!("version: 1\nname: scene\n{body}"));
}

fn verdicts(ran: &Ran) -> Value {
    ran.exits(0)
        .at("/groups")
        .as_array()
        .unwrap()
        .iter()
        .map(|group| json!([group["group"], group["verdict"]]))
        .collect()
}

#[test]
fn triage_samples_only_while_the_evidence_does_not_decide() {
    let desk = Desk::new();
    let decided = desk.json("triage --rehearse stuck-partition --group billing");
    assert_eq!(
        [
            decided.at("/steps/resample/samples"),
            decided.at("/steps/classify/verdict")
        ],
        [json!(0), json!("stuck_partition")]
    );

    let glance = desk.json("triage --rehearse stuck-partition --group billing --window 0s");
    assert_eq!(
        ["history", "inspect_backlog", "resample"].map(|step| glance.at(&format!("/steps/{step}"))),
        [(); 3].map(|()| Value::Null)
    );
    assert_eq!(glance.at("/steps/classify/verdict"), "inconclusive");
    let asked =
        desk.json("triage --rehearse stuck-partition --group billing --window 0s --since 30m");
    assert_eq!(
        [
            asked.at("/steps/resample"),
            asked.at("/steps/classify/verdict")
        ],
        [json!(null), json!("stuck_partition")]
    );

    let undecided = desk.json("triage --rehearse inconclusive --group billing --window 7s");
    assert_eq!(
        [
            undecided.at("/steps/resample/seconds"),
            undecided.at("/steps/classify/verdict")
        ],
        [json!(7.0), json!("inconclusive")]
    );
}

#[test]
fn without_history_a_crash_loop_is_seen_between_the_samples() {
    let desk = Desk::new();
    scenario(
        &desk,
        "
topics: { orders: { partitions: 1, rate: 50 } }
groups: { billing: { topics: [orders] } }
events:
  - { at: -1h, deny: { topic: __consumer_offsets } }
  - { at: -5m, poison: { group: billing, topic: orders, partition: 0, crash: true } }",
    );
    desk.json("triage --rehearse scene.yaml --group billing --window 1m")
        .exits(0)
        .says(r#""verdict": "crash_loop""#);
}

#[test]
fn watch_follows_a_recovery_to_its_end() {
    let ran = Desk::new().json("triage --rehearse catching-up --group billing --watch");
    assert_eq!(
        [
            ran.at("/steps/watch/recovered"),
            ran.at("/steps/classify/verdict")
        ],
        [json!(true), json!("healthy")]
    );
    let lines: Vec<_> = ran
        .stderr
        .lines()
        .filter(|line| line.contains("lag "))
        .collect();
    assert!(
        lines[0].contains("shrinking") && lines[0].contains("caught up in 1"),
        "{}",
        ran.stderr
    );
    let detours = lines.iter().filter(|line| {
        !["catching_up", "inconclusive", "healthy"]
            .iter()
            .any(|verdict| line.contains(verdict))
    });
    assert_eq!(detours.collect::<Vec<_>>(), [] as [&&str; 0]);

    let cut = Desk::new().json("triage --rehearse stuck-partition --group billing --watch 30s");
    assert_eq!(cut.exits(0).at("/steps/watch/recovered"), false);
}

const FLEET: &str = "
topics:
  orders: { partitions: 6, rate: 120, replication_factor: 1 }
  clicks: { partitions: 1, rate: 10 }
  archive: { partitions: 1 }
groups:
  order-mail: { topics: [orders], members: 2, pace: 100 }
  order-search: { topics: [orders], members: 3, pace: 70 }
  stats: { topics: [clicks] }
  retired: { topics: [archive], backlog: 5000, pace: 0 }
events:
  - { at: -50m, stop: { group: retired } }
";

#[test]
fn a_fleet_is_ranked_and_a_shared_topic_or_broker_is_named() {
    let desk = Desk::new();
    scenario(
        &desk,
        &format!("{FLEET}  - {{ at: -5m, input: {{ topic: orders, rate: 900 }} }}"),
    );
    let surge = desk.json("triage --rehearse scene.yaml --all-groups");
    let ranked = json!([
        ["order-mail", "producer_surge"],
        ["order-search", "producer_surge"],
        ["retired", "no_consumers"],
        ["stats", "healthy"]
    ]);
    assert_eq!(verdicts(&surge), ranked);
    assert!(
        surge
            .text("/steps/classify/shared_causes/0")
            .starts_with("2 groups are in trouble on topic `orders`")
    );
    assert_eq!(
        verdicts(&desk.json("triage --rehearse scene.yaml --all-groups --match 's?at*'")),
        json!([["stats", "healthy"]])
    );
    desk.line("triage --rehearse scene.yaml --all-groups --match order")
        .exits(2)
        .says("no group fits `order`");

    scenario(
        &desk,
        &format!("{FLEET}  - {{ at: -5m, broker_down: {{ broker: 2 }} }}"),
    );
    let report = desk.line("triage --rehearse scene.yaml --all-groups --format markdown");
    assert!(
        report
            .stdout
            .lines()
            .nth(2)
            .unwrap()
            .contains("Broker 2 is down, which hits"),
        "{}",
        report.stdout
    );
}

#[test]
fn a_paste_is_diagnosed_for_each_group_or_the_one_picked() {
    let desk = Desk::new();
    let all = desk.json(&format!("triage --paste {}", paste("multi-group.txt")));
    let lags: Vec<_> = all
        .exits(0)
        .at("/groups")
        .as_array()
        .unwrap()
        .iter()
        .map(|group| group["total_lag"].clone())
        .collect();
    assert_eq!(lags, [335, 60, 7]);
    let piped = desk
        .command(&[
            "triage",
            "--paste",
            "-",
            "--group",
            "pan-billing",
            "--format",
            "json",
        ])
        .stdin(File::open(paste("multi-group.txt")).unwrap())
        .output();
    let piped = Ran::from(piped.unwrap());
    assert_eq!(
        [
            piped.at("/steps/describe/total_lag"),
            piped.at("/steps/classify/trend")
        ],
        [json!(60), json!("unknown")]
    );

    let two = paste("two-runs-no-members-moving.txt");
    let told = |flags: &str| {
        let ran = desk.json(&format!("triage --paste {two} {flags}"));
        json!(
            ["verdict", "trend", "rate_out", "findings/1/kind"]
                .map(|field| ran.at(&format!("/steps/classify/{field}")))
        )
    };
    assert_eq!(
        told(""),
        json!(["healthy", "shrinking", null, "commits_without_members"])
    );
    assert_eq!(
        told("--apart 60s")[2]
            .as_f64()
            .map(|rate| (rate * 60.0).round()),
        Some(405.0)
    );

    desk.line(&format!("triage --paste {}", paste("error-only.txt")))
        .exits(2)
        .says("nothing to diagnose");
    desk.line(&format!("triage --paste {two} --window 5s"))
        .exits(2)
        .says("cannot be used with");
}

#[test]
fn no_paste_with_an_unknown_partition_is_healthy() {
    for name in [
        "no-group-never-committed.txt",
        "v4-verbose.txt",
        "state-only.txt",
        "rpk-2025.txt",
    ] {
        let ran = Desk::new().json(&format!("triage --paste {0} {0} --apart 1m", paste(name)));
        assert_ne!(
            ran.exits(0).at("/steps/classify/verdict"),
            "healthy",
            "{name}"
        );
    }
}

#[test]
fn thresholds_are_set_on_the_step_and_nonsense_is_refused() {
    let desk = Desk::new();
    let run = |arguments: &str| {
        desk.write(
            "own.yaml",
            format!(
                "version: 1\nname: own\nsteps:\n  - describe: {{ group: billing }}\n  - \
                 history:\n  - {arguments}"
            ),
        );
        desk.json("run own.yaml --rehearse hot-partition")
    };
    assert_eq!(
        run("classify:").at("/steps/classify/verdict"),
        "hot_partition"
    );
    assert_eq!(
        run("classify: { hot_ratio: 50 }").at("/steps/classify/verdict"),
        "producer_surge"
    );
    run("classify: { hot_ratio: 0.5 }")
        .exits(2)
        .says("`hot_ratio` must be above 1");
    run("classify: { marker_lag: -1 }")
        .exits(2)
        .says("`marker_lag` must be from 0 to 1,000,000,000");
    run("peek: { topic: orders, partition: 3000000000 }")
        .exits(2)
        .says("`partition` must be from");
    run("resample: { samples: 0 }")
        .exits(2)
        .says("`samples` must be from 1");
    run("resample: { every: 0s }")
        .exits(2)
        .says("`every` must be longer than 0");
}

#[test]
fn verify_recovery_shows_before_and_after_and_notices_an_overwritten_reset() {
    let verify = |target: &str, then: &str| {
        let desk = Desk::new();
        scenario(
            &desk,
            &format!(
                "
topics: {{ orders: {{ partitions: 2, rate: 40 }} }}
groups: {{ billing: {{ topics: [orders], pace: 200 }} }}
events:
  - {{ at: -10m, stop: {{ group: billing }} }}
  - {{ at: 25s, {then} }}"
            ),
        );
        desk.write(
            "own.yaml",
            format!(
                "
version: 1
name: own
steps:
  - describe: {{ group: billing }}
  - backup_offsets:
  - dry_run: {{ all_topics: true, {target} }}
  - confirm:
  - execute:
  - verify_recovery:"
            ),
        );
        let ran = desk.approve(&desk.json("run own.yaml --rehearse scene.yaml"));
        (desk.line(&format!("report {}", ran.run())), ran)
    };
    let (report, ran) = verify("by_duration: 30m", "start: { group: billing }");
    assert_eq!(
        [
            ran.exits(0).at("/steps/verify_recovery/recovered"),
            ran.at("/steps/verify_recovery/verdict")
        ],
        [json!(true), json!("catching_up")]
    );
    assert_eq!(ran.at("/steps/verify_recovery/confirmed"), true);
    report
        .says("Before and after")
        .says("The lag went from 24,000 to");

    let commit = |offset: i64| {
        format!("commit: {{ group: billing, topic: orders, partition: 1, offset: {offset} }}")
    };
    let old = ran
        .at("/steps/describe/partitions/1/committed")
        .as_i64()
        .unwrap();
    verify("by_duration: 30m", &commit(old + 10))
        .1
        .exits(7)
        .says("the reset was overwritten. `orders:1` was set back from");
    verify("to_latest: true", &commit(old + 10))
        .1
        .exits(7)
        .says("the reset was overwritten. `orders:1` was set to");
    let (report, ran) = verify("to_latest: true", "input: { topic: orders, rate: 40 }");
    assert_eq!(ran.exits(0).at("/steps/verify_recovery/recovered"), false);
    report
        .says("No consumer has committed from the new offsets yet")
        .says("Next: Check that the deployment is running");

    let (report, ran) = verify("shift_by: -5", "start: { group: billing }");
    assert_eq!(
        ["recovered", "confirmed"]
            .map(|field| ran.exits(0).at(&format!("/steps/verify_recovery/{field}"))),
        [false, false]
    );
    report.says("The replay is not confirmed.");
}

#[test]
fn without_history_the_default_window_waits_out_a_slow_committer() {
    let desk = Desk::new();
    let triage = |resumed: &str, flags: &str| {
        let scene = format!(
            "version: 1\nname: scene\ntopics: {{ orders: {{ partitions: 6, rate: 60 }} \
             }}\ngroups: {{ billing: {{ topics: [orders], members: 1, commit_every: 30s }} \
             }}\nevents:\n- {{ at: -1h, deny: {{ topic: __consumer_offsets }} }}\n- {{ at: -10m, \
             pace: {{ group: billing, pace: 0 }} }}\n{resumed}"
        );
        desk.write("scene.yaml", scene);
        let steps = &desk
            .json(&format!(
                "triage --rehearse scene.yaml --group billing{flags}"
            ))
            .exits(0)
            .json()["steps"];
        (
            steps["classify"]["verdict"].as_str().unwrap().to_owned(),
            steps["resample"]["seconds"].as_f64().unwrap(),
        )
    };
    let resumed = "- { at: -2m, pace: { group: billing, pace: 100 } }\n";
    assert_eq!(
        triage(resumed, " --window 20s"),
        ("stalled_group".into(), 20.0)
    );
    assert_eq!(triage(resumed, "").0, "inconclusive");
    assert_eq!(triage("", ""), ("stalled_group".into(), 35.0));
}

#[test]
fn a_paste_of_a_command_that_failed_part_way_is_not_healthy() {
    let table = "GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG CONSUMER-ID HOST \
                 CLIENT-ID\nbilling orders 0 50 50 0 worker-1-a /192.0.2.1 worker-1\n";
    let triage = |rest: &str| {
        let desk = Desk::new();
        desk.write("paste.txt", format!("{table}\n{rest}\n"));
        desk.json("triage --paste paste.txt --group billing")
    };
    assert_eq!(
        triage("Error: Consumer group 'other' does not exist.").at("/steps/classify/verdict"),
        "healthy"
    );
    let failed = triage(
        "Error: Executing consumer group command failed due to \
         org.apache.kafka.common.errors.TimeoutException",
    );
    assert_eq!(
        failed
            .says("Rows may be missing.")
            .at("/steps/classify/verdict"),
        "inconclusive"
    );
    assert!(!failed.stdout.contains("Nothing is lost"));
}

#[test]
fn the_report_is_dated_by_its_latest_sample() {
    let report = Desk::new().line("triage --rehearse stuck-partition --group billing --watch 20s");
    report.says("a simulated cluster, 2026-03-09 03:00:20 UTC");
}
