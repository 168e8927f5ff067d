//! The results, as Markdown tables that say whether each target holds.

use crate::measure::{Cost, Measured};

/// Ten times the work may cost this many times as much.
const MAX_GROWTH: f64 = 12.0;

pub enum Speed {
    TimesKafkasTool(f64),
    FasterThanKcl,
    /// At most this many times as slow as lagbook's other measurement.
    WithinTimes(f64, Measured),
    WithinSeconds(f64),
}

/// What went through the proxy.
#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub requests: usize,
    pub round_trips: usize,
}

pub enum Limit {
    RequestsUnder(usize),
    RoundTrips(usize),
}

#[derive(Default)]
pub struct Tables {
    comparisons: Vec<String>,
    growths: Vec<String>,
    distances: Vec<String>,
    pub remarks: Vec<String>,
}

impl Tables {
    /// `sides` are lagbook, Kafka's tool, kcl and kafkactl, as far as they can do the work.
    pub fn compare(
        &mut self,
        work: &str,
        sides: &[Measured],
        speed: Speed,
        megabytes: Option<f64>,
    ) {
        let ours = sides[0].as_ref().ok();
        let seconds = ours.map_or(f64::INFINITY, |ours| ours.time.as_secs_f64());
        let lead = |side: usize| Some(sides.get(side)?.as_ref().ok()?.time.as_secs_f64() / seconds);
        let (mut target, is_quick, found) = match (speed, lead(1), lead(2)) {
            (Speed::TimesKafkasTool(times), Some(lead), _) => (
                format!("{times}× Kafka's tool"),
                lead >= times,
                format!(", {lead:.1}×"),
            ),
            (Speed::TimesKafkasTool(_), None, _) => ("works".into(), ours.is_some(), String::new()),
            (Speed::FasterThanKcl, _, Some(lead)) => (
                "faster than kcl".into(),
                lead > 1.0,
                format!(", {lead:.2}×"),
            ),
            (Speed::FasterThanKcl, _, None) => (
                "faster than kcl".into(),
                false,
                ", as kcl gave no time".into(),
            ),
            (Speed::WithinTimes(times, other), ..) => {
                let ratio = other.map_or(f64::NAN, |other| seconds / other.time.as_secs_f64());
                (
                    format!("{times}× the time of `--window 0s`"),
                    ratio <= times,
                    format!(", {ratio:.1}×"),
                )
            }
            (Speed::WithinSeconds(most), ..) => {
                (format!("{most} s"), seconds <= most, String::new())
            }
        };
        target.extend(megabytes.map(|most| format!(", {most} MB")));
        let is_small = ours.is_some_and(|ours| megabytes.is_none_or(|most| ours.megabytes <= most));
        let cells = (0..4)
            .map(|side| sides.get(side).map(cell).unwrap_or_default())
            .collect::<Vec<_>>()
            .join(" | ");
        push(
            &mut self.comparisons,
            format!(
                "| {work} | {cells} | {target} | {}{found} |",
                met(is_quick && is_small)
            ),
        );
    }

    pub fn grow(&mut self, work: &str, few: &Measured, many: &Measured) {
        let ratios = |(few, many): (&Cost, &Cost)| {
            (
                many.time.div_duration_f64(few.time),
                many.megabytes / few.megabytes,
            )
        };
        let (time, memory) = few
            .as_ref()
            .ok()
            .zip(many.as_ref().ok())
            .map_or((f64::NAN, f64::NAN), ratios);
        let met = met(time <= MAX_GROWTH && memory <= MAX_GROWTH);
        push(
            &mut self.growths,
            format!(
                "| {work} | {} | {} | {met}, {time:.1}× and {memory:.1}× |",
                cell(few),
                cell(many)
            ),
        );
    }

    pub fn distance(
        &mut self,
        work: &str,
        measured: &Measured,
        traffic: Traffic,
        limit: Option<Limit>,
    ) {
        let Traffic {
            requests,
            round_trips,
        } = traffic;
        let verdict =
            |target: String, holds: bool| format!("{target}: {}", met(holds && measured.is_ok()));
        let verdict = limit.map_or(String::new(), |limit| match limit {
            Limit::RequestsUnder(limit) => {
                verdict(format!("under {limit} requests"), requests < limit)
            }
            Limit::RoundTrips(most) => verdict(format!("{most} round trips"), round_trips <= most),
        });
        push(
            &mut self.distances,
            format!(
                "| {work} | {} | {requests} | {round_trips} | {verdict} |",
                cell(measured)
            ),
        );
    }

    pub fn markdown(&self) -> String {
        let table = |columns: &[&str], rows: &[String]| {
            format!(
                "| {} |\n|{}\n{}\n",
                columns.join(" | "),
                "---|".repeat(columns.len()),
                rows.join("\n")
            )
        };
        [
            table(
                &[
                    "Work",
                    "lagbook",
                    "Kafka's tool",
                    "kcl",
                    "kafkactl",
                    "Target",
                    "Result",
                ],
                &self.comparisons,
            ),
            table(
                &[
                    "Ten times the",
                    "Before",
                    "After",
                    "Time and memory, at most 12×",
                ],
                &self.growths,
            ),
            table(
                &[
                    "With 100 ms added to each round trip",
                    "lagbook",
                    "Requests",
                    "Round trips in a row",
                    "Target",
                ],
                &self.distances,
            ),
            self.remarks.join("\n"),
        ]
        .join("\n")
    }
}

fn push(rows: &mut Vec<String>, row: String) {
    eprintln!("{row}");
    rows.push(row);
}

fn cell(measured: &Measured) -> String {
    measured.as_ref().map_or_else(Clone::clone, Cost::to_string)
}

fn met(holds: bool) -> &'static str {
    if holds { "met" } else { "**missed**" }
}
