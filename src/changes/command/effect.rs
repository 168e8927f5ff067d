//! Runs an approved command or its inverse, at most once each.

use crate::changes::effect::Effect;
use crate::cluster::Writer;
use crate::context::{Context, Halt};
use crate::host::interrupt::Interrupt;
use crate::host::subprocess::{self, End};
use crate::journal::Outcome;
use crate::model::action::CommandAction;
use crate::model::section::StepSection;
use crate::model::words::{code, command_line};

impl Effect for CommandAction {
    fn check(&self, _: &mut Context, _: &[usize]) -> Result<(), Halt> {
        Ok(())
    }

    fn apply(
        &self,
        cx: &mut Context,
        _: Option<&dyn Writer>,
        _: &str,
        _: &[usize],
    ) -> Vec<Outcome> {
        let outcome = match (run(cx, self, &self.run), &self.check) {
            (Outcome::Applied, Some(check)) => read_back(cx, self, check),
            (outcome, _) => outcome,
        };
        vec![outcome]
    }

    fn settle(&self, cx: &mut Context, _: &str, _: &[usize]) -> Result<Vec<Outcome>, Halt> {
        Ok(vec![self.check.as_ref().map_or_else(
            || untold(&self.run),
            |check| read_back(cx, self, check),
        )])
    }
}

/// Ctrl-C does not end it: a change cut in half is worse than a wait that has a deadline.
pub fn run(cx: &mut Context, action: &CommandAction, argv: &[String]) -> Outcome {
    let shown = code(command_line(argv));
    cx.progress(&format!("Running {shown}"));
    let output =
        match cx
            .world
            .run_program(&action.folder, argv, action.within, &Interrupt::default())
        {
            Ok(output) => output,
            Err(error) => return Outcome::Unchanged(format!("{shown} could not start: {error}")),
        };
    // If the journal cannot take the output, it will not take the outcome either, and that stops
    // the run.
    let _ = show_output(cx, argv, &output);
    match output.end {
        End::Exited(0) => Outcome::Applied,
        End::Exited(_) => Outcome::Diverged(format!("{shown} {}", output.end)),
        end => Outcome::Unknown(format!("{shown} {end}")),
    }
}

fn read_back(cx: &mut Context, action: &CommandAction, check: &[String]) -> Outcome {
    run(cx, action, check)
        .cause()
        .map_or(Outcome::Applied, |cause| {
            Outcome::Diverged(format!("the check {cause}"))
        })
}

pub fn untold(argv: &[String]) -> Outcome {
    Outcome::Diverged(format!(
        "{} was started, nothing tells how it ended, and it is never run twice",
        code(command_line(argv))
    ))
}

pub fn show_output(
    cx: &mut Context,
    argv: &[String],
    output: &subprocess::Output,
) -> Result<(), Halt> {
    let printed = format!("{}\n{}", output.stdout.trim_end(), output.stderr.trim_end())
        .trim_matches('\n')
        .to_owned();
    cx.add_section(StepSection {
        title: "Commands".into(),
        sentences: vec![format!("{} {}.", code(command_line(argv)), output.end)],
        verbatim: (!printed.is_empty()).then_some(printed),
        ..StepSection::default()
    })
}
