//! The order that a change must keep: backup and plan, then `confirm`, then `execute`.
//!
//! This takes no account of `when`. The engine's gate checks again what really ran.

use crate::model::words::code;
use crate::runbook::fault::Problem;
use crate::runbook::spec::{Purpose, Role, StepSpec};
use crate::runbook::{Action, Runbook, Step};

pub(super) fn check(runbook: &Runbook) -> Vec<(String, Problem)> {
    let mut walk = Walk::default();
    walk.runbook(runbook, None);
    walk.problems
}

#[derive(Clone)]
struct Plan<'a> {
    step: &'a Step,
    needs_backup: bool,
    confirmed: bool,
}

/// What the steps so far have done.
#[derive(Clone, Default)]
struct Done<'a> {
    described: bool,
    backed_up: bool,
    plans: Vec<Plan<'a>>,
}

#[derive(Default)]
struct Walk<'a> {
    done: Done<'a>,
    problems: Vec<(String, Problem)>,
}

impl<'a> Walk<'a> {
    /// `repeater` is an enclosing include that has `for_each` or `retry`.
    fn runbook(&mut self, runbook: &'a Runbook, repeater: Option<&'a Step>) {
        runbook
            .steps
            .iter()
            .for_each(|step| self.step(step, runbook, repeater));
        let finished = self.done.clone();
        runbook
            .on_failure
            .iter()
            .for_each(|step| self.step(step, runbook, repeater));
        self.done = finished;
    }

    fn step(&mut self, step: &'a Step, runbook: &'a Runbook, repeater: Option<&'a Step>) {
        let repeats = step.for_each.is_some() || step.retry.is_some();
        let spec = match &step.action {
            Action::Kind(spec) => spec,
            Action::Include(included) => {
                return self.runbook(included, repeater.or(repeats.then_some(step)));
            }
        };
        if spec.role.needs_group() {
            self.needs_group(step, spec);
        }
        match spec.role {
            Role::Other | Role::ReadsGroup => {}
            Role::Describes | Role::ReadsPaste => self.done.described = true,
            Role::BacksUp => self.done.backed_up = true,
            Role::Plans | Role::PlansOffsets if !step.plans() => {}
            Role::Plans | Role::PlansOffsets => {
                self.done.plans.push(Plan {
                    step,
                    needs_backup: spec.role == Role::PlansOffsets,
                    confirmed: false,
                });
            }
            Role::Confirms | Role::Executes => {
                [Some(step), repeater]
                    .into_iter()
                    .flatten()
                    .for_each(|around| self.never_repeats(around, spec));
                self.serves_plan(step, spec, runbook);
            }
        }
    }

    fn needs_group(&mut self, step: &Step, spec: &StepSpec) {
        if !self.done.described && step.argument(Purpose::Group).is_none() {
            self.fault(
                step,
                format!("{} has no group to work on", code(spec.kind)),
                "put a `describe` step before it",
            );
            self.done.described = true;
        }
    }

    fn never_repeats(&mut self, around: &Step, spec: &StepSpec) {
        let kind = code(spec.kind);
        if around.for_each.is_some() {
            let help =
                "loop the step that plans; its items make one plan, to confirm and execute once";
            self.fault(around, format!("{kind} cannot run under `for_each`"), help);
        }
        if around.retry.is_some() && spec.role == Role::Executes {
            let help = "a write that got no answer may still land; `lagbook resume` settles it";
            self.fault(around, format!("{kind} cannot run under `retry`"), help);
        }
    }

    fn serves_plan(&mut self, step: &Step, spec: &StepSpec, runbook: &Runbook) {
        let kind = code(spec.kind);
        let named = step
            .argument(Purpose::Plan)
            .and_then(|plan| plan.node.text())
            .map(str::trim);
        let index = match named {
            None => self.done.plans.len().checked_sub(1),
            Some(id) => {
                let siblings = runbook.steps.iter().chain(&runbook.on_failure);
                let mut earlier = siblings.take_while(|other| !std::ptr::eq(*other, step));
                // An id that names no earlier step has been reported with the other names.
                let Some(planner) = earlier.find(|other| other.id == id) else {
                    return;
                };
                self.done
                    .plans
                    .iter()
                    .rposition(|plan| std::ptr::eq(plan.step, planner))
            }
        };
        let Some(plan) = index.map(|index| &mut self.done.plans[index]) else {
            return match named {
                Some(id) => self.fault(
                    step,
                    format!("the step {} makes no plan", code(id)),
                    "name a step that plans",
                ),
                None => self.fault(
                    step,
                    format!("{kind} has no plan before it"),
                    "make one first, as `dry_run` does",
                ),
            };
        };
        let (planner, was_confirmed) = (code(&plan.step.id), plan.confirmed);
        let lacks_backup = plan.needs_backup && !self.done.backed_up && !was_confirmed;
        plan.confirmed |= spec.role == Role::Confirms;
        if lacks_backup {
            self.fault(
                step,
                format!("{kind} has no backup before it"),
                "put a `backup_offsets` step before the plan",
            );
        }
        if spec.role == Role::Executes && !was_confirmed {
            let help = "put a `confirm` step between the plan and this step";
            self.fault(
                step,
                format!("nobody confirms the plan of {planner} before {kind}"),
                help,
            );
        }
    }

    fn fault(&mut self, step: &Step, message: String, help: &str) {
        self.problems.push((
            step.file.to_string(),
            step.place.problem(message).help(help),
        ));
    }
}
