//! An outbox is a row with its routes and openings, and a row for each note.

use super::leases::Lease;
use super::{Postgres, cell, document};
use crate::host::interrupt::Interrupt;
use crate::model::digest::sha256;
use crate::store::backend::{Guard, LockedOutbox, Outboxes};
use crate::store::{Document, OutboxId, StoreError};

pub struct OutboxRows {
    postgres: Postgres,
    pub id: String,
    pub lease: Lease,
}

fn name(outbox: &OutboxId) -> String {
    outbox.clone().into()
}

impl Postgres {
    pub(super) fn lock_outbox(&self, outbox: &OutboxId) -> Result<OutboxRows, StoreError> {
        let id = name(outbox);
        // An interrupt must not keep what became of a note from being stored.
        let lease = self.lock_within(&id, self.patience(), &Interrupt::default())?;
        let lease = lease.ok_or(StoreError::OutboxBusy)?;
        let sql = "INSERT INTO outboxes SELECT $1 WHERE (SELECT unsynced()) ON CONFLICT DO NOTHING";
        self.execute(sql, &[&id])?;
        Ok(OutboxRows {
            postgres: self.clone(),
            id,
            lease,
        })
    }

    fn has_outbox(&self, outbox: &OutboxId) -> Result<bool, StoreError> {
        self.ask("SELECT true FROM outboxes WHERE id = $1", &[&name(outbox)])
    }

    fn of_outbox(
        &self,
        sql: &'static str,
        outbox: &OutboxId,
    ) -> Result<Option<Document>, StoreError> {
        let id = name(outbox);
        Ok(self.find(sql, &[&id])?.map(|bytes| document(&id, bytes)))
    }
}

impl Outboxes for Postgres {
    /// True too when that cannot be told, or its notes would pass for delivered.
    fn exists(&self, outbox: &OutboxId) -> bool {
        self.has_outbox(outbox).unwrap_or(true)
    }

    fn is_readable(&self, outbox: &OutboxId) -> bool {
        self.has_outbox(outbox).unwrap_or(false)
    }

    fn routes(&self, outbox: &OutboxId) -> Result<Option<Document>, StoreError> {
        self.of_outbox("SELECT routes FROM outboxes WHERE id = $1", outbox)
    }

    fn openings(&self, outbox: &OutboxId) -> Result<Option<Document>, StoreError> {
        self.of_outbox("SELECT openings FROM outboxes WHERE id = $1", outbox)
    }

    fn lock(&self, outbox: &OutboxId) -> Result<Box<dyn LockedOutbox>, StoreError> {
        Ok(Box::new(self.lock_outbox(outbox)?))
    }

    fn lock_route(
        &self,
        outbox: &OutboxId,
        route: &str,
        interrupt: &Interrupt,
    ) -> Result<Guard, StoreError> {
        let name = format!("route {} of {}", &sha256(route)[..16], name(outbox));
        let lease = self.lock_within(&name, self.patience(), interrupt)?;
        Ok(Box::new(lease.ok_or(StoreError::OutboxBusy)?))
    }

    fn delete(&self, outbox: &OutboxId) -> Result<(), StoreError> {
        self.execute("DELETE FROM outboxes WHERE id = $1", &[&name(outbox)])
    }
}

impl LockedOutbox for OutboxRows {
    fn notes(&self) -> Result<Vec<Document>, StoreError> {
        let sql = "SELECT number, bytes FROM notes WHERE outbox = $1";
        let rows = self.postgres.query(sql, &[&self.id])?;
        let notes = rows.iter().map(|row| {
            let name = format!("{}/note-{}", self.id, cell::<i64>(row, 0)?);
            Ok(document(&name, cell(row, 1)?))
        });
        notes.collect()
    }

    fn put_note(&self, number: usize, bytes: &[u8]) -> Result<(), StoreError> {
        let sql = "INSERT INTO notes SELECT $2, $3, $4 WHERE (SELECT fence($1))
            ON CONFLICT (outbox, number) DO UPDATE SET bytes = excluded.bytes";
        (self.postgres).execute(
            sql,
            &[&self.lease.token, &self.id, &(number as i64), &bytes],
        )
    }

    fn remove_note(&self, number: usize) -> Result<(), StoreError> {
        let sql = "DELETE FROM notes WHERE outbox = $2 AND number = $3 AND (SELECT fence($1))";
        (self.postgres).execute(sql, &[&self.lease.token, &self.id, &(number as i64)])
    }

    fn put_routes(&self, bytes: &[u8]) -> Result<(), StoreError> {
        let sql = "INSERT INTO outboxes (id, routes) SELECT $2, $3 WHERE (SELECT fence($1))
            ON CONFLICT (id) DO UPDATE SET routes = excluded.routes";
        (self.postgres).execute(sql, &[&self.lease.token, &self.id, &bytes])
    }

    fn put_openings(&self, bytes: &[u8]) -> Result<(), StoreError> {
        let sql = "INSERT INTO outboxes (id, openings) SELECT $2, $3 WHERE (SELECT fence($1))
            ON CONFLICT (id) DO UPDATE SET openings = excluded.openings";
        (self.postgres).execute(sql, &[&self.lease.token, &self.id, &bytes])
    }
}
