//! TLS to the database, with the meanings that libpq gives its parameters.

use std::str::FromStr;

use openssl::ssl::{SslConnector, SslFiletype, SslMethod, SslVerifyMode, SslVersion};
use openssl::x509::store::X509StoreBuilder;
use postgres_openssl::MakeTlsConnector;
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;

use super::UrlError;

#[derive(Default)]
pub struct Tls {
    pub mode: Option<Mode>,
    pub roots: Option<String>,
    pub certificate: Option<String>,
    pub key: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl FromStr for Mode {
    type Err = UrlError;

    fn from_str(text: &str) -> Result<Self, UrlError> {
        match text {
            "disable" => Ok(Self::Disable),
            "allow" | "prefer" => Ok(Self::Prefer),
            "require" => Ok(Self::Require),
            "verify-ca" => Ok(Self::VerifyCa),
            "verify-full" => Ok(Self::VerifyFull),
            _ => Err(UrlError::SslMode),
        }
    }
}

impl Tls {
    pub fn apply(self, config: &mut Config) -> Result<MakeTlsConnector, UrlError> {
        let has_roots = self.roots.is_some();
        let mode = self.mode.unwrap_or(match has_roots {
            true => Mode::VerifyFull,
            false => Mode::Prefer,
        });
        config.ssl_mode(match mode {
            Mode::Disable => SslMode::Disable,
            Mode::Prefer => SslMode::Prefer,
            _ => SslMode::Require,
        });
        let broken = |_| UrlError::Tls;
        let mut builder = SslConnector::builder(SslMethod::tls_client()).map_err(broken)?;
        builder
            .set_min_proto_version(Some(SslVersion::TLS1_2))
            .map_err(broken)?;
        // For `sslnegotiation=direct`.
        postgres_openssl::set_postgresql_alpn(&mut builder).map_err(broken)?;
        match self.roots.filter(|roots| roots != "system") {
            Some(file) => {
                builder.set_cert_store(X509StoreBuilder::new().map_err(broken)?.build());
                let loaded = builder.set_ca_file(file);
                loaded.map_err(|_| UrlError::File("sslrootcert"))?;
            }
            None if mode == Mode::VerifyFull => {
                let probed = cfg!(feature = "vendored").then(openssl_probe::probe);
                if let Some(bundle) = probed.and_then(|found| found.cert_file) {
                    builder.set_ca_file(bundle).map_err(broken)?;
                }
            }
            // Anyone can get a certificate from a public root, so only its name would tell.
            None if has_roots || mode == Mode::VerifyCa => return Err(UrlError::SystemRoots),
            None => builder.set_verify(SslVerifyMode::NONE),
        }
        match (self.certificate, self.key) {
            (Some(certificate), Some(key)) => {
                let loaded = builder.set_certificate_chain_file(certificate);
                loaded.map_err(|_| UrlError::File("sslcert"))?;
                let loaded = builder.set_private_key_file(key, SslFiletype::PEM);
                loaded.map_err(|_| UrlError::File("sslkey"))?;
            }
            (None, None) => {}
            _ => return Err(UrlError::HalfAnIdentity),
        }
        let mut connector = MakeTlsConnector::new(builder.build());
        connector.set_callback(move |connection, _| {
            connection.set_verify_hostname(mode == Mode::VerifyFull);
            Ok(())
        });
        Ok(connector)
    }
}
