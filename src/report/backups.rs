//! The sections about backups.

use super::layout::Section;
use crate::journal::{RunState, StoredBackup};
use crate::model::time::utc;
use crate::model::words::{code, counted};

const LARGEST_EMBEDDED_BACKUP: usize = 200;

pub(super) fn path(state: &RunState, stored: &StoredBackup) -> String {
    code(state.place.file(&stored.file))
}

pub(super) fn sections(state: &RunState) -> Vec<Section> {
    let indices = 0..state.backups.len();
    indices.map(|index| section(state, index)).collect()
}

fn section(state: &RunState, index: usize) -> Section {
    let stored = &state.backups[index];
    let (start, backup) = (&state.start, &stored.backup);
    let path = path(state, stored);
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
    let title = match state.backups.len() {
        1 => "Backup".into(),
        count => format!("Backup {} of {count}", index + 1),
    };
    let later = successor(&state.backups, index)
        .map(|later| format!("This is not the latest: see backup {}.", later + 1));
    Section {
        sentences: later
            .into_iter()
            .chain([whereabouts, usage.into()])
            .collect(),
        verbatim: fits.then(|| backup.to_text()),
        language: "json",
        ..Section::new("backup", &title)
    }
}

/// The last later backup that has all of this one's groups. A run that stops consumers takes one
/// before the stop and one after it, and restoring the first would repeat more records.
fn successor(backups: &[StoredBackup], index: usize) -> Option<usize> {
    let groups = &backups[index].backup.groups;
    let covers = |later: &StoredBackup| groups.iter().all(|it| later.backup.groups.contains(it));
    backups.iter().rposition(covers).filter(|&at| at > index)
}
