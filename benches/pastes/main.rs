//! The peak memory of `triage --paste` on 100,000 rows, in each layout. See docs/performance.md.
//!
//! `cargo bench --bench pastes`. It needs no broker.

#[path = "../../tests/support/cli.rs"]
mod cli;
mod layouts;
#[allow(dead_code, reason = "the other benchmark uses the rest")]
#[path = "../scale/measure.rs"]
mod measure;

use std::process::ExitCode;

use cli::Desk;
use layouts::{LAG, LAYOUTS};
use serde_json::Value;

const MAX_MEGABYTES: f64 = 150.0;

fn main() -> ExitCode {
    println!(
        "| 100,000 rows | File | As Markdown | As JSON | Under {MAX_MEGABYTES} MB \
         |\n|---|--:|---|---|---|"
    );
    let wanted: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    let mut all_met = true;
    for (name, latest_rows, write) in LAYOUTS {
        if !wanted.iter().all(|word| name.contains(word)) {
            continue;
        }
        let desk = Desk::new();
        let text = write();
        let file = desk.write("paste.txt", &text).display().to_string();
        let run = |format| {
            measure::timed(
                &desk.command(&["triage", "--paste", &file, "--format", format]),
                0,
            )
        };
        let markdown = run("markdown").and_then(|ran| ran.showing("| Partition |"));
        let json = run("json").and_then(|ran| {
            if total_lag(&ran.stdout) == Some(latest_rows as i64 * LAG) {
                Ok(ran.cost)
            } else {
                Err("wrong answer".into())
            }
        });
        let is_met = [&markdown, &json]
            .iter()
            .all(|cost| cost.as_ref().is_ok_and(|it| it.megabytes < MAX_MEGABYTES));
        let [markdown, json] =
            [markdown, json].map(|cost| cost.map_or_else(|why| why, |cost| cost.to_string()));
        let result = if is_met { "met" } else { "**missed**" };
        println!(
            "| {name} | {:.0} MB | {markdown} | {json} | {result} |",
            text.len() as f64 / 1e6
        );
        all_met &= is_met;
    }
    if all_met {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn total_lag(json: &str) -> Option<i64> {
    #[derive(serde::Deserialize)]
    struct Run {
        groups: Vec<Value>,
    }
    serde_json::from_str::<Run>(json)
        .ok()?
        .groups
        .iter()
        .map(|group| group["total_lag"].as_i64())
        .sum()
}
