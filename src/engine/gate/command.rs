//! Runs an approved command or its inverse, at most once each.

use super::{Effect, Gate};
use crate::host::interrupt::Interrupt;
use crate::host::subprocess::End;
use crate::journal::{Event, Outcome, PlanState};
use crate::model::plan::CommandAction;
use crate::model::words::{code, command_line};
use crate::steps::change::exhibit_output;
use crate::steps::{Context, Halt};

impl Effect for CommandAction {
    fn check(&self, _: &mut Context, _: &[usize]) -> Result<(), Halt> {
        Ok(())
    }

    fn apply(&self, cx: &mut Context, _: &Gate, _: &str, _: &[usize]) -> Vec<Outcome> {
        let outcome = match (run(cx, self, &self.run), &self.check) {
            (Outcome::Applied, Some(check)) => read_back(cx, self, check),
            (outcome, _) => outcome,
        };
        vec![outcome]
    }

    fn settle(&self, cx: &mut Context, _: &str, _: &[usize]) -> Result<Vec<Outcome>, Halt> {
        Ok(vec![self.check.as_ref().map_or_else(|| untold(&self.run), |check| read_back(cx, self, check))])
    }
}

pub(super) fn revert(cx: &mut Context, state: &PlanState, index: usize, action: &CommandAction) -> Result<(), Halt> {
    let (plan, inverse) = (&state.plan.id, action.inverse.as_deref().unwrap_or_default());
    if let Some(undo) = &cx.state().undone_by {
        return Err(Halt::Refused(format!("run {} has taken over undoing this one", code(undo))));
    }
    let outcome = match state.inverses.get(&index) {
        None => {
            cx.record(Event::InverseBegun { plan: plan.clone(), action: index })?;
            run(cx, action, inverse)
        }
        Some(Outcome::Unknown(_)) => untold(inverse),
        Some(settled) => return failure(settled),
    };
    cx.record(Event::InverseRead { plan: plan.clone(), action: index, outcome: outcome.clone() })?;
    failure(&outcome)
}

fn failure(outcome: &Outcome) -> Result<(), Halt> {
    outcome.cause().map_or(Ok(()), |cause| Err(Halt::Failed(cause.to_owned())))
}

/// Ctrl-C does not end it: a change cut in half is worse than a wait that has a deadline.
fn run(cx: &mut Context, action: &CommandAction, argv: &[String]) -> Outcome {
    let shown = code(command_line(argv));
    cx.progress(&format!("Running {shown}"));
    let output = match cx.world.run_program(&action.folder, argv, action.within, &Interrupt::default()) {
        Ok(output) => output,
        Err(error) => return Outcome::Unchanged(format!("{shown} could not start: {error}")),
    };
    // If the journal cannot take the output, it will not take the outcome either, and that stops the run.
    let _ = exhibit_output(cx, argv, &output);
    match output.end {
        End::Exited(0) => Outcome::Applied,
        End::Exited(_) => Outcome::Diverged(format!("{shown} {}", output.end)),
        end => Outcome::Unknown(format!("{shown} {end}")),
    }
}

fn read_back(cx: &mut Context, action: &CommandAction, check: &[String]) -> Outcome {
    run(cx, action, check).cause().map_or(Outcome::Applied, |cause| Outcome::Diverged(format!("the check {cause}")))
}

fn untold(argv: &[String]) -> Outcome {
    Outcome::Diverged(format!(
        "{} was started, nothing tells how it ended, and it is never run twice",
        code(command_line(argv))
    ))
}
