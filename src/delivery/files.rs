//! JSON files that carry a version, are readable by their owner only, and survive a crash whole.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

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
        let dir = path.parent().unwrap_or(Path::new("."));
        make_private_dir(dir)?;
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        file.write_all(&serde_json::to_vec(&Versioned { version: VERSION, content })?)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(dir)?.sync_all()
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

pub fn make_private_dir(dir: &Path) -> io::Result<()> {
    if dir.is_dir() {
        return Ok(());
    }
    DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    File::open(dir.join(".."))?.sync_all()
}

/// An empty file that is there only to be locked.
pub(super) fn open_lock_file(dir: &Path, name: &str) -> io::Result<File> {
    std::os::unix::fs::OpenOptionsExt::mode(&mut File::options(), 0o600).create(true).append(true).open(dir.join(name))
}
