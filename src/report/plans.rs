//! The sections about plans and backups.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::layout::Section;
use super::sentence;
use crate::journal::{Outcome, PlanState, RunState, StoredBackup};
use crate::model::exhibit::Table;
use crate::model::plan::{Action, Move, amount, total};
use crate::model::time::{between, roughly, utc};
use crate::model::words::{code, command_line, counted, number};

pub(super) const ROWS_IN_REPORT: usize = 50;
pub(super) const ROWS_FOR_APPROVAL: usize = 200;
const LARGEST_EMBEDDED_BACKUP: usize = 200;
const MOST_CAUSES: usize = 5;

/// "0 records skipped, up to 1,200 records replayed"
pub(super) fn totals(moves: &[&Move]) -> String {
    let count = |of: fn(&Move) -> Option<i64>| {
        total(moves.iter().map(|row| of(row)))
            .map_or("an unknown number".into(), |count| amount(count, moves.iter().copied()))
    };
    format!("{} skipped, {} replayed", count(Move::skipped), count(Move::replayed))
}

/// `is_open` says that a person is being asked to approve it.
pub(super) fn section(state: &PlanState, most_rows: usize, is_open: bool) -> Section {
    let plan = &state.plan;
    let moves: Vec<&Move> = plan.moves().collect();
    let mut sentences = plan.remarks.clone();
    sentences.extend(plan.actions.iter().enumerate().filter_map(|(index, action)| described(state, index, action)));
    if !moves.is_empty() {
        let moving = moves.iter().filter(|row| row.changes()).count();
        sentences.push(format!(
            "It moves {} of {}: {}.",
            number(moving),
            counted(moves.len(), "partition"),
            totals(&moves)
        ));
    }
    let approval = match (&state.approved, &state.declined_by) {
        (_, Some(by)) => format!("Declined by {}.", code(by)),
        (Some((by, at)), _) => format!("Approved by {} at {}.", code(by), utc(*at)),
        _ if plan.changes() == 0 => "Everything is as asked already, so there is nothing to approve.".into(),
        _ if !is_open => "Not approved, and not executed.".into(),
        _ => format!("It can be approved until {}.", utc(plan.expires)),
    };
    let hidden = moves.len().saturating_sub(most_rows);
    let hidden =
        (hidden > 0).then(|| format!("And {}; `--format json` lists every one.", counted(hidden, "more partition")));
    let causes: BTreeSet<&str> = state.outcomes().filter_map(Outcome::cause).collect();
    Section {
        warnings: state.cautions.iter().chain(&plan.warnings).cloned().collect(),
        sentences,
        table: (!moves.is_empty()).then(|| table(state, most_rows)).or_else(|| super::admin::table(state, most_rows)),
        footnotes: hidden
            .into_iter()
            .chain(causes.into_iter().take(MOST_CAUSES).map(sentence))
            .chain([approval])
            .collect(),
        ..Section::new("plan", &format!("Plan {}", code(&plan.id)))
    }
}

fn described(state: &PlanState, index: usize, action: &Action) -> Option<String> {
    let result =
        if state.is_begun() { format!(" Result: {}.", result(state.outcome(index, 0))) } else { String::new() };
    match action {
        Action::Offsets(_) => None,
        Action::Admin(admin) => super::admin::described(state, index, admin),
        Action::Produce(copy) => {
            let (first, last) = (copy.records.first()?.offset, copy.records.last()?.offset);
            let done = copy.records.len() - state.not_applied(index).len();
            let result = if state.is_begun() {
                format!(" Read back there: {}.", counted(done, "record"))
            } else {
                String::new()
            };
            let offsets = if first == last { format!("offset {first}") } else { format!("offsets {first} to {last}") };
            Some(format!("Copy {offsets} of {} to {}.{result}", code(&copy.source), code(&copy.destination)))
        }
        Action::Command(command) => {
            let line = |argv: &Vec<String>| code(command_line(argv));
            let check =
                command.check.as_ref().map(|check| format!(" Check it with {}.", line(check))).unwrap_or_default();
            let inverse = command
                .inverse
                .as_ref()
                .map(|inverse| format!(" The same approval covers its inverse, {}.", line(inverse)));
            Some(format!("Run {}.{check}{}{result}", line(&command.run), inverse.unwrap_or_default()))
        }
    }
}

pub(super) fn result(outcome: Option<&Outcome>) -> &'static str {
    match outcome {
        None | Some(Outcome::Unchanged(_)) => "unchanged",
        Some(Outcome::Applied) => "applied",
        Some(Outcome::Diverged(_)) => "not as planned",
        Some(Outcome::Unknown(_)) => "unknown",
    }
}

/// When not all rows fit, those that went wrong come first, then those with a note, then the largest.
fn table(state: &PlanState, most_rows: usize) -> Table {
    let mut rows = Vec::new();
    for (index, action) in state.plan.actions.iter().enumerate() {
        let Action::Offsets(offsets) = action else { continue };
        rows.extend(
            offsets.moves.iter().enumerate().map(|(item, row)| (&offsets.group, row, state.outcome(index, item))),
        );
    }
    if rows.len() > most_rows {
        rows.sort_by_key(|(_, row, outcome)| {
            let went_wrong = state.is_begun() && row.changes() && *outcome != Some(&Outcome::Applied);
            Reverse((went_wrong, row.note.is_some(), row.skipped(), row.replayed()))
        });
        rows.truncate(most_rows);
    }
    let several = rows.iter().any(|(group, ..)| Some(group) != rows.first().map(|(first, ..)| first));
    let columns = ["Group", "Partition", "From", "To", "Skipped", "Replayed", "Written", "Note", "Result"];
    let cells: Vec<[String; 9]> = rows
        .iter()
        .map(|&(group, row, outcome)| {
            let offset = |offset: Option<i64>| offset.map_or("none".into(), |offset| offset.to_string());
            let count = |count: Option<i64>| match count {
                Some(count @ 1..) if row.up_to => format!("up to {}", number(count)),
                count => count.map_or("unknown".into(), number),
            };
            let span = row.span.map(|(first, last)| {
                let form =
                    if first.date_naive() == state.plan.made.date_naive() { "%H:%M:%S" } else { "%Y-%m-%d %H:%M" };
                let length = if first < last { format!("{} from", roughly(between(first, last))) } else { "at".into() };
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
                if state.is_begun() { result(outcome).into() } else { String::new() },
            ]
        })
        .collect();
    let used: Vec<usize> =
        (0..columns.len()).filter(|&column| cells.iter().any(|row| !row[column].is_empty())).collect();
    let rows = cells.iter().map(|row| used.iter().map(|&column| row[column].clone()).collect());
    Table::new(&used.iter().map(|&column| columns[column]).collect::<Vec<_>>(), rows)
}

pub(super) fn backup_path(state: &RunState, stored: &StoredBackup) -> String {
    code(state.start.state_dir.join("runs").join(&state.start.run).join(&stored.file).display())
}

pub(super) fn backup_section(state: &RunState, stored: &StoredBackup) -> Section {
    let (start, backup) = (&state.start, &stored.backup);
    let path = backup_path(state, stored);
    let whereabouts = format!(
        "{} as of {}, in {path} on {}, with SHA-256 {}. {} beside it suits Kafka's own {}.",
        counted(backup.partitions.len(), "partition"),
        utc(backup.taken),
        code(&start.operator.host),
        code(&stored.sha256),
        code(&stored.csv_file),
        code("--from-file"),
    );
    let fits = backup.partitions.len() <= LARGEST_EMBEDDED_BACKUP;
    let usage = match fits {
        true => "Saved to a file, this block restores from any machine with `lagbook undo --backup FILE`.",
        false => "It is too long for a report: keep a copy of that file, for `lagbook undo --backup FILE`.",
    };
    Section {
        sentences: vec![whereabouts, usage.into()],
        verbatim: fits.then(|| backup.to_text()),
        language: "json",
        ..Section::new("backup", "Backup")
    }
}
