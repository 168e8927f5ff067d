use crate::site::Site;
use crate::{SKIP, skip_500};

#[test]
fn filters_pick_by_group_time_and_outcome() {
    let site = Site::new();
    let applied = skip_500(&site, "--ticket gitlab:1");
    let waiting = site.shell.json(SKIP).exits(3).run();
    let mistyped = site.shell.json(&SKIP.replace("billing", "biling")).run();
    let listed = |flags: &str| {
        let runs = site.json(0, &format!("runs {flags}"))["runs"].as_array().unwrap().clone();
        runs.iter().map(|row| row["run"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let [applied, waiting, mistyped] = [&applied, &waiting, &mistyped].map(String::as_str);
    assert_eq!(listed("--since 1h"), [applied, waiting, mistyped]);
    assert_eq!(listed("--group biling"), [mistyped]);
    assert_eq!(listed("--status finished,waiting --limit 1"), [waiting]);
    assert_eq!([listed("--change applied"), listed("--ticket gitlab:1")], [[applied]; 2]);
    assert_eq!(listed("--waiting"), [waiting]);
    assert!(listed("--until 2020-01-01").is_empty() && listed("--verdict data_loss").is_empty());
    site.exits(0, "runs").says(&format!("lagbook resume {waiting} --approve"));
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
    site.exits(0, "runs").says(&format!("The undo of `{run}` is `{undo}`."));
}

#[test]
fn a_damaged_run_hides_no_other() {
    let site = Site::new();
    let run = skip_500(&site, "");
    site.write("state/runs/20200101-000000-dead/journal.jsonl", "nonsense\n");
    site.exits(0, "runs").says(&run).says("`20200101-000000-dead` is left out");
}

#[test]
fn a_note_joins_the_chain_and_leaves_a_waiting_run_waiting() {
    let site = Site::new();
    let waiting = site.shell.json(SKIP);
    site.exits(2, "note last ' '");
    site.exits(0, "note last --as reviewer 'Asked @team for help'");
    site.shell.approve(&waiting).exits(0);
    site.exits(0, "report last --format markdown").says("Note from `reviewer`: Asked `@team`");
    site.exits(0, "verify last");
}

#[test]
fn pruning_deletes_only_old_runs_that_owe_nothing() {
    let site = Site::new();
    let done = skip_500(&site, "--ticket gitlab:1");
    site.shell.json(SKIP).exits(3);
    site.shell.json(&SKIP.replace("--execute", "--ticket jira:GONE-1")).exits(6);
    let unsettled = format!("state/runs/{}/journal.jsonl", skip_500(&site, ""));
    let text = std::fs::read_to_string(site.path(&unsettled)).unwrap();
    site.write(&unsettled, &text[..text.find("write_read").unwrap()]);
    skip_500(&site, "");
    site.shell.json("undo last").exits(3);

    site.exits(0, "runs --prune 1d").says("Deleted 0 runs");
    site.exits(0, "runs --prune 0s --group other").says("Deleted 0 runs");
    site.exits(0, "runs --prune 0s --dry-run").says("Would delete 1 run");
    let pruned = site.shell.json("runs --prune 0s");
    assert_eq!(pruned.exits(0).at("/deleted"), serde_json::json!([done]));
    pruned.says("waits for a person").says("owes a report").says("partial or unknown").says("uses its cluster");
    assert_eq!(site.path("state/runs").read_dir().unwrap().count(), 5);
}
