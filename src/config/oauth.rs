//! Asks an OAuth server's token endpoint for a token (RFC 6749).

use std::time::{Duration, Instant};

use serde_json::Value;

use super::error::LoginError;
use super::keys::TOKEN_ENDPOINT;
use super::settings::Settings;
use super::tls::Tls;
use super::token::{FETCH_DEADLINE, Supply, TokenError};
use crate::host::http::{self, Failure, Method, Request, Response};
use crate::host::interrupt::Interrupt;
use crate::host::secret::Secret;

/// Java's first pause. Each further one is twice as long.
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_RETRIES: u32 = 4;
const JWT_ASSERTION: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

pub struct Endpoint {
    request: Request,
    form: Vec<(&'static str, Supply)>,
}

impl Endpoint {
    pub fn from_settings(given: &Settings) -> Result<Self, LoginError> {
        let needed = |key: &str| {
            given
                .get(key)
                .ok_or_else(|| LoginError::MissingOAuthSetting { key: key.into() })
        };
        let url = http::parse_url(needed(TOKEN_ENDPOINT)?).map_err(LoginError::EndpointUrl)?;
        let mut request = Request::new(Method::POST, url).header("Accept", "application/json");
        let tls = given.under("oauth.");
        if !tls.under("ssl.").is_empty() {
            request.tls = Some(Tls::for_http(&tls).map_err(LoginError::EndpointTls)?);
        }

        let (client_id, mut form) = (needed("sasl.oauthbearer.client.id")?, grant(given)?);
        let is_for_user = form.len() > 1;
        match (
            Supply::of(given, "oauth.client.assertion"),
            given.get("sasl.oauthbearer.client.secret"),
        ) {
            (Some(assertion), _) => form.extend([
                field("client_id", client_id),
                field(
                    "client_assertion_type",
                    given
                        .get("oauth.client.assertion.type")
                        .unwrap_or(JWT_ASSERTION),
                ),
                ("client_assertion", assertion),
            ]),
            (None, None) if is_for_user => form.push(field("client_id", client_id)),
            (None, _) => {
                let encodes = given
                    .get("sasl.oauthbearer.header.urlencode")
                    .is_some_and(|it| it.eq_ignore_ascii_case("true"));
                let spell = |text: &str| match encodes {
                    true => url::form_urlencoded::byte_serialize(text.as_bytes()).collect(),
                    false => text.to_owned(),
                };
                let secret = Secret::new(spell(needed("sasl.oauthbearer.client.secret")?));
                request = request.basic_auth(&spell(client_id), &secret);
            }
        }
        let optional = [
            ("scope", "sasl.oauthbearer.scope"),
            ("audience", "oauth.audience"),
        ];
        form.extend(
            optional
                .into_iter()
                .filter_map(|(name, key)| Some(field(name, given.get(key)?))),
        );
        Ok(Self { request, form })
    }

    /// The answer's JSON.
    pub fn fetch(&self) -> Result<Secret, TokenError> {
        let values = self
            .form
            .iter()
            .map(|(_, value)| value.fetch())
            .collect::<Result<Vec<_>, _>>()?;
        let form: Vec<_> = self
            .form
            .iter()
            .zip(&values)
            .map(|((name, _), value)| (*name, value.expose()))
            .collect();
        let origin = http::origin(&self.request.url);
        let response = send(&self.request.clone().form(&form));
        let response = response.map_err(|failure| TokenError::Endpoint {
            origin: origin.clone(),
            failure,
        })?;
        match response.json() {
            Ok(answer @ Value::Object(_)) if response.is_success() => {
                Ok(Secret::new(answer.to_string()))
            }
            _ => Err(TokenError::Refused {
                origin,
                status: response.status,
            }),
        }
    }
}

/// A user's credentials come before the client's own, as in Strimzi.
fn grant(given: &Settings) -> Result<Vec<(&'static str, Supply)>, LoginError> {
    if let Some(token) = Supply::of(given, "oauth.refresh.token") {
        return Ok(vec![
            field("grant_type", "refresh_token"),
            ("refresh_token", token),
        ]);
    }
    match (
        given.get("oauth.password.grant.username"),
        given.get("oauth.password.grant.password"),
    ) {
        (Some(user), Some(password)) => Ok(vec![
            field("grant_type", "password"),
            field("username", user),
            field("password", password),
        ]),
        (None, None) => match given.get("sasl.oauthbearer.grant.type") {
            None | Some("client_credentials") => {
                Ok(vec![field("grant_type", "client_credentials")])
            }
            Some(grant) => Err(LoginError::UnknownGrant {
                grant: grant.into(),
            }),
        },
        _ => Err(LoginError::HalfPasswordGrant),
    }
}

fn field(name: &'static str, value: &str) -> (&'static str, Supply) {
    (name, Supply::Given(Secret::new(value)))
}

/// Asks again while the server is busy or out of reach.
fn send(request: &Request) -> Result<Response, Failure> {
    let (began, mut retries) = (Instant::now(), 0);
    loop {
        let outcome = request.send(
            FETCH_DEADLINE.saturating_sub(began.elapsed()),
            &Interrupt::default(),
        );
        let is_transient = match &outcome {
            Ok(response) => matches!(response.status, 408 | 429 | 500..),
            Err(failure) => matches!(failure, Failure::Unreached(_) | Failure::Unanswered(_)),
        };
        let pause = FIRST_BACKOFF * (1 << retries);
        if !is_transient || retries == MAX_RETRIES || began.elapsed() + pause * 2 > FETCH_DEADLINE {
            return outcome;
        }
        retries += 1;
        tracing::warn!(
            retries,
            pause_ms = pause.as_millis(),
            "asking the token endpoint again"
        );
        std::thread::sleep(pause);
    }
}
