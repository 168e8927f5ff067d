//! What earlier releases stored must go on opening. The samples in `fixtures/formats/` are never made anew.

use std::path::{Path, PathBuf};

use lagbook::internals::store::backup::{self, BackupFault};

use crate::cli::Desk;

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/formats").join(name)
}

/// A desk whose state folder holds the one run in the sample.
fn restored(name: &str) -> Desk {
    let desk = Desk::new();
    let run = desk.json(&format!("report {}", sample(name).display())).run();
    for file in sample(name).read_dir().unwrap().map(Result::unwrap) {
        desk.write(&format!("state/runs/{run}/{}", file.file_name().display()), std::fs::read(file.path()).unwrap());
    }
    desk
}

#[test]
fn a_waiting_run_of_format_1_can_be_approved_and_undone() {
    let desk = restored("run-1-waiting");
    let waiting = desk.json("report last");
    assert_eq!(
        (waiting.text("/status"), waiting.text("/steps/classify/verdict")),
        ("waiting".into(), "no_consumers".into())
    );
    let done = desk.json(&format!("resume last --approve {}", waiting.text("/pending/plan_id")));
    assert_eq!(done.exits(0).text("/change"), "applied");
    assert_eq!(
        desk.approve(&desk.json("undo last")).exits(0).at("/steps/dry_run/skipped"),
        waiting.at("/steps/dry_run/replayed")
    );
}

#[test]
fn a_finished_run_of_format_1_verifies_and_renders() {
    let desk = restored("run-1-finished");
    desk.line("verify last").exits(0);
    desk.line("report last")
        .says("Copied 3 records to `orders.dlq`")
        .says("`reviewer` approved")
        .says("answered `2616002`");
}

#[test]
fn a_backup_of_format_1_opens_and_any_change_to_it_shows() {
    let text = std::fs::read_to_string(sample("run-1-waiting/backup-1.json")).unwrap();
    assert_eq!(backup::parse(&text).unwrap().commits("billing").len(), 6);
    assert_eq!(backup::parse(&text.replacen("2616000", "2616001", 1)), Err(BackupFault::Altered));
    assert_eq!(backup::parse(&text.replacen("_backup\": 1", "_backup\": 2", 1)), Err(BackupFault::Newer(2)));
    assert!(matches!(backup::parse("orders,0,5"), Err(BackupFault::Unreadable(_))));
}

#[test]
fn a_waiting_run_goes_on_though_check_now_refuses_its_comparisons() {
    let [spared, reached] = [(); 2].map(|()| {
        let desk = restored("run-1-faulty-comparisons");
        desk.line("resume last --answer manual=done").exits(3).says("did you mean `healthy`?");
        desk
    });
    spared.line("resume last --answer more=no").exits(0);
    assert_eq!(spared.line("report last").stdout.matches("`check` now refuses").count(), 1);
    let failed = reached.json("resume last --answer more=yes");
    assert!(failed.exits(1).text("/reason").contains("is a number, but is compared with"), "{}", failed.stdout);
}
