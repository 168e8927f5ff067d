//! A run's files.

use super::Postgres;
use crate::store::StoreError;
use crate::store::backend::{Blobs, Guard};

impl Blobs for Postgres {
    fn get(&self, run: &str, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let sql = "SELECT bytes FROM blobs WHERE run = $1 AND name = $2";
        self.find(sql, &[&run, &name])
    }

    fn put(&self, run: &str, name: &str, bytes: &[u8], durable: bool) -> Result<(), StoreError> {
        let sql = "INSERT INTO blobs SELECT $1, $2, $3 WHERE (SELECT $4 OR unsynced())
            ON CONFLICT (run, name) DO UPDATE SET bytes = excluded.bytes";
        self.execute(sql, &[&run, &name, &bytes, &durable])
    }

    fn lock(&self, run: &str) -> Result<Guard, StoreError> {
        Ok(Box::new(self.wait_for(&format!("files of {run}"))?))
    }
}
