//! Compares the answers with what was staged, as Markdown.

use std::collections::BTreeMap;
use std::process::Output;
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde_json::Value;

use crate::cases::{Case, KINDS, Kind};

const QUICK: Duration = Duration::from_secs(2);
/// The longest commit interval that the default window is meant to be enough for.
const SHORT_INTERVAL: u64 = 5;

pub struct Outcome {
    pub case: Case,
    pub began: Option<DateTime<Utc>>,
    pub with_history: Answer,
    pub denied: Answer,
}

pub struct Answer {
    verdict: String,
    began: Option<DateTime<Utc>>,
    names_window: bool,
    advises_moving_offsets: bool,
    took: Duration,
}

impl Answer {
    pub fn of(output: &Output, took: Duration) -> Self {
        let run: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let diagnosis = &run["steps"]["classify"];
        let findings = diagnosis["findings"].as_array().into_iter().flatten();
        let advice: String = findings
            .filter_map(|finding| finding["advice"].as_str())
            .collect();
        Self {
            verdict: diagnosis["verdict"].as_str().unwrap_or("failed").into(),
            began: diagnosis["began"]
                .as_str()
                .and_then(|time| time.parse().ok()),
            names_window: advice.contains("--window"),
            advises_moving_offsets: advice.contains("a reset") || advice.contains("skip"),
            took,
        }
    }
}

impl Outcome {
    /// In seconds; positive when the answer is late.
    fn start_error(&self) -> Option<f64> {
        Some((self.with_history.began? - self.began?).as_seconds_f64())
    }

    fn start_is_close(&self) -> bool {
        self.start_error()
            .is_some_and(|error| error.abs() <= 2.0 * self.case.commit_interval as f64)
    }

    fn is_short(&self) -> bool {
        self.case.commit_interval <= SHORT_INTERVAL
    }
}

pub fn report(seed: u64, all: &[Outcome]) -> String {
    let mut text = format!("Seed {seed}, {} cases.\n\n", all.len());
    text += "| Staged | With history | Denied, commits every 1 to 5 s | Denied, every 10 or 30 s \
             |\n|---|---|---|---|\n";
    for (kind, truth, _) in KINDS {
        let of_kind = || all.iter().filter(|outcome| outcome.case.kind == kind);
        let with_history = tally(truth, of_kind().map(|outcome| &outcome.with_history));
        let denied = |short| {
            tally(
                truth,
                of_kind()
                    .filter(|outcome| outcome.is_short() == short)
                    .map(|outcome| &outcome.denied),
            )
        };
        text += &format!(
            "| {} | {with_history} | {} | {} |\n",
            label(kind, truth),
            denied(true),
            denied(false)
        );
    }

    text += "\n| Measure | Cases |\n|---|---|\n";
    let mut measure =
        |name: &str, among: &dyn Fn(&Outcome) -> bool, holds: &dyn Fn(&Outcome) -> bool| {
            let among: Vec<_> = all.iter().filter(|outcome| among(outcome)).collect();
            text += &format!(
                "| {name} | {} of {} |\n",
                among.iter().filter(|outcome| holds(outcome)).count(),
                among.len()
            );
        };
    let is_healthy = |o: &Outcome| o.case.truth == "healthy";
    let either =
        |o: &Outcome, holds: fn(&Answer) -> bool| holds(&o.with_history) || holds(&o.denied);
    measure("Right verdict, with history", &|_| true, &|o| {
        o.with_history.verdict == o.case.truth
    });
    measure("Answered within 2 s, with history", &|_| true, &|o| {
        o.with_history.took <= QUICK
    });
    measure(
        "`began` within two commit intervals",
        &|o| o.began.is_some(),
        &Outcome::start_is_close,
    );
    measure(
        "Right verdict, denied, 1 to 5 s",
        &Outcome::is_short,
        &|o| o.denied.verdict == o.case.truth,
    );
    measure(
        "Right verdict or the window needed, denied, 10 or 30 s",
        &|o| !o.is_short(),
        &|o| {
            o.denied.verdict == o.case.truth
                || o.denied.verdict == "inconclusive" && o.denied.names_window
        },
    );
    measure(
        "Incidents called healthy, either way",
        &|o| !is_healthy(o),
        &|o| either(o, |answer| answer.verdict == "healthy"),
    );
    measure(
        "Healthy groups advised to move offsets, either way",
        &is_healthy,
        &|o| either(o, |answer| answer.advises_moving_offsets),
    );

    let mut times: Vec<_> = all
        .iter()
        .map(|outcome| outcome.with_history.took)
        .collect();
    times.sort();
    text += &format!(
        "\nWith history: median {:.2?}, slowest {:.2?}.\n\n",
        times[times.len() / 2],
        times[times.len() - 1]
    );
    text + &all.iter().filter_map(miss).collect::<String>()
}

fn label(kind: Kind, truth: &str) -> String {
    let look_alike = match kind {
        Kind::Steady => ": steady",
        Kind::Bursty => ": bursty input",
        Kind::Skewed => ": skew that keeps up",
        Kind::Markers => ": marker lag",
        Kind::QuietPartition => ": a quiet partition",
        Kind::Assign => ": `assign()`",
        _ => "",
    };
    format!("`{truth}`{look_alike}")
}

/// "3 right, 1 `inconclusive`".
fn tally<'a>(truth: &str, answers: impl Iterator<Item = &'a Answer>) -> String {
    let mut counts = BTreeMap::new();
    for answer in answers {
        *counts
            .entry((answer.verdict != truth).then_some(&answer.verdict))
            .or_insert(0) += 1;
    }
    let cell = |(verdict, count): (Option<&String>, i32)| match verdict {
        Some(verdict) => format!("{count} `{verdict}`"),
        None => format!("{count} right"),
    };
    counts.into_iter().map(cell).collect::<Vec<_>>().join(", ")
}

fn miss(outcome: &Outcome) -> Option<String> {
    let Outcome {
        case,
        with_history,
        denied,
        ..
    } = outcome;
    let is_right = with_history.verdict == case.truth && denied.verdict == case.truth;
    let is_late = with_history.took > QUICK || outcome.began.is_some() && !outcome.start_is_close();
    (!is_right || is_late).then(|| {
        let (history, took, error) = (
            &with_history.verdict,
            with_history.took,
            outcome.start_error(),
        );
        let error = error
            .map(|error| format!(", start off by {error:.1} s"))
            .unwrap_or_default();
        let Case {
            name,
            kind,
            partitions,
            members,
            commit_interval,
            ..
        } = case;
        let shape = format!(
            "{partitions} partitions, {members} members, commits every {commit_interval} s"
        );
        format!(
            "- {name}, {kind:?}: {history} in {took:.1?}{error}; denied: {}; {shape}\n",
            denied.verdict
        )
    })
}
