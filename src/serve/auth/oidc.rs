//! Logins at an OpenID provider: the code flow for browsers, and the device flow for terminals.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use openidconnect::core as oidc;
use openidconnect::{
    AdditionalClaims, AdditionalProviderMetadata, ClientId, ClientSecret, CsrfToken, HttpRequest,
    HttpResponse, IdToken, IssuerUrl, Nonce, PkceCodeChallenge, ProviderMetadata, RedirectUrl,
    Scope,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::file::{AuthError, OidcSettings, private_url};
use crate::host::http::{self, Failure, Method, Request, Tls, Url, UrlError};
use crate::host::interrupt::Interrupt;
use crate::host::secret::Secret;
use crate::host::text;
use crate::model::words::{code, printable};

pub const CALLBACK: &str = "/login/callback";
const WITHIN: Duration = Duration::from_secs(10);
/// Anyone can begin a login, and must not make lagbook ask the provider each time.
const METADATA_KEPT: Duration = Duration::from_secs(300);
/// At once. Nor may they take the threads and connections that alerts need.
const MAX_REQUESTS: usize = 16;
const CA_FILE_LIMIT: u64 = 1 << 20;
const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";

#[derive(Clone, Debug, Deserialize, Serialize)]
struct DeviceEndpoint {
    device_authorization_endpoint: Option<String>,
}

impl AdditionalProviderMetadata for DeviceEndpoint {}

#[derive(Clone, Debug, Deserialize, Serialize)]
struct OtherClaims {
    #[serde(flatten)]
    claims: BTreeMap<String, Value>,
}

impl AdditionalClaims for OtherClaims {}

type Metadata = ProviderMetadata<
    DeviceEndpoint,
    oidc::CoreAuthDisplay,
    oidc::CoreClientAuthMethod,
    oidc::CoreClaimName,
    oidc::CoreClaimType,
    oidc::CoreGrantType,
    oidc::CoreJweContentEncryptionAlgorithm,
    oidc::CoreJweKeyManagementAlgorithm,
    oidc::CoreJsonWebKey,
    oidc::CoreResponseMode,
    oidc::CoreResponseType,
    oidc::CoreSubjectIdentifierType,
>;

type Token = IdToken<
    OtherClaims,
    oidc::CoreGenderClaim,
    oidc::CoreJweContentEncryptionAlgorithm,
    oidc::CoreJwsSigningAlgorithm,
>;

pub(super) struct Provider {
    issuer: IssuerUrl,
    client_id: String,
    client_secret: Option<Secret>,
    redirect: RedirectUrl,
    teams_claim: String,
    name_claim: Option<String>,
    scopes: Option<Vec<String>>,
    tls: Option<Tls>,
    turns: Semaphore,
    metadata: Mutex<Option<(Instant, Metadata)>>,
}

/// Someone whom the provider has vouched for.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Member {
    pub name: String,
    pub subject: String,
    pub teams: Vec<String>,
}

/// What a browser keeps while it is away at the provider.
#[derive(Serialize, Deserialize)]
pub(super) struct Challenge {
    pub state: String,
    nonce: String,
    verifier: String,
}

#[derive(Debug, thiserror::Error)]
pub enum LoginError {
    #[error("the login provider cannot be used: {0}")]
    Provider(String),
    /// With the provider's own `error`, such as `authorization_pending`.
    #[error("the login provider answered {}{description}", code(.error))]
    Denied { error: String, description: String },
    #[error("the provider's ID token is not valid: {0}")]
    Token(String),
    #[error("the login provider does not offer the device flow")]
    NoDeviceFlow,
}

impl Provider {
    /// The provider is asked nothing yet, so that its outage stops no alert.
    pub fn new(settings: OidcSettings, origin: &str) -> Result<Self, AuthError> {
        private_url("oidc.issuer", &settings.issuer)?;
        let invalid = |key| {
            move |cause| AuthError::Url {
                key,
                cause: UrlError::Invalid(cause),
            }
        };
        let authorities = settings
            .ca_file
            .map(|it| text::read_exact(&it, CA_FILE_LIMIT));
        Ok(Self {
            issuer: IssuerUrl::new(settings.issuer).map_err(invalid("oidc.issuer"))?,
            client_id: settings.client_id,
            client_secret: settings.client_secret.map(|it| it.fetch()).transpose()?,
            redirect: RedirectUrl::new(format!("{origin}{CALLBACK}")).map_err(invalid("url"))?,
            teams_claim: settings.teams_claim.unwrap_or_else(|| "groups".into()),
            name_claim: settings.name_claim,
            scopes: settings.scopes,
            tls: authorities.transpose()?.map(|pem| Tls {
                authorities: Some(Secret::new(pem)),
                identity: None,
                verify_host: true,
            }),
            turns: Semaphore::new(MAX_REQUESTS),
            metadata: Mutex::default(),
        })
    }

    /// Where to send the browser.
    pub fn begin(&self) -> Result<(Url, Challenge), LoginError> {
        let metadata = self.metadata(METADATA_KEPT)?;
        let scopes = self.scopes(&metadata);
        let client = oidc::CoreClient::from_provider_metadata(metadata, self.client_id(), None)
            .set_redirect_uri(self.redirect.clone());
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let flow = oidc::CoreAuthenticationFlow::AuthorizationCode;
        let (url, state, nonce) = client
            .authorize_url(flow, CsrfToken::new_random, Nonce::new_random)
            .add_scopes(scopes.into_iter().map(Scope::new))
            .set_pkce_challenge(challenge)
            .url();
        let challenge = Challenge {
            state: state.secret().clone(),
            nonce: nonce.secret().clone(),
            verifier: verifier.secret().clone(),
        };
        Ok((url, challenge))
    }

    pub fn finish(&self, code: &str, challenge: &Challenge) -> Result<Member, LoginError> {
        let grant = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", self.redirect.as_str()),
            ("code_verifier", challenge.verifier.as_str()),
        ];
        self.redeem(&grant, Some(&challenge.nonce))
    }

    /// The provider's answer, which says where the person goes and which code they enter.
    pub fn begin_on_device(&self) -> Result<Value, LoginError> {
        let metadata = self.metadata(METADATA_KEPT)?;
        let endpoint = &metadata.additional_metadata().device_authorization_endpoint;
        let url = http::parse_url(endpoint.as_ref().ok_or(LoginError::NoDeviceFlow)?);
        let scope = format!("openid {}", self.scopes(&metadata).join(" "));
        self.post(
            &metadata,
            url.map_err(unusable)?,
            &[("scope", scope.trim())],
        )
    }

    /// Asks once.
    pub fn finish_on_device(&self, device_code: &str) -> Result<Member, LoginError> {
        self.redeem(
            &[("grant_type", DEVICE_GRANT), ("device_code", device_code)],
            None,
        )
    }

    fn redeem(&self, grant: &[(&str, &str)], nonce: Option<&String>) -> Result<Member, LoginError> {
        let metadata = self.metadata(METADATA_KEPT)?;
        let endpoint = metadata
            .token_endpoint()
            .ok_or_else(|| unusable("it has no token endpoint"))?;
        let tokens = self.post(&metadata, endpoint.url().clone(), grant)?;
        let token = Token::from_str(tokens["id_token"].as_str().unwrap_or_default());
        let token = token.map_err(|_| LoginError::Token("it cannot be read".into()))?;
        // The provider may have a new key.
        let mut claims = (self.verify(&token, &metadata, nonce))
            .or_else(|_| self.verify(&token, &self.metadata(Duration::ZERO)?, nonce))?;
        if claim(&claims, &self.teams_claim).is_none() {
            self.add_user_info(&metadata, &tokens, &mut claims)?;
        }
        Ok(self.member(&claims))
    }

    fn verify(
        &self,
        token: &Token,
        metadata: &Metadata,
        nonce: Option<&String>,
    ) -> Result<Value, LoginError> {
        let (id, issuer, keys) = (
            self.client_id(),
            self.issuer.clone(),
            metadata.jwks().clone(),
        );
        let verifier = match &self.client_secret {
            Some(secret) => {
                let secret = ClientSecret::new(secret.expose().into());
                oidc::CoreIdTokenVerifier::new_confidential_client(id, secret, issuer, keys)
            }
            None => oidc::CoreIdTokenVerifier::new_public_client(id, issuer, keys),
        };
        let algorithms = metadata.id_token_signing_alg_values_supported().iter();
        let algorithms = algorithms.filter(|it| **it != oidc::CoreJwsSigningAlgorithm::None);
        let verifier = verifier.set_allowed_algs(algorithms.cloned());
        let is_own =
            |found: Option<&Nonce>| match nonce.is_none() || found.map(Nonce::secret) == nonce {
                true => Ok(()),
                false => Err("it is for another login".to_owned()),
            };
        let claims = token.claims(&verifier, is_own);
        claims
            .map(|claims| json!(claims))
            .map_err(|error| LoginError::Token(chain(&error)))
    }

    /// Many providers put only the subject into the ID token.
    fn add_user_info(
        &self,
        metadata: &Metadata,
        tokens: &Value,
        claims: &mut Value,
    ) -> Result<(), LoginError> {
        let Some((url, token)) = metadata
            .userinfo_endpoint()
            .zip(tokens["access_token"].as_str())
        else {
            return Ok(());
        };
        let request = Request::new(Method::GET, url.url().clone());
        let response = self.send(request.authorization("Bearer ", &Secret::new(token)));
        let response = response.map_err(unusable)?;
        let info = response.json().ok().filter(|_| response.is_success());
        let info = info
            .ok_or_else(|| unusable(format!("its user info gives {}", response.status_line())))?;
        if info["sub"] != claims["sub"] {
            return Err(unusable("its user info is about someone else"));
        }
        for (name, value) in info.as_object().into_iter().flatten() {
            claims[name] = value.clone();
        }
        Ok(())
    }

    fn member(&self, claims: &Value) -> Member {
        let text = |name: &str| {
            claim(claims, name)?
                .as_str()
                .filter(|it| !it.trim().is_empty())
        };
        let names = self.name_claim.as_deref().into_iter();
        let mut names = names.chain(["preferred_username", "email", "sub"]);
        let teams = match claim(claims, &self.teams_claim) {
            Some(Value::Array(teams)) => teams.as_slice(),
            team => team.map(std::slice::from_ref).unwrap_or_default(),
        };
        Member {
            name: printable(names.find_map(text).unwrap_or_default()),
            subject: format!(
                "{} {}",
                self.issuer.as_str(),
                text("sub").unwrap_or_default()
            ),
            teams: teams
                .iter()
                .filter_map(Value::as_str)
                .map(str::to_owned)
                .collect(),
        }
    }

    /// Some providers refuse a scope that they do not know, and others give no teams without it.
    fn scopes(&self, metadata: &Metadata) -> Vec<String> {
        let offered = metadata.scopes_supported().into_iter().flatten();
        let offered = Vec::from_iter(offered.map(|it| it.as_str()));
        let usual = ["profile", "email", self.teams_claim.as_str()].into_iter();
        let usual = usual.filter(|it| offered.contains(it)).map(str::to_owned);
        let mut scopes = self.scopes.clone().unwrap_or_else(|| usual.collect());
        scopes.retain(|it| it != "openid");
        scopes
    }

    fn metadata(&self, max_age: Duration) -> Result<Metadata, LoginError> {
        let kept = || self.metadata.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, metadata)) = kept().as_ref().filter(|(at, _)| at.elapsed() < max_age) {
            return Ok(metadata.clone());
        }
        let found = Metadata::discover(&self.issuer, &|request: HttpRequest| self.get(&request));
        let found = found.map_err(|error| unusable(chain(&error)))?;
        *kept() = Some((Instant::now(), found.clone()));
        Ok(found)
    }

    fn get(&self, request: &HttpRequest) -> Result<HttpResponse, Failure> {
        let url = http::parse_url(&request.uri().to_string());
        let url = url.map_err(|error| Failure::Invalid(error.to_string()))?;
        let answer = self.send(Request::new(Method::GET, url))?;
        let mut response = HttpResponse::new(answer.body);
        *response.status_mut() = answer.status.try_into().unwrap_or_default();
        *response.headers_mut() = answer.headers;
        Ok(response)
    }

    fn post(
        &self,
        metadata: &Metadata,
        url: Url,
        fields: &[(&str, &str)],
    ) -> Result<Value, LoginError> {
        let methods = metadata.token_endpoint_auth_methods_supported();
        let takes_basic =
            methods.is_none_or(|it| it.contains(&oidc::CoreClientAuthMethod::ClientSecretBasic));
        let encoded =
            |text: &str| String::from_iter(url::form_urlencoded::byte_serialize(text.as_bytes()));
        let mut fields = fields.to_vec();
        let mut request = Request::new(Method::POST, url);
        match &self.client_secret {
            Some(secret) if takes_basic => {
                let secret = Secret::new(encoded(secret.expose()));
                request = request.basic_auth(&encoded(&self.client_id), &secret);
            }
            // Beside a Basic header, some providers take these for a second login.
            secret => {
                fields.push(("client_id", &self.client_id));
                fields.extend(secret.as_ref().map(|it| ("client_secret", it.expose())));
            }
        }
        let response = self.send(request.form(&fields)).map_err(unusable)?;
        let body = response.json().unwrap_or_default();
        match body["error"].as_str() {
            Some(error) => Err(LoginError::denied(
                error,
                body["error_description"].as_str(),
            )),
            None if response.is_success() && body.is_object() => Ok(body),
            None => Err(unusable(format!("it answered {}", response.status_line()))),
        }
    }

    fn send(&self, mut request: Request) -> Result<http::Response, Failure> {
        let crowded = |_| Failure::Unreached("too many logins are under way".into());
        let _turn = self.turns.try_acquire().map_err(crowded)?;
        request.tls.clone_from(&self.tls);
        request
            .header("Accept", "application/json")
            .send(WITHIN, &Interrupt::default())
    }

    fn client_id(&self) -> ClientId {
        ClientId::new(self.client_id.clone())
    }
}

impl LoginError {
    pub(super) fn denied(error: &str, description: Option<&str>) -> Self {
        Self::Denied {
            error: error.into(),
            description: description.map(http::excerpt).unwrap_or_default(),
        }
    }
}

/// By its name, or by a path such as `realm_access.roles`.
fn claim<'a>(claims: &'a Value, name: &str) -> Option<&'a Value> {
    let nested = || {
        name.split('.')
            .try_fold(claims, |value, key| value.get(key))
    };
    claims.get(name).or_else(nested)
}

fn unusable(cause: impl ToString) -> LoginError {
    LoginError::Provider(cause.to_string())
}

fn chain(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    printable(&Vec::from_iter(causes.map(ToString::to_string)).join(": "))
}
