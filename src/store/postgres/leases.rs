//! Locks as rows that expire by the database's clock. One thread renews all that a process holds.
//!
//! They outlast a short restart of the database. One that has expired is never renewed.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use super::Postgres;
use super::address::Address;
use super::error::Failure;
use super::pool::{DEADLINE, Pool};
use crate::host::clock::{Clock, SystemClock};
use crate::host::interrupt::Interrupt;
use crate::store::backend::Held;
use crate::store::{StoreError, random_bytes};

const RENEWALS_PER_LEASE: u32 = 8;
const FIRST_PAUSE: Duration = Duration::from_millis(3);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
const LEAST_PATIENCE: Duration = Duration::from_secs(30);
/// The longest that a dead process keeps a lease for a request that it had under way.
const LONGEST_REQUEST: Duration = Duration::from_secs(120);

pub struct Leases {
    pool: Arc<Pool>,
    /// A connection of its own, so that a busy process does not look dead.
    renewals: Pool,
    pub length: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    tokens: BTreeSet<i64>,
    is_renewing: bool,
}

/// Given back when it is dropped.
pub struct Lease {
    leases: Arc<Leases>,
    /// For `fence`.
    pub token: i64,
}

impl Postgres {
    /// `None` while another has it.
    pub(super) fn try_lock(&self, name: &str) -> Result<Option<Lease>, StoreError> {
        let token = i64::from_le_bytes(random_bytes()?);
        let sql = "INSERT INTO leases
            SELECT $1, $2, clock_timestamp() + make_interval(secs => $3) WHERE (SELECT unsynced())
            ON CONFLICT (name) DO UPDATE SET token = excluded.token, expires = excluded.expires
            WHERE leases.expires <= clock_timestamp()
            RETURNING true";
        if !self.ask(sql, &[&name, &token, &self.leases.length.as_secs_f64()])? {
            return Ok(None);
        }
        let lease = Lease {
            leases: Arc::clone(&self.leases),
            token,
        };
        self.leases.keep(token).map(|()| Some(lease))
    }

    /// `None` when another still has it after `patience`, or at the interrupt.
    pub(super) fn lock_within(
        &self,
        name: &str,
        patience: Duration,
        interrupt: &Interrupt,
    ) -> Result<Option<Lease>, StoreError> {
        let (start, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            if let Some(lease) = self.try_lock(name)? {
                return Ok(Some(lease));
            }
            if start.elapsed() >= patience || SystemClock.sleep(pause, interrupt).is_err() {
                return Ok(None);
            }
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// Long enough to outlast a holder that has died.
    pub(super) fn patience(&self) -> Duration {
        (self.leases.length * 2).max(LEAST_PATIENCE)
    }

    /// For a lock that is held only for a moment.
    pub(super) fn wait_for(&self, name: &str) -> Result<Lease, StoreError> {
        let lease = self.lock_within(name, self.patience(), &Interrupt::default())?;
        let busy = || Failure::Away(format!("another lagbook has held `{name}` for too long"));
        Ok(lease.ok_or_else(busy)?)
    }
}

impl Leases {
    pub fn new(pool: Arc<Pool>, address: Arc<Address>) -> Self {
        Self {
            pool,
            length: address.lease,
            renewals: Pool::new(address, 1),
            state: Mutex::default(),
        }
    }

    fn keep(self: &Arc<Self>, token: i64) -> Result<(), StoreError> {
        let mut state = self.state();
        state.tokens.insert(token);
        if !state.is_renewing {
            let (leases, pause) = (Arc::downgrade(self), self.length / RENEWALS_PER_LEASE);
            std::thread::Builder::new()
                .name("leases".into())
                .spawn(move || renew_while_used(&leases, pause))
                .map_err(|error| Failure::Away(format!("cannot start a thread: {error}")))?;
            state.is_renewing = true;
        }
        Ok(())
    }

    fn renew(&self) {
        let tokens = Vec::from_iter(self.state().tokens.iter().copied());
        let sql = "UPDATE leases
            SET expires = greatest(expires, clock_timestamp() + make_interval(secs => $2))
            WHERE token = ANY ($1) AND expires > clock_timestamp() AND (SELECT unsynced())";
        if !tokens.is_empty() {
            let seconds = self.length.as_secs_f64();
            // A holder finds out at its next write.
            let _ = (self.renewals).query(sql, &[&tokens, &seconds], self.length / 3);
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn renew_while_used(leases: &Weak<Leases>, pause: Duration) {
    loop {
        std::thread::sleep(pause);
        let Some(leases) = leases.upgrade() else {
            return;
        };
        leases.renew();
    }
}

impl Held for Lease {
    fn confirm(&self, request: Duration) -> Result<(), StoreError> {
        let (asked, length) = (Instant::now(), self.leases.length);
        let seconds = (length + request.min(LONGEST_REQUEST)).as_secs_f64();
        let sql = "UPDATE leases
            SET expires = greatest(expires, clock_timestamp() + make_interval(secs => $2))
            WHERE token = $1 AND expires > clock_timestamp()
            RETURNING true";
        let rows = (self.leases.pool).query(sql, &[&self.token, &seconds], DEADLINE)?;
        // A yes that waited for a frozen process says nothing about now.
        if rows.is_empty() || asked.elapsed() >= length {
            return Err(Failure::Fenced.into());
        }
        Ok(())
    }
}

impl Drop for Lease {
    /// If this fails, it expires.
    fn drop(&mut self) {
        self.leases.state().tokens.remove(&self.token);
        let sql = "DELETE FROM leases WHERE token = $1 AND (SELECT unsynced())";
        let _ = self.leases.pool.query(sql, &[&self.token], DEADLINE);
    }
}
