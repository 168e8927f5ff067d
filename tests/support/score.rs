//! Recorded triages of real applications, and their score. The benchmark writes them, and the
//! tests of the diagnosis judge their evidence again.

#![allow(dead_code)]

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const QUICK_SECONDS: f64 = 3.0;

/// Where the user may get the group's history from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    OffsetsTopic,
    /// With the series of kafka_exporter, which counts members and does not name them.
    Prometheus,
    /// With those of klag-exporter, which names each partition's owner.
    Klag,
    Neither,
}

impl Access {
    pub const ALL: [Self; 4] = [
        Self::OffsetsTopic,
        Self::Prometheus,
        Self::Klag,
        Self::Neither,
    ];
}

/// One triage.
#[derive(Clone, Serialize, Deserialize)]
pub struct Moment {
    pub kind: String,
    pub group: String,
    pub access: Access,
    pub truth: Truth,
    pub seconds: f64,
    pub answer: Answer,
    /// As the journal has them.
    pub observations: Vec<Value>,
}

/// What was staged.
#[derive(Clone, Serialize, Deserialize)]
pub struct Truth {
    pub is_incident: bool,
    pub causes: Vec<String>,
    pub began: Option<DateTime<Utc>>,
    pub commit_gap: f64,
    pub skipped: Vec<Range>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Range {
    pub topic: String,
    pub partition: i32,
    pub from: i64,
    pub until: i64,
}

/// The part of the `classify` step's output that is scored.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    pub verdict: String,
    pub cause: String,
    pub certainty: String,
    pub began: Option<DateTime<Utc>>,
    pub skipped: Vec<Range>,
}

impl Moment {
    fn says_healthy(&self) -> bool {
        self.answer.verdict == "healthy"
    }

    pub fn is_right(&self) -> bool {
        self.truth.causes.contains(&self.answer.cause)
            && self.says_healthy() != self.truth.is_incident
    }

    fn is_certain(&self) -> bool {
        self.answer.certainty == "certain"
    }

    /// In seconds; positive when the answer is late.
    pub fn start_error(&self) -> Option<f64> {
        Some((self.answer.began? - self.truth.began?).as_seconds_f64())
    }

    fn reports_its_skips(&self) -> bool {
        self.truth.skipped.iter().all(|lost| {
            self.answer.skipped.iter().any(|told| {
                (&told.topic, told.partition) == (&lost.topic, lost.partition)
                    && told.from <= lost.from
                    && told.until >= lost.until
            })
        })
    }
}

/// How many moments a measure holds for, of those that it applies to.
#[derive(Clone, Copy, Debug)]
pub struct Share(pub usize, pub usize);

impl Share {
    pub fn percent(self) -> f64 {
        100.0 * self.0 as f64 / self.1.max(1) as f64
    }
}

#[derive(Debug)]
pub struct Score {
    pub right: Share,
    pub right_and_quick: Share,
    /// Plain `healthy` also counts for a deploy or a job, which scrapes can hardly show.
    pub true_and_quick: Share,
    pub certain: Share,
    pub certain_and_wrong: Share,
    pub called_healthy: Share,
    pub certain_alarms: Share,
    pub unreported_skips: Share,
    pub well_dated: Share,
    pub median_seconds: f64,
}

pub fn score(all: &[Moment], access: Access) -> Score {
    let moments = || all.iter().filter(|it| it.access == access);
    let share = |among: fn(&Moment) -> bool, holds: fn(&Moment) -> bool| {
        let among = || moments().filter(|it| among(it));
        Share(among().filter(|it| holds(it)).count(), among().count())
    };
    let mut seconds: Vec<_> = moments().map(|it| it.seconds).collect();
    seconds.sort_by(f64::total_cmp);
    Score {
        right: share(|_| true, Moment::is_right),
        right_and_quick: share(|_| true, |it| it.is_right() && it.seconds <= QUICK_SECONDS),
        true_and_quick: share(
            |_| true,
            |it| {
                let is_plain = !it.truth.is_incident && it.answer.cause == "healthy";
                (it.is_right() || is_plain) && it.seconds <= QUICK_SECONDS
            },
        ),
        certain: share(|_| true, Moment::is_certain),
        certain_and_wrong: share(Moment::is_certain, |it| !it.is_right()),
        called_healthy: share(|it| it.truth.is_incident, Moment::says_healthy),
        certain_alarms: share(
            |it| !it.truth.is_incident,
            |it| it.is_certain() && !it.says_healthy(),
        ),
        unreported_skips: share(
            |it| !it.truth.skipped.is_empty(),
            |it| !it.reports_its_skips(),
        ),
        well_dated: share(
            |it| it.truth.is_incident && it.truth.began.is_some(),
            |it| {
                it.start_error()
                    .is_some_and(|error| error.abs() <= 2.0 * it.truth.commit_gap)
            },
        ),
        median_seconds: seconds.get(seconds.len() / 2).copied().unwrap_or(0.0),
    }
}

/// As Markdown: the measures, and then each kind that was missed, with what it was called.
pub fn report(all: &[Moment]) -> String {
    let scores = Access::ALL.map(|access| score(all, access));
    let mut text =
        "| Measure | Offsets topic | kafka_exporter | klag-exporter | Neither |\n|---|---|---|---|---|\n".to_owned();
    let mut row = |name: &str, pick: fn(&Score) -> Share| {
        let cell = |it: Share| format!("{} of {} ({:.1}%)", it.0, it.1, it.percent());
        let cells = scores.each_ref().map(|score| cell(pick(score)));
        text += &format!("| {name} | {} |\n", cells.join(" | "));
    };
    row("Right cause", |it| it.right);
    row("Right within 3 s", |it| it.right_and_quick);
    row("The same, or just `healthy` for a healthy group", |it| {
        it.true_and_quick
    });
    row("`certain`", |it| it.certain);
    row("`certain` and wrong", |it| it.certain_and_wrong);
    row("Incidents called healthy", |it| it.called_healthy);
    row("Healthy, with a `certain` trouble", |it| it.certain_alarms);
    row("Skipped ranges not reported", |it| it.unreported_skips);
    row("`began` within two commit gaps", |it| it.well_dated);
    let medians = scores.map(|it| format!("{:.2} s", it.median_seconds));
    text += &format!("| Median answer | {} |\n\n", medians.join(" | "));

    let mut misses: BTreeMap<_, BTreeMap<_, usize>> = BTreeMap::new();
    for miss in all.iter().filter(|it| !it.is_right()) {
        let sure = if miss.is_certain() { ", certain" } else { "" };
        let called = format!("`{}`{sure}", miss.answer.cause);
        let of_kind = misses.entry((format!("{:?}", miss.access), &miss.kind));
        *of_kind.or_default().entry(called).or_default() += 1;
    }
    for ((access, kind), called) in misses {
        let called: Vec<_> = called
            .iter()
            .map(|(it, count)| format!("{count} {it}"))
            .collect();
        text += &format!("- {access}, {kind}: {}\n", called.join("; "));
    }
    text
}

pub fn save(path: &Path, moments: &[Moment]) {
    let mut file = zstd::Encoder::new(File::create(path).unwrap(), 19).unwrap();
    for moment in moments {
        writeln!(file, "{}", serde_json::to_string(moment).unwrap()).unwrap();
    }
    file.finish().unwrap();
}

pub fn load(path: &Path) -> Vec<Moment> {
    let file = zstd::Decoder::new(File::open(path).unwrap()).unwrap();
    let lines = BufReader::new(file).lines();
    lines
        .map(|line| serde_json::from_str(&line.unwrap()).unwrap())
        .collect()
}
