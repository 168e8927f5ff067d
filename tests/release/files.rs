//! The files that users of the release wrote or kept.

use serde_json::json;

use crate::{assert_gives, desk, desk_with_profile};

#[test]
fn a_runbook_with_every_key_runs_and_is_undone() {
    let desk = desk();
    let waiting = desk.json(
        "run every-key.yaml --rehearse shop.yaml -i group=billing -i topic=orders --answer ask=yes",
    );
    let looks = json!([{ "peek": { "from": 3900 } }, { "peek": { "from": 3800 } }]);
    let moves = json!([{ "from": 3900, "to": 3895 }, { "from": 3800, "to": 3795 }]);
    assert_gives(
        &waiting,
        3,
        &json!({ "steps": { "looks": looks, "dry_run": { "partitions": moves } } }),
        "the run",
    );
    desk.line("report last --format markdown")
        .says("700 records behind (waiting). Nobody reads it.")
        .says("| 1 | 400 |");

    desk.approve(&waiting).exits(4);
    let approved = format!(
        "resume {} --approve {} --as reviewer",
        waiting.run(),
        waiting.text("/pending/plan_id")
    );
    assert_gives(
        &desk.json(&approved),
        0,
        &json!({ "change": "applied" }),
        "the second approver",
    );
    assert_gives(
        &desk.json("undo last"),
        3,
        &json!({ "steps": { "dry_run": { "skipped": 10 } } }),
        "the undo",
    );
}

#[test]
fn a_runbook_test_with_every_key_passes() {
    desk()
        .line("test every-key.test.yaml")
        .exits(0)
        .says("a no changes nothing")
        .says("a reset is undone");
}

#[test]
fn a_scenario_with_every_event_plays() {
    let desk = desk();
    desk.line("scenarios every-event.yaml").exits(0);
    desk.line("demo every-event.yaml")
        .exits(0)
        .says("A second look");
    let triage = desk.json("triage --group billing --rehearse every-event.yaml");
    assert_gives(
        &triage,
        0,
        &json!({ "steps": { "describe": { "total_lag": 14882 } } }),
        "the triage",
    );
}

#[test]
fn a_profile_gives_its_runbooks_limits_and_destinations() {
    let desk = desk_with_profile();
    desk.line("runbooks look").exits(0).says("peek");
    let reset = "reset --group billing --all-topics --to-earliest --execute --rehearse shop.yaml";
    desk.line(&format!("{reset} --profile production")).exits(4);
    desk.line(reset).exits(3);
    for (ticket, method, url) in [
        (
            "cloud:OPS-1",
            "POST",
            "https://example.atlassian.net/rest/api/3/issue/OPS-1/comment",
        ),
        (
            "center:OPS-1",
            "POST",
            "https://jira.example.com/rest/api/2/issue/OPS-1/comment",
        ),
        (
            "github:1",
            "POST",
            "https://github.example.com/api/v3/repos/shop/billing/issues/1/comments",
        ),
        (
            "pager:P1",
            "POST",
            "https://pagerduty.example.com/incidents/P1/notes",
        ),
        (
            "desk:T1",
            "PATCH",
            "https://desk.example.com/tickets/T1/RECORD",
        ),
    ] {
        let preview = desk.json(&format!(
            "post last --preview --profile production --ticket {ticket}"
        ));
        assert_gives(
            &preview,
            0,
            &json!({ "requests": [{ "method": method, "url": url }] }),
            ticket,
        );
    }
}

#[test]
fn a_backup_is_restored_without_its_run() {
    let desk = desk();
    let undo = desk.json("undo --backup backup.json --rehearse shop.yaml");
    let moves = json!([{ "partition": 0, "to": 3900 }, { "partition": 1, "to": 3800 }]);
    assert_gives(
        &undo,
        0,
        &json!({ "steps": { "dry_run": { "changes": 0, "partitions": moves } } }),
        "the undo",
    );

    let text = std::fs::read_to_string(desk.path().join("backup.json")).unwrap();
    desk.write("backup.json", text.replacen("3900", "3901", 1));
    desk.line("undo --backup backup.json --rehearse shop.yaml")
        .exits(4);
}

#[test]
fn a_bundle_verifies_and_renders_in_each_format() {
    let desk = desk();
    let runs = desk.json("verify bundle.tar.gz").exits(0).at("/runs");
    assert_eq!(runs.as_array().unwrap().len(), 4);
    for format in ["text", "markdown", "html", "json"] {
        desk.line(&format!(
            "report bundle.tar.gz --postmortem --format {format}"
        ))
        .exits(0)
        .says("billing");
        for run in runs
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["run"].as_str().unwrap())
        {
            desk.line(&format!(
                "report bundle.tar.gz --run {run} --format {format}"
            ))
            .exits(0)
            .says(run);
        }
    }
}
