//! A run's claim is one file. Its process holds a lock on it while it writes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::lock::Lock;
use super::{Folder, json_stems, names_in, private, unless_gone};
use crate::store::StoreError;
use crate::store::backend::{Claims, Guard, LockedClaims};
use crate::store::claim::Key;

const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct ClaimFile {
    version: u32,
    keys: BTreeSet<Key>,
}

struct ClaimFiles {
    folder: PathBuf,
    _lock: Lock,
}

impl Claims for Folder {
    fn lock(&self) -> Result<Box<dyn LockedClaims>, StoreError> {
        Ok(Box::new(
            ClaimFiles::open(self.root.join("claims")).map_err(StoreError::Claims)?,
        ))
    }
}

impl LockedClaims for ClaimFiles {
    fn runs(&self) -> Result<Vec<String>, StoreError> {
        json_stems(&self.folder).map_err(StoreError::Claims)
    }

    fn keys(&self, run: &str) -> Result<BTreeSet<Key>, StoreError> {
        self.read(run).map_err(StoreError::Claims)
    }

    fn put(&self, run: &str, keys: BTreeSet<Key>) -> Result<Guard, StoreError> {
        let lock = self
            .write(run, keys)
            .and_then(|()| Lock::wait(&self.path(run)));
        Ok(Box::new(lock.map_err(StoreError::Claims)?))
    }

    fn is_writing(&self, run: &str) -> bool {
        Lock::is_held(&self.path(run))
    }

    fn remove(&self, run: &str) -> Result<(), StoreError> {
        unless_gone(fs::remove_file(self.path(run))).map_err(StoreError::Claims)
    }
}

impl ClaimFiles {
    fn open(folder: PathBuf) -> io::Result<Self> {
        private::create_dir_all(&folder)?;
        let files = Self {
            _lock: Lock::wait(&folder)?,
            folder,
        };
        files.migrate().map(|()| files)
    }

    fn read(&self, run: &str) -> io::Result<BTreeSet<Key>> {
        read(&self.path(run))
    }

    fn write(&self, run: &str, keys: BTreeSet<Key>) -> io::Result<()> {
        private::replace(
            &self.path(run),
            &serde_json::to_vec(&ClaimFile {
                version: VERSION,
                keys,
            })?,
            true,
        )
    }

    fn path(&self, run: &str) -> PathBuf {
        self.folder.join(format!("{run}.json"))
    }

    /// Version 1 had a file for each group, named by its key, with the id of a run that had not
    /// seen its write through.
    fn migrate(&self) -> io::Result<()> {
        for name in names_in(&self.folder)?.into_iter().filter(|it| is_key(it)) {
            let path = self.folder.join(&name);
            if let Some(run) = fs::read_to_string(&path)?.lines().next() {
                let mut keys = self.read(run).unwrap_or_default();
                keys.insert(Key(name));
                self.write(run, keys)?;
            }
            fs::remove_file(path)?;
        }
        Ok(())
    }
}

/// The claims in the files of these `names`, of either version. One that is damaged has no keys.
pub fn read_all(
    folder: &Path,
    names: Vec<String>,
) -> io::Result<BTreeMap<String, Option<BTreeSet<Key>>>> {
    let current = names.iter().filter_map(|name| {
        let run = name.strip_suffix(".json")?;
        Some((run.to_owned(), read(&folder.join(name)).ok()))
    });
    let mut claims: BTreeMap<_, _> = current.collect();
    for name in names.into_iter().filter(|it| is_key(it)) {
        if let Some(run) = fs::read_to_string(folder.join(&name))?.lines().next() {
            let keys = claims.entry(run.to_owned()).or_default();
            keys.get_or_insert_default().insert(Key(name));
        }
    }
    Ok(claims)
}

fn read(path: &Path) -> io::Result<BTreeSet<Key>> {
    match serde_json::from_slice(&fs::read(path)?)? {
        ClaimFile {
            version: VERSION,
            keys,
        } => Ok(keys),
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}

fn is_key(name: &str) -> bool {
    name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}
