//! A few connections, opened as they are needed. Every call has a deadline.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::task::AbortHandle;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Row, Statement};

use super::address::Address;
use super::error::Failure;
use super::schema;
use crate::host::runtime::block_on;
use crate::model::time::spell_duration;

pub const DEADLINE: Duration = Duration::from_secs(10);
const MIGRATION_DEADLINE: Duration = Duration::from_secs(120);
/// After a call that got no answer, the next ones fail at once for this long. Otherwise each of
/// those in line would wait out a deadline of its own.
const REST: Duration = Duration::from_secs(1);

pub type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

pub struct Pool {
    address: Arc<Address>,
    size: usize,
    state: Mutex<State>,
    returned: Condvar,
    pub failures: AtomicU64,
}

#[derive(Default)]
struct State {
    idle: Vec<Connection>,
    lent: usize,
    silence: Option<(Instant, Failure)>,
}

struct Connection {
    client: Client,
    statements: HashMap<&'static str, Statement>,
    _driver: Driver,
}

/// Closes the socket, even one that waits for an answer.
struct Driver(AbortHandle);

/// A place in the pool. Its connection goes back only after a call that left it sound.
pub struct Session<'a> {
    pool: &'a Pool,
    connection: Option<Connection>,
}

impl Pool {
    pub fn new(address: Arc<Address>, size: usize) -> Self {
        Self {
            address,
            size,
            state: Mutex::default(),
            returned: Condvar::new(),
            failures: AtomicU64::new(0),
        }
    }

    pub fn query(
        &self,
        sql: &'static str,
        values: Parameters,
        deadline: Duration,
    ) -> Result<Vec<Row>, Failure> {
        let session = self.session(deadline);
        let rows = session.and_then(|mut session| session.query(sql, values, deadline));
        if let Err(failure @ (Failure::Away(_) | Failure::Refused(_) | Failure::Fenced)) = &rows {
            tracing::debug!(?failure, "a call to the database failed");
            self.failures.fetch_add(1, Ordering::SeqCst);
        }
        rows
    }

    pub fn session(&self, deadline: Duration) -> Result<Session<'_>, Failure> {
        let is_full = |state: &mut State| state.lent >= self.size;
        let (mut state, waited) = self
            .returned
            .wait_timeout_while(self.state(), deadline, is_full)
            .unwrap_or_else(PoisonError::into_inner);
        if waited.timed_out() {
            return Err(Failure::Away("all connections to it are busy".into()));
        }
        if let Some((_, failure)) = state.silence.as_ref().filter(|it| it.0.elapsed() < REST) {
            return Err(failure.clone());
        }
        state.idle.retain(|it| !it.client.is_closed());
        state.lent += 1;
        let mut session = Session {
            pool: self,
            connection: state.idle.pop(),
        };
        drop(state);
        if session.connection.is_none() {
            session.connection = Some(self.connect()?);
        }
        Ok(session)
    }

    fn connect(&self) -> Result<Connection, Failure> {
        let address = &self.address;
        let (connection, version) = self.within(address.connect_timeout, async {
            let (client, socket) = address.config.connect(address.tls.clone()).await?;
            let connection = Connection {
                client,
                statements: HashMap::new(),
                _driver: Driver(tokio::spawn(socket).abort_handle()),
            };
            let version = schema::open(&connection.client).await?;
            Ok((connection, version))
        })?;
        let migration = schema::migrate(&connection.client, version);
        self.within(MIGRATION_DEADLINE, migration)?;
        Ok(connection)
    }

    fn within<T>(
        &self,
        deadline: Duration,
        call: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let ended = block_on(async {
            tokio::select! {
                biased;
                () = tokio::time::sleep(deadline) => None,
                answer = call => Some(answer),
            }
        });
        let ended = ended.map_err(|error| Failure::Away(error.to_string()))?;
        ended.unwrap_or_else(|| {
            let failure = Failure::Away(format!("no answer within {}", spell_duration(deadline)));
            let mut state = self.state();
            state.silence = Some((Instant::now(), failure.clone()));
            state.idle.clear();
            Err(failure)
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Session<'_> {
    /// Once the connection is lost, every call fails.
    pub fn query(
        &mut self,
        sql: &'static str,
        values: Parameters,
        deadline: Duration,
    ) -> Result<Vec<Row>, Failure> {
        let lost = || Failure::Away("the connection is closed".into());
        let mut connection = self.connection.take().ok_or_else(lost)?;
        let rows = self.pool.within(deadline, connection.query(sql, values));
        if !matches!(rows, Err(Failure::Away(_) | Failure::Refused(_))) {
            self.connection = Some(connection);
        }
        rows
    }
}

impl Connection {
    async fn query(
        &mut self,
        sql: &'static str,
        values: Parameters<'_>,
    ) -> Result<Vec<Row>, Failure> {
        if !self.statements.contains_key(sql) {
            let statement = self.client.prepare(sql).await?;
            self.statements.insert(sql, statement);
        }
        Ok(self.client.query(&self.statements[sql], values).await?)
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        let mut state = self.pool.state();
        state.lent -= 1;
        state.idle.extend(self.connection.take());
        self.pool.returned.notify_all();
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.0.abort();
    }
}
