//! What a command says besides the report, whether the run is its own or a server's.

use super::{outcome, resume_line};
use crate::journal::{Cause, RunState};
use crate::model::offsets_export::export_csv;
use crate::model::plan::Plan;
use crate::model::words::{code, printable};

/// Why the run has stopped short, and the command that goes on.
pub fn ending(state: &RunState) -> Option<String> {
    let place = match state.start.server {
        Some(_) => String::new(),
        None => format!(" from {}", state.start.operator.host),
    };
    Some(match (state.cause(), resume_line(state)) {
        (Cause::Finished, _) => return None,
        (Cause::Waiting, Some(line)) => {
            format!("Waiting for a person. Go on{place} with:\n  {line}")
        }
        (Cause::Interrupted, Some(line)) => format!("Interrupted. Go on with:\n  {line}"),
        _ => outcome(state),
    })
}

/// The answer that approves the plan, and the prompt that asks for it.
pub fn confirmation(plan: &Plan) -> (String, String) {
    let name = printable(&plan.subject);
    let prompt = format!("Type {} to approve; anything else declines", code(&name));
    (name, prompt)
}

pub fn approves(typed: &str, name: &str) -> bool {
    typed.trim() == name.trim() && !typed.trim().is_empty()
}

pub fn with_suggestion(expected: &str, suggestion: Option<&str>) -> String {
    match suggestion {
        Some(answer) => format!("{expected}, or press Enter for {}", code(answer)),
        None => expected.to_owned(),
    }
}

/// The planned offsets as `--from-file` reads them, and the warnings that the CSV has no place for.
pub fn export(state: &RunState) -> (String, Vec<String>) {
    let groups = state.start.inputs.get("group").and_then(|it| it.as_array());
    let with_group = groups.is_none_or(|groups| groups.len() != 1);
    let (mut csv, mut warnings) = (String::new(), Vec::new());
    for plan in state.plans.iter().map(|state| &state.plan) {
        let rows = plan.offsets().flat_map(|action| {
            action.moves.iter().filter_map(|row| {
                Some((
                    &*action.group,
                    &*row.id.topic,
                    row.id.partition,
                    row.new_offset()?,
                ))
            })
        });
        csv += &export_csv(with_group, rows);
        let notes = plan
            .moves()
            .filter_map(|row| Some(format!("{}: {}", row.id, row.note.as_ref()?)));
        warnings.extend(plan.warnings.iter().cloned().chain(notes));
    }
    (csv, warnings)
}
