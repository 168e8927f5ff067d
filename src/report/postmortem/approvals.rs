//! Who approved what.

use super::Recorded;
use crate::changes::{Progress, kind_of};
use crate::journal::{PlanState, RunState};
use crate::model::section::Table;
use crate::model::words::code;
use crate::report::layout::Section;
use crate::report::{people, sentence, standing};

pub fn section(runs: &[Recorded]) -> Option<Section> {
    let rows = runs.iter().flat_map(|Recorded { state, .. }| {
        state.plans.iter().filter_map(move |plan| row(state, plan))
    });
    let rows: Vec<_> = rows.collect();
    let columns = [
        "Plan",
        "Target",
        "Proposed by",
        "Decision",
        "What was done under it",
    ];
    (!rows.is_empty()).then(|| Section {
        table: Some(Table::new(&columns, rows)),
        ..Section::new("approvals", "Approvals")
    })
}

fn row(run: &RunState, state: &PlanState) -> Option<Vec<String>> {
    let decision = match (&state.declined_by, people::approvals(state)) {
        (Some(by), _) => match standing::reason_for_declining(run) {
            Some(reason) => format!("Declined by {}: {reason}", code(by)),
            None => format!("Declined by {}", code(by)),
        },
        (None, Some(approvals)) => approvals,
        (None, None) => return None,
    };
    let exact = run
        .exact_plan(&state.plan.id)
        .filter(|it| it.is_within_bounds);
    let done = ([state].into_iter().chain(exact))
        .flat_map(Progress::of_each)
        .filter(|progress| !progress.touched().is_empty())
        .map(|progress| sentence(&kind_of(progress.action()).summary(progress)));
    let done = done.reduce(|all, next| format!("{all} {next}"));
    let within = exact.map(|it| format!(", and {} within its bounds", code(&it.plan.id)));
    Some(vec![
        code(&state.plan.id) + &within.unwrap_or_default(),
        state.plan.target().unwrap_or_default().into(),
        people::operator(&run.start.operator),
        decision,
        done.unwrap_or("Nothing.".into()),
    ])
}
