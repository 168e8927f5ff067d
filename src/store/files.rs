//! Creates files and folders that survive a power cut, and that a team can share.
//!
//! What is made in a group-writable folder is group-writable too, whatever the umask. Otherwise a colleague could
//! read a waiting run but not approve it.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

const GROUP_WRITE: u32 = 0o020;

/// Fails if the folder exists.
pub fn create_folder(path: &Path) -> io::Result<()> {
    fs::create_dir(path)?;
    adopt(path, 0o070)
}

pub fn ensure_folder(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    create_folder(path).or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })
}

/// Fails if the file exists.
pub fn create_file(path: &Path) -> io::Result<File> {
    let file = OpenOptions::new().read(true).write(true).create_new(true).open(path)?;
    adopt(path, 0o060)?;
    Ok(file)
}

/// Readers see the old contents or the new, never a part.
pub fn replace(path: &Path, bytes: &[u8], durable: bool) -> io::Result<()> {
    let temporary = path.with_extension(format!("{:08x}.tmp", fastrand::u32(..)));
    let write = || {
        let mut file = create_file(&temporary)?;
        file.write_all(bytes)?;
        if durable {
            file.sync_all()?;
        }
        fs::rename(&temporary, path)?;
        if durable { sync_parent(path) } else { Ok(()) }
    };
    write().inspect_err(|_| _ = fs::remove_file(&temporary))
}

pub fn sync_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), |parent| File::open(parent)?.sync_all())
}

fn adopt(path: &Path, group_bits: u32) -> io::Result<()> {
    let mode = |path: &Path| fs::metadata(path).map(|metadata| metadata.permissions().mode());
    match path.parent().map(mode) {
        // The sticky bit marks a public folder such as /tmp, which is nobody's team folder.
        Some(Ok(parent)) if parent & GROUP_WRITE != 0 && parent & 0o1000 == 0 => {
            fs::set_permissions(path, Permissions::from_mode(mode(path)? | group_bits))
        }
        _ => Ok(()),
    }
}
