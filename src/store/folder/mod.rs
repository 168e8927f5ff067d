//! The state folder: a folder for each run, claims, incidents, the queue of `serve`, and an index
//! of the runs.

mod blobs;
mod claims;
mod contents;
mod expiring;
mod incidents;
mod journals;
mod lease;
mod listings;
mod lock;
mod outboxes;
pub(super) mod private;
mod queue;
mod staging;
mod summaries;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

pub(super) use self::contents::Item;
use super::backend::{Backend, Health};
use super::{Document, StoreError};
use crate::journal::{self, JOURNAL, Place, Reading};

const RUNS: &str = "runs";

#[derive(Clone)]
pub(super) struct Folder {
    root: PathBuf,
    /// Within `root`, except for a run's folder that was copied somewhere by itself.
    runs: PathBuf,
    /// Removes the folder when its last user ends.
    temporary: Option<Arc<TempDir>>,
}

impl Folder {
    pub fn at(root: &Path) -> Self {
        let root = std::path::absolute(root).unwrap_or_else(|_| root.to_owned());
        Self {
            runs: root.join(RUNS),
            root,
            temporary: None,
        }
    }

    pub fn temporary() -> Result<Self, StoreError> {
        let folder = TempDir::new().map_err(cannot("create", Path::new("a temporary folder")))?;
        let at = Self::at(&folder.path().join("state"));
        Ok(Self {
            temporary: Some(Arc::new(folder)),
            ..at
        })
    }

    /// The folder around the run whose own folder or journal is at `path`, and the run's id.
    pub fn around(path: &Path) -> Option<(Self, String)> {
        let run = if path.ends_with(JOURNAL) {
            path.parent()?
        } else {
            path
        };
        let run = run
            .canonicalize()
            .ok()
            .filter(|run| run.join(JOURNAL).is_file())?;
        let runs = run.parent()?;
        let folder = Self {
            root: runs.parent().unwrap_or(runs).to_owned(),
            runs: runs.to_owned(),
            temporary: None,
        };
        Some((folder, run.file_name()?.to_str()?.to_owned()))
    }

    /// Whether `place` leads to the run's folder here, by whatever links.
    pub fn keeps(&self, run: &str, place: &Place) -> bool {
        Path::new(&place.location)
            .canonicalize()
            .is_ok_and(|path| path == self.run(run))
    }

    fn is_state_folder(&self) -> bool {
        self.runs.ends_with(RUNS)
    }

    fn run(&self, id: &str) -> PathBuf {
        self.runs.join(id)
    }

    fn journal(&self, run: &str) -> PathBuf {
        self.run(run).join(JOURNAL)
    }
}

impl Health for Folder {
    fn check(&self) -> Result<(), StoreError> {
        private::create_dirs_durably(&self.root)
            .and_then(|()| tempfile::tempfile_in(&self.root))
            .and_then(|mut file| io::Write::write_all(&mut file, b"\n"))
            .map_err(cannot("write to", &self.root))
    }
}

impl From<Folder> for Backend {
    fn from(folder: Folder) -> Self {
        let folder = Arc::new(folder);
        Self {
            journals: folder.clone(),
            summaries: folder.clone(),
            blobs: folder.clone(),
            claims: folder.clone(),
            outboxes: folder.clone(),
            incidents: folder.clone(),
            queue: folder.clone(),
            listings: folder.clone(),
            expiring: folder.clone(),
            health: folder,
            replicas: None,
        }
    }
}

/// Reads a journal that is in no store. `path` is the file, by any name, or the run's folder.
pub fn read_journal_at(path: &Path) -> Result<Reading, StoreError> {
    let path = if path.is_dir() {
        path.join(JOURNAL)
    } else {
        path.to_owned()
    };
    Ok(journal::parse(
        &std::fs::read(&path).map_err(cannot("use the journal", &path))?,
    )?)
}

fn cannot(action: &'static str, path: &Path) -> impl Fn(io::Error) -> StoreError {
    move |source| StoreError::Io {
        action,
        location: path.display().to_string(),
        source,
    }
}

/// `None` when there is no such file.
fn read(path: &Path) -> Result<Option<Document>, StoreError> {
    match std::fs::read(path) {
        Ok(bytes) => Ok(Some(Document {
            location: path.display().to_string(),
            bytes,
        })),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(cannot("read", path)(error)),
    }
}

/// Returns once the file and its name are on disk.
fn write(path: &Path, bytes: &[u8]) -> Result<(), StoreError> {
    let folder = path.parent().map_or(Ok(()), private::create_dirs_durably);
    folder
        .and_then(|()| private::replace(path, bytes, true))
        .map_err(cannot("write", path))
}

/// What is gone already needs no removing.
fn unless_gone(removed: io::Result<()>) -> io::Result<()> {
    removed.or_else(|error| {
        if error.kind() == io::ErrorKind::NotFound {
            Ok(())
        } else {
            Err(error)
        }
    })
}

fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    std::fs::read_dir(folder)?
        .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
        .collect()
}

/// The names of the folder's JSON files, without their ending.
fn json_stems(folder: &Path) -> io::Result<Vec<String>> {
    Ok(names_in(folder)?
        .iter()
        .filter_map(|name| name.strip_suffix(".json"))
        .map(str::to_owned)
        .collect())
}
