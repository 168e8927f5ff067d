//! Reads text files as people save them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::model::words::{code, number};

/// How much of a file shows whether it is UTF-16.
const SNIFFED_BYTES: usize = 512;

/// Reads a file of at most `limit` bytes. The error is a whole sentence that names the file.
pub fn read_file(path: &Path, limit: u64) -> Result<String, String> {
    read_data_file(path, limit).map(with_plain_spaces)
}

/// Like [`read_file`], for text that is passed on as data, and so keeps its special spaces.
pub fn read_data_file(path: &Path, limit: u64) -> Result<String, String> {
    let name = code(path.display());
    let file = File::open(path).map_err(|error| format!("cannot read {name}: {error}"))?;
    read_data(file, &name, limit)
}

/// Like [`read_file`], for a stream. `name` is what the error calls it.
pub fn read(stream: impl Read, name: &str, limit: u64) -> Result<String, String> {
    read_data(stream, name, limit).map(with_plain_spaces)
}

fn read_data(stream: impl Read, name: &str, limit: u64) -> Result<String, String> {
    let mut bytes = Vec::new();
    let outcome = stream.take(limit.saturating_add(1)).read_to_end(&mut bytes);
    outcome.map_err(|error| format!("cannot read {name}: {error}"))?;
    if bytes.len() as u64 > limit {
        return Err(format!("{name} is larger than the limit of {} bytes", number(limit)));
    }
    decode_data(&bytes).map_err(|cause| format!("cannot read {name}: {cause}"))
}

/// Reads UTF-8, UTF-16 and Windows-1252. Line ends become `\n`, non-breaking spaces become spaces, and byte order marks
/// and zero-width spaces go.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    decode_data(bytes).map(with_plain_spaces)
}

fn decode_data(bytes: &[u8]) -> Result<String, String> {
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
        return Err("it is a workbook, a document or an archive; save it as CSV or plain text".into());
    }
    let (text, encoding, malformed) = guess_encoding(bytes).decode(bytes);
    let line_of = |c: char| text.split(c).next().unwrap_or_default().matches('\n').count() + 1;
    if text.contains('\0') {
        return Err(format!("line {} holds a zero byte, so this is not text; save it as UTF-8", line_of('\0')));
    }
    if malformed {
        let line = line_of(char::REPLACEMENT_CHARACTER);
        return Err(format!("line {line} is not valid {}; save the file as UTF-8", encoding.name()));
    }
    Ok(text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n"))
}

fn with_plain_spaces(text: String) -> String {
    let plain = |c| match c {
        '\u{a0}' | '\u{2007}' | '\u{202f}' => Some(' '),
        '\u{feff}' | '\u{200b}' => None,
        c => Some(c),
    };
    text.chars().filter_map(plain).collect()
}

/// A byte order mark overrides this guess.
fn guess_encoding(bytes: &[u8]) -> &'static Encoding {
    let start = &bytes[..bytes.len().min(SNIFFED_BYTES)];
    let mostly_zero = |first| start.iter().skip(first).step_by(2).filter(|byte| **byte == 0).count() * 4 > start.len();
    if mostly_zero(1) {
        UTF_16LE
    } else if mostly_zero(0) {
        UTF_16BE
    } else if bytes.utf8_chunks().all(|chunk| chunk.valid().is_ascii()) {
        // With no UTF-8 sequence anywhere, a high byte is a Windows character and not damage.
        WINDOWS_1252
    } else {
        UTF_8
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "name: café\nsteps: []\n";

    fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(bytes).collect()
    }

    #[test]
    fn every_way_of_saving_reads_like_the_clean_file() {
        let marked = format!("\u{feff}{CLEAN}");
        for bytes in [
            marked.clone().into_bytes(),
            CLEAN.replace('\n', "\r\n").into_bytes(),
            CLEAN.replace('\n', "\r").into_bytes(),
            CLEAN.replace(' ', "\u{a0}").into_bytes(),
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
            utf16(CLEAN, u16::to_le_bytes),
            utf16(CLEAN, u16::to_be_bytes),
            b"name:\xa0caf\xe9\r\nsteps: []\r\n".to_vec(),
        ] {
            assert_eq!(decode(&bytes).as_deref(), Ok(CLEAN), "{bytes:?}");
        }
    }

    #[test]
    fn what_is_not_text_is_refused_with_its_cause() {
        assert!(decode(b"caf\xc3\xa9\n\xff").unwrap_err().starts_with("line 2 is not valid UTF-8"));
        assert!(decode(b"one\ntwo\0").unwrap_err().starts_with("line 2 holds a zero byte"));
        assert!(decode(b"PK\x03\x04").unwrap_err().contains("save it as CSV"));
        assert_eq!(read(std::io::repeat(b'a'), "it", 10).unwrap_err(), "it is larger than the limit of 10 bytes");
    }
}
