//! Deletes a group that has neither members nor commits.

use crate::changes::Progress;
use crate::changes::absolute::{Absolute, Seen};
use crate::changes::checks::drift;
use crate::changes::offsets::checks::{no_members, plain_group};
use crate::cluster::admin::AdminRequest;
use crate::cluster::only;
use crate::context::{Context, Halt};
use crate::evidence::positions::read_group;
use crate::journal::RunState;
use crate::model::action::{Action, GroupDeletion};
use crate::model::reading::FaultKind;
use crate::model::words::code;

impl Absolute for GroupDeletion {
    fn expect(&self, cx: &mut Context, _: &[usize]) -> Result<(), Halt> {
        if let Some(info) = plain_group(cx, &self.group)? {
            no_members(cx, &info)?;
        }
        // The removal of the commits has its own check, and this one is made again after it.
        if is_removal_ahead(cx.state(), &self.group) {
            return Ok(());
        }
        match read_group(cx, &self.group, true)?.commits.keys().next() {
            Some(id) => Err(drift(format!(
                "{} has committed on {}",
                code(&self.group),
                code(id)
            ))),
            None => Ok(()),
        }
    }

    fn request(&self, _: &[usize]) -> AdminRequest {
        AdminRequest::DeleteGroup(self.group.clone())
    }

    fn look(&self, cx: &mut Context, _: &[usize]) -> Result<Vec<Seen>, Halt> {
        let (names, within) = ([self.group.clone()], cx.world.request_timeout);
        Ok(vec![match only(cx.reader()?.groups(&names, within)) {
            Err(fault) if fault.kind == FaultKind::NotFound => Seen::AsPlanned,
            Err(fault) => return Err(fault.into()),
            Ok(info) if info.members.is_empty() => Seen::AsBefore,
            Ok(_) => Seen::Otherwise(format!("a member has joined {}", code(&self.group))),
        }])
    }
}

fn is_removal_ahead(state: &RunState, group: &str) -> bool {
    let removes = |it: &Progress| matches!(it.action(), Action::Offsets(it) if it.group == group && it.purpose.is_deletion());
    let mut all = state.plans.iter().rev().flat_map(Progress::of_each);
    all.find(removes).is_some_and(|it| !it.is_applied())
}
