//! Two locks. That of the files is held for a moment, and never across a request. That of a route is held while its
//! notes go out, so a service that hangs holds up no other. A route's lock is taken first.

use std::fs::{File, TryLockError};
use std::time::{Duration, Instant};

use super::Outbox;
use crate::delivery::files::{make_private_dir, open_lock_file};
use crate::host::clock::{Clock, SystemClock};
use crate::host::interrupt::Interrupt;
use crate::model::digest::sha256;

const LOCK_WAIT: Duration = Duration::from_secs(30);
const LOCK_POLL: Duration = Duration::from_millis(3);

impl Outbox {
    /// Also for reading: a listing of the folder can miss a file that is replaced meanwhile.
    pub(super) fn lock_files(&self) -> Result<File, String> {
        let folder = make_private_dir(&self.dir).and_then(|()| File::open(&self.dir));
        // An interrupt must not keep what became of a note from being stored.
        self.wait_for(folder.map_err(|error| self.unusable(&error))?, &Interrupt::default())
    }

    pub(super) fn lock_route(&self, name: &str, interrupt: &Interrupt) -> Result<File, String> {
        let file = open_lock_file(&self.dir.join(format!("route-{}.lock", &sha256(name)[..16])));
        self.wait_for(file.map_err(|error| self.unusable(&error))?, interrupt)
    }

    fn wait_for(&self, file: File, interrupt: &Interrupt) -> Result<File, String> {
        let start = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(error)) => return Err(self.unusable(&error)),
                Err(TryLockError::WouldBlock) => {
                    if start.elapsed() > LOCK_WAIT || SystemClock.sleep(LOCK_POLL, interrupt).is_err() {
                        return Err("another lagbook is delivering this run's reports; try again later".into());
                    }
                }
            }
        }
    }
}
