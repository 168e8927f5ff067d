//! A row for each run, and one for each append to its journal.

use std::sync::Arc;
use std::time::Duration;

use super::journal_lease::JournalLease;
use super::{LOCATION, Postgres, cell, location};
use crate::host::interrupt::Interrupt;
use crate::journal::Place;
use crate::model::time::Timestamp;
use crate::store::backend::{JournalMetadata, Journals, Lease, MAX_WRITERS, RunFilter};
use crate::store::run::new_id;
use crate::store::{OutboxId, StoreError, URL_FROM_ENVIRONMENT};

/// Enough for a holder that is just letting go.
const PATIENCE: Duration = Duration::from_millis(500);

type Ids<'a> = Box<dyn Iterator<Item = String> + 'a>;

pub(super) fn lease_name(run: &str) -> String {
    format!("run {run}")
}

impl Journals for Postgres {
    fn location(&self) -> String {
        LOCATION.into()
    }

    /// With no flag, a command that is copied to another shell would go to that one's folder, past
    /// everybody's claims.
    fn place(&self, run: &str) -> Place {
        Place {
            location: location(&format!("runs/{run}")),
            flags: vec!["--state-url".into(), URL_FROM_ENVIRONMENT.into()],
        }
    }

    fn create(&self, now: Timestamp) -> Result<String, StoreError> {
        let sql = "INSERT INTO runs (id) VALUES ($1) ON CONFLICT DO NOTHING RETURNING id";
        loop {
            if let Some(id) = self.find(sql, &[&new_id(now)])? {
                return Ok(id);
            }
        }
    }

    /// All ids at once: a list that broke off would pass for the whole.
    fn newest_first<'a>(&'a self, mut wanted: RunFilter<'a>) -> Result<Ids<'a>, StoreError> {
        let sql = "SELECT array_agg(id ORDER BY left(id, 15) DESC, number DESC) FROM runs
            WHERE length > 0 OR may_have_written";
        let ids: Vec<String> = self.find(sql, &[])?.unwrap_or_default();
        Ok(Box::new(ids.into_iter().filter(move |id| wanted(id))))
    }

    fn writers_newest_first<'a>(
        &'a self,
        mut wanted: RunFilter<'a>,
    ) -> Result<Ids<'a>, StoreError> {
        let sql = "SELECT id FROM runs WHERE may_have_written
            ORDER BY left(id, 15) DESC, number DESC LIMIT $1";
        let ids: Vec<String> = self.column(sql, &[&MAX_WRITERS])?;
        Ok(Box::new(ids.into_iter().filter(move |id| wanted(id))))
    }

    fn is_gone(&self, run: &str) -> bool {
        let sql = "SELECT NOT EXISTS (SELECT FROM runs WHERE id = $1)";
        self.ask(sql, &[&run]).unwrap_or(false)
    }

    fn metadata(&self, run: &str) -> Option<JournalMetadata> {
        let sql = "SELECT length, modified FROM runs WHERE id = $1";
        let row = self.query(sql, &[&run]).ok()?.pop()?;
        Some(JournalMetadata {
            length: cell::<i64>(&row, 0).ok()? as u64,
            modified: cell(&row, 1).ok()?,
        })
    }

    fn read(&self, run: &str) -> Result<Vec<u8>, StoreError> {
        let sql = "SELECT (
                SELECT coalesce(string_agg(bytes, ''::bytea ORDER BY start), ''::bytea)
                FROM journal_parts WHERE run = runs.id
            ) FROM runs WHERE id = $1";
        self.find(sql, &[&run])?.ok_or_else(|| StoreError::Io {
            action: "use the journal",
            location: self.place(run).journal(),
            source: std::io::ErrorKind::NotFound.into(),
        })
    }

    fn lease(&self, run: &str) -> Result<(Box<dyn Lease>, Vec<u8>), StoreError> {
        let lease = self.lock_within(&lease_name(run), PATIENCE, &Interrupt::default())?;
        let lease = Arc::new(lease.ok_or(StoreError::Busy)?);
        let bytes = self.read(run)?;
        let lease = JournalLease {
            postgres: self.clone(),
            run: run.to_owned(),
            lease,
            length: bytes.len() as i64,
            ended_by: None,
        };
        Ok((Box::new(lease), bytes))
    }

    /// True too when that cannot be told.
    fn is_leased(&self, run: &str) -> bool {
        let sql = "SELECT expires > clock_timestamp() FROM leases WHERE name = $1";
        self.ask(sql, &[&lease_name(run)]).unwrap_or(true)
    }

    fn delete(&self, run: &str) -> Result<(), StoreError> {
        let sql = "WITH outbox AS (DELETE FROM outboxes WHERE id = $2)
            DELETE FROM runs WHERE id = $1";
        self.execute(sql, &[&run, &String::from(OutboxId::Run(run.into()))])
    }
}
