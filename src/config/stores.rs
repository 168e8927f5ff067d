//! Keys and certificates from PEM, PKCS12 and JKS, told apart by their content.

use std::path::Path;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::provider::Provider;
use openssl::x509::X509;
use regex::Regex;

use super::error::{KeyStoreError, TlsError};
use super::jks;
use crate::host::text;
use crate::model::pattern::pattern;

const SIZE_LIMIT: u64 = 4 * 1024 * 1024;

pub type Key = PKey<Private>;

#[derive(Default)]
pub struct Contents {
    pub key: Option<Key>,
    pub certificates: Vec<X509>,
}

#[derive(Clone, Copy)]
pub struct Passwords<'a> {
    /// The setting that holds the store's password.
    pub setting: &'static str,
    pub store: Option<&'a str>,
    /// `None` when only certificates are wanted.
    pub key: Option<&'a str>,
}

impl Passwords<'_> {
    pub fn wrong(self) -> KeyStoreError {
        KeyStoreError::StorePassword {
            setting: self.setting,
            is_given: self.store.is_some(),
        }
    }
}

/// A folder stands for the certificates in it.
pub fn read(path: &Path, passwords: Passwords) -> Result<Contents, TlsError> {
    let Ok(folder) = std::fs::read_dir(path) else {
        return read_file(path, passwords).map_err(|cause| TlsError::StoreFile {
            path: path.into(),
            cause,
        });
    };
    let files = folder
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.is_file());
    let certificates = files
        .filter_map(|path| read_file(&path, passwords).ok())
        .flat_map(|it| it.certificates)
        .collect();
    Ok(Contents {
        key: None,
        certificates,
    })
}

fn read_file(path: &Path, passwords: Passwords) -> Result<Contents, KeyStoreError> {
    const JCEKS: [u8; 4] = [0xce; 4];
    let bytes = text::read_bytes(path, SIZE_LIMIT)?;
    if bytes.starts_with(&jks::MAGIC) {
        jks::read(&bytes, passwords)
    } else if bytes.starts_with(&JCEKS) {
        Err(KeyStoreError::Jceks)
    } else if let Ok(store) = Pkcs12::from_der(&bytes) {
        from_pkcs12(&store, passwords)
    } else if let Ok(certificate) = X509::from_der(&bytes) {
        Ok(Contents {
            key: None,
            certificates: vec![certificate],
        })
    } else {
        from_pem(&String::from_utf8_lossy(&bytes), passwords)
    }
}

fn from_pkcs12(store: &Pkcs12, passwords: Passwords) -> Result<Contents, KeyStoreError> {
    // Java 8 encrypts with RC2, which OpenSSL keeps apart.
    static OLD_CIPHERS: LazyLock<Option<Provider>> =
        LazyLock::new(|| Provider::try_load(None, "legacy", true).ok());
    let password = passwords.store.unwrap_or_default();
    let open = || {
        (!password.contains('\0'))
            .then(|| store.parse2(password).ok())
            .flatten()
    };
    let store = open()
        .or_else(|| OLD_CIPHERS.as_ref().and_then(|_| open()))
        .ok_or_else(|| passwords.wrong())?;
    Ok(Contents {
        key: store.pkey,
        certificates: store
            .cert
            .into_iter()
            .chain(store.ca.into_iter().flatten())
            .collect(),
    })
}

/// Line breaks may be missing, as they are once a properties file has joined its lines.
pub fn from_pem(text: &str, passwords: Passwords) -> Result<Contents, KeyStoreError> {
    static BLOCK: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END [A-Z0-9 ]+-----"));
    let text = text.replace("\\n", "\n");
    if !BLOCK.is_match(&text) {
        return Err(KeyStoreError::UnknownFormat);
    }
    let mut contents = Contents::default();
    for (whole, [label, body]) in BLOCK.captures_iter(&text).map(|block| block.extract()) {
        let der = BASE64_STANDARD
            .decode(body.split_whitespace().collect::<String>())
            .ok();
        if label.ends_with("CERTIFICATE") {
            let certificate = der.and_then(|der| X509::from_der(&der).ok());
            contents
                .certificates
                .push(certificate.ok_or(KeyStoreError::DamagedCertificate)?);
        } else if let Some(password) = passwords
            .key
            .filter(|it| label.ends_with("PRIVATE KEY") && !it.contains('\0'))
        {
            let key = match der {
                Some(der) if label.starts_with("ENCRYPTED") => {
                    Key::private_key_from_pkcs8_passphrase(&der, password.as_bytes())
                }
                Some(der) => Key::private_key_from_der(&der),
                // OpenSSL's old format, with its cipher named in a header.
                None => Key::private_key_from_pem_passphrase(whole.as_bytes(), password.as_bytes()),
            };
            contents.key = Some(key.map_err(|_| KeyStoreError::KeyPassword)?);
        }
    }
    Ok(contents)
}
