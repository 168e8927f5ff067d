//! Keeps two runs from writing to one group.
//!
//! A claim is a lock while its process lives, and a note of the run that wrote last. The note outlives a crash, so the
//! next run can look whether that write was ever settled.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

use super::files;
use super::runs::Store;
use crate::model::digest::sha256;

pub struct Claim {
    file: File,
    /// The run that last began a write, unless it saw that write through.
    pub last_writer: Option<String>,
}

#[derive(Debug)]
pub enum ClaimError {
    Held,
    Io(io::Error),
}

impl Store {
    pub fn claim(&self, cluster_id: &str, group: &str) -> Result<Claim, ClaimError> {
        let path = self.root().join("claims").join(sha256(format!("{cluster_id}\n{group}")));
        let open = || {
            files::ensure_folder(&self.root().join("claims"))?;
            files::create_file(&path).or_else(|_| OpenOptions::new().read(true).write(true).open(&path))
        };
        let mut file = open().map_err(ClaimError::Io)?;
        let locked = file.try_lock();
        let mut text = String::new();
        file.read_to_string(&mut text).map_err(ClaimError::Io)?;
        let last_writer = text.lines().next().map(str::to_owned);
        match locked {
            Ok(()) => Ok(Claim { file, last_writer }),
            Err(TryLockError::WouldBlock) => Err(ClaimError::Held),
            Err(TryLockError::Error(error)) => Err(ClaimError::Io(error)),
        }
    }
}

impl Claim {
    pub fn note_writer(&self, run: &str) -> io::Result<()> {
        self.file.write_all_at(format!("{run}\n").as_bytes(), 0)?;
        self.file.sync_data()
    }

    /// It only spares the next run a look at this one's journal, so it may fail.
    pub fn note_settled(&self) {
        let _ = self.file.set_len(0);
    }
}

impl Drop for Claim {
    /// A child process that is just starting shares the descriptor, and would keep the lock a moment longer.
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}
