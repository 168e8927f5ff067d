//! Finds files of runbook tests.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::model::words::code;

pub const SUFFIX: &str = ".test.yaml";
const NEVER_SEARCHED: [&str; 2] = ["target", "node_modules"];

#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {source}", code(.folder.display()))]
pub struct UnreadableFolder {
    folder: PathBuf,
    source: io::Error,
}

/// A file is taken whatever its name. A folder is searched, but for hidden folders and links to
/// folders.
pub fn discover(path: &Path) -> Result<Vec<PathBuf>, UnreadableFolder> {
    if path.is_file() {
        return Ok(vec![path.to_owned()]);
    }
    let (mut folders, mut found) = (vec![path.to_owned()], Vec::new());
    while let Some(folder) = folders.pop() {
        let entries = fs::read_dir(&folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        for entry in entries.map_err(|source| UnreadableFolder { folder, source })? {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with('.') || NEVER_SEARCHED.contains(&name.as_str()) {
                continue;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(entry.path());
            } else if name.ends_with(SUFFIX) || name.ends_with(".test.yml") {
                found.push(entry.path());
            }
        }
    }
    found.sort();
    Ok(found)
}
