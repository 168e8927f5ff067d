//! A plan's moves, a row each.

use std::cmp::Reverse;

use crate::changes::progress::result_word;
use crate::journal::{Outcome, PlanState};
use crate::model::action::Action;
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
    let columns = [
        "Group",
        "Partition",
        "From",
        "To",
        "Skipped",
        "Replayed",
        "Written",
        "Note",
        "Result",
    ];
    let cells: Vec<[String; 9]> = rows
        .iter()
        .map(|&(group, row, outcome)| {
            let offset =
                |offset: Option<i64>| offset.map_or("none".into(), |offset| offset.to_string());
            let count = |count: Option<i64>| match count {
                Some(count @ 1..) if row.up_to => format!("up to {}", number(count)),
                count => count.map_or("unknown".into(), number),
            };
            let span = row.span.map(|(first, last)| {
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
                offset(row.new_offset()),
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
