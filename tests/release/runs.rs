//! The runs in the release's state folder.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::cli::Desk;
use crate::{assert_gives, copy, covers, desk, following, frozen, read};

#[derive(Deserialize)]
struct Sample {
    name: String,
    run: String,
    /// The exit code of `verify`.
    verify: i32,
    /// Part of the JSON of `report`.
    report: Value,
    then: Vec<Command>,
}

#[derive(Deserialize)]
struct Command {
    command: String,
    exit: i32,
    json: Value,
}

impl Sample {
    fn events(&self) -> Vec<Value> {
        let journal = read(&format!("state/runs/{}/journal.jsonl", self.run));
        journal
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()["event"].take())
            .collect()
    }
}

fn samples() -> Vec<Sample> {
    serde_json::from_str(&read("samples.json")).unwrap()
}

fn restored() -> Desk {
    let desk = desk();
    copy(&frozen("state"), &desk.state_dir());
    desk
}

#[test]
fn every_run_verifies_and_renders_in_each_format() {
    let desk = restored();
    for Sample {
        name,
        run,
        verify,
        report,
        ..
    } in samples()
    {
        assert_gives(
            &desk.json(&format!("verify {run}")),
            verify,
            &json!({ "intact": true }),
            &name,
        );
        assert_gives(&desk.json(&format!("report {run}")), 0, &report, &name);
        for format in ["text", "markdown", "html"] {
            desk.line(&format!("report {run} --format {format}"))
                .exits(0)
                .says(&run);
        }
    }
}

#[test]
fn every_finished_step_keeps_its_output() {
    let desk = restored();
    for sample in samples() {
        let report = desk.json(&format!("report {}", sample.run));
        for finished in sample
            .events()
            .iter()
            .filter_map(|event| event.get("step_finished"))
        {
            let step = finished["step"].as_str().unwrap();
            let output = report.at(&format!(
                "/steps/{}",
                step.replace(['.', '['], "/").replace(']', "")
            ));
            assert!(
                covers(&output, &finished["output"]),
                "{}: {step} is now {output}",
                sample.name
            );
        }
    }
}

#[test]
fn every_run_resumes_and_undoes_as_it_did_in_the_release() {
    for sample in samples().iter().filter(|sample| !sample.then.is_empty()) {
        let desk = restored();
        let mut last = desk.json(&format!("report {}", sample.run));
        for Command {
            command,
            exit,
            json,
        } in &sample.then
        {
            last = desk.json(&following(
                &last.json(),
                &command.replace("$SAMPLE", &sample.run),
            ));
            assert_gives(&last, *exit, json, &format!("{}: {command}", sample.name));
        }
        desk.line(&format!("verify {}", sample.run)).exits(0);
    }
}

#[test]
fn the_claim_of_an_unsettled_writer_holds_until_that_run_is_settled() {
    let id = |name: &str| {
        samples()
            .into_iter()
            .find(|sample| sample.name == name)
            .unwrap()
            .run
    };
    let (undone, writer, desk) = (
        id("first-commit-claimed"),
        id("removal-cut-off"),
        restored(),
    );
    desk.line(&format!("undo {undone}")).exits(4).says(&writer);
    desk.line(&format!("resume {writer}")).exits(0);
    desk.line(&format!("undo {undone}")).exits(0);
}

#[test]
fn every_run_is_listed_and_can_be_exported() {
    let (desk, samples) = (restored(), samples());
    let listed = |flags: &str| -> BTreeSet<String> {
        let runs = desk.json(&format!("runs {flags}")).exits(0).at("/runs");
        runs.as_array()
            .unwrap()
            .iter()
            .map(|row| row["run"].as_str().unwrap().to_owned())
            .collect()
    };
    let ids = |keep: fn(&Sample) -> bool| -> BTreeSet<String> {
        samples
            .iter()
            .filter(|sample| keep(sample))
            .map(|sample| sample.run.clone())
            .collect()
    };
    assert_eq!(listed(""), ids(|_| true));
    assert_eq!(
        listed("--waiting"),
        ids(|sample| sample.report["status"] == "waiting")
    );
    assert_eq!(
        listed("--change unknown"),
        ids(|sample| sample.report["change"] == "unknown")
    );

    desk.line(&format!(
        "export {} -o all.tar.gz",
        Vec::from_iter(ids(|_| true)).join(" ")
    ))
    .exits(0);
    assert_eq!(
        desk.json("verify all.tar.gz")
            .exits(0)
            .at("/runs")
            .as_array()
            .unwrap()
            .len(),
        samples.len()
    );
    desk.line("report all.tar.gz --postmortem")
        .exits(0)
        .says("billing");
}

/// Every variant of the release's stored types, by the place where a journal names it.
const STORED_NAMES: [(&str, &str); 11] = [
    (
        "",
        "abandoned answered approved backed_up cautioned clean_up_failed connected declined \
         diagnosed exhibited focused inverse_begun inverse_read note_added noted observed planned \
         resumed started step_finished step_retried step_skipped step_started stopped undone_by \
         write_begun write_read",
    ),
    ("started.source", "live paste rehearsal"),
    (
        "stopped.cause",
        "bad_input declined failed finished interrupted refused waiting",
    ),
    ("write_read.outcome", "applied diverged unchanged unknown"),
    ("observed.observation", "changes history inspection sample"),
    (
        "observed.observation.changes.change",
        "joined left rebalanced",
    ),
    ("planned.actions", "admin command offsets produce"),
    (
        "planned.actions.admin",
        "add_partitions configure create_topic delete_topic produce reassign",
    ),
    (
        "planned.actions.admin.configure.purpose",
        "retention throttle unthrottle",
    ),
    (
        "planned.actions.admin.configure.changes.resource",
        "broker topic",
    ),
    ("planned.actions.admin.produce.source", "file given"),
];

/// The values at a path of keys, through any lists on the way.
fn values_at<'a>(value: &'a Value, path: &str) -> Vec<&'a Value> {
    let (key, rest) = path.split_once('.').unwrap_or((path, ""));
    match value {
        Value::Array(items) => items
            .iter()
            .flat_map(|item| values_at(item, path))
            .collect(),
        _ if path.is_empty() => vec![value],
        _ => value
            .get(key)
            .map_or(Vec::new(), |inner| values_at(inner, rest)),
    }
}

#[test]
fn the_samples_hold_every_event_and_action_of_the_release() {
    let events = Value::Array(samples().iter().flat_map(Sample::events).collect());
    for (path, names) in STORED_NAMES {
        let variants = values_at(&events, path)
            .into_iter()
            .map(|variant| match variant {
                Value::Object(tagged) => tagged.keys().next().unwrap().as_str(),
                unit => unit.as_str().unwrap(),
            });
        assert_eq!(
            BTreeSet::from_iter(variants),
            BTreeSet::from_iter(names.split(' ')),
            "at `{path}`"
        );
    }
    let moves = values_at(&events, "planned.actions.offsets.moves");
    assert!(
        moves.iter().any(|row| row["from"].is_null()),
        "no first commit"
    );
    assert!(moves.iter().any(|row| row["to"].is_null()), "no removal");
    assert!(
        moves.iter().any(|row| row["from"]["metadata"].is_string()),
        "no metadata"
    );
    assert!(
        values_at(&events, "planned.actions.command.inverse")
            .iter()
            .any(|word| word.is_string())
    );
}
