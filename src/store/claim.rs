//! Keeps two runs from changing one thing.
//!
//! A run's claim is one file, however much it covers. Its process holds a lock on it while it writes. The file
//! outlives a crash, so the next run can look whether that write was ever settled.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::runs::Store;
use crate::host::private;
use crate::journal::{Change, JournalError};
use crate::model::digest::sha256;

const VERSION: u32 = 2;

/// Stands for one thing on one cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key(String);

#[derive(Serialize, Deserialize)]
struct ClaimFile {
    version: u32,
    keys: BTreeSet<Key>,
}

/// The claims, which no other process reads or changes while this lives.
pub struct Claims<'a> {
    store: &'a Store,
    folder: PathBuf,
    _turn: Lock,
}

/// Marks its file as in use until it is dropped.
pub struct Lock(File);

/// Another run's claim that stands in the way.
pub struct Conflict {
    pub run: String,
    /// `None` when the claim itself cannot be read.
    pub key: Option<Key>,
    pub holder: Holder,
}

pub enum Holder {
    Writing,
    Unsettled,
    Unreadable(JournalError),
}

impl Key {
    pub fn new(cluster: &str, thing: &str) -> Self {
        Self(sha256(format!("{cluster}\n{thing}")))
    }
}

impl Store {
    pub fn claims(&self) -> io::Result<Claims<'_>> {
        let folder = self.root().join("claims");
        private::create_dir_all(&folder)?;
        let turn = File::open(&folder)?;
        turn.lock()?;
        let claims = Claims { store: self, folder, _turn: Lock(turn) };
        claims.migrate()?;
        Ok(claims)
    }
}

impl Claims<'_> {
    /// A claim on any of `keys` by a run that is not among `own`. Claims that turn out to be settled are removed.
    pub fn conflict(&self, keys: &BTreeSet<Key>, own: &[&str]) -> io::Result<Option<Conflict>> {
        for run in self.runs()?.into_iter().filter(|run| !own.contains(&run.as_str())) {
            let key = match self.keys(&run).map(|held| held.intersection(keys).next().cloned()) {
                Ok(None) => continue,
                shared => shared.ok().flatten(),
            };
            match self.holder(&run)? {
                Some(holder) => return Ok(Some(Conflict { run, key, holder })),
                None => self.release(&run)?,
            }
        }
        Ok(None)
    }

    /// Why the run's claim still stands. A run whose folder is gone was pruned, which only settled runs are.
    pub fn holder(&self, run: &str) -> io::Result<Option<Holder>> {
        let is_locked = |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        if File::open(self.path(run)).is_ok_and(is_locked) {
            return Ok(Some(Holder::Writing));
        }
        let folder = self.store.run(run);
        if !self.path(run).try_exists()? || folder.path.try_exists().is_ok_and(|exists| !exists) {
            return Ok(None);
        }
        Ok(match folder.state() {
            Ok(state) => (state.change() == Change::Unknown).then_some(Holder::Unsettled),
            Err(error) => Some(Holder::Unreadable(error)),
        })
    }

    /// Adds to what the run has claimed, durably.
    pub fn take(&self, run: &str, mut keys: BTreeSet<Key>) -> io::Result<Lock> {
        keys.extend(self.keys(run).unwrap_or_default());
        private::replace(&self.path(run), &serde_json::to_vec(&ClaimFile { version: VERSION, keys })?, true)?;
        let file = File::open(self.path(run))?;
        file.lock()?;
        Ok(Lock(file))
    }

    pub fn release(&self, run: &str) -> io::Result<()> {
        match fs::remove_file(self.path(run)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }

    /// The runs that have a claim.
    pub fn runs(&self) -> io::Result<Vec<String>> {
        Ok(names_in(&self.folder)?.iter().filter_map(|name| name.strip_suffix(".json")).map(str::to_owned).collect())
    }

    fn keys(&self, run: &str) -> io::Result<BTreeSet<Key>> {
        match serde_json::from_slice(&fs::read(self.path(run))?)? {
            ClaimFile { version: VERSION, keys } => Ok(keys),
            _ => Err(io::ErrorKind::Unsupported.into()),
        }
    }

    fn path(&self, run: &str) -> PathBuf {
        self.folder.join(format!("{run}.json"))
    }

    /// Version 1 had a file for each group, named by its key, with the id of a run that had not seen its write through.
    fn migrate(&self) -> io::Result<()> {
        let is_key = |name: &String| name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        for name in names_in(&self.folder)?.into_iter().filter(is_key) {
            let path = self.folder.join(&name);
            if let Some(run) = fs::read_to_string(&path)?.lines().next() {
                self.take(run, BTreeSet::from([Key(name)]))?;
            }
            fs::remove_file(path)?;
        }
        Ok(())
    }
}

impl Drop for Lock {
    /// A child process that is just starting shares the descriptor, and would keep the lock a moment longer.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}
