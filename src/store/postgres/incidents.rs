//! A row for each incident, and one for each key that finds the latest.

use super::leases::Lease;
use super::{LOCATION, Postgres, cell, document};
use crate::host::interrupt::Interrupt;
use crate::store::backend::{Incidents, LockedIncidents};
use crate::store::{Document, OutboxId, StoreError};

struct IncidentRows<'a> {
    postgres: &'a Postgres,
    lease: Lease,
}

fn incident(id: &str, bytes: Vec<u8>) -> Document {
    document(&format!("incident-log/{id}"), bytes)
}

impl Incidents for Postgres {
    fn get(&self, id: &str) -> Result<Option<Document>, StoreError> {
        let bytes = self.find("SELECT bytes FROM incidents WHERE id = $1", &[&id])?;
        Ok(bytes.map(|bytes| incident(id, bytes)))
    }

    fn latest(&self, key: &str) -> Result<Option<Document>, StoreError> {
        let sql = "SELECT id, bytes FROM incidents
            WHERE id = (SELECT incident FROM incident_keys WHERE key = $1)";
        let row = self.query(sql, &[&key])?.pop();
        row.map(|row| Ok(incident(&cell::<String>(&row, 0)?, cell(&row, 1)?)))
            .transpose()
    }

    fn newest_first(
        &self,
        only_open: bool,
    ) -> Result<Box<dyn Iterator<Item = String> + '_>, StoreError> {
        let sql = match only_open {
            true => "SELECT array_agg(id ORDER BY id DESC) FROM incidents WHERE is_open",
            false => "SELECT array_agg(id ORDER BY id DESC) FROM incidents",
        };
        let ids: Vec<String> = self.find(sql, &[])?.unwrap_or_default();
        Ok(Box::new(ids.into_iter()))
    }

    fn lock(&self) -> Result<Box<dyn LockedIncidents + '_>, StoreError> {
        let lease = self.lock_within("incidents", self.patience(), &Interrupt::default())?;
        let location = LOCATION.into();
        Ok(Box::new(IncidentRows {
            postgres: self,
            lease: lease.ok_or(StoreError::IncidentsBusy { location })?,
        }))
    }
}

impl LockedIncidents for IncidentRows<'_> {
    fn put(
        &self,
        id: &str,
        keys: &[String],
        is_open: bool,
        bytes: &[u8],
    ) -> Result<(), StoreError> {
        let sql = "WITH keys AS (
                INSERT INTO incident_keys SELECT DISTINCT unnest($3::text[]), $2::text
                ON CONFLICT (key) DO UPDATE SET incident = excluded.incident
            )
            INSERT INTO incidents SELECT $2::text, $4, $5 WHERE (SELECT fence($1))
            ON CONFLICT (id) DO UPDATE SET is_open = excluded.is_open, bytes = excluded.bytes";
        (self.postgres).execute(sql, &[&self.lease.token, &id, &keys, &is_open, &bytes])
    }

    fn delete(&self, id: &str) -> Result<(), StoreError> {
        let sql = "WITH outbox AS (DELETE FROM outboxes WHERE id = $3),
                incident AS (DELETE FROM incidents WHERE id = $2)
            SELECT fence($1)";
        let outbox = String::from(OutboxId::Incident(id.into()));
        self.postgres
            .execute(sql, &[&self.lease.token, &id, &outbox])
    }
}
