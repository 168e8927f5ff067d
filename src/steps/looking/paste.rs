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
use crate::model::time::before;
use crate::runbook::spec::{Argument, Output, Role, StepSpec, Type};
use crate::steps::{Arguments, Context, Halt, StepKind, output};

/// For the output of a tool that does not print the group.
const UNNAMED: &str = "(unnamed group)";

const OUTPUTS: [Output; 9] = {
    let [a, b, c, d, e, f, g, h] = describe::OUTPUTS;
    [a, b, c, d, e, f, g, h, Output::texts("groups", "The names of all the groups read; the rest is about the first.")]
};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "paste",
        about: "Takes samples from the output of `kafka-consumer-groups.sh`, rpk, kcl or kafkactl, in place of a \
                cluster. A run that reads a paste cannot also read or change a cluster.",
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
        return Err(Halt::BadInput("a paste cannot be mixed with a cluster; use `lagbook triage --paste FILE`".into()));
    }
    let apart = apart.map(|apart| positive("apart", apart)).transpose()?;
    let texts: Result<Vec<_>, _> = files
        .iter()
        .map(|file| {
            text::read_lossy(&cx.path(file), LARGEST_PASTE)
                .map(|it| text::with_plain_spaces(&text::with_unix_lines(&it)))
        })
        .collect();
    let texts = texts.map_err(Halt::BadInput)?;
    let pasted = paste::parse(&texts.iter().map(String::as_str).collect::<Vec<_>>()).map_err(Halt::BadInput)?;
    // A command that failed may have printed only part of a table. That another group is missing is no such failure.
    let failure = pasted.problems.iter().find(|problem| !problem.ends_with("does not exist.")).cloned();
    let (pasted, problems) = match group {
        Some(group) => (vec![pasted.pick(&group).map_err(Halt::BadInput)?], Vec::new()),
        None => (pasted.groups, pasted.problems),
    };

    let now = cx.now();
    let mut names = Vec::new();
    for PastedGroup { name, mut samples } in pasted {
        let name = name.unwrap_or_else(|| UNNAMED.into());
        for (later, sample) in samples.iter_mut().rev().enumerate() {
            sample.at = apart.map(|apart| before(now, apart.saturating_mul(later as u32)));
            sample.gaps.extend(failure.iter().map(|failure| format!("{failure} Rows may be missing.")));
        }
        // After an interruption, what was already taken is not taken twice.
        let taken = cx.evidence(&name).map_or(0, |evidence| evidence.samples.len());
        let is_resumed = cx.state().timeline.iter().any(|(_, event)| matches!(event, Event::Resumed(_)));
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
    let mut output = output(first)?;
    output["groups"] = names.into();
    Ok(output)
}
