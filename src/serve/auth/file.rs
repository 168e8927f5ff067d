//! The file that `--auth` names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use crate::config::{SecretError, SecretSource};
use crate::host::http::{self, Url, UrlError};
use crate::host::text;
use crate::model::access::Role;
use crate::model::time::OptionalDurationText;
use crate::model::words::{code, printable};
use crate::model::yaml;

const SIZE_LIMIT: u64 = 256 * 1024;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AuthFile {
    #[serde(rename = "version")]
    _version: u32,
    pub url: Option<String>,
    pub oidc: Option<OidcSettings>,
    #[serde(default)]
    pub tokens: BTreeMap<String, TokenSettings>,
    #[serde(default)]
    pub roles: Vec<Role>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OidcSettings {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<SecretSource>,
    pub teams_claim: Option<String>,
    pub name_claim: Option<String>,
    pub scopes: Option<Vec<String>>,
    pub ca_file: Option<PathBuf>,
    #[serde(default, with = "OptionalDurationText")]
    pub session: Option<Duration>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TokenSettings {
    pub secret: SecretSource,
    pub teams: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum AuthError {
    #[error(transparent)]
    Unreadable(#[from] text::ReadError),
    #[error("{}", printable(&.0.to_string()))]
    Invalid(#[from] yaml::ReadError),
    #[error(transparent)]
    Secret(#[from] SecretError),
    #[error("`{key}`: {cause}")]
    Url { key: &'static str, cause: UrlError },
    #[error("`{0}` must start with `https://`, since logins pass through it")]
    Plain(&'static str),
    #[error("`url` is only a scheme, a host and a port, such as `https://lagbook.example`")]
    NotAnOrigin,
    #[error("`oidc` needs `url`, to which the provider sends people back")]
    NoUrl,
    #[error("nobody can log in; add `oidc` or `tokens`")]
    NoWayIn,
    #[error("the tokens {} and {} have the same secret; give each its own", code(.0), code(.1))]
    SameSecret(String, String),
    #[error("the role of {} covers nothing; give it `groups`, `topics`, `connectors` or `cluster: true`", code(.0))]
    CoversNothing(String),
    #[error("the role of {} allows nothing; list its rights under `may`", code(.0))]
    AllowsNothing(String),
}

impl AuthFile {
    /// Its paths count from its own folder.
    pub fn load(path: &Path) -> Result<Self, AuthError> {
        let text = text::read_document(path, SIZE_LIMIT)?;
        let mut file: Self = yaml::read_versioned(&text, yaml::WRITTEN)?;
        if file.oidc.is_none() && file.tokens.is_empty() {
            return Err(AuthError::NoWayIn);
        }
        for role in &file.roles {
            let names = [&role.groups, &role.topics, &role.connectors];
            if !role.cluster && names.iter().all(|it| it.is_empty()) {
                return Err(AuthError::CoversNothing(role.team.clone()));
            }
            if role.may.is_empty() {
                return Err(AuthError::AllowsNothing(role.team.clone()));
            }
        }
        let folder = path.parent().unwrap_or(Path::new(""));
        let mut secrets = Vec::from_iter(file.tokens.values_mut().map(|it| &mut it.secret));
        if let Some(oidc) = &mut file.oidc {
            oidc.ca_file = oidc.ca_file.as_ref().map(|it| folder.join(it));
            secrets.extend(&mut oidc.client_secret);
        }
        for secret in secrets {
            if let SecretSource::File(path) = secret {
                *path = folder.join(&path);
            }
        }
        Ok(file)
    }

    pub fn origin(&self) -> Result<Option<String>, AuthError> {
        let url = self.url.as_ref().map(|url| private_url("url", url));
        let origin = url.transpose()?.map(|url| match http::origin(&url) {
            origin if format!("{origin}/") == url.as_str() => Ok(origin),
            _ => Err(AuthError::NotAnOrigin),
        });
        origin.transpose()
    }
}

/// One that nobody on the way can read.
pub(super) fn private_url(key: &'static str, text: &str) -> Result<Url, AuthError> {
    let url = http::parse_url(text).map_err(|cause| AuthError::Url { key, cause })?;
    match url.scheme() == "https" || http::is_loopback(&url) {
        true => Ok(url),
        false => Err(AuthError::Plain(key)),
    }
}
