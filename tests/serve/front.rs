//! What the HTTP side takes and refuses, and what stops `serve` from starting.

use std::io::{Read, Write};
use std::net::TcpStream;

use lagbook::internals::host::http::{Method, Request};
use lagbook::internals::host::secret::Secret;
use serde_json::json;

use crate::site::{Site, assert_has};
use crate::{STUCK, Serving, billing, runs_until_told, send};

#[test]
fn grafana_s_body_is_taken() {
    let site = Site::new();
    site.write(
        "rules.yaml",
        "version: 1\nclusters: { kubernetes-eu: production }",
    );
    let serving = Serving::start(&site, &format!("{STUCK} --rules rules.yaml"));
    let body = include_str!("../../fixtures/serve/grafana.json").to_owned();
    assert_eq!(
        send(Request {
            body,
            ..serving.request(Method::POST, "/alerts")
        })
        .status,
        200
    );
    serving.settle();
    assert_has(
        &site.desk.notes("pagerduty:Q1")[0],
        &["`billing`", "`orders:3`"],
    );
}

#[test]
fn confluent_s_group_label_gives_a_run() {
    let site = Site::new();
    let serving = Serving::start(&site, &format!("{STUCK} --ticket gitlab:1"));
    let body = include_str!("../../fixtures/serve/group-label.json").to_owned();
    assert_has(
        &send(Request {
            body,
            ..serving.request(Method::POST, "/alerts")
        })
        .text(),
        &[r#""stored":1"#],
    );
    serving.settle();
    assert_has(
        &site.desk.notes("gitlab:1")[0],
        &["`billing`", "`orders:3`"],
    );
}

#[test]
fn with_a_token_only_its_holder_may_send_alerts() {
    let site = Site::new();
    site.write("token", "hunter2\n");
    let serving = Serving::start(&site, &format!("{STUCK} --token-file token"));
    let (right, wrong, empty) = (Secret::new("hunter2"), Secret::new("hunter"), || {
        serving.notification(&[])
    });
    let statuses = [
        empty(),
        empty().authorization("Bearer ", &wrong),
        empty().authorization("Bearer ", &right),
        empty().basic_auth("grafana", &right),
        serving.request(Method::GET, "/healthz"),
    ];
    assert_eq!(
        statuses.map(|request| send(request).status),
        [401, 401, 200, 200, 200]
    );
    assert_eq!(
        serving.metric(r#"lagbook_requests_total{outcome="unauthorized"}"#),
        2
    );
    assert!(
        !json!(*serving.log.lock().unwrap())
            .to_string()
            .contains("hunter")
    );
}

#[test]
fn bad_large_and_browser_requests_are_refused() {
    let site = Site::new();
    let serving = Serving::start(&site, STUCK);
    let with_body = |body: String| Request {
        body,
        ..serving.notification(&[])
    };
    let requests = [
        with_body("{}".into()),
        with_body(format!(
            r#"{{"alerts":[{{"labels":{{"a":{}"#,
            "[".repeat(100_000)
        )),
        with_body(" ".repeat(4 * 1024 * 1024 + 1)),
        serving.notification(&[]).header("Origin", "null"),
        serving.request(Method::GET, "/alerts"),
    ];
    assert_eq!(
        requests.map(|request| send(request).status),
        [400, 400, 413, 403, 405]
    );
}

#[test]
fn a_client_that_stalls_is_cut_off() {
    let site = Site::new();
    let serving = Serving::start(&site, &format!("{STUCK} --read-timeout 1s"));
    let answer_to = |start: &str| {
        let (mut stream, mut answer) =
            (TcpStream::connect(&serving.address).unwrap(), String::new());
        stream.write_all(start.as_bytes()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        answer
    };
    assert!(!answer_to("POST /ale").contains("200"));
    assert!(
        answer_to("POST /alerts HTTP/1.1\r\nContent-Length: 9\r\n\r\n{")
            .starts_with("HTTP/1.1 408")
    );
}

#[test]
fn a_full_queue_asks_for_a_retry() {
    let site = Site::new();
    let serving = Serving::start(&site, &format!("{} --queue 1", runs_until_told(&site)));
    let status = |ticket| send(serving.notification(&[billing("firing", ticket)])).status;
    assert_eq!([status("gitlab:1"), status("gitlab:2")], [200, 503]);
    site.write("go", "");
    serving.settle();
    serving.hear(&[billing("firing", "gitlab:1"), billing("firing", "gitlab:2")]);
    assert_eq!(
        [
            site.desk.notes("gitlab:1").len(),
            site.desk.notes("gitlab:2").len()
        ],
        [1, 1]
    );
}

#[test]
fn a_bad_set_up_is_found_before_it_listens() {
    let site = Site::new();
    site.write("typo.yaml", "version: 1\ncluster: { eu: production }");
    site.write("profile.yaml", "version: 1\nclusters: { eu: prodution }");
    let _first = Serving::start(&site, STUCK);
    for (flags, expected) in [
        ("", "no cluster is named"),
        (
            "--rehearse healthy --rules typo.yaml",
            "unknown key `cluster`",
        ),
        (
            "--rehearse healthy --rules profile.yaml",
            "did you mean `production`?",
        ),
        ("--rehearse healthy --runbook lag-triag", "lag-triage"),
        ("--rehearse healthy -i windw=5s", "did you mean `window`?"),
        (
            "--rehearse healthy --ticket jirra:OPS-1",
            "did you mean `jira`?",
        ),
        ("--rehearse healthy", "another `lagbook serve`"),
    ] {
        assert_has(
            &site
                .exits(2, &format!("serve --listen 127.0.0.1:0 {flags}"))
                .stderr,
            &[expected],
        );
    }
}

#[test]
fn the_example_rules_load() {
    let site = Site::new();
    site.write(
        "rules.yaml",
        include_str!("../../examples/serve-rules.yaml"),
    );
    assert_eq!(
        Serving::start(&site, &format!("{STUCK} --rules rules.yaml")).metric("lagbook_queued_runs"),
        0
    );
}

#[test]
fn rules_and_profiles_that_would_take_for_ever_to_read_are_refused() {
    let site = Site::new();
    let refuses = |flags: &str, limit: &str| {
        assert_has(
            &site
                .exits(2, &format!("serve --listen 127.0.0.1:0 {STUCK} {flags}"))
                .stderr,
            &[limit],
        );
    };
    let doubling: String = (1..60)
        .map(|n| format!("      a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1))
        .collect();
    let start = "version: 1\nrunbooks:\n  Bomb:\n    runbook: lag-triage\n    inputs:\n";
    site.write("many.yaml", format!("{start}      a0: &a0 x\n{doubling}"));
    refuses("--rules many.yaml", "values, with its aliases expanded");
    site.write(
        "long.yaml",
        format!(
            "{start}      a: &a {}\n      b: [{}]",
            "x".repeat(30_000),
            "*a,".repeat(10_000)
        ),
    );
    refuses("--rules long.yaml", "bytes, with its aliases expanded");
    site.write(
        ".config/lagbook/config.yaml",
        format!(
            "version: 1\nprofiles: {}{}",
            "[".repeat(120_000),
            "]".repeat(120_000)
        ),
    );
    refuses("", "deeper than the limit of 32 levels");
}
