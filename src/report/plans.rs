//! The sections about plans and backups.

use std::collections::BTreeSet;

use super::layout::Section;
use super::sentence;
use crate::changes::offsets::totals;
use crate::changes::{Progress, kind_of};
use crate::journal::{Outcome, PlanState, RunState, StoredBackup};
use crate::model::plan::Move;
use crate::model::time::utc;
use crate::model::words::{code, counted, number};

pub(super) const ROWS_IN_REPORT: usize = 50;
pub(super) const ROWS_FOR_APPROVAL: usize = 200;
const LARGEST_EMBEDDED_BACKUP: usize = 200;
const MAX_CAUSES: usize = 5;

/// `is_open` says that a person is being asked to approve it.
pub(super) fn section(state: &PlanState, most_rows: usize, is_open: bool) -> Section {
    let plan = &state.plan;
    let moves: Vec<&Move> = plan.moves().collect();
    let mut sentences = plan.remarks.clone();
    sentences.extend(
        Progress::of_each(state)
            .filter_map(|progress| kind_of(progress.action()).proposal(progress)),
    );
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
        _ if plan.changes() == 0 => {
            "Everything is as asked already, so there is nothing to approve.".into()
        }
        _ if !is_open => "Not approved, and not executed.".into(),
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
        table: plan
            .actions
            .iter()
            .find_map(|action| kind_of(action).table(state, most_rows)),
        footnotes: hidden
            .into_iter()
            .chain(causes.into_iter().take(MAX_CAUSES).map(sentence))
            .chain([approval])
            .collect(),
        ..Section::new("plan", &format!("Plan {}", code(&plan.id)))
    }
}

pub(super) fn backup_path(state: &RunState, stored: &StoredBackup) -> String {
    code(state.place.file(&stored.file))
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
        true => {
            "Saved to a file, this block restores from any machine with `lagbook undo --backup \
             FILE`."
        }
        false => {
            "It is too long for a report: keep a copy of that file, for `lagbook undo --backup \
             FILE`."
        }
    };
    Section {
        sentences: vec![whereabouts, usage.into()],
        verbatim: fits.then(|| backup.to_text()),
        language: "json",
        ..Section::new("backup", "Backup")
    }
}
