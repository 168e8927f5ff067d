//! A folder for each run, with its journal in it.

use std::{fs, io};

use super::lease::FileLease;
use super::lock::Lock;
use super::{Folder, cannot, names_in, private};
use crate::journal::Place;
use crate::model::time::Timestamp;
use crate::store::backend::{JournalMetadata, Journals, Lease, RunFilter};
use crate::store::bundle::MANIFEST;
use crate::store::run::new_id;
use crate::store::{StoreError, URL_FROM_ENVIRONMENT};

impl Journals for Folder {
    fn location(&self) -> String {
        self.root.display().to_string()
    }

    fn place(&self, run: &str) -> Place {
        if !self.is_kept() {
            return Place {
                location: "(not stored)".into(),
                flags: vec!["--state-url".into(), URL_FROM_ENVIRONMENT.into()],
            };
        }
        let flags = if self.is_state_folder() {
            vec!["--state-dir".into(), self.location()]
        } else {
            Vec::new()
        };
        Place {
            location: self.run(run).display().to_string(),
            flags,
        }
    }

    fn create(&self, now: Timestamp) -> Result<String, StoreError> {
        self.create_run(now)
            .map_err(|source| StoreError::Unwritable {
                location: self.location(),
                source,
            })
    }

    fn newest_first<'a>(
        &'a self,
        mut wanted: RunFilter<'a>,
    ) -> Result<Box<dyn Iterator<Item = String> + 'a>, StoreError> {
        let mut ids = match names_in(&self.runs) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            names => names.map_err(cannot("list the runs in", &self.root))?,
        };
        ids.retain(|id| !id.starts_with('.'));
        ids.sort_unstable();
        let second = |id: &String| id.rsplit_once('-').map(|(second, _)| second.to_owned());
        let seconds = std::iter::from_fn(move || {
            let newest = second(ids.last()?);
            let older = ids
                .iter()
                .rposition(|id| second(id) != newest)
                .map_or(0, |last| last + 1);
            let mut runs: Vec<_> = ids
                .drain(older..)
                .filter(|id| wanted(id) && self.has_begun(id))
                .collect();
            // Within one second only the folders' own times tell the order.
            runs.sort_by_cached_key(|id| {
                self.run(id)
                    .metadata()
                    .and_then(|folder| folder.created())
                    .ok()
            });
            Some(runs.into_iter().rev())
        });
        Ok(Box::new(seconds.flatten()))
    }

    fn is_kept(&self) -> bool {
        self.temporary.is_none()
    }

    fn is_gone(&self, run: &str) -> bool {
        self.run(run).try_exists().is_ok_and(|exists| !exists)
    }

    fn metadata(&self, run: &str) -> Option<JournalMetadata> {
        let file = self
            .journal(run)
            .metadata()
            .ok()
            .filter(fs::Metadata::is_file)?;
        Some(JournalMetadata {
            length: file.len(),
            modified: file.modified().ok()?,
        })
    }

    fn read(&self, run: &str) -> Result<Vec<u8>, StoreError> {
        let path = self.journal(run);
        fs::read(&path).map_err(cannot("use the journal", &path))
    }

    fn lease(&self, run: &str) -> Result<(Box<dyn Lease>, Vec<u8>), StoreError> {
        let (lease, bytes) = FileLease::take(self, run)?;
        Ok((Box::new(lease), bytes))
    }

    fn is_leased(&self, run: &str) -> bool {
        Lock::is_held(&self.journal(run))
    }

    /// The folder loses its name first, so that a crash leaves no run that has lost its journal or
    /// its backup.
    fn delete(&self, run: &str) -> Result<(), StoreError> {
        let (path, doomed) = (self.run(run), self.run(&format!(".{run}.deleted")));
        fs::rename(&path, &doomed)
            .and_then(|()| fs::remove_dir_all(&doomed))
            .map_err(cannot("delete", &path))
    }

    fn manifest(&self) -> Option<Vec<u8>> {
        fs::read(self.root.join(MANIFEST)).ok()
    }
}

impl Folder {
    fn create_run(&self, now: Timestamp) -> io::Result<String> {
        private::create_dir_all(&self.root)?;
        private::create_dir_all(&self.runs)?;
        // It may be a colleague's, who closes it in their turn.
        let _ = private::close(&self.runs);
        loop {
            let id = new_id(now);
            match private::create_dir(&self.run(&id)) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => continue,
                other => other?,
            }
            private::create_file(&self.journal(&id))?;
            private::sync_parent(&self.journal(&id))?;
            private::sync_parent(&self.run(&id))?;
            return Ok(id);
        }
    }

    /// A journal that cannot be looked at is no sign that there is none.
    fn has_begun(&self, run: &str) -> bool {
        let has_backup = || self.run(run).join("backup-1.json").exists();
        match self.journal(run).metadata() {
            Ok(journal) => journal.len() > 0 || has_backup(),
            Err(error) => error.kind() == io::ErrorKind::PermissionDenied || has_backup(),
        }
    }
}
