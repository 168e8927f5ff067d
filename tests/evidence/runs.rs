use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::site::Site;
use crate::{SKIP, skip_500};

#[test]
fn filters_pick_by_group_time_and_outcome() {
    let site = Site::new();
    let applied = skip_500(&site, "--ticket gitlab:1");
    let waiting = site.shell.json(SKIP).exits(3).run();
    let mistyped = site.shell.json(&SKIP.replace("billing", "biling")).run();
    let listed = |flags: &str| {
        let runs = site.json(0, &format!("runs {flags}"))["runs"]
            .as_array()
            .unwrap()
            .clone();
        runs.iter()
            .map(|row| row["run"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let [applied, waiting, mistyped] = [&applied, &waiting, &mistyped].map(String::as_str);
    assert_eq!(listed("--since 1h"), [applied, waiting, mistyped]);
    assert_eq!(listed("--group biling"), [mistyped]);
    assert_eq!(listed("--status finished,waiting --limit 1"), [waiting]);
    assert_eq!(
        [listed("--change applied"), listed("--ticket gitlab:1")],
        [[applied]; 2]
    );
    assert_eq!(listed("--waiting"), [waiting]);
    assert!(listed("--until 2020-01-01").is_empty() && listed("--verdict data_loss").is_empty());
    site.exits(0, "runs")
        .says(&format!("lagbook resume {waiting} --approve"));
    site.exits(2, "runs --since yesterday").says("such as 2h");
}

#[test]
fn a_run_that_was_undone_names_its_undo() {
    let site = Site::new();
    let run = skip_500(&site, "");
    let waiting = site.shell.json("undo last");
    assert!(site.json(0, "runs")["runs"][0]["undone_by"].is_null());
    let undo = site.shell.approve(&waiting).exits(0).run();
    assert_eq!(site.json(0, "runs")["runs"][0]["undone_by"], undo);
    site.exits(0, "runs")
        .says(&format!("The undo of `{run}` is `{undo}`."));
}

#[test]
fn a_damaged_run_hides_no_other() {
    let site = Site::new();
    let run = skip_500(&site, "");
    site.write(
        "state/runs/20200101-000000-dead/journal.jsonl",
        "nonsense\n",
    );
    site.exits(0, "runs")
        .says(&run)
        .says("`20200101-000000-dead` is left out");
}

#[test]
fn a_note_joins_the_chain_and_leaves_a_waiting_run_waiting() {
    let site = Site::new();
    let waiting = site.shell.json(SKIP);
    site.exits(2, "note last ' '");
    site.exits(0, "note last --as reviewer 'Asked @team for help'");
    site.shell.approve(&waiting).exits(0);
    site.exits(0, "report last --format markdown")
        .says("Note from `reviewer`: Asked `@team`");
    site.exits(0, "verify last");
}

#[test]
fn pruning_deletes_only_old_runs_that_owe_nothing() {
    let site = Site::new();
    let done = skip_500(&site, "--ticket gitlab:1");
    site.shell.json(SKIP).exits(3);
    site.shell
        .json(&SKIP.replace("--execute", "--ticket jira:GONE-1"))
        .exits(6);
    let unsettled = format!("state/runs/{}/journal.jsonl", skip_500(&site, ""));
    let text = std::fs::read_to_string(site.path(&unsettled)).unwrap();
    site.write(&unsettled, &text[..text.find("write_read").unwrap()]);
    skip_500(&site, "");
    site.shell.json("undo last").exits(3);

    site.exits(0, "runs --prune 1d").says("Deleted 0 runs");
    site.exits(0, "runs --prune 0s --group other")
        .says("Deleted 0 runs");
    site.exits(0, "runs --prune 0s --dry-run")
        .says("Would delete 1 run");
    let pruned = site.shell.json("runs --prune 0s");
    assert_eq!(pruned.exits(0).at("/deleted"), serde_json::json!([done]));
    pruned
        .says("waits for a person")
        .says("owes a report")
        .says("partial or unknown")
        .says("uses its cluster");
    assert_eq!(site.path("state/runs").read_dir().unwrap().count(), 5);
}

#[test]
fn undo_last_does_not_pass_over_a_change_that_it_cannot_read() {
    let site = Site::new();
    let (older, newer) = (skip_500(&site, ""), skip_500(&site, ""));
    let journal = format!("state/runs/{newer}/journal.jsonl");
    let altered = std::fs::read_to_string(site.path(&journal))
        .unwrap()
        .replace("approved", "approveD");
    for damaged in [altered, String::new()] {
        site.write(&journal, damaged);
        site.exits(4, "undo last")
            .says(&newer)
            .says("cannot be read");
        let _ = std::fs::remove_file(site.path("state/index-1.jsonl"));
    }
    site.exits(3, &format!("undo {older}"));
}

/// A damaged journal draws a warning when it is read, so silence shows that it was not.
#[test]
fn a_search_reads_no_journal_that_cannot_match() {
    let site = Site::new();
    let applied = skip_500(&site, "");
    let waiting = site.shell.json(SKIP).exits(3).run();
    let dry_run = site
        .shell
        .json(&SKIP.replace("--execute", ""))
        .exits(0)
        .run();
    // As for the runs of an earlier release.
    std::fs::remove_file(site.path("state/index-1.jsonl")).unwrap();
    site.exits(0, "runs --waiting");
    site.write(&format!("state/runs/{dry_run}/journal.jsonl"), "nonsense\n");
    assert_eq!(site.exits(0, "runs --waiting").says(&waiting).stderr, "");
    site.exits(3, "undo last").says(&applied);

    site.write(
        "state/runs/20200101-000000-dead/journal.jsonl",
        "nonsense\n",
    );
    assert!(!site.exits(0, "runs --since 1h").stderr.contains("20200101"));
}

#[test]
fn a_stale_index_hides_no_change() {
    let site = Site::new();
    skip_500(&site, "");
    let waiting = site.shell.json(SKIP);
    let stale = std::fs::read(site.path("state/index-1.jsonl")).unwrap();
    let newer = site.shell.approve(&waiting).exits(0).run();
    site.write("state/index-1.jsonl", [&stale[..], b"[\"torn"].concat());
    assert_eq!(
        site.json(0, "runs --change applied")["runs"][1]["run"],
        newer
    );
    site.exits(3, "undo last").says(&newer);
}

#[test]
fn folders_whose_names_are_not_utf_8_are_remembered() {
    let site = Site::new();
    let folder = site.path("").join(OsStr::from_bytes(b"caf\xe9"));
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("offsets.csv"), "orders,0,5\n").unwrap();
    let steps = "[manual: Wait., dry_run: { group: billing, from_file: offsets.csv }]";
    std::fs::write(
        folder.join("late.yaml"),
        format!("version: 1\nname: late\nsteps: {steps}"),
    )
    .unwrap();
    let exit = |line: &str, from: &Path| {
        let mut command = site.shell.command(&line.split(' ').collect::<Vec<_>>());
        command
            .current_dir(from)
            .env("LAGBOOK_STATE_DIR", folder.join("state"))
            .output()
            .unwrap()
            .status
            .code()
    };
    assert_eq!(
        exit("triage --rehearse healthy --group billing", &folder),
        Some(0)
    );
    assert_eq!(
        exit("run late.yaml --rehearse stopped-group", &folder),
        Some(3)
    );
    assert_eq!(
        exit("resume last --answer manual=done", &site.path("")),
        Some(0)
    );
}
