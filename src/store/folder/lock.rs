//! Locks on files and folders, which end with their process.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::host::clock::{Clock, SystemClock};
use crate::host::interrupt::Interrupt;
use crate::store::backend::Held;

const RETRY_EVERY: Duration = Duration::from_millis(3);

pub struct Lock(pub File);

impl Lock {
    pub fn wait(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        file.lock().map(|()| Self(file))
    }

    /// `None` when another still has it after `patience`, or at the interrupt.
    pub fn within(
        file: File,
        patience: Duration,
        interrupt: &Interrupt,
    ) -> io::Result<Option<Self>> {
        let start = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Self(file))),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) => {}
            }
            if start.elapsed() >= patience || SystemClock.sleep(RETRY_EVERY, interrupt).is_err() {
                return Ok(None);
            }
        }
    }

    pub fn is_held(path: &Path) -> bool {
        File::open(path)
            .map(Self)
            .is_ok_and(|probe| matches!(probe.0.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

impl Held for Lock {}

impl Drop for Lock {
    /// A child process that is just starting shares the descriptor, and would keep the lock a
    /// moment longer.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
