//! What `serve` holds on to after many alerts about groups on real Kafka.

use serde_json::{Value, json};

use crate::kafka::{Kafka, wait_for};
use crate::site::Site;
use crate::{Serving, alert};

const MAX_GROWTH_KB: usize = 4500;
/// Threads and sockets that may still be closing.
const SPARE: usize = 8;

/// Resident memory in kB, threads, and open files and sockets.
fn footprint(serving: &Serving) -> [usize; 3] {
    let process = format!("/proc/{}", serving.child.id());
    // A run's Kafka clients close in the background, after its note is out.
    wait_for("the last run's clients to close", || {
        let threads = std::fs::read_dir(format!("{process}/task")).unwrap();
        let mut names = threads
            .filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("comm")).ok());
        !names.any(|name| name.starts_with("rdk:"))
    });
    let status = std::fs::read_to_string(format!("{process}/status")).unwrap();
    let field = |name| {
        status.lines().find_map(|line| {
            line.strip_prefix(name)?
                .split_whitespace()
                .next()?
                .parse()
                .ok()
        })
    };
    [
        field("VmRSS:").unwrap(),
        field("Threads:").unwrap(),
        std::fs::read_dir(format!("{process}/fd")).unwrap().count(),
    ]
}

#[test]
#[ignore = "a measurement that takes many minutes; see docs/performance.md"]
fn the_footprint_after_10_000_alerts() {
    let kafka = Kafka::builder().start();
    let topic = kafka.topic(3);
    let groups = Vec::from_iter((0..100).map(|number| format!("billing-{number}")));
    for group in &groups {
        kafka.commit(group, &topic, &[(0, 0), (1, 0), (2, 0)]);
    }
    let site = Site::new();
    let serving = Serving::start(
        &site,
        &format!("--bootstrap-server {} --window 0s", kafka.bootstrap()),
    );
    let mut footprints = Vec::new();
    for end in (100..=10_000).step_by(100) {
        // Each group's alert flaps, so every one brings a run and a note to the group's own ticket.
        let status = ["resolved", "firing"][end / 100 % 2];
        let of_group = |(group, number): (&String, usize)| {
            let ticket = format!("gitlab:{number}");
            let labels = json!({ "alertname": "Lag", "consumergroup": group, "ticket": ticket });
            let mut alert = alert(status, labels);
            alert["startsAt"] = json!(format!("2026-03-09T03:{:02}:00Z", (end - 100) / 200));
            alert
        };
        let alerts: Vec<Value> = groups.iter().zip(1..).map(of_group).collect();
        serving.hear(&alerts);
        if end == 100 || end % 1000 == 0 {
            let [memory, threads, files] = footprint(&serving);
            eprintln!(
                "after {end} alerts: {memory} kB, {threads} threads, {files} files and sockets"
            );
            footprints.push([memory, threads, files]);
        }
    }
    // From 2,000 alerts on, when the allocator has settled. A leak of 600 bytes for each alert
    // would show.
    let ([settled, threads, files], last) = (footprints[2], footprints[10]);
    assert!(
        last[0] < settled + MAX_GROWTH_KB,
        "the memory grows: {footprints:?}"
    );
    assert!(
        last[1] <= threads + SPARE && last[2] <= files + SPARE,
        "threads or files are left: {footprints:?}"
    );
    assert_eq!(
        serving.metric(r#"lagbook_runs_total{outcome="finished"}"#),
        10_000
    );
    assert_eq!(site.desk.state().notes.len(), 10_000);
}
