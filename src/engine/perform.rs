//! Performs one step: its retries, its deadline, and the sealing of its plan.

use serde_json::Value;

use super::{Engine, Frame};
use crate::access;
use crate::changes::{Draft, draft};
use crate::context::Halt;
use crate::journal::Event;
use crate::model::words::code;
use crate::runbook::spec::Role;
use crate::runbook::{Action, Scope, Step};
use crate::steps::{self, Finished, PlanOutput};

pub(super) fn plans(step: &Step) -> bool {
    matches!(&step.action, Action::Kind(spec) if matches!(spec.role, Role::Plans | Role::PlansOffsets))
}

impl Engine<'_> {
    pub(super) fn perform(
        &mut self,
        step: &Step,
        path: &str,
        scope: &mut Scope,
        frame: &Frame,
        items: Option<Vec<Value>>,
    ) -> Result<(), Halt> {
        self.world.interrupt.check()?;
        // A plan is never made again, even if the run was cut off before its step was marked as
        // done.
        if let Some(made) = self
            .journal
            .state()
            .plans
            .iter()
            .find(|made| made.plan.step == path)
        {
            return self.finish(path, PlanOutput::of(&made.plan)?);
        }
        scope.item = items
            .as_ref()
            .map_or(scope.item.take(), |items| items.first().cloned());
        let title = step.title(scope)?;
        // A read that was cut off must not leave its half in the report beside the whole.
        let last_section = self.journal.state().sections.last();
        if last_section.is_some_and(|(maker, _)| maker == path)
            && step.first_with_effect().is_none()
        {
            self.read_again(path)?;
        }
        self.start(step, path, title)?;
        if matches!(step.action, Action::Set) {
            return self.finish(path, step.arguments(scope)?.into());
        }
        let Finished { output, drafts } = match items {
            None => self.with_retries(step, path, scope, frame)?,
            Some(items) => {
                let (mut outputs, mut drafts) = (Vec::new(), Vec::new());
                for item in items {
                    scope.item = Some(item);
                    let wanted = step.wanted(scope)?;
                    let pass = if wanted {
                        self.with_retries(step, path, scope, frame)?
                    } else {
                        Finished::default()
                    };
                    outputs.push(pass.output);
                    drafts.extend(pass.drafts);
                }
                Finished {
                    output: outputs.into(),
                    drafts,
                }
            }
        };
        let output = if drafts.is_empty() {
            output
        } else {
            self.seal(path, drafts)?
        };
        self.finish(path, output)
    }

    pub(super) fn start(
        &mut self,
        step: &Step,
        path: &str,
        title: Option<String>,
    ) -> Result<(), Halt> {
        self.world
            .person
            .progress(title.as_deref().unwrap_or(&format!("Step {}", code(path))));
        Ok(self.record(Event::StepStarted {
            step: path.to_owned(),
            kind: step.action.kind().to_owned(),
            title,
        })?)
    }

    fn with_retries(
        &mut self,
        step: &Step,
        path: &str,
        scope: &Scope,
        frame: &Frame,
    ) -> Result<Finished, Halt> {
        let kind = steps::kind(step.action.kind());
        let kind = kind.ok_or_else(|| {
            Halt::BadInput(format!("there is no step {}", code(step.action.kind())))
        })?;
        let mut arguments = step.arguments(scope)?;
        let name = kind.spec.kind;
        access::admit_step(&mut self.context(path, scope, None), name, &mut arguments)?;
        let mut attempt = 1;
        loop {
            let deadline = self.deadline(step, scope, frame)?;
            let result = kind.run(&mut self.context(path, scope, deadline), arguments.clone());
            match (result, step.retry) {
                (Err(Halt::Failed(reason)), Some(retry)) if attempt < retry.attempts => {
                    self.count(step)?;
                    self.world
                        .person
                        .progress(&format!("Trying {} again: {reason}", code(path)));
                    self.record(Event::StepRetried {
                        step: path.to_owned(),
                        reason,
                    })?;
                    self.context(path, scope, frame.deadline)
                        .sleep(retry.every)?;
                    attempt += 1;
                }
                (result, _) => return result,
            }
        }
    }

    fn seal(&mut self, path: &str, drafts: Vec<Draft>) -> Result<Value, Halt> {
        let start = &self.journal.state().start;
        let plan = draft::seal(
            drafts,
            &start.run,
            start.undoes.is_some(),
            path,
            self.world.clock.now(),
        );
        if let Some(partition) = draft::moved_twice(&plan) {
            return Err(Halt::BadInput(format!(
                "the loop plans {} twice; give each item its own partitions",
                code(partition)
            )));
        }
        if draft::stops_for_several(&plan) {
            return Err(Halt::BadInput(
                "a plan that stops consumers is for one group; make a plan for each".into(),
            ));
        }
        self.record(Event::Planned(plan))?;
        // As the run's state has it, with the places of its files.
        PlanOutput::of(&self.context(path, &Scope::default(), None).plan(None)?.plan)
    }
}
