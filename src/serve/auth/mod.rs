//! Who is asking, and which roles they have.

mod browser;
mod file;
mod oidc;
mod sessions;

use std::path::Path;
use std::time::Duration;

use axum::http::Method;
use axum::http::header::AUTHORIZATION;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub use self::browser::Redirect;
pub use self::file::AuthError;
use self::file::AuthFile;
pub use self::oidc::{CALLBACK, LoginError};
use self::oidc::{Member, Provider};
use super::call::Call;
use super::team::Refusal;
use crate::host::secret::Secret;
use crate::model::access::{Login, LoginKind, Rights, Role};
use crate::store::Store;

/// A shift on call. A change of teams at the provider shows at the next login.
const USUAL_SESSION: Duration = Duration::from_secs(12 * 3600);
pub const CSRF_FIELD: &str = "csrf";
const CSRF_HEADER: &str = "x-csrf-token";

pub struct Auth {
    origin: Option<String>,
    provider: Option<Provider>,
    tokens: Vec<(Secret, Member)>,
    /// Those that anyone may play, in the demonstration alone.
    parts: Vec<Member>,
    pub(super) roles: Vec<Role>,
    session_length: Duration,
}

#[derive(Clone)]
pub struct Caller {
    pub name: String,
    pub teams: Vec<String>,
    /// With the roles on every cluster.
    pub login: Login,
    /// What a browser's forms must send back.
    pub csrf_token: Option<String>,
}

impl Auth {
    pub fn load(path: &Path) -> Result<Self, AuthError> {
        let file = AuthFile::load(path)?;
        let origin = file.origin()?;
        let mut tokens: Vec<(Secret, Member)> = Vec::new();
        for (name, token) in file.tokens {
            let secret = token.secret.fetch()?;
            if let Some((_, other)) = tokens.iter().find(|(known, _)| *known == secret) {
                return Err(AuthError::SameSecret(other.name.clone(), name));
            }
            let (subject, teams) = (format!("token {name}"), token.teams);
            tokens.push((
                secret,
                Member {
                    name,
                    subject,
                    teams,
                },
            ));
        }
        let session_length = file.oidc.as_ref().and_then(|it| it.session);
        let provider = |settings| Provider::new(settings, origin.as_ref().ok_or(AuthError::NoUrl)?);
        Ok(Self {
            provider: file.oidc.map(provider).transpose()?,
            origin,
            tokens,
            parts: Vec::new(),
            roles: file.roles,
            session_length: session_length.unwrap_or(USUAL_SESSION),
        })
    }

    /// Anyone may act as any of the roles' teams. No file can ask for this, and `serve` refuses it
    /// on anything but a simulated cluster and loopback.
    pub fn demonstration(roles: Vec<Role>) -> Self {
        let part = |role: &Role| Member {
            name: role.team.clone(),
            subject: format!("part {}", role.team),
            teams: vec![role.team.clone()],
        };
        Self {
            origin: None,
            provider: None,
            tokens: Vec::new(),
            parts: roles.iter().map(part).collect(),
            roles,
            session_length: USUAL_SESSION,
        }
    }

    pub fn is_demonstration(&self) -> bool {
        !self.parts.is_empty()
    }

    /// Where people can log in, if they can.
    pub fn public_url(&self) -> Option<&str> {
        self.origin.as_deref().filter(|_| self.provider.is_some())
    }

    pub fn is_secure(&self) -> bool {
        self.origin
            .as_ref()
            .is_some_and(|it| it.starts_with("https:"))
    }

    /// A browser sends its cookie with any site's request, so its POST must show the CSRF token too.
    pub fn caller(&self, store: &Store, call: &Call) -> Result<Caller, Refusal> {
        let bearer = bearer(call);
        let mut tokens = self.tokens.iter();
        if let Some((_, member)) =
            bearer.and_then(|it| tokens.find(|(secret, _)| is_same(secret.expose(), it)))
        {
            return Ok(self.with_roles(LoginKind::Token, member.clone(), None));
        }
        let cookie = self.session_cookie(call).filter(|_| bearer.is_none());
        let secret = bearer.or(cookie.as_deref()).ok_or(Refusal::NoLogin)?;
        let is_offered = |session: &sessions::Session| match session.kind {
            LoginKind::Demonstration => self.is_demonstration(),
            _ => self.provider.is_some(),
        };
        let session = sessions::find(store, secret)?.filter(is_offered);
        let session = session.ok_or(Refusal::NoLogin)?;
        let csrf_token = cookie.as_deref().map(sessions::csrf_token);
        if let Some(expected) = csrf_token.as_ref().filter(|_| call.method == Method::POST) {
            let shown = call
                .header(CSRF_HEADER)
                .map(str::to_owned)
                .or_else(|| call.field(CSRF_FIELD));
            if !shown.is_some_and(|shown| is_same(&shown, expected)) {
                return Err(Refusal::Forbidden(
                    "the form is from another site or an earlier login; load the page again".into(),
                ));
            }
        }
        Ok(self.with_roles(session.kind, session.member, csrf_token))
    }

    /// lagbook talks to the provider, so a terminal needs neither its address nor a client secret.
    pub fn begin_device_login(&self) -> Result<Value, Refusal> {
        let mut answer = self.provider()?.begin_on_device()?;
        // Its name in the standard's drafts.
        if let Some(url) = answer.get("verification_url").cloned() {
            answer["verification_uri"] = url;
        }
        let keys =
            "device_code user_code verification_uri verification_uri_complete expires_in interval";
        let given = keys
            .split(' ')
            .filter_map(|key| Some((key.to_owned(), answer.get(key)?.clone())));
        Ok(Value::Object(given.collect()))
    }

    /// Its `status` is `pending` or `slow_down` until the person has logged in.
    pub fn finish_device_login(&self, store: &Store, device_code: &str) -> Result<Value, Refusal> {
        let member = match self.provider()?.finish_on_device(device_code) {
            Err(LoginError::Denied { error, .. }) if error == "authorization_pending" => {
                return Ok(json!({ "status": "pending" }));
            }
            Err(LoginError::Denied { error, .. }) if error == "slow_down" => {
                return Ok(json!({ "status": "slow_down" }));
            }
            member => member?,
        };
        let (token, session) =
            sessions::open(store, LoginKind::Person, member, self.session_length)?;
        let (name, expires) = (session.member.name, session.expires);
        Ok(json!({ "status": "done", "token": token, "name": name, "expires": expires }))
    }

    fn provider(&self) -> Result<&Provider, Refusal> {
        self.provider.as_ref().ok_or(Refusal::NoLogin)
    }

    fn with_roles(&self, kind: LoginKind, member: Member, csrf_token: Option<String>) -> Caller {
        let Member {
            name,
            subject,
            teams,
        } = member;
        let roles = self.roles.iter().filter(|role| teams.contains(&role.team));
        let rights = Rights(roles.cloned().collect());
        Caller {
            name,
            teams,
            login: Login {
                kind,
                subject,
                rights,
            },
            csrf_token,
        }
    }
}

impl From<LoginError> for Refusal {
    fn from(error: LoginError) -> Self {
        match error {
            LoginError::Provider(_) => Self::Upstream(error.to_string()),
            _ => Self::invalid(error.to_string()),
        }
    }
}

fn bearer(call: &Call) -> Option<&str> {
    let (scheme, secret) = call.header(AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}

/// In a time that tells nothing of either.
pub(super) fn is_same(one: &str, other: &str) -> bool {
    openssl::memcmp::eq(&Sha256::digest(one), &Sha256::digest(other))
}
