//! Reads text files as people save them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::model::words::{code, number};

/// Reads a file of at most `limit` bytes. The error is a whole sentence that names the file.
pub fn read_file(path: &Path, limit: u64) -> Result<String, String> {
    let name = code(path.display());
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read {name}: {error}"))?;
    if bytes.len() as u64 > limit {
        return Err(format!("{name} is larger than the limit of {} bytes", number(limit)));
    }
    decode(&bytes).map_err(|cause| format!("cannot read {name}: {cause}"))
}

/// UTF-8, or UTF-16 with a byte order mark; line ends become `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        return Err("it is neither UTF-8 nor UTF-16; save it as UTF-8".into());
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}
