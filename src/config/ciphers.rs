//! What a TLS handshake may agree on, and which certificates are revoked.

use std::path::Path;

use openssl::error::ErrorStack;
use openssl::provider::Provider;
use openssl::ssl::{SslContextBuilder, SslFiletype, SslVersion, cipher_name};
use openssl::x509::store::X509Lookup;
use openssl::x509::verify::X509VerifyFlags;

use super::error::TlsError;
use super::settings::Settings;
use crate::host::secret::Secret;

const SUITES: &str = "ssl.cipher.suites";
/// librdkafka hands each to OpenSSL just as [`restrict`] does.
const KEYS: [&str; 5] = [
    "ssl.providers",
    "ssl.crl.location",
    "ssl.curves.list",
    "ssl.sigalgs.list",
    SUITES,
];

/// Applies the settings, and gives them in librdkafka's names.
pub fn restrict(
    context: &mut SslContextBuilder,
    given: &Settings,
) -> Result<Vec<(&'static str, Secret)>, TlsError> {
    let mut settings = given.pick(&KEYS);
    for (key, value) in &settings {
        let value = value.expose();
        let applied = match *key {
            _ if value.contains('\0') => Err(ErrorStack::get()),
            "ssl.providers" => value.split(',').try_for_each(load_provider),
            "ssl.crl.location" => {
                check_revocation(context, Path::new(value))
                    .map_err(|_| TlsError::RevocationList { path: value.into() })?;
                Ok(())
            }
            "ssl.curves.list" => context.set_groups_list(value),
            "ssl.sigalgs.list" => context.set_sigalgs_list(value),
            _ if has_java_names(given) => allow_java_suites(context, value),
            _ => context.set_cipher_list(value),
        };
        applied.map_err(|_| TlsError::BadValue { key })?;
    }
    settings.retain(|(key, _)| *key != SUITES || !has_java_names(given));
    Ok(settings)
}

/// Such a list also decides the TLS version and the suites of TLS 1.3, which librdkafka cannot be
/// told.
pub fn has_java_names(given: &Settings) -> bool {
    given
        .get(SUITES)
        .is_some_and(|suites| suites.starts_with("TLS_") || suites.starts_with("SSL_"))
}

fn allow_java_suites(context: &mut SslContextBuilder, list: &str) -> Result<(), ErrorStack> {
    let known = list
        .split([',', ':'])
        .map(|name| cipher_name(name.trim()))
        .filter(|name| *name != "(NONE)");
    // Only the suites of TLS 1.3 have the same name in both.
    let (newer, older): (Vec<&str>, Vec<&str>) = known.partition(|name| name.starts_with("TLS_"));
    context.set_ciphersuites(&newer.join(":"))?;
    if older.is_empty() && !newer.is_empty() {
        return context.set_min_proto_version(Some(SslVersion::TLS1_3));
    }
    context.set_max_proto_version(newer.is_empty().then_some(SslVersion::TLS1_2))?;
    context.set_cipher_list(&older.join(":"))
}

fn check_revocation(context: &mut SslContextBuilder, list: &Path) -> Result<(), ErrorStack> {
    let store = context.cert_store_mut();
    store
        .add_lookup(X509Lookup::file())?
        .load_crl_file(list, SslFiletype::PEM)?;
    store.set_flags(X509VerifyFlags::CRL_CHECK)
}

/// It stays for the life of the process.
fn load_provider(name: &str) -> Result<(), ErrorStack> {
    Provider::try_load(None, name.trim(), true).map(std::mem::forget)
}
