//! Fingerprints of bytes.

use sha2::{Digest, Sha256};

/// In lower-case hexadecimal, as `sha256sum` prints it.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}
