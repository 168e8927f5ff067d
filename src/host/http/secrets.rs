//! The parts of a request that a server must not be allowed to echo into a report.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::Url;

use crate::host::redact::percent_decoded;

/// A shorter part of a URL or a header is no secret by itself, and hiding it would garble the
/// answer.
const MIN_SECRET_PART: usize = 6;

/// What may be a credential in a URL's login and query. With `in_path`, also in its path.
pub fn secrets_in(url: &Url, in_path: bool) -> Vec<String> {
    let segments = url.path().split('/').filter(|_| in_path);
    let parts = segments.chain(
        url.query()
            .unwrap_or_default()
            .split('&')
            .filter_map(|pair| pair.splitn(2, '=').last()),
    );
    let parts = parts
        .chain([url.username()])
        .filter(|part| part.len() >= MIN_SECRET_PART)
        .chain(url.password());
    let path = Some(url.path()).filter(|path| in_path && path.len() > 1);
    let spellings = |part: &str| {
        [
            part.to_owned(),
            percent_decoded(part),
            percent_decoded(&part.replace('+', " ")),
        ]
    };
    parts.chain(path).flat_map(spellings).collect()
}

/// A header's value without its scheme, and the parts that a server may take out of it: `Basic`'s
/// password, a cookie.
pub fn credentials(value: &str) -> Vec<String> {
    let is_scheme = |word: &str| ["basic", "bearer"].contains(&word.to_lowercase().as_str());
    let whole = value
        .split_once(' ')
        .filter(|(scheme, _)| is_scheme(scheme))
        .map_or(value, |(_, rest)| rest)
        .trim();
    let parts = whole
        .split([' ', ';', ','])
        .flat_map(|part| [part, part.split_once('=').map_or("", |pair| pair.1)]);
    let parts = parts
        .map(|part| part.trim_matches('"'))
        .filter(|part| part.len() >= MIN_SECRET_PART);
    let mut found: Vec<String> = parts.chain([whole]).map(str::to_owned).collect();
    let login = BASE64_STANDARD
        .decode(whole)
        .ok()
        .and_then(|login| String::from_utf8(login).ok());
    // Some services take the key as the user, with no password.
    let login = login.as_deref().and_then(|login| login.split_once(':'));
    found.extend(
        login.map(|(user, password)| if password.is_empty() { user } else { password }.to_owned()),
    );
    found
}
