use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::GROUP;
use super::sampler::{Schedule, follow, positive, take};
use crate::diagnosis::{Thresholds, classify, is_decided};
use crate::journal::Event;
use crate::model::finding::{Diagnosis, FindingKind, name_of};
use crate::model::time::{duration_text, roughly};
use crate::model::words::{number, rate};
use crate::runbook::spec::{Argument, Output, Role, StepSpec, Type};
use crate::steps::{Arguments, Context, Halt, StepKind};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "watch",
        about: "Follows a recovery, with a line for each sample: lag, trend and time to catch up. It ends when the \
                group is healthy by the default thresholds, or when the time is up, which is no failure.",
        role: Role::ReadsGroup,
        arguments: &[
            GROUP,
            Argument::with_default("every", Type::Duration, "5s", "The time between samples."),
            Argument::with_default("within", Type::Duration, "1h", "The longest to watch."),
        ],
        one_of: &[],
        outputs: &[Output::flag("recovered", "Whether the group was healthy at the end.")],
    },
    run,
};

#[derive(Deserialize)]
struct Args {
    group: Option<String>,
    #[serde(with = "duration_text")]
    every: Duration,
    #[serde(with = "duration_text")]
    within: Duration,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let Args { group, every, within } = arguments.parse()?;
    let schedule = Schedule { every: positive("every", every)?, samples: None, window: Some(within) };
    let (groups, thresholds) = (vec![cx.group(group)?], Thresholds::default());
    let group = &groups[0];
    if cx.evidence(group).is_none() {
        take(cx, &groups)?;
    }
    let mut recovered = false;
    follow(cx, &schedule, |cx, _| {
        let Some(evidence) = cx.evidence(group) else { return Ok(Vec::new()) };
        let diagnosis = classify(evidence, &thresholds);
        recovered = diagnosis.verdict == FindingKind::Healthy && is_decided(evidence, &thresholds);
        let lag = evidence.latest().and_then(|sample| sample.total_lag());
        cx.world.person.tell(&format!("{} {}", cx.now().format("%H:%M:%S"), status(&diagnosis, lag)));
        // Ctrl-C is the usual way out, and its report should tell how things stood then.
        cx.record(Event::Diagnosed { group: group.clone(), diagnosis })?;
        Ok(if recovered { Vec::new() } else { groups.clone() })
    })?;
    Ok(json!({ "recovered": recovered }))
}

fn status(diagnosis: &Diagnosis, lag: Option<i64>) -> String {
    let [rate_in, rate_out] = [diagnosis.rate_in, diagnosis.rate_out].map(|known| known.map_or("unknown".into(), rate));
    let catch_up = diagnosis.outlook.catch_up_seconds.map(|seconds| roughly(Duration::from_secs(seconds)));
    format!(
        "`{}`: lag {}, {}, in {rate_in}, out {rate_out}{}",
        name_of(diagnosis.verdict),
        lag.map_or("unknown".into(), number),
        name_of(diagnosis.trend),
        catch_up.map(|time| format!(", caught up in {time}")).unwrap_or_default(),
    )
}
