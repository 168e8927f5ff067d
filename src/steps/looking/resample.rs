use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::sampler::{Schedule, follow, optional_duration, positive};
use super::{GROUP, seen_groups};
use crate::diagnosis::{Thresholds, is_decided, may_only_commit_seldom};
use crate::model::evidence::Evidence;
use crate::model::time::{between, roughly};
use crate::model::words::counted;
use crate::runbook::spec::{Argument, Output, Role, StepSpec, Type};
use crate::steps::{Arguments, Context, Halt, StepKind};

const SAMPLES: i64 = 4;
const EVERY: Duration = Duration::from_secs(5);
const MOST_SAMPLES: i64 = 10_000;
const SAMPLES_IN_A_WINDOW: u32 = 40;
const CLOSEST_IN_A_WINDOW: Duration = Duration::from_secs(1);

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "resample",
        about: "Reads the group again and again, which shows what moves and how fast. Between samples it notes the \
                members that come and go.",
        role: Role::ReadsGroup,
        arguments: &[
            GROUP,
            Argument::optional("samples", Type::Integer, "How many more to take, up to 10,000. Without `window`, 4."),
            Argument::optional(
                "every",
                Type::Duration,
                "The time before each. By default 5s, or 1s in a short `window`.",
            ),
            Argument::optional(
                "window",
                Type::Duration,
                "Sample for at most this long, and only while the evidence does not decide by the default thresholds.",
            ),
            Argument::optional(
                "overtime",
                Type::Duration,
                "Go on this much past `window` for a group that looks stalled, and may only commit seldom.",
            ),
        ],
        one_of: &[],
        outputs: &[Output::number("samples", "How many it took."), Output::number("seconds", "How long that took.")],
    },
    run,
};

#[derive(Deserialize)]
struct Args {
    group: Option<String>,
    samples: Option<i64>,
    #[serde(default, deserialize_with = "optional_duration")]
    every: Option<Duration>,
    #[serde(default, deserialize_with = "optional_duration")]
    window: Option<Duration>,
    #[serde(default, deserialize_with = "optional_duration")]
    overtime: Option<Duration>,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let Args { group, samples, every, window, overtime } = arguments.parse()?;
    let samples = samples.or(window.is_none().then_some(SAMPLES));
    if samples.is_some_and(|samples| !(1..=MOST_SAMPLES).contains(&samples)) {
        return Err(Halt::BadInput("`samples` must be from 1 to 10,000".into()));
    }
    let usual = window.map_or(EVERY, |window| (window / SAMPLES_IN_A_WINDOW).max(CLOSEST_IN_A_WINDOW));
    let every = positive("every", every.unwrap_or(usual))?;
    let longest = window.map(|window| window.saturating_add(overtime.unwrap_or_default()));
    let schedule = Schedule { every, samples: samples.map(|samples| samples as usize), window: longest };

    let mut open = seen_groups(cx, group)?;
    let (start, thresholds) = (cx.now(), Thresholds::default());
    let taken = follow(cx, &schedule, |cx, taken| {
        match window.zip(longest) {
            Some((window, longest)) => {
                let spent = between(start, cx.now());
                let is_open = |evidence: &Evidence| match spent < window {
                    true => !is_decided(evidence, &thresholds),
                    false => may_only_commit_seldom(evidence, &thresholds),
                };
                open.retain(|group| cx.evidence(group).is_some_and(is_open));
                let left = roughly(if spent < window { window } else { longest }.saturating_sub(spent));
                cx.progress(&format!("Sampling {} for up to {left} more", counted(open.len(), "undecided group")));
            }
            None => cx.progress(&format!("Sampling: {taken} of {}", samples.unwrap_or(SAMPLES))),
        }
        Ok(open.clone())
    })?;
    Ok(json!({ "samples": taken, "seconds": between(start, cx.now()).as_secs_f64() }))
}
