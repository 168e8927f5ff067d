//! The planned offsets of connectors, a row each.

use crate::journal::PlanState;
use crate::model::connector_change::{Fields, PlannedOffsets, canonical};
use crate::model::section::Table;
use crate::model::words::{code, counted};

const COLUMNS: [&str; 5] = ["Connector", "Partition", "When planned", "To", "Note"];

pub fn of(state: &PlanState, max_rows: usize) -> Option<Table> {
    let mut rows = Vec::new();
    for reset in state.plan.connector_resets() {
        let name = code(&reset.connector);
        match &reset.offsets {
            PlannedOffsets::Sink(sink) => rows.extend(sink.moves.iter().map(|row| {
                let shown = |offset: Option<i64>| offset.map_or("none".into(), |it| it.to_string());
                let (from, to) = (shown(row.old_offset()), shown(row.new_offset()));
                let note = row.note.clone().unwrap_or_default();
                vec![name.clone(), code(&row.id), from, to, note]
            })),
            PlannedOffsets::Opaque { changes, .. } => rows.extend(changes.iter().map(|row| {
                let (from, to) = (shown(row.from.as_ref()), shown(row.to.as_ref()));
                vec![
                    name.clone(),
                    shown(Some(&row.partition)),
                    from,
                    to,
                    String::new(),
                ]
            })),
        }
    }
    if rows.len() > max_rows {
        let more = counted(rows.len() - max_rows, "more partition");
        rows.truncate(max_rows);
        let mut last = vec![String::new(); COLUMNS.len() - 1];
        last.push(format!("and {more}; `--format json` lists every one"));
        rows.push(last);
    }
    let has_notes = rows
        .iter()
        .any(|row| row.last().is_some_and(|it| !it.is_empty()));
    let width = COLUMNS.len() - usize::from(!has_notes);
    rows.iter_mut().for_each(|row| row.truncate(width));
    (!rows.is_empty()).then(|| Table::new(&COLUMNS[..width], rows))
}

pub fn shown(fields: Option<&Fields>) -> String {
    fields.map_or("none".into(), |it| code(canonical(it)))
}
