//! Reads the database's URL, as libpq writes it.

use std::ops::RangeInclusive;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use postgres_openssl::MakeTlsConnector;
use tokio_postgres::Config;
use tokio_postgres::config::Host;

use super::tls::Tls;
use crate::host::secret::Secret;
use crate::model::time::parse_duration;

const DEFAULT_LEASE: Duration = Duration::from_secs(15);
const LEASES: RangeInclusive<Duration> = Duration::from_secs(2)..=Duration::from_secs(300);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Below the idle limit of common load balancers.
const KEEPALIVE: Duration = Duration::from_secs(60);

pub struct Address {
    pub config: Config,
    pub tls: MakeTlsConnector,
    /// How long a lease outlives its last renewal.
    pub lease: Duration,
    /// For all hosts together.
    pub connect_timeout: Duration,
}

/// None of these quotes the URL.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum UrlError {
    #[error("it must begin with `postgres://`")]
    Scheme,
    #[error(
        "it has a bad port, or a parameter that is unknown or has a bad value; a password must be \
         percent-encoded"
    )]
    Syntax,
    #[error("it names no host")]
    NoHost,
    #[error("`sslmode` must be `disable`, `prefer`, `require`, `verify-ca` or `verify-full`")]
    SslMode,
    #[error("the system's root certificates need `sslmode=verify-full`; or name a `sslrootcert`")]
    SystemRoots,
    #[error("`sslcert` and `sslkey` go together")]
    HalfAnIdentity,
    #[error("the file that `{0}` names is missing, unreadable or not the right PEM")]
    File(&'static str),
    #[error("TLS cannot be set up")]
    Tls,
    #[error("`lease` must be a duration from `2s` to `5m`")]
    Lease,
}

impl Address {
    pub fn parse(url: &Secret) -> Result<Self, UrlError> {
        let url = url.expose().trim();
        if !is_url(url) {
            return Err(UrlError::Scheme);
        }
        let after_login = url.find('@').unwrap_or(0);
        let (base, query) = match url[after_login..].find('?') {
            Some(mark) => (&url[..after_login + mark], &url[after_login + mark + 1..]),
            None => (url, ""),
        };
        let (mut tls, mut lease, mut others) = (Tls::default(), DEFAULT_LEASE, Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair.split_once('=').ok_or(UrlError::Syntax)?;
            let value = percent_decode_str(value).decode_utf8_lossy().into_owned();
            match key {
                "sslmode" => tls.mode = Some(value.parse()?),
                "sslrootcert" => tls.roots = Some(value),
                "sslcert" => tls.certificate = Some(value),
                "sslkey" => tls.key = Some(value),
                "lease" => {
                    let given = parse_duration(&value).ok().filter(|it| LEASES.contains(it));
                    lease = given.ok_or(UrlError::Lease)?;
                }
                _ => others.push(pair),
            }
        }
        let config = format!("{base}?{}", others.join("&")).parse();
        let mut config: Config = config.map_err(|_| UrlError::Syntax)?;
        // The rest of a password with a bare `@` must not go to a name server.
        let is_odd = |host: &Host| matches!(host, Host::Tcp(name) if name.contains('@'));
        if config.get_hosts().iter().any(is_odd) {
            return Err(UrlError::Syntax);
        }
        let hosts = config.get_hosts().len().max(config.get_hostaddrs().len());
        if hosts == 0 {
            return Err(UrlError::NoHost);
        }
        let each = config.get_connect_timeout().copied();
        let each = each.unwrap_or(CONNECT_TIMEOUT).min(*LEASES.end());
        let keepalive = config.get_keepalives_idle().min(KEEPALIVE);
        config.connect_timeout(each).keepalives_idle(keepalive);
        if config.get_application_name().is_none() {
            config.application_name("lagbook");
        }
        Ok(Self {
            tls: tls.apply(&mut config)?,
            config,
            lease,
            connect_timeout: each * hosts as u32,
        })
    }
}

pub fn is_url(text: &str) -> bool {
    text.starts_with("postgres://") || text.starts_with("postgresql://")
}
