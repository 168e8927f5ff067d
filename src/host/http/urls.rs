//! URLs, which may be secrets.

use std::net::IpAddr;

use reqwest::Url;

/// It leaves the text out, which may hold a secret.
#[derive(Debug, thiserror::Error)]
pub enum UrlError {
    #[error("the URL is not valid: {0}")]
    Invalid(url::ParseError),
    #[error("the URL must start with `http://` or `https://`")]
    Scheme,
}

pub fn parse_url(text: &str) -> Result<Url, UrlError> {
    match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Err(cause) if text.contains("://") => Err(UrlError::Invalid(cause)),
        _ => Err(UrlError::Scheme),
    }
}

/// Scheme, host and port: the part of a URL that is safe to print.
pub fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost"
        || host
            .trim_matches(['[', ']'])
            .parse::<IpAddr>()
            .is_ok_and(|address| address.is_loopback())
}
