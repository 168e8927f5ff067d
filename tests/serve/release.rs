//! Holds `serve` to the queue, metrics and log of the release. `fixtures/formats/README.md`
//! describes the samples.

use std::collections::BTreeSet;

use lagbook::internals::host::http::Request;
use serde_json::json;

use crate::desk::{Answer, Fault};
use crate::site::{Site, assert_has, copy_edited, released};
use crate::{STUCK, Serving, alert, billing, runs_until_told, send, until};

#[track_caller]
fn assert_covers(list: &str, today: BTreeSet<String>) {
    let file = released(&format!("surface/{list}.json"));
    if std::env::var_os("LAGBOOK_FREEZE").is_some() && !file.exists() {
        std::fs::write(&file, serde_json::to_string_pretty(&today).unwrap() + "\n").unwrap();
    }
    let then: BTreeSet<String> = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let lost: Vec<_> = then.difference(&today).collect();
    assert!(!then.is_empty() && lost.is_empty(), "lost {lost:#?}");
}

/// Puts the sample in the state folder, and returns the flags that it was written under.
pub fn with_the_release_s_queue(site: &Site, edit: impl Fn(String) -> String) -> &'static str {
    let state = site.shell.state_dir();
    copy_edited(&released("serve"), &state, &|text| {
        edit(text)
            .replace("/var/lib/lagbook", state.to_str().unwrap())
            .replace("http://stand-in.invalid", &site.desk.url)
    });
    let inputs = json!({ "group": { "type": "string" }, "topic": { "type": "string" }, "partition": { "type": "string" } });
    let steps = json!([{ "note": "Looked at {{ topic }}:{{ partition }}." }]);
    site.write(
        "records.yaml",
        json!({ "version": 1, "name": "records", "inputs": inputs, "steps": steps }).to_string(),
    );
    let runbooks = [
        ("Records", "records.yaml"),
        ("Rewind", "rewind.yaml"),
        ("Slow", "lag-triage"),
        ("Strict", "lag-triage"),
    ];
    let runbooks: String = runbooks
        .map(|(name, runbook)| format!("  {name}: {{ runbook: {runbook} }}\n"))
        .concat();
    site.write(
        "rules.yaml",
        format!("version: 1\nclusters: {{ eu: production }}\nrunbooks:\n{runbooks}"),
    );
    "--rehearse stopped-group --rules rules.yaml"
}

#[test]
fn the_release_s_queue_is_resumed_and_its_incidents_go_on() {
    let site = Site::new();
    let serving = Serving::start(&site, with_the_release_s_queue(&site, |text| text));
    serving.settle();
    let notes = |number: usize| site.desk.notes(&format!("gitlab:{number}"));
    assert_eq!(
        [1, 2, 3, 4, 5, 6, 7, 8].map(|number| notes(number).len()),
        [0, 0, 1, 0, 1, 1, 1, 1]
    );
    assert_has(&notes(3)[0], &["**Resolved.**", "20261230-003041-9b0a"]);
    assert_has(
        &notes(5)[0],
        &["20261230-003044-f5a2", "lagbookd6619fd7e21bbecd06e3"],
    );
    assert_has(
        &notes(6)[0],
        &["No diagnosis of `billing`", "lagbook0140b01fa57973c12b0e"],
    );
    assert_has(&notes(7)[0], &["no consumers"]);
    assert_has(&notes(8)[0], &["orders", "records"]);
    assert_eq!(
        serving.metric(r#"lagbook_runs_total{outcome="waiting"}"#),
        0,
        "a plan that waits is not made again"
    );

    let ended = alert(
        "resolved",
        json!({ "consumergroup": "billing", "ticket": "gitlab:1", "cluster": "eu" }),
    );
    serving.hear(&[ended]);
    assert_has(&notes(1)[0], &["**Resolved.**", "20261230-003038-1d25"]);
    assert!(serving.events("incident_unreadable").is_empty());
    let listed = site.json(0, "incidents --all")["incidents"].clone();
    let fields = ["subject", "status", "verdict"].map(|field| &listed[0][field]);
    assert_eq!(fields, ["billing", "open", "no_consumers"]);
    assert!(listed[1].is_null() && !listed.to_string().contains("20261230-0030"));
}

#[test]
fn every_metric_of_the_release_is_there_from_the_start() {
    let site = Site::new();
    let metrics = Serving::start(&site, STUCK).metrics();
    assert_covers(
        "serve-metrics",
        metrics
            .lines()
            .filter(|line| !line.starts_with("# HELP"))
            .map(Into::into)
            .collect(),
    );
}

#[test]
fn every_event_of_the_release_is_logged_with_its_level_and_fields() {
    let mut today = BTreeSet::new();
    let mut finish = |mut serving: Serving, events: &[&str]| {
        events
            .iter()
            .for_each(|event| until(event, || !serving.events(event).is_empty()));
        serving.stop();
        for line in serving.log.lock().unwrap().iter() {
            let [event, level] = ["event", "level"].map(|key| line[key].as_str().unwrap());
            today.extend(
                line.as_object()
                    .unwrap()
                    .keys()
                    .map(|field| format!("{level} {event} .{field}")),
            );
        }
    };

    // Notes that are years old meet a service that refuses them, and one outbox is damaged.
    let site = Site::new();
    let flags =
        with_the_release_s_queue(&site, |text| text.replace("\"2026-12-30T", "\"2020-12-30T"));
    site.write("state/incidents/damaged.json", "{");
    site.write("state/runs/20261230-003041-9b0a/outbox/note-1.json", "{");
    site.desk.state().weather = Some(Box::new(|| Some(Fault::Refuse(Answer::new(403, "")))));
    finish(
        Serving::start(&site, flags),
        &[
            "incident_unreadable",
            "note_not_delivered",
            "note_given_up",
            "note_not_stored",
        ],
    );

    let site = Site::new();
    site.write(
        "strict.yaml",
        include_str!("../tickets/rewind.yaml").replace("type: string", "type: string, pattern: x"),
    );
    let serving = Serving::start(&site, &format!("{STUCK} --runbook strict.yaml"));
    send(Request {
        body: "{}".into(),
        ..serving.notification(&[])
    });
    send(serving.notification(&[alert("firing", json!({ "group": "\0" }))]));
    serving.hear(&[billing("firing", "jira:OPS-1")]);
    finish(
        serving,
        &[
            "request_refused",
            "run_not_started",
            "run_ended",
            "note_delivered",
        ],
    );

    // The queue's folder becomes a file while a run is under way.
    let site = Site::new();
    let serving = Serving::start(&site, runs_until_told(&site));
    send(serving.notification(&[billing("firing", "gitlab:1")]));
    std::fs::remove_dir_all(site.path("state/incidents")).unwrap();
    site.write("state/incidents", "");
    site.write("go", "");
    finish(serving, &["not_stored"]);

    assert_covers("serve-log", today);
}
