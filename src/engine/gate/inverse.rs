//! Runs the inverse of a command, at most once.

use crate::changes::command;
use crate::context::{Authority, Context, Halt};
use crate::journal::{Event, Outcome, PlanState};
use crate::model::action::CommandAction;
use crate::model::words::code;

pub(super) fn revert(
    cx: &mut Context,
    authority: &Authority,
    state: &PlanState,
    index: usize,
    action: &CommandAction,
) -> Result<(), Halt> {
    let (plan, inverse) = (
        &state.plan.id,
        action.inverse.as_deref().unwrap_or_default(),
    );
    if let Some(undo) = &cx.state().undone_by {
        return Err(Halt::Refused(format!(
            "run {} has taken over undoing this one",
            code(undo)
        )));
    }
    let outcome = match state.inverses.get(&index) {
        None => {
            authority.record(
                cx,
                Event::InverseBegun {
                    plan: plan.clone(),
                    action: index,
                },
            )?;
            command::effect::run(cx, action, inverse)
        }
        Some(Outcome::Unknown(_)) => command::effect::untold(inverse),
        Some(settled) => return failure(settled),
    };
    authority.record(
        cx,
        Event::InverseRead {
            plan: plan.clone(),
            action: index,
            outcome: outcome.clone(),
        },
    )?;
    failure(&outcome)
}

fn failure(outcome: &Outcome) -> Result<(), Halt> {
    outcome
        .cause()
        .map_or(Ok(()), |cause| Err(Halt::Failed(cause.to_owned())))
}
