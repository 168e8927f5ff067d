//! A plan's moves, a row each.

use std::cmp::Reverse;

use crate::changes::progress::result_word;
use crate::journal::{Outcome, PlanState};
use crate::model::action::Action;
use crate::model::bounds::Direction;
use crate::model::plan::Move;
use crate::model::section::Table;
use crate::model::time::{between, roughly};
use crate::model::words::{code, number};

/// When not all rows fit, those that went wrong come first, then those with a note, then the
/// largest.
pub fn of(state: &PlanState, max_rows: usize) -> Option<Table> {
    let mut rows = Vec::new();
    for (index, action) in state.plan.actions.iter().enumerate() {
        let Action::Offsets(offsets) = action else {
            continue;
        };
        rows.extend(
            offsets
                .moves
                .iter()
                .enumerate()
                .map(|(item, row)| (&offsets.group, row, state.outcome(index, item))),
        );
    }
    if rows.len() > max_rows {
        rows.sort_by_key(|(_, row, outcome)| {
            let went_wrong =
                state.is_begun() && row.changes() && *outcome != Some(&Outcome::Applied);
            Reverse((
                went_wrong,
                row.note.is_some(),
                row.skipped(),
                row.replayed(),
            ))
        });
        rows.truncate(max_rows);
    }
    let several = rows
        .iter()
        .any(|(group, ..)| Some(group) != rows.first().map(|(first, ..)| first));
    let has_bounds = state.plan.bounds.is_some();
    let columns = [
        "Group",
        "Partition",
        if has_bounds { "Now" } else { "From" },
        "To",
        "Moves",
        "Skipped",
        "Replayed",
        "Record times",
        "Note",
        "Result",
    ];
    let cells: Vec<[String; 10]> = rows
        .iter()
        .map(|&(group, row, outcome)| {
            let offset =
                |offset: Option<i64>| offset.map_or("none".into(), |offset| offset.to_string());
            let count = |count: Option<i64>| match count {
                Some(count @ 1..) if row.up_to => format!("up to {}", number(count)),
                count => count.map_or("unknown".into(), number),
            };
            let span = row.span.filter(|_| !has_bounds).map(|(first, last)| {
                let form = if first.date_naive() == state.plan.made.date_naive() {
                    "%H:%M:%S"
                } else {
                    "%Y-%m-%d %H:%M"
                };
                let length = if first < last {
                    format!("{} from", roughly(between(first, last)))
                } else {
                    "at".into()
                };
                format!("{length} {} UTC", first.format(form))
            });
            [
                if several { code(group) } else { String::new() },
                code(&row.id),
                offset(row.old_offset()),
                match row.aim {
                    Some(aim) if has_bounds => aim.target.to_string(),
                    _ => offset(row.new_offset()),
                },
                if has_bounds {
                    bounds(row)
                } else {
                    String::new()
                },
                count(row.skipped()),
                count(row.replayed()),
                span.unwrap_or_default(),
                row.note.clone().unwrap_or_default(),
                if state.is_begun() {
                    result_word(outcome).into()
                } else {
                    String::new()
                },
            ]
        })
        .collect();
    let used: Vec<usize> = (0..columns.len())
        .filter(|&column| cells.iter().any(|row| !row[column].is_empty()))
        .collect();
    let rows = cells
        .iter()
        .map(|row| used.iter().map(|&column| row[column].clone()).collect());
    let columns: Vec<&str> = used.iter().map(|&column| columns[column]).collect();
    (!cells.is_empty()).then(|| Table::new(&columns, rows))
}

/// The direction, and the starting commits that are allowed.
fn bounds(row: &Move) -> String {
    match (row.aim.map(|aim| aim.direction), row.least_start()) {
        (None, _) => "never".into(),
        (_, None) => "from no commit".into(),
        (Some(Direction::Back), Some(least)) => format!("back, from {least} or later"),
        (Some(Direction::Forward), Some(least)) => format!("forward, from {least} or later"),
    }
}
