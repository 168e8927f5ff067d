//! The logins that `lagbook login` keeps: a file for each server, which only its owner can read.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::host::secret::Secret;
use crate::host::text::{self, ReadError};
use crate::model::digest::sha256;
use crate::model::words::code;

const VERSION: u64 = 1;
const SIZE_LIMIT: u64 = 64 * 1024;

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u64,
    /// Scheme, host and port.
    server: String,
    token: String,
}

/// None of these quotes the file.
#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error("there is no home folder to keep a login in; set `XDG_CONFIG_HOME`")]
    NoHome,
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("cannot use {}: {source}", code(.path.display()))]
    Io { path: PathBuf, source: io::Error },
    #[error("others can open the login in {}; end it with `lagbook logout`, and log in again", code(.0.display()))]
    Exposed(PathBuf),
    #[error("{} is not a login of version {VERSION} for this server; delete it, and log in again", code(.0.display()))]
    Unknown(PathBuf),
}

/// The token that is kept for this server.
pub fn load(server: &str) -> Result<Option<Secret>, SessionError> {
    let Some(path) = path_of(server).ok().filter(|path| path.exists()) else {
        return Ok(None);
    };
    if fs::metadata(&path).map_err(at(&path))?.permissions().mode() & 0o077 != 0 {
        return Err(SessionError::Exposed(path));
    }
    Ok(Some(Secret::new(read(&path)?.token)))
}

/// Each server with its token, also where others can read it.
pub fn all() -> Result<Vec<(String, Secret)>, SessionError> {
    let folder = folder()?;
    let entries = match fs::read_dir(&folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(at(&folder))?,
    };
    let paths = entries.flatten().map(|entry| entry.path());
    let paths = paths.filter(|path| path.extension().is_some_and(|it| it == "json"));
    paths
        .map(|path| read(&path).map(|it| (it.server, Secret::new(it.token))))
        .collect()
}

pub fn save(server: &str, token: &Secret) -> Result<(), SessionError> {
    let (folder, path) = (folder()?, path_of(server)?);
    let made = DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&folder);
    made.map_err(at(&folder))?;
    // A new file has no reader from before, and is no link.
    remove(server)?;
    let stored = Stored {
        version: VERSION,
        server: server.to_owned(),
        token: token.expose().to_owned(),
    };
    let file = OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(&path);
    let text = format!("{}\n", serde_json::json!(stored));
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(at(&path))
}

pub fn remove(server: &str) -> Result<(), SessionError> {
    let path = path_of(server)?;
    match fs::remove_file(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.map_err(at(&path)),
    }
}

fn read(path: &Path) -> Result<Stored, SessionError> {
    let stored = serde_json::from_slice::<Stored>(&text::read_bytes(path, SIZE_LIMIT)?).ok();
    stored
        .filter(|it| it.version == VERSION && path.ends_with(file_name(&it.server)))
        .ok_or_else(|| SessionError::Unknown(path.to_owned()))
}

fn file_name(server: &str) -> String {
    format!("{}.json", sha256(server))
}

fn path_of(server: &str) -> Result<PathBuf, SessionError> {
    Ok(folder()?.join(file_name(server)))
}

fn folder() -> Result<PathBuf, SessionError> {
    let named = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
    let config = (named.filter(|path| path.is_absolute()))
        .or_else(|| Some(std::env::home_dir()?.join(".config")));
    Ok(config.ok_or(SessionError::NoHome)?.join("lagbook/logins"))
}

fn at(path: &Path) -> impl Fn(io::Error) -> SessionError {
    move |source| SessionError::Io {
        path: path.to_owned(),
        source,
    }
}
