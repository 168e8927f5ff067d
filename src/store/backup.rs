//! Backup files: JSON with everything, and a CSV for Kafka's own `--from-file`.

use serde::Deserialize;

use super::{StoreError, StoredRun};
use crate::journal::StoredBackup;
use crate::model::backup::{BACKUP_FORMAT, Backup};
use crate::model::digest::sha256;
use crate::model::offsets_export::export_csv;

/// Writes the run's `number`th backup durably, and reads it back.
pub fn store(run: &StoredRun, number: usize, backup: Backup) -> Result<StoredBackup, StoreError> {
    let json = backup.to_text();
    let rows = backup.partitions.iter();
    let rows = rows.filter_map(|row| {
        Some((
            &*row.group,
            &*row.topic,
            row.partition,
            row.commit.as_ref()?.offset,
        ))
    });
    let csv = export_csv(backup.groups.len() > 1, rows);
    let stored = StoredBackup {
        file: format!("backup-{number}.json"),
        csv_file: format!("backup-{number}.csv"),
        sha256: sha256(&json),
        csv_sha256: sha256(&csv),
        backup,
    };
    run.save(&stored.file, json.as_bytes()).map_err(of_backup)?;
    run.save(&stored.csv_file, csv.as_bytes())
        .map_err(of_backup)?;
    verify(run, &stored)?;
    Ok(stored)
}

fn of_backup(error: StoreError) -> StoreError {
    match error {
        StoreError::Io {
            location, source, ..
        } => StoreError::Io {
            action: "write the backup",
            location,
            source,
        },
        other => other,
    }
}

/// Checks that both files still hold the bytes that were written.
pub fn verify(run: &StoredRun, stored: &StoredBackup) -> Result<(), StoreError> {
    for (name, expected) in [
        (&stored.file, &stored.sha256),
        (&stored.csv_file, &stored.csv_sha256),
    ] {
        let location = run.place().file(name);
        match run.blob(name)?.map(sha256) {
            None => return Err(StoreError::BackupMissing { location }),
            Some(found) if found != *expected => {
                return Err(StoreError::BackupAltered { location });
            }
            Some(_) => {}
        }
    }
    Ok(())
}

/// Reads a backup's text, wherever it has been. Its checksum does not depend on spacing or line
/// ends.
pub fn parse(text: &str) -> Result<Backup, BackupFault> {
    #[derive(Deserialize)]
    struct Envelope {
        lagbook_backup: u32,
        checksum: String,
    }
    // A copy from a ticket may bring its fence, a title or non-breaking indentation along.
    let lines: Vec<&str> = text
        .lines()
        .map(str::trim)
        .skip_while(|line| !line.starts_with('{'))
        .collect();
    let json = lines
        .iter()
        .take_while(|line| !line.starts_with("```"))
        .copied()
        .collect::<Vec<_>>()
        .join("\n");
    let unreadable = |error: serde_json::Error| BackupFault::Unreadable(error.to_string());
    let envelope: Envelope = serde_json::from_str(&json).map_err(unreadable)?;
    if envelope.lagbook_backup > BACKUP_FORMAT {
        return Err(BackupFault::Newer(envelope.lagbook_backup));
    }
    let backup: Backup = serde_json::from_str(&json).map_err(unreadable)?;
    if backup.checksum() == envelope.checksum {
        Ok(backup)
    } else {
        Err(BackupFault::Altered)
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BackupFault {
    #[error(
        "is not a lagbook backup ({0}); give the `.json` file, or use `lagbook reset --from-file` \
         for a CSV"
    )]
    Unreadable(String),
    #[error("was written by a newer lagbook (backup format {0}); upgrade to read it")]
    Newer(u32),
    #[error(
        "was altered: it does not match its checksum; to set offsets of your own, use `lagbook \
         reset --from-file`"
    )]
    Altered,
}
