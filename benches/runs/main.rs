//! What a search costs among 1,000 and 100,000 stored runs. See docs/performance.md.
//!
//! `cargo bench --bench runs`. It needs no broker.

#[path = "../../tests/support/cli.rs"]
mod cli;
#[allow(dead_code, reason = "the scale benchmark uses the rest")]
#[path = "../scale/measure.rs"]
mod measure;

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use cli::Desk;
use measure::{Measured, side_by_side, timed};

const RESET: &str = "reset --rehearse stopped-group --group billing --all-topics --shift-by -1";
const MAX_TIME: Duration = Duration::from_secs(1);
/// Below any file system's limit on the links to one file.
const LINKS_PER_FILE: usize = 10_000;

fn main() -> ExitCode {
    let desk = Desk::new();
    let runs = desk.state_dir().join("runs");
    let dry_run = runs.join(desk.json(RESET).exits(0).run());
    let applied = desk
        .approve(&desk.json(&format!("{RESET} --execute")))
        .exits(0)
        .run();
    let waiting = desk.json(&format!("{RESET} --execute")).exits(3).run();
    let searches = [
        ("runs --since 1h", 0, &waiting),
        ("runs --waiting", 0, &waiting),
        ("undo last", 3, &applied),
    ];

    println!(
        "| Stored runs | `runs --since 1h` | `runs --waiting` | `undo last` |\n|--:|---|---|---|"
    );
    let mut all_met = true;
    for copies in [0..1_000, 1_000..100_000] {
        add_old_runs(&runs, &dry_run.join("journal.jsonl"), copies.clone());
        // Runs that lagbook did not make itself are read once, and are then in the index.
        desk.line("runs --waiting").exits(0);
        let costs: [Measured; 3] = side_by_side(searches.map(|(line, exit, expected)| {
            let desk = &desk;
            Box::new(move || {
                timed(&desk.command(&line.split(' ').collect::<Vec<_>>()), exit)?.showing(expected)
            }) as _
        }));
        all_met &= costs
            .iter()
            .all(|cost| cost.as_ref().is_ok_and(|cost| cost.time < MAX_TIME));
        let cells = costs.map(|cost| cost.map_or_else(|why| why, |cost| cost.to_string()));
        println!("| {} | {} |", copies.end, cells.join(" | "));
    }
    if all_met {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

/// One a minute from 2020 on, each with the same journal.
fn add_old_runs(runs: &Path, journal: &Path, numbers: Range<usize>) {
    let mut linked = None;
    for number in numbers {
        let started =
            chrono::DateTime::from_timestamp(1_577_836_800 + 60 * number as i64, 0).unwrap();
        let folder = runs.join(format!("{}-0000", started.format("%Y%m%d-%H%M%S")));
        fs::create_dir(&folder).unwrap();
        let copy = folder.join("journal.jsonl");
        match linked.as_ref().filter(|_| number % LINKS_PER_FILE != 0) {
            Some(original) => fs::hard_link(original, copy).unwrap(),
            None => _ = fs::copy(journal, linked.insert(copy)).unwrap(),
        }
    }
}
