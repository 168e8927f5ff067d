//! The alerts of the common rule collections, with no rules of lagbook's own.

use serde_json::json;

use crate::site::{Site, assert_has};
use crate::{Serving, alert};

/// The one note that the alerts lead to.
fn note(site: &Site, flags: &str, labels: &[serde_json::Value]) -> String {
    let alerts = Vec::from_iter(labels.iter().map(|it| alert("firing", it.clone())));
    Serving::start(site, &format!("{flags} --ticket gitlab:1")).hear(&alerts);
    let mut notes = site.desk.notes("gitlab:1");
    assert_eq!(notes.len(), 1, "{notes:?}");
    notes.remove(0)
}

#[test]
fn an_alert_about_a_connector_plans_its_restart_and_writes_nothing() {
    let strimzi =
        ["ConnectFailedTask", "ConnectFailedConnector"].map(|it| json!({ "alertname": it }));
    let named = [json!({ "alertname": "KafkaConnectTaskFailed", "connector": "billing" })];
    for labels in [&strimzi[..], &named] {
        let site = Site::new();
        let note = note(&site, "--rehearse connector-failed", labels);
        let expected = [
            "`restart-connector`",
            "SQLSyntaxErrorException",
            "--approve",
        ];
        assert_has(&note, &expected);
        let runs = site.shell.json("runs");
        assert_eq!(runs.at("/runs/0/status"), "waiting");
        assert_eq!(runs.at("/runs/0/change"), "none");
    }
}

#[test]
fn healthy_brokers_do_not_end_a_connector_s_incident() {
    let site = Site::new();
    let serving = Serving::start(&site, "--rehearse connector-failed --ticket gitlab:1");
    let labels = json!({ "alertname": "KafkaConnectTaskFailed", "connector": "billing" });
    for status in ["firing", "resolved"] {
        serving.hear(&[alert(status, labels.clone())]);
    }
    assert_has(
        &site.desk.notes("gitlab:1")[1],
        &["The connector does not look healthy yet"],
    );
    let open = site.json(0, "incidents")["incidents"].clone();
    assert_eq!(
        (open.as_array().unwrap().len(), &open[0]["kind"]),
        (1, &json!("connector"))
    );
    assert_eq!(
        site.json(0, "runs --waiting")["runs"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn alerts_about_brokers_share_one_look_at_the_cluster_whatever_their_labels() {
    let labels = [
        json!({ "alertname": "UnderReplicatedPartitions", "group": "platform" }),
        json!({ "alertname": "KafkaOfflinePartitonCount" }),
    ];
    let note = note(&Site::new(), "--rehearse broker-fault", &labels);
    assert_has(&note, &["`cluster-health`", "Broker 2"]);
}

#[test]
fn an_alert_about_a_disk_shows_what_fills_it() {
    let labels = [json!({ "alertname": "KafkaRunningOutOfSpace" })];
    let note = note(&Site::new(), "--rehearse healthy", &labels);
    assert_has(&note, &["`disk-usage`", "`orders`"]);
}

#[test]
fn a_teams_rules_come_before_the_usual_ones() {
    for rule in [
        "runbooks: { ConnectFailedTask: { runbook: own.yaml } }",
        "no_group: { runbook: own.yaml }",
    ] {
        let site = Site::new();
        site.write("own.yaml", "version: 1\nsteps: [note: Call the data team.]");
        site.write("rules.yaml", format!("version: 1\n{rule}"));
        let labels = [json!({ "alertname": "ConnectFailedTask" })];
        let note = note(
            &site,
            "--rehearse connector-failed --rules rules.yaml",
            &labels,
        );
        assert_has(&note, &["Call the data team."]);
    }
}
