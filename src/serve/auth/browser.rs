//! A browser's way in and out. Each function gives the `Set-Cookie` values to answer with.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use cookie::{Cookie, SameSite};
use serde::{Deserialize, Serialize};

use super::oidc::{Challenge, LoginError, Member};
use super::{Auth, is_same, sessions};
use crate::model::access::LoginKind;
use crate::serve::call::Call;
use crate::serve::team::Refusal;
use crate::store::Store;

const SESSION: &str = "lagbook_session";
const LOGIN: &str = "lagbook_login";
const LOGIN_SECONDS: u64 = 15 * 60;
const LONGEST_PATH: usize = 1024;

pub struct Redirect {
    pub to: String,
    pub cookies: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Pending {
    challenge: Challenge,
    next: String,
}

#[derive(Deserialize)]
struct Callback {
    state: Option<String>,
    code: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

impl Auth {
    /// `next` is the path to come back to.
    pub fn begin_login(&self, next: &str) -> Result<Redirect, Refusal> {
        let (url, challenge) = self.provider()?.begin()?;
        let next = own_path(next).to_owned();
        let pending = serde_json::json!(Pending { challenge, next }).to_string();
        let pending = BASE64_URL_SAFE_NO_PAD.encode(pending);
        Ok(Redirect {
            to: url.into(),
            cookies: vec![self.cookie(LOGIN, &pending, LOGIN_SECONDS)],
        })
    }

    pub fn finish_login(&self, store: &Store, call: &Call) -> Result<Redirect, Refusal> {
        let (provider, callback) = (self.provider()?, call.query::<Callback>()?);
        let pending = call.cookie(&self.cookie_name(LOGIN));
        let pending = pending.and_then(|it| BASE64_URL_SAFE_NO_PAD.decode(it).ok());
        let pending = pending.and_then(|it| serde_json::from_slice::<Pending>(&it).ok());
        let state = callback.state.unwrap_or_default();
        let Some(Pending { challenge, next }) =
            pending.filter(|it| is_same(&it.challenge.state, &state))
        else {
            return Err(Refusal::invalid(
                "this login was begun in another browser or tab, or too long ago; log in again",
            ));
        };
        if let Some(error) = &callback.error {
            return Err(LoginError::denied(error, callback.error_description.as_deref()).into());
        }
        let member = provider.finish(&callback.code.unwrap_or_default(), &challenge)?;
        let mut redirect = self.admit(store, LoginKind::Person, member, &next)?;
        redirect.cookies.push(self.cookie(LOGIN, "", 0));
        Ok(redirect)
    }

    /// In the demonstration, in place of a login.
    pub fn play(&self, store: &Store, part: &str, next: &str) -> Result<Redirect, Refusal> {
        let member = self.parts.iter().find(|it| it.name == part);
        let member = member.ok_or(Refusal::NotFound)?.clone();
        self.admit(store, LoginKind::Demonstration, member, next)
    }

    /// Ends the session that the request came with.
    pub fn log_out(&self, store: &Store, call: &Call) -> Result<Vec<String>, Refusal> {
        let secret = super::bearer(call)
            .map(str::to_owned)
            .or_else(|| self.session_cookie(call));
        secret
            .iter()
            .try_for_each(|it| sessions::close(store, it))?;
        Ok(vec![self.cookie(SESSION, "", 0)])
    }

    pub(super) fn session_cookie(&self, call: &Call) -> Option<String> {
        call.cookie(&self.cookie_name(SESSION))
    }

    fn admit(
        &self,
        store: &Store,
        kind: LoginKind,
        member: Member,
        next: &str,
    ) -> Result<Redirect, Refusal> {
        let (secret, _) = sessions::open(store, kind, member, self.session_length)?;
        Ok(Redirect {
            to: own_path(next).to_owned(),
            cookies: vec![self.cookie(SESSION, &secret, self.session_length.as_secs())],
        })
    }

    /// `Lax`, since people come by a link in a ticket.
    fn cookie(&self, name: &str, value: &str, seconds: u64) -> String {
        let age = cookie::time::Duration::seconds(seconds.try_into().unwrap_or(i64::MAX));
        let cookie = Cookie::build((self.cookie_name(name), value))
            .path("/")
            .max_age(age);
        let cookie = cookie.http_only(true).same_site(SameSite::Lax);
        cookie.secure(self.is_secure()).to_string()
    }

    /// With that prefix, no other host of the domain can set it.
    fn cookie_name(&self, name: &str) -> String {
        format!("{}{name}", if self.is_secure() { "__Host-" } else { "" })
    }
}

/// A link must not be able to send someone elsewhere after their login.
fn own_path(path: &str) -> &str {
    let is_plain =
        path.len() <= LONGEST_PATH && path.bytes().all(|it| it.is_ascii_graphic() && it != b'\\');
    match is_plain && path.starts_with('/') && !path.starts_with("//") {
        true => path,
        false => "/",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_path_of_this_server_is_followed() {
        assert_eq!(own_path("/runs/1?a=b"), "/runs/1?a=b");
        for other in [
            "//a.example",
            "/\\a.example",
            "https://a.example",
            "/\t/a.example",
            "",
        ] {
            assert_eq!(own_path(other), "/");
        }
    }
}
