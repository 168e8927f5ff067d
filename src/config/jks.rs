//! Java's own key store format. The `jks` crate cannot read a truststore without its password, as
//! Java can, and allocates whatever a damaged length asks for.

use openssl::sha::sha1;
use openssl::x509::X509;

use super::error::KeyStoreError;
use super::stores::{Contents, Key, Passwords};

pub const MAGIC: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];
const DIGEST_LENGTH: usize = 20;
const PRIVATE_KEY: usize = 1;

pub fn read(bytes: &[u8], passwords: Passwords) -> Result<Contents, KeyStoreError> {
    let (body, digest) = bytes
        .split_last_chunk::<DIGEST_LENGTH>()
        .ok_or(KeyStoreError::DamagedJks)?;
    if passwords.store.is_some_and(|password| {
        sha1(&[&utf16(password), b"Mighty Aphrodite".as_slice(), body].concat()) != *digest
    }) {
        return Err(passwords.wrong());
    }
    let (sealed_key, certificates) = entries(Cursor(body)).ok_or(KeyStoreError::DamagedJks)?;
    let key = sealed_key
        .zip(passwords.key)
        .map(|(sealed, password)| unseal(sealed, password).ok_or(KeyStoreError::KeyPassword));
    Ok(Contents {
        key: key.transpose()?,
        certificates,
    })
}

/// The first private key, and every certificate.
fn entries(mut file: Cursor<'_>) -> Option<(Option<&[u8]>, Vec<X509>)> {
    let (mut key, mut certificates) = (None, Vec::new());
    let (_magic, version) = (file.take(4)?, file.number(4)?);
    for _ in 0..file.number(4)? {
        let (kind, _alias, _created) = (file.number(4)?, file.sized(2)?, file.take(8)?);
        if kind == PRIVATE_KEY {
            key.get_or_insert(file.sized(4)?);
        }
        for _ in 0..if kind == PRIVATE_KEY {
            file.number(4)?
        } else {
            1
        } {
            let _format = if version > 1 { file.sized(2)? } else { &[] };
            certificates.push(X509::from_der(file.sized(4)?).ok()?);
        }
    }
    Some((key, certificates))
}

/// The key is XORed with a chain of SHA-1 digests, and stands between their salt and a check
/// digest.
fn unseal(sealed: &[u8], password: &str) -> Option<Key> {
    let mut parts = Cursor(Cursor(sealed).der_value()?);
    let (_algorithm, data) = (parts.der_value()?, parts.der_value()?);
    let (salt, rest) = data.split_first_chunk::<DIGEST_LENGTH>()?;
    let (scrambled, check) = rest.split_last_chunk::<DIGEST_LENGTH>()?;
    let with_password = |bytes: &[u8]| sha1(&[&utf16(password), bytes].concat());
    let stream = std::iter::successors(Some(with_password(salt)), |last| Some(with_password(last)))
        .flatten();
    let plain: Vec<u8> = scrambled
        .iter()
        .zip(stream)
        .map(|(byte, mask)| byte ^ mask)
        .collect();
    (with_password(&plain) == *check).then(|| Key::private_key_from_pkcs8(&plain).ok())?
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_be_bytes).collect()
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    fn number(&mut self, width: usize) -> Option<usize> {
        self.take(width)?.iter().try_fold(0_usize, |number, &byte| {
            Some(number.checked_mul(256)? | usize::from(byte))
        })
    }

    /// Bytes that follow their own length.
    fn sized(&mut self, width: usize) -> Option<&'a [u8]> {
        self.number(width).and_then(|length| self.take(length))
    }

    fn der_value(&mut self) -> Option<&'a [u8]> {
        let (_tag, length) = (self.take(1)?, self.number(1)?);
        if length < 0x80 {
            self.take(length)
        } else {
            self.sized(length - 0x80)
        }
    }
}
