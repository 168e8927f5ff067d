//! What earlier releases stored must go on opening. The samples in `fixtures/formats/` are never
//! made anew.

use std::path::{Path, PathBuf};

use lagbook::internals::store::Store;
use lagbook::internals::store::backup::{self, BackupFault};
use lagbook::internals::store::claim::{Conflict, Holder, Key};

use crate::cli::Desk;

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures/formats")
        .join(name)
}

/// A desk whose state folder holds the one run in the sample.
fn restored(name: &str) -> Desk {
    let desk = Desk::new();
    let run = desk
        .json(&format!("report {}", sample(name).display()))
        .run();
    for file in sample(name).read_dir().unwrap().map(Result::unwrap) {
        desk.write(
            &format!("state/runs/{run}/{}", file.file_name().display()),
            std::fs::read(file.path()).unwrap(),
        );
    }
    desk
}

#[test]
fn a_waiting_run_of_format_1_can_be_approved_and_undone() {
    let desk = restored("run-1-waiting");
    let waiting = desk.json("report last");
    assert_eq!(
        (
            waiting.text("/status"),
            waiting.text("/steps/classify/verdict")
        ),
        ("waiting".into(), "no_consumers".into())
    );
    let done = desk.json(&format!(
        "resume last --approve {}",
        waiting.text("/pending/plan_id")
    ));
    assert_eq!(done.exits(0).text("/change"), "applied");
    assert_eq!(
        desk.approve(&desk.json("undo last"))
            .exits(0)
            .at("/steps/dry_run/skipped"),
        waiting.at("/steps/dry_run/replayed")
    );
}

#[test]
fn a_waiting_run_of_format_2_can_be_approved_and_undone() {
    let desk = restored("run-2-waiting");
    desk.line("verify last").exits(0);
    let plan = desk.json("report last").text("/pending/plan_id");
    let done = desk.json(&format!("resume last --approve {plan}"));
    assert_eq!(done.exits(0).at("/steps/dry_run/replayed"), 30);
    assert!(Path::new(&done.text("/steps/backup_offsets/path")).is_file());
    let undone = desk.approve(&desk.json("undo last"));
    assert_eq!(undone.exits(0).at("/steps/dry_run/skipped"), 30);
}

#[test]
fn a_finished_run_of_format_1_verifies_and_renders() {
    let desk = restored("run-1-finished");
    desk.line("verify last").exits(0);
    desk.line("report last")
        .says("Copied 3 records to `orders.dlq`")
        .says("`reviewer` (claimed) approved")
        .says("answered `2616002`");
}

#[test]
fn a_backup_of_format_1_opens_and_any_change_to_it_shows() {
    let text = std::fs::read_to_string(sample("run-1-waiting/backup-1.json")).unwrap();
    assert_eq!(backup::parse(&text).unwrap().commits("billing").len(), 6);
    assert_eq!(
        backup::parse(&text.replacen("2616000", "2616001", 1)),
        Err(BackupFault::Altered)
    );
    assert_eq!(
        backup::parse(&text.replacen("_backup\": 1", "_backup\": 2", 1)),
        Err(BackupFault::Newer(2))
    );
    assert!(matches!(
        backup::parse("orders,0,5"),
        Err(BackupFault::Unreadable(_))
    ));
}

#[test]
fn a_waiting_run_goes_on_though_check_now_refuses_its_comparisons() {
    let [spared, reached] = [(); 2].map(|()| {
        let desk = restored("run-1-faulty-comparisons");
        desk.line("resume last --answer manual=done")
            .exits(3)
            .says("did you mean `healthy`?");
        desk
    });
    spared.line("resume last --answer more=no").exits(0);
    assert_eq!(
        spared
            .line("report last")
            .stdout
            .matches("`check` now refuses")
            .count(),
        1
    );
    let failed = reached.json("resume last --answer more=yes");
    assert!(
        failed
            .exits(1)
            .text("/reason")
            .contains("is a number, but is compared with"),
        "{}",
        failed.stdout
    );
}

#[test]
fn an_incident_of_version_1_opens_whole_and_takes_the_next_run() {
    let desk = Desk::new();
    let mut copy = std::process::Command::new("cp");
    copy.arg("-R")
        .args([sample("incident-1/state"), desk.state_dir()]);
    assert!(copy.status().unwrap().success());
    let incident = desk.json("incidents").at("/incidents/0");
    assert_eq!(incident["tickets"], serde_json::json!(["jira:OPS-1"]));
    assert_eq!(incident["alerts"][0]["name"], "KafkaConsumerLag");
    let id = incident["incident"].as_str().unwrap();
    desk.line(&format!("report {id}"))
        .says("Paged the owners")
        .says("Reopened by run");
    desk.line(&format!("export {id}")).exits(0).says("2 runs");
    let scenario = sample("incident-1/shop.yaml");
    let next = desk.json(&format!(
        "triage --group billing --rehearse {}",
        scenario.display()
    ));
    assert_eq!(next.text("/incident"), id);
}

#[test]
fn the_release_s_runs_are_of_no_incident() {
    let desk = with_claim_and_index();
    let runs = desk.json("runs --limit 1000").at("/runs");
    let runs = runs.as_array().unwrap();
    assert!(runs.len() > 20 && runs.iter().all(|run| run["incident"].is_null()));
    assert_eq!(
        desk.json("incidents --all").at("/incidents"),
        serde_json::json!([])
    );
}

/// The release's state folder, with the claim and the index that a later lagbook left in it.
fn with_claim_and_index() -> Desk {
    let desk = Desk::new();
    let mut copy = std::process::Command::new("cp");
    assert!(
        copy.arg("-R")
            .args([sample("0.1.0/state"), desk.state_dir()])
            .status()
            .unwrap()
            .success()
    );
    std::fs::remove_dir_all(desk.state_dir().join("claims")).unwrap();
    let claim = sample("claim-2")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    desk.write(
        &format!("state/claims/{}", claim.file_name().display()),
        std::fs::read(claim.path()).unwrap(),
    );
    desk.write(
        "state/index-1.jsonl",
        std::fs::read(sample("index-1.jsonl")).unwrap(),
    );
    desk
}

#[test]
fn a_claim_of_version_2_holds_off_a_change_to_its_group_and_no_other() {
    let desk = with_claim_and_index();
    let store = Store::at(&desk.state_dir());
    let claims = store.claims().unwrap();
    let writer = claims.runs().unwrap().remove(0);
    let cluster = store
        .run(&writer)
        .state()
        .unwrap()
        .start
        .rehearsal
        .unwrap()
        .state_of;
    let conflict = |group| {
        claims
            .conflict(&[Key::new(&cluster, group)].into(), &[])
            .unwrap()
    };
    assert!(matches!(
        conflict("billing"),
        Some(Conflict {
            key: Some(_),
            holder: Holder::Unsettled,
            ..
        })
    ));
    assert!(conflict("shipping").is_none());
}

#[test]
fn an_index_of_version_1_opens_whole_and_agrees_with_the_journals() {
    let desk = with_claim_and_index();
    let store = Store::at(&desk.state_dir());
    let summaries = store.backend().summaries.all();
    assert_eq!(
        summaries.len(),
        std::fs::read_to_string(sample("index-1.jsonl"))
            .unwrap()
            .lines()
            .count()
    );
    assert!(summaries.values().any(|summary| summary.length.is_some()));
    for (run, summary) in summaries {
        let state = store.run(&run).state().unwrap();
        assert_eq!(
            (summary.cause, summary.change),
            (state.cause(), state.change()),
            "{run}"
        );
    }
}

#[test]
fn a_waiting_plan_of_each_later_kind_can_be_approved() {
    let (desk, runs) = (Desk::new(), sample("plans-2/runs"));
    let mut applied = 0;
    for run in runs.read_dir().unwrap().map(Result::unwrap) {
        let id = run.file_name().display().to_string();
        for file in run.path().read_dir().unwrap().map(Result::unwrap) {
            let name = format!("state/runs/{id}/{}", file.file_name().display());
            desk.write(&name, std::fs::read(file.path()).unwrap());
        }
        let plan = desk.json(&format!("report {id}")).text("/pending/plan_id");
        let done = desk.json(&format!("resume {id} --approve {plan}"));
        assert_eq!(done.text("/change"), "applied", "{}", done.stdout);
        applied += 1;
    }
    assert_eq!(applied, 9);
}

#[test]
fn an_auth_file_of_version_1_loads() {
    let auth = lagbook::internals::serve::Auth::load(&sample("auth-1.yaml")).unwrap();
    assert_eq!(auth.public_url(), Some("https://lagbook.example"));
}
