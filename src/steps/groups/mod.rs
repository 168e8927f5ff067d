//! Steps about consumer groups.

mod audit_consumer_config;
mod backup_offsets;
mod classify;
mod copy_group;
mod delete_group;
mod describe;
mod describe_all;
mod dry_run;
mod history;
mod inspect_backlog;
mod list_groups;
mod paste;
mod remedy;
mod resample;
mod verify_recovery;
mod wait_for_empty;
mod wait_until;
mod watch;

use super::StepKind;
use crate::context::{Context, Halt};
use crate::evidence::sampler;
use crate::journal::Event;

pub fn kinds() -> Vec<StepKind> {
    vec![
        StepKind::of::<describe::Describe>(),
        StepKind::of::<describe_all::DescribeAll>(),
        StepKind::of::<paste::Paste>(),
        StepKind::of::<history::History>(),
        StepKind::of::<inspect_backlog::InspectBacklog>(),
        StepKind::of::<resample::Resample>(),
        StepKind::of::<classify::Classify>(),
        StepKind::of::<remedy::Remedy>(),
        StepKind::of::<watch::Watch>(),
        StepKind::of::<verify_recovery::VerifyRecovery>(),
        StepKind::of::<list_groups::ListGroups>(),
        StepKind::of::<backup_offsets::BackupOffsets>(),
        StepKind::of::<dry_run::DryRun>(),
        StepKind::of::<copy_group::CopyGroup>(),
        StepKind::of::<delete_group::DeleteGroup>(),
        StepKind::of::<wait_for_empty::WaitForEmpty>(),
        StepKind::of::<wait_until::WaitUntil>(),
        StepKind::of::<audit_consumer_config::AuditConsumerConfig>(),
    ]
}

/// The group named, or else those that the last describing step brought in.
fn groups_in_view(cx: &Context, named: Option<String>) -> Result<Vec<String>, Halt> {
    let last = cx
        .state()
        .timeline
        .iter()
        .rev()
        .find_map(|(_, event)| match event {
            Event::StepStarted { step, kind, .. } if super::kind(kind)?.spec.role.describes() => {
                Some(cx.state().output(step))
            }
            _ => None,
        });
    match last
        .flatten()
        .and_then(|output| output["groups"].as_array())
        .filter(|_| named.is_none())
    {
        Some(groups) => Ok(groups
            .iter()
            .filter_map(|group| Some(group.as_str()?.to_owned()))
            .collect()),
        None => Ok(vec![cx.group(named)?]),
    }
}

/// Like [`groups_in_view`], and a group that has not been seen yet is sampled first.
pub fn seen_groups(cx: &mut Context, named: Option<String>) -> Result<Vec<String>, Halt> {
    let groups = groups_in_view(cx, named)?;
    let unseen: Vec<String> = groups
        .iter()
        .filter(|group| cx.evidence(group).is_none())
        .cloned()
        .collect();
    sampler::take(cx, &unseen)?;
    Ok(groups)
}
