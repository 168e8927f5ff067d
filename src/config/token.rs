//! Bearer tokens for OAUTHBEARER: from an OAuth server, a command or a file, or signed for MSK.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::Value;

use super::error::{LoginError, SecretError};
use super::keys::{TOKEN_COMMAND, TOKEN_ENDPOINT};
use super::msk::{self, Msk};
use super::oauth::Endpoint;
use super::secret_source::{SecretSource, scalar_text};
use super::settings::Settings;
use crate::host::clock::{Clock, SystemClock};
use crate::host::http::Failure;
use crate::host::secret::Secret;
use crate::model::time::{Timestamp, after, between, utc};
use crate::model::words::code;

/// Short of the usual deadline of a request, so that a failure here is what gets reported.
pub(super) const FETCH_DEADLINE: Duration = Duration::from_secs(7);
/// For a token that does not say. Those for MSK last 15 minutes.
const ASSUMED_LIFE: Duration = Duration::from_secs(10 * 60);
const LONGEST_LIFE: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Debug)]
pub struct Token {
    pub value: Secret,
    pub expires: Timestamp,
    pub extensions: Vec<(String, String)>,
    renew_at: Timestamp,
}

#[derive(Debug)]
pub struct Tokens {
    issuer: Issuer,
    extensions: Vec<(String, String)>,
    last: Mutex<Option<Token>>,
    /// Held while fetching, so that handles that start together share one token.
    fetching: Mutex<()>,
}

/// It quotes no answer and no output, since either may echo a secret.
#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    #[error(transparent)]
    Source(SecretError),
    #[error("the token endpoint at {} failed: {failure}", code(.origin))]
    Endpoint { origin: String, failure: Failure },
    #[error("the token endpoint at {} answered {status} and no token", code(.origin))]
    Refused { origin: String, status: u16 },
    #[error("expected one token, or JSON with `access_token`")]
    Malformed,
    #[error("the token expired at {}", utc(*.0))]
    Expired(Timestamp),
    #[error("there are no AWS credentials ({0})")]
    NoAwsCredentials(SecretError),
    #[error("there are no AWS credentials (`aws` printed none)")]
    BadAwsCredentials,
}

impl TokenError {
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Source(_) | Self::Malformed => "check the token's source",
            Self::Endpoint { .. } => "check its URL, and the CAs that are trusted for it",
            Self::Refused {
                status: 429 | 500..,
                ..
            } => "check that server, and try again",
            Self::Refused { .. } => "check the URL, the client id, the credentials and the scope",
            Self::Expired(_) => "check its source and this machine's clock",
            Self::NoAwsCredentials(_) | Self::BadAwsCredentials => {
                "set `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`, or log in with version 2 of \
                 the AWS CLI"
            }
        }
    }
}

/// A secret that stands in the settings, or is fetched each time, since a file's token may be
/// replaced.
pub(super) enum Supply {
    Given(Secret),
    Fetched(SecretSource),
}

impl Supply {
    /// The value of `key`, or the file that `key.location` names.
    pub fn of(given: &Settings, key: &str) -> Option<Self> {
        let file = given
            .get(&format!("{key}.location"))
            .map(|path| Self::Fetched(SecretSource::File(path.into())));
        file.or_else(|| given.get(key).map(|value| Self::Given(Secret::new(value))))
    }

    pub fn fetch(&self) -> Result<Secret, TokenError> {
        match self {
            Self::Given(secret) => Ok(secret.clone()),
            Self::Fetched(source) => source
                .fetch_within(FETCH_DEADLINE)
                .map_err(TokenError::Source),
        }
    }
}

enum Issuer {
    Local(Supply),
    Server(Box<Endpoint>),
    Msk(Msk),
}

// A command's arguments and a URL may hold secrets.
impl std::fmt::Debug for Issuer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Issuer")
    }
}

impl Tokens {
    pub(super) fn from_settings(given: &Settings) -> Result<Self, LoginError> {
        let extension = |pair: &str| {
            pair.split_once('=')
                .map(|(name, value)| (name.trim().to_owned(), value.to_owned()))
        };
        let extensions = given
            .get("sasl.oauthbearer.extensions")
            .into_iter()
            .flat_map(|list| list.split(','));
        let extensions = extensions.map(extension).collect::<Option<_>>();
        let extensions = extensions.ok_or(LoginError::MalformedExtensions)?;
        Ok(Self {
            issuer: Issuer::from_settings(given)?,
            extensions,
            last: Mutex::default(),
            fetching: Mutex::default(),
        })
    }

    /// Fetched when first needed, and again as it nears its end.
    pub fn current(&self) -> Result<Token, TokenError> {
        let _turn = self.fetching.lock().unwrap_or_else(PoisonError::into_inner);
        let last = || self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(token) = last()
            .clone()
            .filter(|token| SystemClock.now() < token.renew_at)
        {
            return Ok(token);
        }
        let began = Instant::now();
        let token = self.issuer.issue()?;
        tracing::info!(
            ms = began.elapsed().as_millis(),
            expires = utc(token.expires),
            "got a token"
        );
        Ok(last()
            .insert(Token {
                extensions: self.extensions.clone(),
                ..token
            })
            .clone())
    }

    pub fn last(&self) -> Option<Secret> {
        self.last
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .as_ref()
            .map(|token| token.value.clone())
    }
}

impl Issuer {
    fn from_settings(given: &Settings) -> Result<Self, LoginError> {
        if let Some(command) = given.get(TOKEN_COMMAND) {
            let argv = shlex::split(command).ok_or(LoginError::UnclosedQuote)?;
            return Ok(Self::Local(Supply::Fetched(SecretSource::Command(argv))));
        }
        if msk::is_wanted(given) {
            return Msk::from_settings(given).map(Self::Msk);
        }
        let file = given
            .get(TOKEN_ENDPOINT)
            .and_then(|url| url.strip_prefix("file:"));
        let file = file.map(|path| {
            Supply::Fetched(SecretSource::File(
                path.strip_prefix("//").unwrap_or(path).into(),
            ))
        });
        match Supply::of(given, "oauth.access.token").or(file) {
            Some(supply) => Ok(Self::Local(supply)),
            None => Ok(Self::Server(Box::new(Endpoint::from_settings(given)?))),
        }
    }

    fn issue(&self) -> Result<Token, TokenError> {
        match self {
            Self::Local(supply) => read(supply.fetch()?.expose(), SystemClock.now()),
            Self::Server(endpoint) => read(endpoint.fetch()?.expose(), SystemClock.now()),
            Self::Msk(msk) => msk.token(),
        }
    }
}

impl Token {
    pub(super) fn new(
        value: Secret,
        now: Timestamp,
        expires: Timestamp,
    ) -> Result<Self, TokenError> {
        if expires <= now {
            return Err(TokenError::Expired(expires));
        }
        Ok(Self {
            value,
            expires,
            extensions: Vec::new(),
            renew_at: after(now, between(now, expires) / 2),
        })
    }
}

/// Reads a bare token, or JSON with `access_token` or `token` and perhaps `expires_in`.
fn read(text: &str, now: Timestamp) -> Result<Token, TokenError> {
    let answer = serde_json::from_str::<Value>(text)
        .ok()
        .filter(Value::is_object);
    let value = match &answer {
        Some(answer) => answer["access_token"].as_str().or(answer["token"].as_str()),
        None => Some(text.trim()),
    };
    let value = value.filter(|value| !value.is_empty() && !value.contains(char::is_whitespace));
    let value = value.ok_or(TokenError::Malformed)?;
    let seconds = answer
        .as_ref()
        .and_then(|answer| scalar_text(&answer["expires_in"])?.parse().ok());
    let stated = seconds.map(|seconds| after(now, Duration::from_secs(seconds).min(LONGEST_LIFE)));
    let expires = stated
        .or_else(|| jwt_expiry(value))
        .unwrap_or(after(now, ASSUMED_LIFE))
        .min(after(now, LONGEST_LIFE));
    Token::new(Secret::new(value), now, expires)
}

fn jwt_expiry(token: &str) -> Option<Timestamp> {
    let claims = BASE64_URL_SAFE_NO_PAD
        .decode(token.split('.').nth(1)?.trim_end_matches('='))
        .ok()?;
    Timestamp::from_timestamp(
        serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_f64()? as i64,
        0,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_the_token_endpoint_echoes_is_shown() {
        for (status, echo) in [
            (401, r#"{"error":"bad secret hunter\u0032"}"#),
            (200, r#"{"error":"hunter2"}"#),
            (200, r#"{"access_token":"no hunter2"}"#),
            (200, "<html>hunter&#50;"),
        ] {
            let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
            let (url, mut given) = (
                format!("http://{}/hunter2", server.server_addr()),
                Settings::default(),
            );
            given.add(TOKEN_ENDPOINT, &url).unwrap();
            given
                .add(
                    "sasl.jaas.config",
                    "OAuthBearerLoginModule required clientId=id clientSecret=hunter2;",
                )
                .unwrap();
            let answer = tiny_http::Response::from_string(echo).with_status_code(status);
            std::thread::spawn(move || server.recv().unwrap().respond(answer));
            let error = Tokens::from_settings(&given)
                .unwrap()
                .current()
                .unwrap_err()
                .to_string();
            assert!(
                error.contains("token") && !error.contains("hunter"),
                "{error}"
            );
        }
    }

    #[test]
    fn a_token_lives_as_long_as_it_or_its_server_says() {
        let now = Timestamp::from_timestamp(1000, 0).unwrap();
        let life = |text: &str| read(text, now).map(|token| between(now, token.expires).as_secs());
        let jwt = |exp: i64| {
            format!(
                "h.{}.s",
                BASE64_URL_SAFE_NO_PAD.encode(format!(r#"{{"exp":{exp}}}"#))
            )
        };
        assert_eq!(life("opaque\n").unwrap(), 600);
        assert_eq!(life(&jwt(1090)).unwrap(), 90);
        assert_eq!(
            life(r#"{"access_token": "opaque", "expires_in": "30"}"#).unwrap(),
            30
        );
        assert!(matches!(life(&jwt(999)), Err(TokenError::Expired(_))));
        assert!(life("warning: old region\nopaque").is_err() && life("{}").is_err());
    }
}
