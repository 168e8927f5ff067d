//! The queue of `serve`: a row for each entry.

use std::sync::atomic::Ordering;

use super::{Postgres, document};
use crate::store::backend::{AlertQueue, Guard, Held};
use crate::store::{Document, StoreError};

/// Any number of replicas may work on the queue.
struct Shared;

impl Held for Shared {}

impl AlertQueue for Postgres {
    fn lease(&self) -> Result<Guard, StoreError> {
        self.is_served.store(true, Ordering::SeqCst);
        Ok(Box::new(Shared))
    }

    fn keys(&self) -> Result<Vec<String>, StoreError> {
        self.column("SELECT key FROM queue", &[])
    }

    fn get(&self, key: &str) -> Result<Option<Document>, StoreError> {
        let bytes = self.find("SELECT bytes FROM queue WHERE key = $1", &[&key])?;
        Ok(bytes.map(|bytes| document(&format!("queue/{key}"), bytes)))
    }

    fn put(&self, key: &str, bytes: &[u8]) -> Result<(), StoreError> {
        let sql = "INSERT INTO queue VALUES ($1, $2)
            ON CONFLICT (key) DO UPDATE SET bytes = excluded.bytes, jobs = DEFAULT";
        self.execute(sql, &[&key, &bytes])
    }

    fn remove(&self, key: &str) -> Result<(), StoreError> {
        self.execute("DELETE FROM queue WHERE key = $1", &[&key])
    }

    fn set_aside(&self, key: &str) -> Result<(), StoreError> {
        self.set_aside_if(key, None)
    }
}

impl Postgres {
    pub(super) fn set_aside_if(&self, key: &str, holds: Option<&[u8]>) -> Result<(), StoreError> {
        let sql = "WITH moved AS (
                DELETE FROM queue WHERE key = $1 AND bytes = coalesce($2, bytes) RETURNING key, bytes
            )
            INSERT INTO queue_set_aside SELECT * FROM moved
            ON CONFLICT (key) DO UPDATE SET bytes = excluded.bytes";
        self.execute(sql, &[&key, &holds])
    }
}
