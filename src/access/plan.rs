//! The rights that a sealed plan takes.

use crate::changes::{Targets, kind_of};
use crate::journal::{RunState, Start};
use crate::model::access::{Lack, Resource, Resources, Right, Rights};
use crate::model::plan::Plan;

/// Moving a group's offsets takes rights on the group alone, and copying records on both topics.
pub(super) fn changed_by(targets: &Targets) -> Resources {
    let groups = targets.groups.iter().map(|it| Resource::Group(it));
    let connectors = targets.connectors.iter().map(|it| Resource::Connector(it));
    let mut changed: Resources = groups.chain(connectors).collect();
    if changed.is_empty() {
        changed.extend(targets.topics.iter().map(|it| Resource::Topic(it)));
    }
    changed.extend(targets.sources.iter().map(|it| Resource::Topic(it)));
    changed.cluster = targets.is_of_cluster || !targets.brokers.is_empty();
    changed
}

/// A program can do anything, so it is taken to be about what the run was started for.
pub(super) fn of_program(start: &Start) -> Resources {
    start.named().or_cluster()
}

pub(super) fn check(rights: &Rights, right: Right, start: &Start, plan: &Plan) -> Result<(), Lack> {
    plan.all_actions().try_for_each(|action| {
        let targets = kind_of(action).targets();
        let changed = match changed_by(&targets) {
            changed if changed.is_empty() => of_program(start),
            changed => changed,
        };
        rights.check(right, &changed)?;
        match targets.runs_program {
            true => rights.check(Right::RunCommands, &changed),
            false => Ok(()),
        }
    })
}

pub fn check_proposer(run: &RunState, plan: &Plan) -> Result<(), Lack> {
    let rights = run.start.operator.rights();
    rights.map_or(Ok(()), |it| check(it, Right::Propose, &run.start, plan))
}
