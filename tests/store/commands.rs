//! The command line with `--state-url`.

use std::path::Path;

use serde_json::json;

use crate::cli::{Desk, Ran};
use crate::postgres::{PASSWORD, Postgres, restore, sql};

const RESET: &str =
    "reset --rehearse stopped-group --group billing --all-topics --shift-by -10 --execute";

/// With the URL in the environment, beside the folder's variable.
#[track_caller]
pub fn with_url(desk: &Desk, url: &str, line: &str) -> Ran {
    let mut command = desk.command(&Vec::from_iter(line.split(' ')));
    let ran = Ran::from(command.env("LAGBOOK_STATE_URL", url).output().unwrap());
    let printed = format!("{}{}", ran.stdout, ran.stderr);
    assert!(
        !printed.contains(PASSWORD) && !printed.contains("keeper"),
        "{printed}"
    );
    ran
}

#[test]
fn a_change_is_planned_approved_undone_and_pruned_with_no_folder() {
    let (url, desks) = (Postgres::shared().url(), [Desk::new(), Desk::new()]);
    let waiting = desks[0].json(&format!("{RESET} --state-url {url}"));
    let resume = waiting.exits(3).text("/resume").replace("lagbook ", "");
    assert!(!format!("{waiting:?}").contains(PASSWORD));
    desks[0]
        .line(&resume)
        .exits(2)
        .says("set `LAGBOOK_STATE_URL`");

    let elsewhere = |line: &str| with_url(&desks[1], &url, line);
    let applied = elsewhere(&format!("{resume} --format json -v"));
    assert_eq!(applied.exits(0).text("/change"), "applied");
    let run = applied.run();
    for verb in ["verify", "report", "export"] {
        elsewhere(&format!("{verb} {run}")).exits(0);
    }
    for line in ["incidents --all", "triage --help", "import --help"] {
        elsewhere(line).exits(0);
    }
    let undo = elsewhere("undo last --format json");
    let plan = undo.exits(3).text("/pending/plan_id");
    elsewhere(&format!("resume last --approve {plan}")).exits(0);
    let stored = "SELECT encode(bytes, 'escape') FROM journal_parts
        UNION ALL SELECT encode(bytes, 'escape') FROM blobs";
    assert!(!sql(&url, stored).contains(PASSWORD));
    elsewhere("runs --prune 0s").exits(0).says("Deleted 2 runs");
    assert_eq!(
        sql(&url, stored) + &sql(&url, "SELECT name FROM leases"),
        ""
    );
    assert!(desks.iter().all(|desk| !desk.state_dir().exists()));
}

#[test]
fn a_flag_goes_before_a_variable_and_a_url_is_no_folder() {
    let (url, desk) = (Postgres::shared().url(), Desk::new());
    let run = |line: &str| with_url(&desk, &url, line);
    run(&format!("{RESET} --state-dir state")).exits(3);
    run("runs").exits(0).says("No run in `postgres`");
    run("runs --state-dir state --state-url env")
        .exits(2)
        .says("not both");
    run(&format!("runs --state-dir {url}"))
        .exits(2)
        .says("`--state-url`");
    run(&format!("runs --state-url my{url}"))
        .exits(2)
        .says("`postgres://`");
}

#[test]
fn no_program_is_given_the_url() {
    let (url, desk) = (Postgres::shared().url(), Desk::new());
    let steps = json!([{ "command": { "run": ["sh", "-c", "env > of-step"], "read_only": true } }]);
    desk.write(
        "env.yaml",
        json!({ "version": 1, "name": "env", "steps": steps }).to_string(),
    );
    // The command fails, so nothing is posted.
    let secret = json!({ "command": ["sh", "-c", "env > of-secret; false"] });
    let profile = json!({ "destinations": { "slack": { "type": "slack", "url": secret } } });
    let config = json!({ "version": 1, "default_profile": "p", "profiles": { "p": profile } });
    desk.write(".config/lagbook/config.yaml", config.to_string());
    with_url(&desk, &url, "run env.yaml --ticket slack").exits(6);
    for file in ["of-step", "of-secret"] {
        let seen = std::fs::read_to_string(desk.path().join(file)).unwrap();
        assert!(
            seen.contains("USER=on-call") && !seen.contains(PASSWORD),
            "{seen}"
        );
    }
}

#[test]
fn without_the_database_triage_answers_and_no_change_begins() {
    let (postgres, desk) = (Postgres::start(), Desk::new());
    let url = format!("{}?lease=1m", postgres.url());
    let triage = "triage --rehearse stuck-partition --group billing --format json";
    let stored = with_url(&desk, &url, triage);
    let verdict = stored.exits(0).at("/steps/classify/verdict");

    // It fails in the middle of the run.
    sql(
        &url,
        "ALTER TABLE journal_parts ADD CHECK (start < 4000) NOT VALID",
    );
    let midway = with_url(&desk, &url, triage);
    postgres.stop();
    for ran in [midway, with_url(&desk, &url, triage)] {
        ran.exits(0)
            .says("cannot use the database")
            .says("was not stored");
        let found = [
            "/steps/classify/verdict",
            "/stored",
            "/journal",
            "/incident",
        ]
        .map(|it| ran.at(it));
        assert_eq!(
            found,
            [verdict.clone(), json!(false), json!(null), json!(null)]
        );
        assert!(!ran.stdout.contains("--state-dir"));
    }
    with_url(&desk, &url, RESET)
        .exits(1)
        .says("cannot use the database");
    assert!(!desk.state_dir().exists());
}

#[test]
fn a_database_of_version_1_opens_and_its_plan_can_be_approved() {
    let (url, desk) = (Postgres::shared().url(), Desk::new());
    restore(
        &url,
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/formats/postgres-1.sql"),
    );
    let run = |line: &str| with_url(&desk, &url, &format!("{line} --format json"));
    assert_eq!(run("incidents").text("/incidents/0/subject"), "billing");
    let waiting = run("runs --waiting").text("/runs/0/run");
    let plan = run(&format!("report {waiting}")).text("/pending/plan_id");
    let applied = run(&format!("resume {waiting} --approve {plan}"));
    assert_eq!(applied.exits(0).text("/change"), "applied");
}
