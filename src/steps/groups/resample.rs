use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::seen_groups;
use crate::context::{Context, Halt};
use crate::diagnosis::{Thresholds, is_decided, may_only_commit_seldom};
use crate::evidence::sampler::{Schedule, follow};
use crate::model::evidence::Evidence;
use crate::model::time::{OptionalDurationText, between, roughly};
use crate::model::words::counted;
use crate::runbook::spec::{Purpose, Role};
use crate::steps::Step;
use crate::steps::arguments::positive;

const SAMPLES: i64 = 4;
const EVERY: Duration = Duration::from_secs(5);
const MAX_SAMPLES: i64 = 10_000;
const SAMPLES_IN_A_WINDOW: u32 = 40;
const CLOSEST_IN_A_WINDOW: Duration = Duration::from_secs(1);

/// Reads the group again and again, which shows what moves and how fast. Between samples it notes
/// the members that come and go.
#[derive(Deserialize, JsonSchema)]
pub struct Resample {
    /// By default, the group or groups last described.
    #[schemars(extend("purpose" = Purpose::Group))]
    group: Option<String>,
    /// How many more to take, up to 10,000. Without `window`, 4.
    samples: Option<i64>,
    /// The time before each. By default 5s, or 1s in a short `window`.
    #[serde(default, with = "OptionalDurationText")]
    every: Option<Duration>,
    /// Sample for at most this long, and only while the evidence does not decide by the default
    /// thresholds.
    #[serde(default, with = "OptionalDurationText")]
    window: Option<Duration>,
    /// Go on this much past `window` for a group that looks stalled, and may only commit seldom.
    #[serde(default, with = "OptionalDurationText")]
    overtime: Option<Duration>,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// How many it took.
    samples: usize,
    /// How long that took.
    seconds: f64,
}

impl Step for Resample {
    const KIND: &str = "resample";
    const ROLE: Role = Role::ReadsGroup;
    type Output = Output;

    fn run(self, cx: &mut Context) -> Result<Output, Halt> {
        let Self {
            group,
            samples,
            every,
            window,
            overtime,
        } = self;
        let samples = samples.or(window.is_none().then_some(SAMPLES));
        if samples.is_some_and(|samples| !(1..=MAX_SAMPLES).contains(&samples)) {
            return Err(Halt::BadInput("`samples` must be from 1 to 10,000".into()));
        }
        let usual = window.map_or(EVERY, |window| {
            (window / SAMPLES_IN_A_WINDOW).max(CLOSEST_IN_A_WINDOW)
        });
        let every = positive("every", every.unwrap_or(usual))?;
        let longest = window.map(|window| window.saturating_add(overtime.unwrap_or_default()));
        let schedule = Schedule {
            every,
            samples: samples.map(|samples| samples as usize),
            window: longest,
        };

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
                    let left = roughly(
                        if spent < window { window } else { longest }.saturating_sub(spent),
                    );
                    cx.progress(&format!(
                        "Sampling {} for up to {left} more",
                        counted(open.len(), "undecided group")
                    ));
                }
                None => cx.progress(&format!(
                    "Sampling: {taken} of {}",
                    samples.unwrap_or(SAMPLES)
                )),
            }
            Ok(open.clone())
        })?;
        Ok(Output {
            samples: taken,
            seconds: between(start, cx.now()).as_secs_f64(),
        })
    }
}
