//! How replicas find work, and keep out of each other's.

use std::sync::Arc;

use super::{Postgres, cell};
use crate::model::digest::sha256;
use crate::store::StoreError;
use crate::store::backend::{Guard, Journals, Load, Replicas, Work};

impl Replicas for Postgres {
    fn untaken(&self, work: Work) -> Result<Vec<String>, StoreError> {
        let sql = match work {
            Work::Job => {
                "SELECT key FROM queue WHERE jobs > 0 AND NOT EXISTS (
                    SELECT FROM leases WHERE name = $1 || key AND expires > now()
                ) ORDER BY since NULLS FIRST LIMIT 8"
            }
            Work::Notes => {
                "SELECT key FROM queue WHERE notes > 0 AND NOT EXISTS (
                    SELECT FROM leases WHERE name = $1 || key AND expires > now()
                ) ORDER BY since NULLS FIRST LIMIT 8"
            }
            Work::Run => {
                "SELECT id FROM runs WHERE is_served AND NOT EXISTS (
                    SELECT FROM leases WHERE name IN ($1 || id, 'run ' || id) AND expires > now()
                ) ORDER BY id LIMIT 8"
            }
        };
        self.column(sql, &[&prefix(work)])
    }

    fn take(&self, work: Work, key: &str) -> Result<Option<Guard>, StoreError> {
        let lease = self.try_lock(&format!("{}{key}", prefix(work)))?;
        Ok(lease.map(|lease| Box::new(lease) as Guard))
    }

    fn replace(
        &self,
        key: &str,
        old: Option<&[u8]>,
        new: &[u8],
        load: &Load,
    ) -> Result<bool, StoreError> {
        let (jobs, notes) = (load.jobs as i64, load.notes as i64);
        let groups = Vec::from_iter(load.groups.iter().map(sha256));
        let Some(old) = old else {
            let sql = "INSERT INTO queue VALUES ($1, $2, $3, $4, $5, $6)
                ON CONFLICT DO NOTHING RETURNING true";
            return self.ask(sql, &[&key, &new, &jobs, &notes, &load.since, &groups]);
        };
        let sql = "UPDATE queue SET bytes = $2, jobs = $3, notes = $4, since = $5, groups = $6
            WHERE key = $1 AND bytes = $7 RETURNING true";
        self.ask(
            sql,
            &[&key, &new, &jobs, &notes, &load.since, &groups, &old],
        )
    }

    fn remove(&self, key: &str, old: &[u8]) -> Result<bool, StoreError> {
        let sql = "DELETE FROM queue WHERE key = $1 AND bytes = $2 RETURNING true";
        self.ask(sql, &[&key, &old])
    }

    fn set_aside(&self, key: &str, old: &[u8]) -> Result<(), StoreError> {
        self.set_aside_if(key, Some(old))
    }

    fn in_group(&self, group: &str) -> Result<Vec<String>, StoreError> {
        let sql = "SELECT key FROM queue WHERE groups @> ARRAY[$1::text]";
        self.column(sql, &[&sha256(group)])
    }

    fn waiting(&self) -> Result<(usize, usize), StoreError> {
        let sql = "SELECT ARRAY[
            (SELECT coalesce(sum(jobs), 0) FROM queue WHERE jobs > 0),
            (SELECT coalesce(sum(notes), 0) FROM queue WHERE notes > 0)
        ]::bigint[]";
        let sums: Vec<i64> = self.find(sql, &[])?.unwrap_or_default();
        let sum = |index: usize| sums.get(index).map_or(0, |sum| *sum as usize);
        Ok((sum(0), sum(1)))
    }

    fn count_notes(&self, keys: &[String]) -> Result<Vec<(String, usize)>, StoreError> {
        let rows = self.query(
            "SELECT key, notes FROM queue WHERE key = ANY ($1)",
            &[&keys],
        )?;
        let counts = rows
            .iter()
            .map(|row| Ok((cell(row, 0)?, cell::<i64>(row, 1)? as usize)));
        counts.collect()
    }

    fn dismiss(&self, run: &str, length: u64) -> Result<(), StoreError> {
        let sql = "UPDATE runs SET is_served = false WHERE id = $1 AND length = $2";
        self.execute(sql, &[&run, &(length as i64)])
    }

    fn unserved_journals(&self) -> Arc<dyn Journals> {
        Arc::new(Self {
            is_served: Arc::default(),
            ..self.clone()
        })
    }

    fn tidy(&self) -> Result<(), StoreError> {
        let sql = "DELETE FROM leases WHERE expires < now() - interval '1 hour'";
        self.execute(sql, &[])
    }
}

fn prefix(work: Work) -> &'static str {
    match work {
        Work::Job => "job of ",
        Work::Notes => "notes of ",
        Work::Run => "resumption of ",
    }
}
