//! What `serve` keeps for a while: a file for each key, with its expiry on the first line.

use std::fs;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::lock::Lock;
use super::{Folder, cannot, names_in, private, read, unless_gone};
use crate::model::time::Timestamp;
use crate::store::StoreError;
use crate::store::backend::Expiring;

impl Folder {
    fn expiring(&self) -> PathBuf {
        self.root.join("expiring-1")
    }

    fn lock_expiring(&self) -> Result<Lock, StoreError> {
        let path = self.expiring();
        private::create_dirs_durably(&path)
            .and_then(|()| Lock::wait(&path))
            .map_err(cannot("write", &path))
    }

    fn write_expiring(&self, key: &str, bytes: &[u8], end: Timestamp) -> Result<(), StoreError> {
        let (path, first_line) = (self.expiring().join(key), end.to_rfc3339() + "\n");
        private::replace(&path, &[first_line.as_bytes(), bytes].concat(), true)
            .map_err(cannot("write", &path))
    }
}

impl Expiring for Folder {
    fn get(&self, key: &str, now: Timestamp) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(read(&self.expiring().join(key))?.and_then(|file| {
            let (expires, bytes) = file.bytes.split_once_str("\n")?;
            let expires: Timestamp = expires.to_str().ok()?.parse().ok()?;
            (now < expires).then(|| bytes.to_vec())
        }))
    }

    fn put(&self, key: &str, bytes: &[u8], expires: Timestamp) -> Result<(), StoreError> {
        let _lock = self.lock_expiring()?;
        self.write_expiring(key, bytes, expires)
    }

    fn put_new(
        &self,
        key: &str,
        bytes: &[u8],
        expires: Timestamp,
        now: Timestamp,
    ) -> Result<bool, StoreError> {
        let _lock = self.lock_expiring()?;
        if self.get(key, now)?.is_some() {
            return Ok(false);
        }
        self.write_expiring(key, bytes, expires).map(|()| true)
    }

    fn remove(&self, key: &str) -> Result<(), StoreError> {
        let path = self.expiring().join(key);
        unless_gone(fs::remove_file(&path)).map_err(cannot("delete", &path))
    }

    fn remove_expired(&self, now: Timestamp) -> Result<(), StoreError> {
        let (_lock, path) = (self.lock_expiring()?, self.expiring());
        for key in names_in(&path).map_err(cannot("read", &path))? {
            if self.get(&key, now)?.is_none() {
                self.remove(&key)?;
            }
        }
        Ok(())
    }
}
