use std::os::unix::fs::FileExt;

use lagbook::internals::store::bundle::Bundle;

use crate::site::Site;
use crate::{export_and_unpack, skip_500, tar};

fn journal_lines(site: &Site, journal: &str) -> Vec<String> {
    std::fs::read_to_string(site.path(journal))
        .unwrap()
        .split_inclusive('\n')
        .map(str::to_owned)
        .collect()
}

#[test]
fn it_names_the_first_event_that_was_changed_dropped_or_added() {
    let site = Site::new();
    let journal = format!("state/runs/{}/journal.jsonl", skip_500(&site, ""));
    site.exits(0, "verify last")
        .says("is intact")
        .says("1 backup");
    let lines = journal_lines(&site, &journal);
    let changed = lines[4].replace("\"at\":\"2", "\"at\":\"3");
    for (middle, expected) in [
        (vec![changed], "event 5 of the journal was changed"),
        (vec![], "event 5 of the journal was dropped"),
        (
            vec![lines[1].clone(), lines[4].clone()],
            "event 5 of the journal was added",
        ),
    ] {
        site.write(
            &journal,
            [&lines[..4], &middle, &lines[5..]].concat().concat(),
        );
        site.exits(1, "verify last").says(expected);
        site.exits(1, "export last").says(expected);
    }
}

#[test]
fn the_hash_on_the_ticket_shows_a_journal_cut_at_its_end() {
    let site = Site::new();
    let journal = format!(
        "state/runs/{}/journal.jsonl",
        skip_500(&site, "--ticket gitlab:1")
    );
    let note = site.desk.notes("gitlab:1").pop().unwrap();
    let hash = &regex::Regex::new("ending in `([0-9a-f]{64})`")
        .unwrap()
        .captures(&note)
        .unwrap()[1];
    let lines = journal_lines(&site, &journal);
    site.exits(0, "note last 'Restarted the consumers'");
    site.exits(0, &format!("verify last --head {hash}"))
        .says(&format!("up to event {}", lines.len()));
    site.write(&journal, lines[..lines.len() - 1].concat());
    site.exits(1, "verify last")
        .says(&format!("event {} of the journal was dropped", lines.len()));
    std::fs::remove_file(site.path(&journal).with_file_name("report.md")).unwrap();
    site.exits(1, &format!("verify last --head {hash}"))
        .says("no event has the hash");
    site.shell
        .line("verify last")
        .says("its last events were dropped");
}

#[test]
fn a_changed_or_missing_backup_fails() {
    let site = Site::new();
    let folder = format!("state/runs/{}", skip_500(&site, ""));
    site.write(&format!("{folder}/backup-1.csv"), "orders,2,0\n");
    std::fs::remove_file(site.path(&format!("{folder}/backup-1.json"))).unwrap();
    let failed = site.json(1, "verify last");
    assert!(
        failed["runs"][0]["faults"]
            .to_string()
            .contains("is missing")
            && failed.to_string().contains("was changed")
    );
}

#[test]
fn changing_any_one_byte_of_an_exported_journal_or_backup_fails() {
    let site = Site::new();
    site.write(
        "small.yaml",
        "{ version: 1, name: small, topics: { t: { partitions: 1, rate: 1 } }, groups: { g: { \
         topics: [t] } } }",
    );
    let steps = "[describe: { group: g }, backup_offsets: {}]";
    site.write(
        "back-up.yaml",
        format!("{{ version: 1, name: back-up, steps: {steps} }}"),
    );
    let run = site
        .shell
        .json("run back-up.yaml --rehearse ./small.yaml")
        .exits(0)
        .run();
    export_and_unpack(&site, &run);
    // The run's own checks alone, since whoever changes a file can mend the manifest's checksum.
    let passes = || {
        Bundle::read(&site.path("out"))
            .unwrap()
            .verify()
            .unwrap()
            .runs[0]
            .faults
            .is_empty()
    };
    let mut changes = 0;
    for name in ["journal.jsonl", "backup-1.json", "backup-1.csv"] {
        let path = site.path(&format!("out/runs/{run}/{name}"));
        let file = std::fs::File::options().write(true).open(&path).unwrap();
        for (at, byte) in (0..).zip(std::fs::read(&path).unwrap()) {
            file.write_all_at(&[byte ^ (1 << (at % 8))], at).unwrap();
            assert!(!passes(), "byte {at} of {name}");
            file.write_all_at(&[byte], at).unwrap();
            changes += 1;
        }
    }
    eprintln!("{changes} changes, all found");
    assert!(passes());
}

#[test]
fn an_export_fails_when_it_is_cut_added_to_or_damaged() {
    let site = Site::new();
    let run = skip_500(&site, "");
    export_and_unpack(&site, &run);
    let mut archive = std::fs::read(site.path("all.tar.gz")).unwrap();
    *archive.last_mut().unwrap() ^= 1;
    site.write("damaged.tar.gz", archive);
    site.exits(1, "verify damaged.tar.gz").says("is damaged");
    site.exits(1, "verify rewind.yaml").says("no `.tar.gz`");

    tar(&site, "czf repacked.tar.gz -C out .");
    site.exits(0, "verify repacked.tar.gz");
    let journal = format!("out/runs/{run}/journal.jsonl");
    let lines = journal_lines(&site, &journal);
    site.write(&journal, lines[..lines.len() - 1].concat());
    site.write("out/runs/extra.md", "");
    tar(&site, "czf repacked.tar.gz -C out .");
    let dropped = format!("event {} of the journal was dropped", lines.len());
    site.exits(1, "verify repacked.tar.gz")
        .says(&dropped)
        .says("`runs/extra.md` was added");
    site.exits(1, &format!("verify {run} --state-dir out"))
        .says(&dropped);
    site.exits(1, "report repacked.tar.gz")
        .says("does not verify");
}
