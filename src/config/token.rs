//! Bearer tokens for OAUTHBEARER: from an OAuth server, a command or a file.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::Value;

use super::keys::{TOKEN_COMMAND, TOKEN_ENDPOINT, USE_TOKEN_COMMAND};
use super::secret_source::{SecretSource, scalar_text};
use super::settings::Settings;
use crate::host::clock::{Clock, SystemClock};
use crate::host::http::{self, Method, Request, Url};
use crate::host::interrupt::Interrupt;
use crate::host::secret::Secret;
use crate::model::time::{Timestamp, after, between, utc};
use crate::model::words::code;

/// Short of the usual deadline of a request, so that a failure here is what gets reported.
const FETCH_DEADLINE: Duration = Duration::from_secs(7);
/// For a token that does not say. MSK's last 15 minutes.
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

enum Issuer {
    Local(SecretSource),
    Server { url: Url, client_id: String, client_secret: Secret, scope: Option<String> },
}

// A command's arguments and a URL may hold secrets.
impl std::fmt::Debug for Issuer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Issuer")
    }
}

impl Tokens {
    pub fn from_settings(given: &Settings) -> Result<Self, String> {
        let extension =
            |pair: &str| pair.split_once('=').map(|(name, value)| (name.trim().to_owned(), value.to_owned()));
        let extensions = given.get("sasl.oauthbearer.extensions").into_iter().flat_map(|list| list.split(','));
        let extensions = extensions.map(extension).collect::<Option<_>>();
        let extensions = extensions.ok_or("`sasl.oauthbearer.extensions` is a list such as `a=1,b=2`")?;
        Ok(Self {
            issuer: Issuer::from_settings(given)?,
            extensions,
            last: Mutex::default(),
            fetching: Mutex::default(),
        })
    }

    pub fn current(&self) -> Result<Token, String> {
        let _turn = self.fetching.lock().unwrap_or_else(PoisonError::into_inner);
        let last = || self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(token) = last().clone().filter(|token| SystemClock.now() < token.renew_at) {
            return Ok(token);
        }
        let token = read(self.issuer.fetch()?.expose(), SystemClock.now())?;
        Ok(last().insert(Token { extensions: self.extensions.clone(), ..token }).clone())
    }

    pub fn last(&self) -> Option<Secret> {
        self.last.lock().unwrap_or_else(PoisonError::into_inner).as_ref().map(|token| token.value.clone())
    }
}

impl Issuer {
    fn from_settings(given: &Settings) -> Result<Self, String> {
        if let Some(command) = given.get(TOKEN_COMMAND) {
            let argv = shlex::split(command).ok_or_else(|| format!("`{TOKEN_COMMAND}` has an unclosed quote"))?;
            return Ok(Self::Local(SecretSource::Command(argv)));
        }
        if let Some(grant) = given.get("sasl.oauthbearer.grant.type").filter(|grant| *grant != "client_credentials") {
            return Err(format!("the OAuth grant {} is not supported; {USE_TOKEN_COMMAND}", code(grant)));
        }
        let needed =
            |key: &str| given.get(key).ok_or_else(|| format!("OAUTHBEARER needs `{key}`, or {USE_TOKEN_COMMAND}"));
        let endpoint = needed(TOKEN_ENDPOINT)?;
        if let Some(path) = endpoint.strip_prefix("file:") {
            return Ok(Self::Local(SecretSource::File(path.strip_prefix("//").unwrap_or(path).into())));
        }
        Ok(Self::Server {
            url: http::parse_url(endpoint).map_err(|cause| format!("`{TOKEN_ENDPOINT}`: {cause}"))?,
            client_id: needed("sasl.oauthbearer.client.id")?.to_owned(),
            client_secret: Secret::new(needed("sasl.oauthbearer.client.secret")?),
            scope: given.get("sasl.oauthbearer.scope").map(str::to_owned),
        })
    }

    fn fetch(&self) -> Result<Secret, String> {
        let (url, client_id, client_secret, scope) = match self {
            Self::Local(source) => return source.fetch_within(FETCH_DEADLINE),
            Self::Server { url, client_id, client_secret, scope } => (url, client_id, client_secret, scope),
        };
        let server = format!("the token endpoint at {}", code(http::origin(url)));
        let form: Vec<_> = [("grant_type", "client_credentials")]
            .into_iter()
            .chain(scope.as_deref().map(|it| ("scope", it)))
            .collect();
        let request = Request::new(Method::POST, url.clone()).basic_auth(client_id, client_secret).form(&form);
        let response = request.header("Accept", "application/json").send(FETCH_DEADLINE, &Interrupt::default());
        let response = response.map_err(|failure| format!("{server} failed: {failure}"))?;
        match response.json() {
            Ok(answer @ Value::Object(_)) if response.is_success() => Ok(Secret::new(answer.to_string())),
            // The body is left out: a server may echo what it was sent.
            _ => Err(format!(
                "{server} answered {} and no token; check the URL, client id, client secret and scope",
                response.status
            )),
        }
    }
}

/// Reads a bare token, or JSON with `access_token` or `token` and perhaps `expires_in`.
fn read(text: &str, now: Timestamp) -> Result<Token, String> {
    let answer = serde_json::from_str::<Value>(text).ok().filter(Value::is_object);
    let value = match &answer {
        Some(answer) => answer["access_token"].as_str().or(answer["token"].as_str()),
        None => Some(text.trim()),
    };
    let value = value.filter(|value| !value.is_empty() && !value.contains(char::is_whitespace));
    let value = value.ok_or("expected one token, or JSON with `access_token`")?;
    let seconds = answer.as_ref().and_then(|answer| scalar_text(&answer["expires_in"])?.parse().ok());
    let stated = seconds.map(|seconds| after(now, Duration::from_secs(seconds).min(LONGEST_LIFE)));
    let expires =
        stated.or_else(|| jwt_expiry(value)).unwrap_or(after(now, ASSUMED_LIFE)).min(after(now, LONGEST_LIFE));
    if expires <= now {
        return Err(format!("the token expired at {}; check its source and this machine's clock", utc(expires)));
    }
    let renew_at = after(now, between(now, expires) / 2);
    Ok(Token { value: Secret::new(value), expires, extensions: Vec::new(), renew_at })
}

fn jwt_expiry(token: &str) -> Option<Timestamp> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?.trim_end_matches('=')).ok()?;
    Timestamp::from_timestamp(serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_f64()? as i64, 0)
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
            let url = http::parse_url(&format!("http://{}/hunter2", server.server_addr())).unwrap();
            let answer = tiny_http::Response::from_string(echo).with_status_code(status);
            std::thread::spawn(move || server.recv().unwrap().respond(answer));
            let issuer =
                Issuer::Server { url, client_id: "id".into(), client_secret: Secret::new("hunter2"), scope: None };
            let error = issuer.fetch().and_then(|text| read(text.expose(), SystemClock.now())).unwrap_err();
            assert!(error.contains("token") && !error.contains("hunter"), "{error}");
        }
    }

    #[test]
    fn a_token_lives_as_long_as_it_or_its_server_says() {
        let now = Timestamp::from_timestamp(1000, 0).unwrap();
        let life = |text: &str| read(text, now).map(|token| between(now, token.expires).as_secs());
        let jwt = |exp: i64| format!("h.{}.s", BASE64_URL_SAFE_NO_PAD.encode(format!(r#"{{"exp":{exp}}}"#)));
        assert_eq!(life("opaque\n"), Ok(600));
        assert_eq!(life(&jwt(1090)), Ok(90));
        assert_eq!(life(r#"{"access_token": "opaque", "expires_in": "30"}"#), Ok(30));
        assert!(life(&jwt(999)).unwrap_err().contains("expired"));
        assert!(life("warning: old region\nopaque").is_err() && life("{}").is_err());
    }
}
