use crate::site::{Site, assert_has};
use crate::{export_and_unpack, skip_500, tar};

#[test]
fn an_export_verifies_and_renders_elsewhere_and_holds_no_secret() {
    let (site, elsewhere) = (Site::new(), Site::new());
    let run = skip_500(
        &site,
        &format!("--ticket slack --webhook {}/hook/hunter2", site.desk.url),
    );
    export_and_unpack(&site, "last");
    assert!(!tar(&site, "xzOf all.tar.gz").contains("hunter2"));
    site.exits(2, "export last -o all.tar.gz").says("exists");
    std::fs::copy(site.path("all.tar.gz"), elsewhere.path("all.tar.gz")).unwrap();
    elsewhere.exits(0, "verify all.tar.gz").says(&run);
    let markdown = |site: &Site, what: &str| {
        site.exits(0, &format!("report {what} --format markdown"))
            .stdout
    };
    let (state, archive) = (
        site.shell.state_dir(),
        elsewhere.path("all.tar.gz").canonicalize().unwrap(),
    );
    let (state, archive) = (state.to_str().unwrap(), archive.to_str().unwrap());
    let in_archive = |text: String| {
        text.replace(&format!(" --state-dir {state}"), "")
            .replace(state, archive)
    };
    assert_eq!(
        markdown(&elsewhere, "all.tar.gz"),
        in_archive(markdown(&site, "last"))
    );
    assert_eq!(
        markdown(&elsewhere, "all.tar.gz --postmortem"),
        in_archive(std::fs::read_to_string(site.path("out/postmortem.md")).unwrap())
    );
}

fn draft(site: &Site, runs: &str) -> String {
    export_and_unpack(site, runs);
    std::fs::read_to_string(site.path("out/postmortem.md")).unwrap()
}

#[test]
fn a_ticket_s_runs_make_one_timeline_with_the_exact_ranges() {
    let site = Site::new();
    let skip = skip_500(&site, "--ticket jira:OPS-1");
    let from = site.json(0, "report last")["steps"]["dry_run"]["partitions"][0]["from"]
        .as_i64()
        .unwrap();
    site.exits(0, "note last --as reviewer 'Told the data owner'");
    let undo = site
        .shell
        .approve(&site.shell.json("undo last"))
        .exits(0)
        .run();
    let unrelated = skip_500(&site, "--ticket jira:OPS-2");
    let draft = draft(&site, "--ticket jira:OPS-1");
    let range = format!("`orders:2` | {from} | {} | 500 |", from + 499);
    assert_has(
        &draft,
        &[
            &format!("| Skipped | {range} `{skip}`, undone by `{undo}` |"),
            &format!("| Replayed | {range} `{undo}` |"),
            "Note from `reviewer`: Told the data owner",
            "Whether `billing` has recovered: none of these runs saw that",
        ],
    );
    assert!(!draft.contains(&unrelated));
    let times: Vec<&str> = draft
        .lines()
        .filter_map(|line| line.strip_prefix("| 20")?.get(..17))
        .collect();
    assert!(times.len() > 10 && times.is_sorted(), "{draft}");
    site.exits(2, "export --ticket jira:OPS-3")
        .says("posts to `jira:OPS-3`");
}

#[test]
fn a_group_s_runs_are_exported_and_an_undone_rewind_skips_nothing() {
    let site = Site::new();
    let rewind =
        "reset --rehearse stopped-group --group billing --all-topics --to-earliest --execute";
    let rewind = site.shell.approve(&site.shell.json(rewind)).exits(0).run();
    let alone = draft(&site, &rewind);
    let waiting = site.shell.json("undo last");
    assert_has(&waiting.stdout, &["had already passed"]);
    let undo = site.shell.approve(&waiting).exits(0).run();

    site.exits(0, "export --group billing --since 1h -o both.tar.gz");
    let both = site
        .exits(0, "report both.tar.gz --postmortem --format markdown")
        .stdout
        .clone();
    let highest_lag = alone
        .lines()
        .find(|line| line.contains("Highest lag"))
        .unwrap();
    assert_has(
        &both,
        &[
            "**Skipped:** none by these runs",
            &format!("`{rewind}`, undone by `{undo}`"),
            highest_lag,
        ],
    );
    site.exits(2, "export --group billing --since 2999-01-01T00:00:00Z")
        .says("is about `billing` since then");
}

#[test]
fn the_draft_gives_the_start_the_longest_delay_and_the_recovery() {
    let site = Site::new();
    let triage = |scenario: &str| {
        site.write("cluster.yaml", scenario);
        site.shell
            .json("triage --rehearse ./cluster.yaml --group billing")
            .exits(0)
            .run()
    };
    let later = include_str!("../../scenarios/healthy.yaml").replace(
        "name: healthy",
        "name: stuck-partition\nnow: 2026-03-09T04:00:00Z",
    );
    let runs = [
        triage(&later),
        triage(include_str!("../../scenarios/stuck-partition.yaml")),
    ]
    .join(" ");
    let draft = draft(&site, &runs);
    assert_has(
        &draft,
        &[
            "`stuck_partition`, then `healthy`",
            "**Began:** about",
            "**Recovered:** by 2026-03-09 04:00",
            "at least 18 min",
        ],
    );
    assert_has(
        &draft,
        &["on `orders:3`", "**Lost:** none seen", "rehearsal"],
    );
}

#[test]
fn offsets_that_retention_took_are_listed_once() {
    let site = Site::new();
    let result = site.json(0, "triage --rehearse data-loss --group billing");
    let committed = &result["steps"]["describe"]["partitions"][0]["committed"];
    let draft = draft(&site, "last");
    assert_has(&draft, &[&format!("| Lost | `orders:0` | {committed} |")]);
    assert_eq!(draft.matches("| Lost |").count(), 6);
}

#[test]
fn a_run_that_a_crash_cut_short_is_exported_as_far_as_it_got() {
    let site = Site::new();
    let journal = format!("state/runs/{}/journal.jsonl", skip_500(&site, ""));
    let text = std::fs::read_to_string(site.path(&journal)).unwrap();
    site.write(&journal, &text[..text.find("write_read").unwrap()]);
    std::fs::remove_file(site.path(&journal).with_file_name("report.md")).unwrap();
    site.exits(1, "verify last").says("cut short by a crash");
    assert_has(
        &draft(&site, "last"),
        &[
            "some writes are unclear",
            "did to `orders:2`",
            "it was cut off",
        ],
    );
    site.exits(0, "verify out");
}

#[test]
fn an_export_of_format_1_still_verifies_and_renders() {
    let site = Site::new();
    site.write(
        "old.tar.gz",
        include_bytes!("../../fixtures/export-1.tar.gz"),
    );
    site.exits(0, "verify old.tar.gz");
    site.exits(0, "report old.tar.gz --postmortem")
        .says("500 records");
}
