//! A run's claim is one row. Its process holds a lease on it while it writes.

use std::collections::BTreeSet;
use std::io;

use super::error::Failure;
use super::leases::Lease;
use super::{Postgres, journals};
use crate::store::StoreError;
use crate::store::backend::{Claims, Guard, LockedClaims};
use crate::store::claim::Key;

struct ClaimRows {
    postgres: Postgres,
    lease: Lease,
}

fn lease_name(run: &str) -> String {
    format!("claim of {run}")
}

impl Claims for Postgres {
    fn lock(&self) -> Result<Box<dyn LockedClaims>, StoreError> {
        Ok(Box::new(ClaimRows {
            postgres: self.clone(),
            lease: self.wait_for("claims")?,
        }))
    }
}

impl LockedClaims for ClaimRows {
    fn runs(&self) -> Result<Vec<String>, StoreError> {
        self.postgres.column("SELECT run FROM claims", &[])
    }

    fn keys(&self, run: &str) -> Result<BTreeSet<Key>, StoreError> {
        let sql = "SELECT keys FROM claims WHERE run = $1";
        let keys: Option<Vec<String>> = self.postgres.find(sql, &[&run])?;
        let keys = keys.ok_or_else(|| StoreError::Claims(io::ErrorKind::NotFound.into()))?;
        Ok(keys.into_iter().map(Key).collect())
    }

    /// The claim keeps what it has: its caller may have failed to read that. A lease from before is
    /// one that the same run has left behind.
    fn put(&self, run: &str, keys: BTreeSet<Key>) -> Result<Guard, StoreError> {
        let sql = "WITH earlier AS (DELETE FROM leases WHERE name = $4)
            INSERT INTO claims SELECT $2, $3::text[] WHERE (SELECT fence($1))
            ON CONFLICT (run) DO UPDATE
            SET keys = ARRAY(SELECT DISTINCT unnest(claims.keys || excluded.keys))";
        let (keys, name) = (
            Vec::from_iter(keys.into_iter().map(|key| key.0)),
            lease_name(run),
        );
        (self.postgres).execute(sql, &[&self.lease.token, &run, &keys, &name])?;
        let writing = self.postgres.try_lock(&name)?.ok_or(Failure::Duplicate)?;
        // Without the lock, another may have taken the claim for a settled one meanwhile.
        self.postgres
            .execute("SELECT fence($1)", &[&self.lease.token])?;
        Ok(Box::new(writing))
    }

    /// The journal's lease counts too, since a write under way lengthens only that. The last
    /// seconds are for a renewal that has yet to commit.
    fn is_writing(&self, run: &str) -> bool {
        let sql = "SELECT max(expires) > clock_timestamp() - interval '2s' AND bool_or(name = $1)
            FROM leases WHERE name IN ($1, $2)";
        let (claim, journal) = (lease_name(run), journals::lease_name(run));
        self.postgres.ask(sql, &[&claim, &journal]).unwrap_or(true)
    }

    fn remove(&self, run: &str) -> Result<(), StoreError> {
        let sql = "DELETE FROM claims WHERE run = $2 AND (SELECT fence($1))";
        self.postgres.execute(sql, &[&self.lease.token, &run])
    }
}
