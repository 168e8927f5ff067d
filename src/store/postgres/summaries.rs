//! A run's summary is a column of its row.

use std::collections::HashMap;

use super::pool::Parameters;
use super::{Postgres, cell};
use crate::store::backend::{MAX_WRITERS, Summaries};
use crate::store::{StoreError, Summary};

impl Postgres {
    fn summaries(&self, sql: &'static str, values: Parameters) -> HashMap<String, Summary> {
        let rows = self.query(sql, values).unwrap_or_default();
        let summaries = rows.iter().filter_map(|row| {
            let bytes: Vec<u8> = cell(row, 1).ok()?;
            Some((cell(row, 0).ok()?, serde_json::from_slice(&bytes).ok()?))
        });
        summaries.collect()
    }
}

impl Summaries for Postgres {
    fn all(&self) -> HashMap<String, Summary> {
        self.summaries(
            "SELECT id, summary FROM runs WHERE summary IS NOT NULL",
            &[],
        )
    }

    fn of_writers(&self) -> HashMap<String, Summary> {
        let sql = "SELECT id, summary FROM runs WHERE may_have_written
            ORDER BY left(id, 15) DESC, number DESC LIMIT $1";
        self.summaries(sql, &[&MAX_WRITERS])
    }

    fn put(&self, run: &str, summary: Summary) -> Result<(), StoreError> {
        let sql = "UPDATE runs SET summary = $2 WHERE id = $1 AND (SELECT unsynced())";
        self.execute(sql, &[&run, &serde_json::to_vec(&summary)?])
    }

    fn remove(&self, runs: &[String]) -> Result<(), StoreError> {
        self.execute(
            "UPDATE runs SET summary = NULL WHERE id = ANY ($1)",
            &[&runs],
        )
    }
}
