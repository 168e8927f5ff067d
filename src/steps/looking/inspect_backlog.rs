use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{GROUP, seen_groups};
use crate::cluster::sampling::{self, Wanted};
use crate::diagnosis::{Thresholds, classify};
use crate::model::evidence::{Evidence, Observation};
use crate::model::finding::{FindingKind, Shape};
use crate::runbook::spec::{Argument, Output, Role, StepSpec, Type};
use crate::steps::{Arguments, Context, Halt, StepKind};

pub const KIND: StepKind = StepKind {
    spec: StepSpec {
        kind: "inspect_backlog",
        about: "Reads the timestamp of the oldest unread record on up to 64 partitions, the topics' retention, and the \
                keys of a hot partition's newest 500 records. It joins no group, and keeps no payload.",
        role: Role::ReadsGroup,
        arguments: &[
            GROUP,
            Argument::with_default(
                "show_keys",
                Type::Boolean,
                "false",
                "Put the top keys in the report, not their hashes.",
            ),
        ],
        one_of: &[],
        outputs: &[Output::new("gaps", "What could not be seen, a sentence each.")],
    },
    run,
};

#[derive(Deserialize)]
struct Args {
    group: Option<String>,
    show_keys: bool,
}

fn run(cx: &mut Context, arguments: Arguments) -> Result<Value, Halt> {
    let Args { group, show_keys } = arguments.parse()?;
    let groups = seen_groups(cx, group)?;
    cx.progress("Looking at the oldest unread records");
    let reader = cx.reader()?;
    let is_alone = groups.len() == 1;
    let (groups, wanted): (Vec<_>, Vec<_>) =
        groups.iter().filter_map(|group| Some((group, wanted(cx.evidence(group)?, is_alone)?))).unzip();
    let hashes_keys = !show_keys && wanted.iter().any(|wanted| wanted.keys_of.is_some());
    let salt = hashes_keys.then(|| cx.salt()).transpose()?;
    let inspections = sampling::inspect(reader, &*cx.world.clock, &wanted, salt.as_ref(), cx.within()?);
    let gaps: BTreeSet<_> = inspections.iter().flat_map(|inspection| &inspection.gaps).collect();
    let output = json!({ "gaps": gaps });
    for (group, inspection) in groups.into_iter().zip(inspections) {
        cx.observe(group, Observation::Inspection(inspection))?;
    }
    Ok(output)
}

/// The evidence so far says where to look. In a fleet, a group that is plainly healthy costs the cluster no fetch.
fn wanted(evidence: &Evidence, is_alone: bool) -> Option<Wanted<'_>> {
    let (sample, thresholds) = (evidence.latest()?, Thresholds::default());
    let diagnosis = classify(evidence, &thresholds);
    let troubles = diagnosis.findings.iter().filter(|finding| finding.kind.is_trouble());
    // A lag this small passes for a marker, and may be one poison record.
    let tiny =
        sample.partitions.iter().filter(|row| (Some(1)..=Some(thresholds.marker_lag.into())).contains(&row.lag()));
    let suspects: BTreeSet<_> =
        troubles.flat_map(|finding| &finding.partitions).chain(tiny.map(|row| &row.id)).cloned().collect();
    let may_be_hot = |kind| match kind {
        FindingKind::HotPartition => true,
        FindingKind::Inconclusive => is_alone && diagnosis.shape == Shape::Skewed,
        _ => false,
    };
    let hot = diagnosis.findings.iter().find(|finding| may_be_hot(finding.kind));
    let keys_of = hot.and_then(|finding| finding.partitions.first()).cloned();
    let is_worth_it = is_alone || diagnosis.verdict != FindingKind::Healthy || !suspects.is_empty();
    is_worth_it.then_some(Wanted { sample, suspects, keys_of })
}
