//! Runs one of the team's programs.

pub mod effect;

use super::kind::{Landed, Targets};
use super::progress::result_word;
use super::{Draft, Kind, Lock, Progress};
use crate::context::{Context, Halt};
use crate::model::action::{Action, CommandAction};
use crate::model::words::{code, command_line};

impl Kind for CommandAction {
    fn locks(&self) -> Vec<Lock> {
        Vec::new()
    }

    fn targets(&self) -> Targets<'_> {
        Targets {
            runs_program: true,
            ..Targets::default()
        }
    }

    fn proposal(&self, progress: Progress) -> Option<String> {
        let mut text = format!("Run {}.", line(&self.run));
        text.extend(
            self.check
                .as_ref()
                .map(|check| format!(" Check it with {}.", line(check))),
        );
        text.extend(
            self.inverse
                .as_ref()
                .map(|it| format!(" The same approval covers its inverse, {}.", line(it))),
        );
        if progress.state.is_begun() {
            text += &format!(
                " Result: {}.",
                result_word(progress.state.outcome(progress.index, 0))
            );
        }
        Some(text)
    }

    fn summary(&self, progress: Progress) -> String {
        format!(
            "ran {}{}",
            line(&self.run),
            if progress.is_reverted() {
                ", and took it back"
            } else {
                ""
            }
        )
    }

    fn stays(&self) -> Option<String> {
        self.inverse
            .is_none()
            .then(|| format!("{} has no inverse, and stays done.", line(&self.run)))
    }

    fn plan_undo(
        _: &mut Context,
        landed: &[Landed<Self>],
        drafts: &mut Vec<Draft>,
    ) -> Result<(), Halt> {
        for Landed { action, .. } in landed.iter().rev() {
            let Some(run) = action.inverse.clone() else {
                continue;
            };
            let subject = drafts
                .first()
                .map(|draft| &draft.subject)
                .or(run.first())
                .cloned()
                .unwrap_or_default();
            let inverse = Self {
                run,
                check: None,
                inverse: None,
                effect: None,
                ..(*action).clone()
            };
            drafts.push(Draft {
                subject,
                actions: vec![Action::Command(inverse)],
                ..Draft::default()
            });
        }
        Ok(())
    }
}

pub fn plan(cx: &Context, action: CommandAction) -> Draft {
    let subject = cx
        .state()
        .group
        .as_ref()
        .or(action.run.first())
        .cloned()
        .unwrap_or_default();
    let no_way_back = || {
        format!(
            "{} has no inverse, so `undo` cannot take it back.",
            line(&action.run)
        )
    };
    let warnings = Vec::from_iter(action.inverse.is_none().then(no_way_back));
    Draft {
        subject,
        warnings,
        actions: vec![Action::Command(action)],
        ..Draft::default()
    }
}

fn line(argv: &[String]) -> String {
    code(command_line(argv))
}
