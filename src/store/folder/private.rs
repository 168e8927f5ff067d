//! Creates files and folders that are private to their owner and survive a power cut.
//!
//! What is made in a group-writable folder is the group's too, whatever the umask. Otherwise a
//! colleague could not approve a waiting run.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use tempfile::NamedTempFile;

/// Fails if the folder exists.
pub fn create_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)?;
    share(path, 0o070)
}

/// Only the last folder of the path is lagbook's own; those above it follow the umask.
pub fn create_dir_all(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    fs::create_dir_all(folder_of(path))?;
    create_dir(path).or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })
}

/// The missing folders above it are private too: one that followed a loose umask would pass for a
/// team's.
pub fn create_dirs_durably(path: &Path) -> io::Result<()> {
    if path.as_os_str().is_empty() || path.is_dir() {
        return Ok(());
    }
    path.parent().map_or(Ok(()), create_dirs_durably)?;
    create_dir_all(path)?;
    sync_parent(path)
}

/// Fails if the file exists.
pub fn create_file(path: &Path) -> io::Result<File> {
    let file = OpenOptions::new()
        .read(true)
        .append(true)
        .create_new(true)
        .mode(0o600)
        .open(path)?;
    share(path, 0o060)?;
    Ok(file)
}

/// Readers see the old contents or the new, never a part.
pub fn replace(path: &Path, bytes: &[u8], durable: bool) -> io::Result<()> {
    let mut draft = NamedTempFile::new_in(folder_of(path))?;
    share(draft.path(), 0o060)?;
    draft.write_all(bytes)?;
    if durable {
        draft.as_file().sync_all()?;
    }
    draft.persist(path)?;
    if durable { sync_parent(path) } else { Ok(()) }
}

pub fn sync_parent(path: &Path) -> io::Result<()> {
    File::open(folder_of(path))?.sync_all()
}

/// Shuts others out of a folder that exists, and its group too unless that may write to it.
pub fn close(folder: &Path) -> io::Result<()> {
    let open = mode(folder)?;
    let closed = open & if is_shared(open) { !0o007 } else { !0o077 };
    if closed == open {
        Ok(())
    } else {
        fs::set_permissions(folder, Permissions::from_mode(closed))
    }
}

fn share(path: &Path, group_bits: u32) -> io::Result<()> {
    if !is_shared(mode(folder_of(path))?) {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(mode(path)? | group_bits))
}

/// The sticky bit marks a public folder such as /tmp, which is nobody's team folder.
fn is_shared(mode: u32) -> bool {
    mode & 0o020 != 0 && mode & 0o1000 == 0
}

fn mode(path: &Path) -> io::Result<u32> {
    Ok(fs::metadata(path)?.permissions().mode())
}

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}
