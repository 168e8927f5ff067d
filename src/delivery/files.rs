//! JSON files that carry a version, are private, and survive a crash whole.

use std::fs::File;
use std::io;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::host::private;
use crate::model::words::code;

const VERSION: u32 = 1;

#[derive(Serialize)]
struct Versioned<'a, T> {
    version: u32,
    #[serde(flatten)]
    content: &'a T,
}

#[derive(Deserialize)]
struct Version {
    version: u32,
}

/// Returns once the file and its name are on disk.
pub fn write_versioned(path: &Path, content: &impl Serialize) -> Result<(), String> {
    let write = || -> io::Result<()> {
        path.parent().map_or(Ok(()), make_private_dir)?;
        private::replace(path, &serde_json::to_vec(&Versioned { version: VERSION, content })?, true)
    };
    write().map_err(|error| format!("cannot write {}: {error}", code(path.display())))
}

/// `None` when there is no such file.
pub fn read_versioned<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, String> {
    let name = code(path.display());
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.map_err(|error| format!("cannot read {name}: {error}"))?,
    };
    // The parser's own message can quote the content, which may be a secret.
    let damaged = |error: serde_json::Error| format!("{name} is damaged at column {}; move it away", error.column());
    match serde_json::from_slice::<Version>(&bytes).map_err(damaged)?.version {
        VERSION => serde_json::from_slice(&bytes).map(Some).map_err(damaged),
        other => Err(format!("{name} has version {other}, and this lagbook reads version {VERSION}; use a newer one")),
    }
}

/// The missing folders above it are private too: one that followed a loose umask would pass for a team's.
pub fn make_private_dir(dir: &Path) -> io::Result<()> {
    if dir.as_os_str().is_empty() || dir.is_dir() {
        return Ok(());
    }
    dir.parent().map_or(Ok(()), make_private_dir)?;
    private::create_dir_all(dir)?;
    private::sync_parent(dir)
}

/// An empty file that is there only to be locked.
pub(super) fn open_lock_file(path: &Path) -> io::Result<File> {
    match private::create_file(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => File::options().append(true).open(path),
        created => created,
    }
}
