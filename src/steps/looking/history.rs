use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::sampler::{positive, take};
use super::{GROUP, seen_groups};
use crate::cluster::sampling;
use crate::diagnosis::began_in;
use crate::model::evidence::Observation;
use crate::model::time::{between, duration_text};
use crate::runbook::spec::{Argument, Output, Role, StepSpec, Type};
use crate::steps::{Arguments, Context, Halt, StepKind};

/// The past leads up to a sample, so one that is older than this is taken anew.
const FRESH: Duration = Duration::from_secs(5);

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "history",
        about: "Rebuilds the group's recent past from the cluster: commits and rebalances from `__consumer_offsets`, \
                and input from record timestamps. What is denied, hidden or compacted becomes a gap, not a failure.",
        role: Role::ReadsGroup,
        arguments: &[GROUP, Argument::with_default("since", Type::Duration, "1h", "How far back to go.")],
        one_of: &[],
        outputs: &[
            Output::text("commits_from", "Every commit since this time was read. Unknown when none could be."),
            Output::texts("gaps", "What could not be seen, a sentence each."),
        ],
    },
    run,
};

#[derive(Deserialize)]
struct Args {
    group: Option<String>,
    #[serde(with = "duration_text")]
    since: Duration,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let Args { group, since } = arguments.parse()?;
    let since = positive("since", since)?;
    let mut groups = seen_groups(cx, group)?;
    let sampled_at = |cx: &Context, group: &str| cx.evidence(group)?.latest()?.at;
    let newest = |cx: &Context| groups.iter().filter_map(|group| sampled_at(cx, group)).max();
    let fresh = newest(cx).filter(|&newest| between(newest, cx.now()) <= FRESH);
    if fresh.is_none() || groups.iter().any(|group| sampled_at(cx, group) != fresh) {
        take(cx, &groups)?;
    }
    let moment = newest(cx);
    groups.retain(|group| sampled_at(cx, group) == moment);

    cx.progress("Reading the recent past from the cluster");
    let reader = cx.reader()?;
    let samples: Vec<_> =
        groups.iter().filter_map(|group| Some((group.as_str(), cx.evidence(group)?.latest()?))).collect();
    let began = |history: &_| began_in(cx.evidence(samples.first()?.0)?, history);
    let histories = sampling::history(reader, &*cx.world.clock, &samples, since, cx.within()?, began);
    let commits_from = histories.iter().map(|history| history.commits_from).collect::<Option<Vec<_>>>();
    let gaps: std::collections::BTreeSet<_> = histories.iter().flat_map(|history| &history.gaps).collect();
    let output = json!({ "commits_from": commits_from.and_then(|times| times.into_iter().max()), "gaps": gaps });
    for (group, history) in groups.iter().zip(histories) {
        cx.observe(group, Observation::History(history))?;
    }
    Ok(output)
}
