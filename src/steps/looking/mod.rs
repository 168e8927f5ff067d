//! Steps that gather evidence about groups and read it.

mod classify;
pub(super) mod describe;
mod describe_all;
mod history;
mod inspect_backlog;
mod paste;
mod resample;
mod sampler;
mod verify_recovery;
mod watch;

use super::{Context, Halt, StepKind};
use crate::journal::Event;
use crate::runbook::spec::{Argument, Type};

pub const KINDS: &[&StepKind] = &[
    &describe::KIND,
    &describe_all::KIND,
    &paste::KIND,
    &history::KIND,
    &inspect_backlog::KIND,
    &resample::KIND,
    &classify::KIND,
    &watch::KIND,
    &verify_recovery::KIND,
];

const GROUP: Argument = Argument::optional("group", Type::String, "By default, the group or groups last described.");

/// The group named, or else those that the last `describe`, `describe_all` or `paste` step brought in.
fn groups_in_view(cx: &Context, named: Option<String>) -> Result<Vec<String>, Halt> {
    let several = [describe_all::KIND.spec.kind, paste::KIND.spec.kind];
    let last = cx.state().timeline.iter().rev().find_map(|(_, event)| match event {
        Event::StepStarted { step, kind, .. } if several.contains(&kind.as_str()) => Some(cx.state().output(step)),
        Event::StepStarted { kind, .. } if kind == describe::KIND.spec.kind => Some(None),
        _ => None,
    });
    match last.flatten().and_then(|output| output["groups"].as_array()).filter(|_| named.is_none()) {
        Some(groups) => Ok(groups.iter().filter_map(|group| Some(group.as_str()?.to_owned())).collect()),
        None => Ok(vec![cx.group(named)?]),
    }
}

/// Like [`groups_in_view`], and a group that has not been seen yet is sampled first.
fn seen_groups(cx: &mut Context, named: Option<String>) -> Result<Vec<String>, Halt> {
    let groups = groups_in_view(cx, named)?;
    let unseen: Vec<String> = groups.iter().filter(|group| cx.evidence(group).is_none()).cloned().collect();
    sampler::take(cx, &unseen)?;
    Ok(groups)
}
