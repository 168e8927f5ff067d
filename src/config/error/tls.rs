//! Why settings give no TLS.

use std::path::PathBuf;

use openssl::error::ErrorStack;

use crate::host::text::ReadError;
use crate::model::words::code;

const CONVERT: &str = "convert the store with `keytool -importkeystore -deststoretype PKCS12`";

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("{} is not supported; {CONVERT}", code(format!("{}={}", .key, .kind)))]
    StoreType { key: &'static str, kind: String },
    #[error("cannot use {}: {cause}", code(.path.display()))]
    StoreFile { path: PathBuf, cause: KeyStoreError },
    #[error("cannot use `{key}`: {cause}")]
    StoreText { key: String, cause: KeyStoreError },
    #[error("`{key}` holds no certificate")]
    NoCertificate { key: &'static str },
    #[error(
        "the client certificate has no private key; give `ssl.key.location` or `ssl.keystore.key`"
    )]
    NoPrivateKey,
    #[error("no client certificate matches the private key; give the pair that belongs together")]
    NoMatchingCertificate,
    #[error("cannot use {}; it must be a PEM file of revocation lists", code(.path.display()))]
    RevocationList { path: PathBuf },
    #[error("OpenSSL cannot use the value of `{key}`; correct it or remove it")]
    BadValue { key: &'static str },
    #[error("cannot use the TLS certificates: {0}")]
    OpenSsl(#[from] ErrorStack),
}

#[derive(Debug, thiserror::Error)]
pub enum KeyStoreError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("it is not PEM, PKCS12 or JKS")]
    UnknownFormat,
    #[error("JCEKS is not supported; {CONVERT}")]
    Jceks,
    #[error("it is a damaged JKS file")]
    DamagedJks,
    #[error("a certificate in it is damaged")]
    DamagedCertificate,
    #[error("`{setting}` is {}, or the file is damaged", if *.is_given { "wrong" } else { "missing" })]
    StorePassword {
        setting: &'static str,
        is_given: bool,
    },
    #[error("its private key cannot be opened; check `ssl.key.password`")]
    KeyPassword,
}
