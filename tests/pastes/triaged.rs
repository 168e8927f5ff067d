//! Whole runs of `triage --paste`, on files as people save them.

use regex::Regex;
use serde_json::{Value, json};

use crate::cli::{Desk, Ran};
use crate::saved::encodings;

/// A sample, and each group's name, verdict and lag, the most urgent first.
const RESULTS: [(&str, &[&str]); 12] = [
    (
        "two-clusters.txt",
        &[
            "ledger-sync on east.example:9092 inconclusive 5010",
            "ledger-sync on west.example:9092 healthy 0",
        ],
    ),
    ("member-row-missing.txt", &["kiln-logs inconclusive 0"]),
    ("leading-column.txt", &["dock-crane inconclusive 304"]),
    ("time-column.csv", &["dock-crane under_provisioned 10800"]),
    ("kaf.txt", &["lamp-posts inconclusive 643"]),
    ("lag-only.txt", &["label-print inconclusive 925"]),
    ("streams-group.txt", &["fare-totals inconclusive 712"]),
    ("monitor.txt", &["salt-pans inconclusive 480"]),
    ("burrow.txt", &["salt-pans inconclusive 480"]),
    ("unknown-column.csv", &["(unnamed group) inconclusive 2000"]),
    ("beyond-end.txt", &["toll-gate offset_beyond_end 5000"]),
    (
        "ksqldb.txt",
        &["_confluent-ksql-default_query_CTAS_TOLLS_7 inconclusive 920"],
    ),
];

fn sample(name: &str) -> String {
    std::fs::read_to_string(format!(
        "{}/fixtures/pastes/{name}",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

fn triage(contents: impl AsRef<[u8]>, flags: &str) -> Ran {
    let desk = Desk::new();
    desk.write("paste", contents);
    desk.json(&format!("triage --paste paste {flags}"))
}

fn results(ran: &Ran) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let line = |group: &Value| {
        format!(
            "{} {} {}",
            text(&group["group"]),
            text(&group["verdict"]),
            group["total_lag"]
        )
    };
    ran.exits(0)
        .at("/groups")
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

#[test]
fn each_sample_gives_its_result_however_it_is_saved() {
    for (name, expected) in RESULTS {
        let text = sample(name);
        let titled = (
            "with a title",
            format!("Consumer lag, night of 9 March\n\n{text}").into_bytes(),
        );
        for (how, bytes) in encodings(&text).into_iter().chain([titled]) {
            assert_eq!(results(&triage(bytes, "")), expected, "{name} {how}");
        }
    }
}

#[test]
fn each_table_reads_alike_with_other_separators() {
    let between_cells = Regex::new(r#" *\| *|"?,"?|  +"#).unwrap();
    for (name, _) in RESULTS
        .into_iter()
        .filter(|(name, _)| !["monitor.txt", "burrow.txt"].contains(name))
    {
        let text = sample(name);
        for separator in [",", ";", "\t", " | "] {
            let line = |line: &str| match line.trim() {
                line if line.starts_with('$') || line.contains(": ") || line.ends_with(':') => {
                    line.to_owned()
                }
                line if line.contains("  ")
                    && line.chars().all(|c| !c.is_uppercase())
                    && !line.contains('|') =>
                {
                    line.split_whitespace().collect::<Vec<_>>().join(separator)
                }
                line => between_cells
                    .replace_all(line.trim_matches('"'), separator)
                    .into_owned(),
            };
            let blank = format!("\n{}\n", separator.repeat(4));
            let variant = text.lines().map(line).collect::<Vec<_>>().join(&blank);
            assert_eq!(crate::read(&variant), crate::read(&text), "{variant}");
        }
    }
}

#[test]
fn a_partition_that_only_a_member_names_is_owned_and_unknown() {
    let ran = triage(sample("member-row-missing.txt"), "");
    let row = ran.at("/steps/describe/partitions/1");
    assert_eq!(
        [&row["partition"], &row["lag"], &row["member"]],
        [&json!(1), &Value::Null, &json!("k-2-bbbb")]
    );
    assert!(!ran.stdout.contains("idle_members"), "{}", ran.stdout);

    let counts_only = Regex::new(r"(?m) +(ASSIGNMENT|firing\(.\))$").unwrap();
    let ran = triage(
        &*counts_only.replace_all(&sample("member-row-missing.txt"), ""),
        "",
    );
    assert_eq!(
        results(ran.says("counts more partitions for `k-2-bbbb`")),
        ["kiln-logs inconclusive 0"]
    );
    assert!(!ran.stdout.contains("idle_members"), "{}", ran.stdout);
}

#[test]
fn what_is_special_in_a_sample_reaches_the_result() {
    let at = |name, pointers: &[&str]| {
        let ran = triage(sample(name), "");
        pointers
            .iter()
            .map(|pointer| ran.at(&format!("/steps/{pointer}")))
            .collect::<Value>()
    };
    assert_eq!(
        at(
            "kaf.txt",
            &["describe/state", "describe/partitions/0/topic"]
        ),
        json!(["Stable", "faults"])
    );
    assert_eq!(
        at(
            "lag-only.txt",
            &["describe/kind", "describe/partitions/0/log_end"]
        ),
        json!(["share", null])
    );
    assert_eq!(
        at(
            "streams-group.txt",
            &["describe/kind", "describe/partitions/0/committed"]
        ),
        json!(["streams", null])
    );
    for name in ["monitor.txt", "burrow.txt"] {
        assert_eq!(
            at(
                name,
                &[
                    "describe/unknown_partitions",
                    "describe/partitions/0/log_end"
                ]
            ),
            json!([1, 600])
        );
    }
    let offsets = [
        "describe/partitions/0/committed",
        "describe/partitions/0/log_end",
    ];
    assert_eq!(at("unknown-column.csv", &offsets), json!([7100, 9100]));
    assert_eq!(
        at(
            "time-column.csv",
            &["classify/rate_in", "classify/rate_out"]
        ),
        json!([100.0, 20.0])
    );
    triage(sample("beyond-end.txt"), "")
        .says("`tolls:0` is committed at 90000, and its log ends at 0: 90,000 beyond");
}

#[test]
fn a_commit_a_little_beyond_the_end_is_no_finding_but_is_mentioned() {
    let ran = triage(
        sample("beyond-end.txt")
            .replace("90000           0 ", "90004 90000")
            .replace("-90000", "-4"),
        "",
    );
    assert_eq!(
        results(ran.says("Whether `tolls:0` is committed beyond its end")),
        ["toll-gate no_consumers 5000"]
    );
}

#[test]
fn rows_that_only_an_unknown_column_tells_apart_are_not_healthy() {
    let rows = "Group,Topic,Partition,Offset,End offset,Consumer \
                ID\neast,g,t,0,5,5005,m\nwest,g,t,0,9000,9000,m";
    assert_eq!(
        results(triage(format!("Hall,{rows}"), "").says("head that column `Cluster`")),
        ["g inconclusive 0"]
    );
    assert_eq!(
        results(&triage(format!("Site,{rows}"), "")),
        ["g on east inconclusive 5000", "g on west healthy 0"]
    );
}

#[test]
fn a_group_is_picked_on_each_of_its_clusters() {
    assert_eq!(
        results(&triage(sample("two-clusters.txt"), "--group ledger-sync")),
        RESULTS[0].1
    );
}

#[test]
fn a_lag_without_offsets_is_kept_in_the_journal() {
    let desk = Desk::new();
    desk.write("paste", sample("streams-group.txt"));
    let run = desk.json("triage --paste paste").exits(0).run();
    desk.line(&format!("report {run} --format markdown"))
        .exits(0)
        .says("| `fares:0` | 700 | unknown |");
}

#[test]
fn a_long_paste_is_whole_in_the_json_the_journal_and_a_runbook() {
    let rows: String = (0..2500)
        .map(|number| format!("g t {number} 0 500 500 m /192.0.2.1 c\n"))
        .collect();
    let desk = Desk::new();
    desk.write(
        "paste",
        format!(
            "GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG CONSUMER-ID HOST \
             CLIENT-ID\n{rows}"
        ),
    );
    let ran = desk.json("triage --paste paste");
    let lists = [
        "describe/partitions",
        "describe/members/0/assignment",
        "classify/findings/0/partitions",
    ];
    assert_eq!(
        lists.map(|list| ran.at(&format!("/steps/{list}")).as_array().unwrap().len()),
        [2500; 3]
    );
    let journal = std::fs::read_to_string(ran.text("/journal")).unwrap();
    let outputs = journal
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["event"].to_string());
    assert_eq!(
        outputs
            .filter(|event| event.contains(&ran.at("/steps/describe").to_string()))
            .count(),
        1
    );

    let steps = "steps:\n- paste: { files: [paste] }\n- classify:\n- assert:\n    message: cut\n    that: \
         >-\n      steps.paste.partitions | length == 2500 and steps.paste.partitions[2499].lag \
         == 500\n      and steps.classify.findings[0].kind == 'inconclusive'\n";
    desk.write("own.yaml", format!("version: 1\nname: own\n{steps}"));
    desk.line("run own.yaml").exits(0);
}
