//! Appends to a journal, behind the fence of its lease.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use bstr::ByteSlice;

use super::error::Failure;
use super::pool::Parameters;
use super::{Postgres, leases};
use crate::store::backend::{Held, Lease, LockedOutbox, MakeNotes};
use crate::store::{OutboxId, StoreError};

const RETRY_EVERY: Duration = Duration::from_millis(200);

pub struct JournalLease {
    pub postgres: Postgres,
    pub run: String,
    pub lease: Arc<leases::Lease>,
    pub length: i64,
    /// After a write that failed, the journal's end is not known, so no other may follow.
    pub ended_by: Option<Failure>,
}

/// False only for lines that begin no write.
pub fn may_begin_a_write(lines: &[u8]) -> bool {
    lines.contains_str(r#""write_begun""#)
}

impl JournalLease {
    /// `sql` gives a row if the journal now has `length` bytes, and may be repeated. So a run
    /// outlasts a restart of the database that its lease does.
    fn write(
        &mut self,
        sql: &'static str,
        values: Parameters,
        length: i64,
    ) -> Result<(), StoreError> {
        let start = Instant::now();
        let failure = loop {
            if let Some(failure) = self.ended_by.take() {
                break failure;
            }
            match self.postgres.query(sql, values) {
                Ok(rows) if rows.is_empty() => break Failure::Fenced,
                Ok(_) => {
                    self.length = length;
                    return Ok(());
                }
                Err(Failure::Away(_)) if start.elapsed() < self.postgres.leases.length => {
                    std::thread::sleep(RETRY_EVERY);
                }
                Err(failure) => break failure,
            }
        };
        Err(match self.ended_by.insert(failure) {
            Failure::Fenced => StoreError::LeaseLost {
                run: self.run.clone(),
            },
            failure => failure.clone().into(),
        })
    }

    fn is_served(&self) -> bool {
        self.postgres.is_served.load(Ordering::SeqCst)
    }
}

impl Lease for JournalLease {
    fn append(&mut self, bytes: &[u8], durable: bool) -> Result<(), StoreError> {
        let sql = "WITH run AS (
                UPDATE runs SET length = $4, modified = now(), is_served = $6,
                    may_have_written = may_have_written OR $7
                WHERE id = $2 AND length IN ($3, $4) AND (SELECT fence($1) AND ($8 OR unsynced()))
                RETURNING id
            ), part AS (
                INSERT INTO journal_parts SELECT id, $3, $5 FROM run WHERE $4 > $3
                ON CONFLICT DO NOTHING
            )
            SELECT id FROM run";
        let (token, run, start) = (self.lease.token, self.run.clone(), self.length);
        let (end, is_served) = (start + bytes.len() as i64, self.is_served());
        let writes = may_begin_a_write(bytes);
        let values: Parameters = &[
            &token, &run, &start, &end, &bytes, &is_served, &writes, &durable,
        ];
        self.write(sql, values, end)
    }

    fn append_with_notes(&mut self, line: &[u8], notes: MakeNotes) -> Result<(), StoreError> {
        let outbox = self
            .postgres
            .lock_outbox(&OutboxId::Run(self.run.clone()))?;
        let notes = notes(outbox.notes()?)?.into_iter();
        let (numbers, notes): (Vec<i64>, Vec<Vec<u8>>) =
            notes.map(|(number, note)| (number as i64, note)).unzip();
        let sql = "WITH run AS (
                UPDATE runs SET length = $4, modified = now(), is_served = $6,
                    may_have_written = may_have_written OR $7
                WHERE id = $2 AND length IN ($3, $4) AND (SELECT fence($1) AND fence($8))
                RETURNING id
            ), part AS (
                INSERT INTO journal_parts SELECT id, $3, $5 FROM run ON CONFLICT DO NOTHING
            ), added AS (
                INSERT INTO notes SELECT $9, note.* FROM run, unnest($10::bigint[], $11::bytea[]) note
                ON CONFLICT DO NOTHING
            )
            SELECT id FROM run";
        let (token, run, start) = (self.lease.token, self.run.clone(), self.length);
        let (end, is_served) = (start + line.len() as i64, self.is_served());
        let (writes, lock) = (may_begin_a_write(line), outbox.lease.token);
        let values: Parameters = &[
            &token, &run, &start, &end, &line, &is_served, &writes, &lock, &outbox.id, &numbers,
            &notes,
        ];
        self.write(sql, values, end)
    }

    fn truncate(&mut self, length: u64) -> Result<(), StoreError> {
        let sql = "WITH run AS (
                UPDATE runs SET length = $4, modified = now()
                WHERE id = $2 AND length IN ($3, $4) AND (SELECT fence($1))
                RETURNING id
            ), dropped AS (
                DELETE FROM journal_parts WHERE run = (SELECT id FROM run) AND start >= $4
            ), shortened AS (
                UPDATE journal_parts SET bytes = substr(bytes, 1, ($4 - start)::integer)
                WHERE run = (SELECT id FROM run) AND start < $4 AND start + length(bytes) > $4
            )
            SELECT id FROM run";
        let (token, run) = (self.lease.token, self.run.clone());
        let (old, new) = (self.length, length as i64);
        self.write(sql, &[&token, &run, &old, &new], new)
    }

    fn fence(&self) -> Option<Arc<dyn Held>> {
        Some(self.lease.clone())
    }
}
