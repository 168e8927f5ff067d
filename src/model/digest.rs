//! Fingerprints of bytes.

use sha2::{Digest, Sha256};

/// In lower-case hexadecimal, as `sha256sum` prints it.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Without it, a key that can be guessed could be confirmed from its hash. The default adds
/// nothing.
#[derive(Clone, Default)]
pub struct Salt(Vec<u8>);

impl Salt {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }

    pub fn sha256(&self, bytes: &[u8]) -> String {
        hex::encode(
            Sha256::new()
                .chain_update(&self.0)
                .chain_update(bytes)
                .finalize(),
        )
    }
}
