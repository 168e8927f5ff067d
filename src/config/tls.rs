//! What to trust and what to present in a TLS handshake.

use std::path::{Path, PathBuf};

use openssl::error::ErrorStack;
use openssl::ssl::{Ssl, SslConnector, SslConnectorBuilder, SslMethod, SslVerifyMode};
use openssl::x509::X509;
use openssl::x509::store::X509StoreBuilder;

use super::ciphers;
use super::error::TlsError;
use super::settings::Settings;
use super::stores::{self, Contents, Key, Passwords};
use crate::host::http;
use crate::host::secret::Secret;

#[derive(Clone, Debug)]
pub struct Tls {
    connector: SslConnector,
    /// The key, and its certificate followed by that one's issuers.
    identity: Option<(Key, Vec<X509>)>,
    verify_certificate: bool,
    verify_host: bool,
    pub has_java_suites: bool,
    /// In librdkafka's names. Every store is handed over as PEM text, so no converted key is ever
    /// on disk.
    pub settings: Vec<(&'static str, Secret)>,
}

impl Tls {
    pub fn from_settings(given: &Settings) -> Result<Self, TlsError> {
        for key in ["ssl.truststore.type", "ssl.keystore.type"] {
            let is_known = |kind: &&str| {
                ["JKS", "PKCS12", "PEM"]
                    .iter()
                    .any(|known| kind.eq_ignore_ascii_case(known))
            };
            if let Some(kind) = given.get(key).filter(|kind| !is_known(kind)) {
                return Err(TlsError::StoreType {
                    key,
                    kind: kind.into(),
                });
            }
        }
        let says = |key, words: [&str; 2]| {
            given
                .get_even_empty(key)
                .is_some_and(|value| words.iter().any(|word| value.eq_ignore_ascii_case(word)))
        };
        let (authorities, identity) = (authorities(given)?, identity(given)?);
        let mut builder = builder(authorities.as_deref(), identity.as_ref())?;
        let settings = ciphers::restrict(&mut builder, given)?;
        let verify_certificate = !says("enable.ssl.certificate.verification", ["false", "0"]);
        if !verify_certificate {
            builder.set_verify(SslVerifyMode::NONE);
        }
        let mut tls = Self {
            connector: builder.build(),
            identity,
            verify_certificate,
            verify_host: !says("ssl.endpoint.identification.algorithm", ["", "none"]),
            has_java_suites: ciphers::has_java_names(given),
            settings,
        };
        tls.add_settings(authorities.as_deref())?;
        Ok(tls)
    }

    fn add_settings(&mut self, authorities: Option<&[X509]>) -> Result<(), ErrorStack> {
        let pem = |certificates: &[X509]| {
            certificates
                .iter()
                .map(|it| it.to_pem())
                .collect::<Result<Vec<_>, _>>()
        };
        let mut set = |key, value: &[u8]| {
            self.settings
                .push((key, Secret::new(String::from_utf8_lossy(value))))
        };
        set(
            "enable.ssl.certificate.verification",
            self.verify_certificate.to_string().as_bytes(),
        );
        set(
            "ssl.endpoint.identification.algorithm",
            if self.verify_host { b"https" } else { b"none" },
        );
        if let Some(authorities) = authorities {
            set("ssl.ca.pem", &pem(authorities)?.concat());
        } else if let Some(bundle) = system_bundle() {
            set("ssl.ca.location", bundle.as_os_str().as_encoded_bytes());
        }
        if let Some((key, chain)) = &self.identity {
            set("ssl.key.pem", &key.private_key_to_pem_pkcs8()?);
            set("ssl.certificate.pem", &pem(chain)?.concat());
        }
        Ok(())
    }

    /// The same stores and host name check, for an HTTP request.
    pub fn for_http(given: &Settings) -> Result<http::Tls, TlsError> {
        let tls = Self::from_settings(given)?;
        let pem = |name| {
            tls.settings
                .iter()
                .find(|(key, _)| *key == name)
                .map(|(_, value)| value.clone())
        };
        let identity = pem("ssl.certificate.pem").zip(pem("ssl.key.pem"));
        Ok(http::Tls {
            authorities: pem("ssl.ca.pem"),
            identity,
            verify_host: tls.verify_host,
        })
    }

    /// What a successful handshake has shown.
    pub fn describe(&self) -> &'static str {
        match (self.verify_certificate, self.verify_host) {
            (true, true) => "the broker's certificate is trusted and names its host",
            (true, false) => "the broker's certificate is trusted; its host name is not checked",
            (false, _) => "encrypted, but the broker's certificate is not checked",
        }
    }

    /// The client certificate's name, in the order in which Kafka spells it.
    pub fn subject(&self) -> Option<String> {
        let parts = self
            .identity
            .as_ref()?
            .1
            .first()?
            .subject_name()
            .entries()
            .map(|entry| {
                let value = String::from_utf8_lossy(entry.data().as_slice());
                format!(
                    "{}={value}",
                    entry.object().nid().short_name().unwrap_or("?")
                )
            });
        Some(
            parts
                .collect::<Vec<_>>()
                .into_iter()
                .rev()
                .collect::<Vec<_>>()
                .join(","),
        )
    }

    pub fn session(&self, host: &str) -> Result<Ssl, ErrorStack> {
        // The `openssl` crate panics at a NUL, and a broker chooses the host names that it
        // advertises.
        self.connector
            .configure()?
            .verify_hostname(self.verify_host)
            .into_ssl(&host.replace('\0', " "))
    }
}

/// With no `authorities`, the system's are trusted.
fn builder(
    authorities: Option<&[X509]>,
    identity: Option<&(Key, Vec<X509>)>,
) -> Result<SslConnectorBuilder, ErrorStack> {
    let mut builder = SslConnector::builder(SslMethod::tls_client())?;
    if let Some(authorities) = authorities {
        let mut store = X509StoreBuilder::new()?;
        authorities
            .iter()
            .try_for_each(|authority| store.add_cert(authority.clone()))?;
        builder.set_cert_store(store.build());
    } else if let Some(bundle) = system_bundle() {
        builder.set_ca_file(bundle)?;
    }
    if let Some((key, [own, issuers @ ..])) = identity.map(|(key, chain)| (key, chain.as_slice())) {
        builder.set_certificate(own)?;
        builder.set_private_key(key)?;
        issuers
            .iter()
            .try_for_each(|issuer| builder.add_extra_chain_cert(issuer.clone()))?;
    }
    Ok(builder)
}

/// Where the system keeps its CAs, for an OpenSSL that was linked in and does not know.
fn system_bundle() -> Option<PathBuf> {
    cfg!(feature = "vendored")
        .then(openssl_probe::probe)?
        .cert_file
}

/// What the setting holds or names, if it is set.
fn contents(
    given: &Settings,
    key: &str,
    passwords: Passwords,
) -> Result<Option<Contents>, TlsError> {
    let read = |value: &str| match key.ends_with(".location") {
        true => stores::read(Path::new(value), passwords),
        false => stores::from_pem(value, passwords).map_err(|cause| TlsError::StoreText {
            key: key.into(),
            cause,
        }),
    };
    given
        .get(key)
        .filter(|value| *value != "probe")
        .map(read)
        .transpose()
}

fn authorities(given: &Settings) -> Result<Option<Vec<X509>>, TlsError> {
    let passwords = Passwords {
        setting: "ssl.truststore.password",
        store: given.get("ssl.truststore.password"),
        key: None,
    };
    for key in ["ssl.truststore.location", "ssl.truststore.certificates"] {
        match contents(given, key, passwords)? {
            Some(found) if found.certificates.is_empty() => {
                return Err(TlsError::NoCertificate { key });
            }
            Some(found) => return Ok(Some(found.certificates)),
            None => {}
        }
    }
    Ok(None)
}

fn identity(given: &Settings) -> Result<Option<(Key, Vec<X509>)>, TlsError> {
    const PLACES: [&str; 5] = [
        "ssl.keystore.location",
        "ssl.keystore.key",
        "ssl.key.location",
        "ssl.keystore.certificate.chain",
        "ssl.certificate.location",
    ];
    let store = given.get("ssl.keystore.password");
    let key = Some(given.get("ssl.key.password").or(store).unwrap_or_default());
    let passwords = Passwords {
        setting: "ssl.keystore.password",
        store,
        key,
    };
    let found: Vec<Contents> = PLACES
        .iter()
        .filter_map(|key| contents(given, key, passwords).transpose())
        .collect::<Result<_, _>>()?;
    if found.is_empty() {
        return Ok(None);
    }
    let certificates: Vec<&X509> = found.iter().flat_map(|it| &it.certificates).collect();
    // Teams often name their truststore as the keystore too, which Java takes as having no client
    // certificate.
    let Some(key) = found.iter().find_map(|it| it.key.clone()) else {
        return given
            .get("ssl.keystore.location")
            .map(|_| None)
            .ok_or(TlsError::NoPrivateKey);
    };
    let own = certificates
        .iter()
        .find(|it| it.public_key().is_ok_and(|public| public.public_eq(&key)));
    let mut chain = vec![X509::clone(own.ok_or(TlsError::NoMatchingCertificate)?)];
    // A store may hold unrelated certificates, and Java refuses a chain that has one.
    while let Some(issuer) = certificates
        .iter()
        .find(|it| issued(it, &chain) && !chain.contains(it))
    {
        chain.push(X509::clone(issuer));
    }
    Ok(Some((key, chain)))
}

fn issued(issuer: &X509, chain: &[X509]) -> bool {
    chain
        .last()
        .is_some_and(|last| issuer.issued(last) == openssl::x509::X509VerifyResult::OK)
}
