//! The sections about plans.

use std::collections::BTreeSet;

use super::layout::{Fact, Section};
use super::sentence;
use crate::changes::app::lines;
use crate::changes::offsets::{totals, warnings};
use crate::changes::{Progress, kind_of};
use crate::journal::{Change, Outcome, PlanState};
use crate::model::bounds::{Direction, Downtime};
use crate::model::plan::Move;
use crate::model::time::{roughly, utc};
use crate::model::words::{code, counted, number};

pub(super) const ROWS_IN_REPORT: usize = 50;
pub(super) const ROWS_FOR_APPROVAL: usize = 200;
const MAX_CAUSES: usize = 5;

/// `is_open` says that a person is being asked to approve it.
pub(super) fn section(state: &PlanState, most_rows: usize, is_open: bool) -> Section {
    let plan = &state.plan;
    let moves: Vec<&Move> = plan.moves().collect();
    let foreseen = state.foreseen();
    let writes = foreseen.as_ref().unwrap_or(state);
    let mut proposals: Vec<String> = Progress::of_each(writes)
        .filter_map(|progress| kind_of(progress.action()).proposal(progress))
        .collect();
    if !moves.is_empty() && plan.offsets().any(|it| it.purpose.is_move()) {
        let moving = moves.iter().filter(|row| row.changes()).count();
        proposals.push(format!(
            "{} {} of {}: {}.",
            if foreseen.is_some() {
                "As of now it moves"
            } else {
                "It moves"
            },
            number(moving),
            counted(moves.len(), "partition"),
            totals(&moves)
        ));
    }
    let (mut sentences, mut lists) = (plan.remarks.clone(), Vec::new());
    match plan.bounds.as_ref().filter(|_| plan.changes() > 0) {
        Some(bounds) => lists.extend(stages(state, &bounds.downtime, proposals).map(|it| vec![it])),
        None => sentences.extend(proposals),
    }
    let approval = match (super::people::approvals(state), &state.declined_by) {
        (_, Some(by)) => format!("Declined by {}.", code(by)),
        (Some(first), _) if is_open && state.approved.is_none() => {
            format!(
                "{first}. The second can be given until {}.",
                utc(plan.expires)
            )
        }
        (Some(approvals), _) => format!("{approvals}."),
        _ if state.is_within_bounds => format!(
            "It lies within the bounds of plan {}, whose approval covers it.",
            code(plan.follows.as_deref().unwrap_or_default())
        ),
        _ if plan.changes() == 0 && plan.follows.is_some() => {
            "From where the consumers stopped, there is nothing to write.".into()
        }
        _ if plan.changes() == 0 => {
            "Everything is as asked already, so there is nothing to approve.".into()
        }
        _ if !is_open => "Not approved, and not executed.".into(),
        _ if plan.follows.is_some() && plan.bounds.is_none() => format!(
            "The consumers are stopped. Without an approval by {}, nothing is written.",
            utc(plan.expires)
        ),
        _ => format!("It can be approved until {}.", utc(plan.expires)),
    };
    let hidden = moves.len().saturating_sub(most_rows);
    let hidden = (hidden > 0).then(|| {
        format!(
            "And {}; `--format json` lists every one.",
            counted(hidden, "more partition")
        )
    });
    let causes: BTreeSet<&str> = state.outcomes().filter_map(Outcome::cause).collect();
    Section {
        warnings: state
            .cautions
            .iter()
            .chain(&plan.warnings)
            .cloned()
            .collect(),
        sentences,
        lists,
        table: (writes.plan.actions.iter())
            .find_map(|action| kind_of(action).table(writes, most_rows)),
        footnotes: hidden
            .into_iter()
            .chain(causes.into_iter().take(MAX_CAUSES).map(sentence))
            .chain([approval])
            .collect(),
        ..Section::new("plan", &format!("Plan {}", code(&plan.id)))
    }
}

/// What one approval of a plan with bounds covers, in order.
fn stages(state: &PlanState, downtime: &Downtime, mut writes: Vec<String>) -> [Fact; 4] {
    let group = code(&downtime.group);
    let (stop, start, otherwise) = match state.plan.stop() {
        Some(stop) => (
            format!("Stop the consumers of {group} with {}.", lines(&stop.run)),
            format!(
                "Start them again with {}, also after a failure.",
                lines(&stop.inverse)
            ),
            format!(
                " With no answer within {}, it starts them again and writes nothing.",
                roughly(downtime.answer_within)
            ),
        ),
        None => (
            format!("Approve first, and then stop the consumers of {group} yourself."),
            "Start them again yourself, when lagbook says so.".into(),
            String::new(),
        ),
    };
    let stop = format!(
        "{stop} lagbook waits up to {} for the group to empty and to stand still for {}, and takes \
         a backup.",
        roughly(downtime.stop_within),
        roughly(downtime.still_for)
    );
    let goes = |direction| {
        let mut aims = state.plan.moves().filter_map(|row| row.aim);
        aims.any(|aim| aim.direction == direction)
    };
    writes.extend(
        goes(Direction::Back)
            .then(|| "What the consumers process until they stop is replayed too.".to_owned()),
    );
    writes.extend(goes(Direction::Forward).then(|| "It may skip less, and never more.".to_owned()));
    let bounds = format!(
        "If the consumers stop at a commit that the table does not allow, lagbook asks \
         again.{otherwise}"
    );
    [
        Fact::new("Stop", stop),
        Fact::new("Write", writes.join(" ")),
        Fact::new("Start", start),
        Fact::new("Bounds", bounds),
    ]
}

/// Whether a person has read the plan or its bounds, and it holds no news for them.
pub(super) fn is_known(state: &PlanState) -> bool {
    let went_as_planned =
        state.outcomes().all(|it| *it == Outcome::Applied) && state.change() <= Change::Applied;
    let totals = warnings::of_totals(&state.plan, false);
    let has_news = state.is_within_bounds
        && (state.plan.warnings.iter()).any(|warning| !totals.contains(warning));
    (state.is_authorized() || state.declined_by.is_some()) && went_as_planned && !has_news
}
