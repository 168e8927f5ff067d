//! A plan's reassignments, a row each.

use crate::changes::progress::result_word;
use crate::journal::{Outcome, PlanState};
use crate::model::action::AdminAction;
use crate::model::admin::{brokers_text, size_text};
use crate::model::section::Table;
use crate::model::words::{code, number};

/// When not all fit, those that are not yet applied come first.
pub fn of(state: &PlanState, max_rows: usize) -> Option<Table> {
    let mut rows = Vec::new();
    for (index, action) in state.plan.admin() {
        if let AdminAction::Reassign(reassignment) = action {
            rows.extend(
                reassignment
                    .moves
                    .iter()
                    .enumerate()
                    .map(|(item, row)| (row, state.outcome(index, item))),
            );
        }
    }
    let hidden = rows.len().saturating_sub(max_rows);
    if hidden > 0 {
        rows.sort_by_key(|(_, outcome)| *outcome == Some(&Outcome::Applied));
    }
    let columns =
        &["Partition", "From", "To", "To copy", "Result"][..if state.is_begun() { 5 } else { 4 }];
    let cells = rows.iter().take(max_rows).map(|(row, outcome)| {
        let bytes = row
            .bytes_to_copy()
            .map_or_else(|| "unknown".into(), size_text);
        vec![
            code(&row.id),
            brokers_text(&row.from),
            brokers_text(&row.to),
            bytes,
            result_word(*outcome).into(),
        ]
    });
    let rest = (hidden > 0).then(|| vec![format!("and {} more", number(hidden))]);
    let cells = cells.chain(rest).map(|mut cells| {
        cells.resize(columns.len(), String::new());
        cells
    });
    (!rows.is_empty()).then(|| Table::new(columns, cells))
}
