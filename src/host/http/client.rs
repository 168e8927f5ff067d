//! Sets up reqwest: certificates, proxies, and no redirects.

use std::sync::OnceLock;

use reqwest::{Client, Url};

use super::{Failure, is_loopback};
use crate::host::secret::Secret;

/// Certificates and keys are PEM.
#[derive(Clone)]
pub struct Tls {
    pub authorities: Option<Secret>,
    /// A chain of certificates, and its key.
    pub identity: Option<(Secret, Secret)>,
    pub verify_host: bool,
}

/// Loading the system's certificates is slow, so clients are kept. Connections are not: a write to
/// one that the server has just closed would leave it unknown whether the request arrived.
pub fn client(url: &Url) -> Result<Client, Failure> {
    static CLIENTS: [OnceLock<Result<Client, Failure>>; 2] = [const { OnceLock::new() }; 2];
    CLIENTS[usize::from(is_loopback(url))]
        .get_or_init(|| Ok(builder(url).build()?))
        .clone()
}

pub fn own_client(url: &Url, tls: &Tls) -> Result<Client, Failure> {
    let mut builder = builder(url).tls_danger_accept_invalid_hostnames(!tls.verify_host);
    if let Some(authorities) = &tls.authorities {
        builder = builder.tls_certs_only(reqwest::Certificate::from_pem_bundle(
            authorities.expose().as_bytes(),
        )?);
    }
    if let Some((chain, key)) = &tls.identity {
        builder = builder.identity(reqwest::Identity::from_pkcs8_pem(
            chain.expose().as_bytes(),
            key.expose().as_bytes(),
        )?);
    }
    Ok(builder.build()?)
}

fn builder(url: &Url) -> reqwest::ClientBuilder {
    let builder = Client::builder()
        .user_agent(concat!("lagbook/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .pool_max_idle_per_host(0);
    if is_loopback(url) {
        builder.no_proxy()
    } else {
        builder
    }
}
