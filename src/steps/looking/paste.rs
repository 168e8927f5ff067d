use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::describe;
use super::sampler::{optional_duration, positive};
use crate::cluster::paste::{self, LARGEST_PASTE, PastedGroup};
use crate::host::text;
use crate::journal::Event;
use crate::model::cluster::Source;
use crate::model::evidence::{Description, Observation};
use crate::model::exhibit::Exhibit;
use crate::model::time::{before, between};
use crate::runbook::spec::{Argument, Output, Role, StepSpec, Type};
use crate::steps::{Arguments, Context, Halt, StepKind, bulky, output};

/// For the output of a tool that does not print the group.
const UNNAMED: &str = "(unnamed group)";

const OUTPUTS: [Output; 9] = {
    let [a, b, c, d, e, f, g, h] = describe::OUTPUTS;
    [a, b, c, d, e, f, g, h, Output::texts("groups", "The names of all the groups read; the rest is about the first.")]
};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "paste",
        about: "Takes samples from the output of `kafka-consumer-groups.sh`, other tools and monitors, in place \
                of a cluster. A runbook that starts with it can neither read nor change a cluster.",
        role: Role::Describes,
        arguments: &[
            Argument::required("files", Type::List(&Type::String), "The pastes, oldest first."),
            Argument::optional("group", Type::String, "Only this group. By default, each group in them."),
            Argument::optional("apart", Type::Duration, "The time from one paste to the next, which gives rates."),
        ],
        one_of: &[],
        outputs: &OUTPUTS,
    },
    run,
};

#[derive(Deserialize)]
struct Args {
    files: Vec<String>,
    group: Option<String>,
    #[serde(default, deserialize_with = "optional_duration")]
    apart: Option<Duration>,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let Args { files, group, apart } = arguments.parse()?;
    if cx.state().start.source != Source::Paste {
        return Err(Halt::BadInput(
            "a paste cannot be mixed with a cluster; make `paste` the first step, or use `lagbook triage --paste FILE`"
                .into(),
        ));
    }
    let apart = apart.map(|apart| positive("apart", apart)).transpose()?;
    let texts: Result<Vec<_>, _> = files.iter().map(|file| text::read_lossy(&cx.path(file), LARGEST_PASTE)).collect();
    let texts = texts.map_err(Halt::BadInput)?;
    let pasted = paste::parse(&texts.iter().map(String::as_str).collect::<Vec<_>>()).map_err(Halt::BadInput)?;
    drop(texts);
    // A command that failed may have printed only part of a table. That another group is missing is no such failure.
    let failure = pasted.problems.iter().find(|problem| !problem.ends_with("does not exist.")).cloned();
    let (pasted, problems) = match group {
        Some(group) => (pasted.pick(&group).map_err(Halt::BadInput)?, Vec::new()),
        None => (pasted.groups, pasted.problems),
    };

    let now = cx.now();
    let mut names = Vec::new();
    let is_resumed = cx.state().timeline.iter().any(|(_, event)| matches!(event, Event::Resumed(_)));
    for PastedGroup { name, cluster, mut samples } in pasted {
        let mut name = name.unwrap_or_else(|| UNNAMED.into());
        name.extend(cluster.map(|cluster| format!(" on {cluster}")));
        let latest = samples.last().and_then(|sample| sample.at);
        for (later, sample) in samples.iter_mut().rev().enumerate() {
            let own = || sample.at.zip(latest).map(|(at, latest)| between(at, latest));
            sample.at = apart.map(|apart| apart.saturating_mul(later as u32)).or_else(own).map(|ago| before(now, ago));
            sample.gaps.extend(failure.iter().map(|failure| format!("{failure} Rows may be missing.")));
        }
        // After an interruption, what was already taken is not taken twice.
        let taken = cx.evidence(&name).map_or(0, |evidence| evidence.samples.len());
        for sample in samples.into_iter().skip(if is_resumed { taken } else { 0 }) {
            cx.observe(&name, Observation::Sample(sample))?;
        }
        names.push(name);
    }
    if let Some(first) = problems.first() {
        let (title, headline) = ("Errors in the paste".into(), Some(first.clone()));
        cx.exhibit(Exhibit { title, headline, sentences: problems, ..Exhibit::default() })?;
    }
    let first = names.first().and_then(|name| Some(Description::of(name, cx.evidence(name)?.latest()?)));
    let mut output = match first {
        Some(first) => {
            let count = first.partitions.len();
            let (members, partitions) = (bulky(first.members, count)?, bulky(&first.partitions, count)?);
            let mut output = output(Description { members: None, partitions: Vec::new(), ..first })?;
            (output["members"], output["partitions"]) = (members, partitions);
            output
        }
        None => Value::Null,
    };
    output["groups"] = names.into();
    Ok(output)
}
