//! Copies a state folder into the database, in one transaction.

use std::path::Path;
use std::time::Duration;

use serde::Serialize;

use super::error::Failure;
use super::journal_lease::may_begin_a_write;
use super::pool::{Parameters, Session};
use super::{Postgres, cell, listings};
use crate::store::StoreError;
use crate::store::folder::{Folder, Item};

/// For each statement. A journal may be large, and another import may be ahead.
const DEADLINE: Duration = Duration::from_secs(300);

/// How many of each are new.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Imported {
    pub runs: usize,
    pub incidents: usize,
    pub outboxes: usize,
    pub queue_entries: usize,
    pub claims: usize,
    /// Of any kind, brought in by an earlier import.
    pub already_imported: usize,
}

struct Transaction<'a>(Session<'a>);

/// It takes `postgres` whole, so that a transaction that fails ends with its connection.
pub(in crate::store) fn import(postgres: Postgres, folder: &Path) -> Result<Imported, StoreError> {
    let mut transaction = Transaction(postgres.pool.session(DEADLINE)?);
    transaction.run("BEGIN", &[])?;
    transaction.run("SET LOCAL statement_timeout = 0", &[])?;
    transaction.run("LOCK TABLE imported", &[])?;
    let mut imported = Imported::default();
    Folder::at(folder).each_item(&mut |item| {
        let (name, digest) = (item.name(), item.digest());
        let sql = "SELECT sha256 FROM imported WHERE name = $1";
        if let Some(row) = transaction.0.query(sql, &[&name], DEADLINE)?.pop() {
            imported.already_imported += 1;
            return match cell::<String>(&row, 0)? == digest || item.is_derived() {
                true => Ok(()),
                false => Err(StoreError::ChangedSinceImport { name }),
            };
        }
        transaction.run("INSERT INTO imported VALUES ($1, $2)", &[&name, &digest])?;
        if let Item::Row(list, row) = &item {
            return listings::put(*list, row, |sql, values| {
                transaction.0.query(sql, values, DEADLINE)
            });
        }
        match transaction.insert(item, &mut imported) {
            Err(Failure::Duplicate) => Err(StoreError::InTheDatabase { name }),
            inserted => Ok(inserted?),
        }
    })?;
    transaction.run("COMMIT", &[])?;
    Ok(imported)
}

impl Transaction<'_> {
    fn run(&mut self, sql: &'static str, values: Parameters) -> Result<(), Failure> {
        self.0.query(sql, values, DEADLINE).map(drop)
    }

    fn insert(&mut self, item: Item, imported: &mut Imported) -> Result<(), Failure> {
        match item {
            Item::Run {
                id,
                journal,
                modified,
                blobs,
            } => {
                imported.runs += 1;
                // With a backup and no journal, nobody can tell.
                let wrote = may_begin_a_write(&journal)
                    || journal.is_empty() && blobs.contains_key("backup-1.json");
                let sql = "INSERT INTO runs (id, length, modified, may_have_written)
                    VALUES ($1, $2, $3, $4)";
                self.run(sql, &[&id, &(journal.len() as i64), &modified, &wrote])?;
                if !journal.is_empty() {
                    self.run(
                        "INSERT INTO journal_parts VALUES ($1, 0, $2)",
                        &[&id, &journal],
                    )?;
                }
                blobs.iter().try_for_each(|(name, bytes)| {
                    self.run("INSERT INTO blobs VALUES ($1, $2, $3)", &[&id, name, bytes])
                })
            }
            Item::Outbox {
                id,
                routes,
                openings,
                notes,
            } => {
                imported.outboxes += 1;
                let (id, sql) = (String::from(id), "INSERT INTO outboxes VALUES ($1, $2, $3)");
                self.run(sql, &[&id, &routes, &openings])?;
                notes.iter().try_for_each(|(number, bytes)| {
                    let sql = "INSERT INTO notes VALUES ($1, $2, $3)";
                    self.run(sql, &[&id, &(*number as i64), bytes])
                })
            }
            Item::Incident { id, is_open, bytes } => {
                imported.incidents += 1;
                self.run(
                    "INSERT INTO incidents VALUES ($1, $2, $3)",
                    &[&id, &is_open, &bytes],
                )
            }
            Item::IncidentKey { key, incident } => {
                let sql = "INSERT INTO incident_keys VALUES ($1, $2) ON CONFLICT (key) DO UPDATE
                    SET incident = greatest(incident_keys.incident, excluded.incident)";
                self.run(sql, &[&key, &incident])
            }
            Item::Entry { key, bytes } => {
                imported.queue_entries += 1;
                self.run("INSERT INTO queue VALUES ($1, $2)", &[&key, &bytes])
            }
            Item::EntrySetAside { key, bytes } => self.run(
                "INSERT INTO queue_set_aside VALUES ($1, $2)",
                &[&key, &bytes],
            ),
            Item::Claim { run, keys } => {
                imported.claims += 1;
                let keys = keys.map(|keys| Vec::from_iter(keys.into_iter().map(|key| key.0)));
                self.run("INSERT INTO claims VALUES ($1, $2)", &[&run, &keys])
            }
            Item::Row(..) => Ok(()),
        }
    }
}
