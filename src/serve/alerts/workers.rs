//! Bounds the runs that are at work. Each run has a thread of its own, and needs a worker only
//! while it is not asleep.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::ThreadId;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::host::clock::{Clock, SystemClock};
use crate::host::interrupt::{Interrupt, Interrupted, POLL};
use crate::model::time::Timestamp;

/// A run that sleeps still has its memory and its connections.
const MAX_SLEEPING: u64 = 256;
/// A generous guess at one run's journal and connections.
const FILES_PER_RUN: u64 = 32;

pub struct Workers {
    pool: Mutex<Pool>,
    changed: Condvar,
}

struct Pool {
    free: usize,
    /// First come, first served, so that runs that wake often cannot keep a new one out.
    line: VecDeque<ThreadId>,
}

/// One run's use of the workers, and that run's clock.
pub struct Worker {
    workers: Arc<Workers>,
    is_held: AtomicBool,
}

/// How many runs this process can have asleep. It raises its limit on open files for them, as far
/// as it may.
pub fn room_for_sleepers() -> usize {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let (current, wanted) = (
        current.unwrap_or(u64::MAX),
        (MAX_SLEEPING * FILES_PER_RUN).min(maximum.unwrap_or(u64::MAX)),
    );
    let is_raised = current < wanted
        && setrlimit(
            Resource::Nofile,
            Rlimit {
                current: Some(wanted),
                maximum,
            },
        )
        .is_ok();
    (if is_raised { wanted } else { current } / FILES_PER_RUN).min(MAX_SLEEPING) as usize
}

impl Workers {
    pub fn new(count: usize) -> Arc<Self> {
        Arc::new(Self {
            pool: Mutex::new(Pool {
                free: count,
                line: VecDeque::new(),
            }),
            changed: Condvar::new(),
        })
    }

    /// Waits for a free one.
    pub fn take(self: &Arc<Self>, interrupt: &Interrupt) -> Result<Worker, Interrupted> {
        self.acquire(interrupt).map(|()| Worker {
            workers: Arc::clone(self),
            is_held: AtomicBool::new(true),
        })
    }

    fn acquire(&self, interrupt: &Interrupt) -> Result<(), Interrupted> {
        let (own, mut pool) = (std::thread::current().id(), self.pool());
        pool.line.push_back(own);
        let outcome = loop {
            if let Err(interrupted) = interrupt.check() {
                break Err(interrupted);
            }
            if pool
                .line
                .iter()
                .take(pool.free)
                .any(|thread| *thread == own)
            {
                pool.free -= 1;
                break Ok(());
            }
            pool = self
                .changed
                .wait_timeout(pool, POLL)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
        };
        pool.line.retain(|thread| *thread != own);
        outcome
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Worker {
    /// Whether it had one to give back.
    fn release(&self) -> bool {
        let was_held = self.is_held.swap(false, Ordering::SeqCst);
        if was_held {
            self.workers.pool().free += 1;
            self.workers.changed.notify_all();
        }
        was_held
    }
}

impl Clock for Worker {
    fn now(&self) -> Timestamp {
        SystemClock.now()
    }

    /// A run that is interrupted winds down without a worker.
    fn sleep(&self, duration: Duration, interrupt: &Interrupt) -> Result<(), Interrupted> {
        if duration.is_zero() || !self.release() {
            return SystemClock.sleep(duration, interrupt);
        }
        SystemClock.sleep(duration, interrupt)?;
        self.workers.acquire(interrupt)?;
        self.is_held.store(true, Ordering::SeqCst);
        Ok(())
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.release();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_that_wakes_waits_until_a_worker_is_free() {
        let (workers, never) = (Workers::new(1), Interrupt::default());
        let (sleeper, is_awake) = (workers.take(&never).unwrap(), AtomicBool::new(false));
        let wait_for_one_in_line = || {
            while workers.pool().line.len() != 1 {
                std::thread::yield_now();
            }
        };
        std::thread::scope(|scope| {
            let other = scope.spawn(|| workers.take(&never).unwrap());
            wait_for_one_in_line();
            scope.spawn(|| {
                is_awake.store(
                    sleeper.sleep(Duration::from_nanos(1), &never).is_ok(),
                    Ordering::SeqCst,
                )
            });
            let other = other.join().unwrap();
            wait_for_one_in_line();
            assert!(!is_awake.load(Ordering::SeqCst));
            drop(other);
        });
        assert_eq!((is_awake.into_inner(), workers.pool().free), (true, 0));
        drop(sleeper);
        assert_eq!(workers.pool().free, 1);
    }
}
