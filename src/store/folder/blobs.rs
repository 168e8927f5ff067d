//! A run's files, beside its journal.

use super::lock::Lock;
use super::{Folder, cannot, private, read};
use crate::store::StoreError;
use crate::store::backend::{Blobs, Guard};

impl Blobs for Folder {
    fn get(&self, run: &str, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(read(&self.run(run).join(name))?.map(|file| file.bytes))
    }

    fn put(&self, run: &str, name: &str, bytes: &[u8], durable: bool) -> Result<(), StoreError> {
        let path = self.run(run).join(name);
        private::replace(&path, bytes, durable).map_err(cannot("write", &path))
    }

    fn lock(&self, run: &str) -> Result<Guard, StoreError> {
        let path = self.run(run);
        let lock = private::create_dir_all(&path).and_then(|()| Lock::wait(&path));
        Ok(Box::new(lock.map_err(cannot("use", &path))?))
    }
}
