//! The steps `post` and `http`.

use serde_json::{Value, json};

use crate::desk::{Answer, Fault};
use crate::site::{Site, assert_has};

const REWIND: &str = "run rewind.yaml --rehearse stopped-group -i group=billing";

#[test]
fn the_backup_on_the_ticket_is_whole_and_there_before_the_write() {
    let site = Site::new();
    let waiting = site.shell.json(&format!("{REWIND} --ticket gitlab:1"));
    assert_eq!(waiting.at("/steps/post/delivered"), true);
    let backup = std::fs::read_to_string(waiting.text("/steps/backup_offsets/path")).unwrap();
    assert_has(&site.desk.notes("gitlab:1")[0], &[&backup, "under way"]);
    assert_eq!(
        site.shell.approve(&waiting).exits(0).at("/change"),
        "applied"
    );
}

#[test]
fn a_required_post_that_fails_stops_the_run_until_it_is_resumed() {
    let site = Site::new();
    site.desk.fail(vec![Fault::Refuse(Answer::new(403, "")); 2]);
    let failed = site.shell.json(&format!("{REWIND} --ticket gitlab:1"));
    failed
        .exits(1)
        .says("the report must be on `gitlab:1` first: HTTP 403");
    assert_eq!(failed.at("/change"), "none");
    site.exits(3, "resume last");
    assert_eq!(
        site.desk
            .notes("gitlab:1")
            .iter()
            .filter(|note| note.contains("under way"))
            .count(),
        1
    );
}

#[test]
fn a_required_post_needs_a_route_that_takes_the_backup() {
    let site = Site::new();
    site.exits(1, REWIND).says("the run has none");
    let mut destinations = site.desk.destinations();
    destinations["pagerduty"]["max_size"] = 1500.into();
    site.configure(destinations);
    site.exits(1, &format!("{REWIND} --ticket pagerduty:Q1"))
        .says("fits in no note");
    site.exits(3, "resume last --ticket gitlab:1");
}

#[test]
fn an_optional_post_holds_up_nothing() {
    let site = Site::new();
    site.write(
        "rewind.yaml",
        include_str!("rewind.yaml").replace("required: true", "required: false"),
    );
    assert_eq!(
        site.json(3, &format!("{REWIND} --ticket jira:GONE-1"))["steps"]["post"]["delivered"],
        false
    );
}

fn four_timings(site: &Site, shares: &[(&str, &str)]) -> String {
    let series = |(stage, share): &(&str, &str)| json!({ "metric": { "stage": stage }, "value": [1.5, share] });
    let result: Vec<Value> = shares.iter().map(series).collect();
    site.desk.state().reads = Some(Answer::new(
        200,
        json!({ "status": "success", "data": { "result": result } }),
    ));
    site.write(
        "four.yaml",
        include_str!("../../examples/four-timings.yaml"),
    );
    format!(
        "run four.yaml -i 'group=a\"&b' -i prometheus={}/ --format markdown",
        site.desk.url
    )
}

#[test]
fn the_four_timings_example_names_the_largest_and_its_setting() {
    let site = Site::new();
    let stages = ["poll_wait", "processing", "downstream", "commit"];
    let settings = [
        "fetch.min.bytes",
        "max.poll.interval.ms",
        "Batch the calls",
        "auto.commit.interval.ms",
    ];
    for (top, setting) in stages.into_iter().zip(settings) {
        let shares = stages.map(|stage| (stage, if stage == top { "14" } else { "2" }));
        let report = site.exits(0, &four_timings(&site, &shares)).stdout;
        assert_has(
            &report,
            &[
                &format!("`{top}` dominates"),
                setting,
                &format!("| `{top}` | 70 % |"),
            ],
        );
    }
    assert_has(
        &site.desk.state().calls[0].query("query").unwrap(),
        &[r#"{group="a\"\u0026b","#],
    );
    assert_eq!(site.desk.state().calls[0].url.path(), "/api/v1/query");
}

#[test]
fn the_four_timings_example_guesses_nothing() {
    let site = Site::new();
    site.shell
        .line(&four_timings(&site, &[("commit", "1")]))
        .says("does not have all four timings");
    let idle = ["poll_wait", "processing", "downstream", "commit"].map(|stage| (stage, "0"));
    site.shell
        .line(&four_timings(&site, &idle))
        .says("are zero");
}

fn read(site: &Site, answer: Answer) -> String {
    site.desk.state().reads = Some(answer);
    site.write("token", "hunter2\n");
    let step = json!({ "http": { "url": site.desk.url, "token": { "file": "token" }, "headers": { "X-Org": 7 } } });
    site.write(
        "read.yaml",
        json!({ "version": 1, "name": "read", "steps": [step] }).to_string(),
    );
    "run read.yaml".into()
}

#[test]
fn http_sends_its_secret_and_keeps_it_out_of_the_journal() {
    let site = Site::new();
    let result = site.json(
        0,
        &read(&site, Answer::new(200, r#"{"you":"Bearer hunter2"}"#)),
    );
    assert_eq!(
        result["steps"]["http"],
        json!({ "status": 200, "json": { "you": "Bearer [secret]" } })
    );
    let call = site.desk.state().calls[0].clone();
    assert_eq!(
        (call.header("authorization"), call.header("x-org")),
        ("Bearer hunter2", "7")
    );
    assert!(
        !std::fs::read_to_string(result["journal"].as_str().unwrap())
            .unwrap()
            .contains("hunter2")
    );
}

#[test]
fn http_names_what_is_wrong_with_an_answer() {
    let site = Site::new();
    for (answer, expected) in [
        (
            Answer::new(500, "no hunter2"),
            "HTTP 500 Internal Server Error: `no [secret]`",
        ),
        (
            Answer::new(302, "").with("Location", "/login"),
            "redirects are not followed",
        ),
        (Answer::new(200, "<html>"), "is not JSON"),
        (
            Answer::new(200, "[".repeat(120) + &"]".repeat(120)),
            "nested more than 32",
        ),
        (
            Answer::new(200, " ".repeat(2 << 20)),
            "larger than the limit of 1,048,576 bytes",
        ),
    ] {
        site.shell
            .json(&read(&site, answer))
            .exits(1)
            .says(expected);
    }
    site.exits(1, "run read.yaml --rehearse healthy")
        .says("a rehearsal sends no real request");
    assert_eq!(site.desk.state().calls.len(), 5);
}
