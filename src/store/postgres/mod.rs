//! The state in PostgreSQL, which several replicas and shells can share.
//!
//! Each write is one statement that carries its own fence, so a process that is frozen holds no
//! transaction open, and changes nothing when it wakes.

mod address;
mod blobs;
mod claims;
mod error;
mod expiring;
mod import;
mod incidents;
mod journal_lease;
mod journals;
mod leases;
mod listings;
mod outboxes;
mod pool;
mod queue;
mod replicas;
mod schema;
mod summaries;
mod tls;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio_postgres::Row;
use tokio_postgres::types::FromSqlOwned;

use self::address::Address;
pub use self::address::{UrlError, is_url};
use self::error::Failure;
pub use self::import::Imported;
pub(super) use self::import::import;
use self::leases::Leases;
use self::pool::{DEADLINE, Parameters, Pool};
use super::backend::{Backend, Health};
use super::{Document, StoreError};
use crate::host::secret::Secret;

/// Stands for the URL, no part of which is ever shown.
const LOCATION: &str = "postgres";
const CONNECTIONS: usize = 16;
const CHECK_DEADLINE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub(super) struct Postgres {
    pool: Arc<Pool>,
    leases: Arc<Leases>,
    /// Whether a replica goes on with the runs that this process leaves.
    is_served: Arc<AtomicBool>,
}

impl Postgres {
    /// It connects at the first use.
    pub fn at(url: &Secret) -> Result<Self, UrlError> {
        let address = Arc::new(Address::parse(url)?);
        let pool = Arc::new(Pool::new(Arc::clone(&address), CONNECTIONS));
        Ok(Self {
            leases: Arc::new(Leases::new(Arc::clone(&pool), address)),
            pool,
            is_served: Arc::default(),
        })
    }

    fn query(&self, sql: &'static str, values: Parameters) -> Result<Vec<Row>, Failure> {
        self.pool.query(sql, values, DEADLINE)
    }

    fn execute(&self, sql: &'static str, values: Parameters) -> Result<(), StoreError> {
        self.query(sql, values)?;
        Ok(())
    }

    /// The first column of each row.
    fn column<T: FromSqlOwned>(
        &self,
        sql: &'static str,
        values: Parameters,
    ) -> Result<Vec<T>, StoreError> {
        let rows = self.query(sql, values)?;
        rows.iter().map(|row| cell(row, 0)).collect()
    }

    /// `None` for no row and for NULL. Nothing is stored under a name that is no valid text.
    fn find<T: FromSqlOwned>(
        &self,
        sql: &'static str,
        values: Parameters,
    ) -> Result<Option<T>, StoreError> {
        match self.query(sql, values) {
            Err(Failure::NoText) => Ok(None),
            rows => rows?.first().map_or(Ok(None), |row| cell(row, 0)),
        }
    }

    /// The answer to a query for one boolean.
    fn ask(&self, sql: &'static str, values: Parameters) -> Result<bool, StoreError> {
        Ok(self.find(sql, values)?.unwrap_or(false))
    }
}

impl Health for Postgres {
    fn check(&self) -> Result<(), StoreError> {
        let sql = "SELECT max(version), current_setting('transaction_read_only') = 'on'
            FROM migrations";
        for row in self.pool.query(sql, &[], CHECK_DEADLINE)? {
            schema::refuse_newer(cell(&row, 0)?)?;
            if cell(&row, 1)? {
                return Err(Failure::Away("it is read-only".into()).into());
            }
        }
        Ok(())
    }

    fn failures(&self) -> u64 {
        self.pool.failures.load(Ordering::SeqCst)
    }
}

impl From<Postgres> for Backend {
    fn from(postgres: Postgres) -> Self {
        let postgres = Arc::new(postgres);
        Self {
            journals: postgres.clone(),
            summaries: postgres.clone(),
            blobs: postgres.clone(),
            claims: postgres.clone(),
            outboxes: postgres.clone(),
            incidents: postgres.clone(),
            queue: postgres.clone(),
            listings: postgres.clone(),
            expiring: postgres.clone(),
            health: postgres.clone(),
            replicas: Some(postgres),
        }
    }
}

fn cell<T: FromSqlOwned>(row: &Row, index: usize) -> Result<T, StoreError> {
    Ok(row.try_get(index).map_err(Failure::from)?)
}

fn location(name: &str) -> String {
    format!("{LOCATION}:{name}")
}

fn document(name: &str, bytes: Vec<u8>) -> Document {
    Document {
        location: location(name),
        bytes,
    }
}
