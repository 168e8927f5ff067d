//! What `serve` keeps for a while.

use super::Postgres;
use crate::model::time::Timestamp;
use crate::store::StoreError;
use crate::store::backend::Expiring;

impl Expiring for Postgres {
    fn get(&self, key: &str, now: Timestamp) -> Result<Option<Vec<u8>>, StoreError> {
        let sql = "SELECT bytes FROM expiring WHERE key = $1 AND expires > $2";
        self.find(sql, &[&key, &now])
    }

    fn put(&self, key: &str, bytes: &[u8], expires: Timestamp) -> Result<(), StoreError> {
        let sql = "INSERT INTO expiring VALUES ($1, $2, $3)
            ON CONFLICT (key) DO UPDATE SET bytes = excluded.bytes, expires = excluded.expires";
        self.execute(sql, &[&key, &bytes, &expires])
    }

    fn put_new(
        &self,
        key: &str,
        bytes: &[u8],
        expires: Timestamp,
        now: Timestamp,
    ) -> Result<bool, StoreError> {
        let sql = "INSERT INTO expiring VALUES ($1, $2, $3)
            ON CONFLICT (key) DO UPDATE SET bytes = excluded.bytes, expires = excluded.expires
            WHERE expiring.expires <= $4
            RETURNING true";
        self.ask(sql, &[&key, &bytes, &expires, &now])
    }

    fn remove(&self, key: &str) -> Result<(), StoreError> {
        self.execute("DELETE FROM expiring WHERE key = $1", &[&key])
    }

    fn remove_expired(&self, now: Timestamp) -> Result<(), StoreError> {
        self.execute("DELETE FROM expiring WHERE expires <= $1", &[&now])
    }
}
