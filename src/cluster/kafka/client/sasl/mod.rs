//! The SASL login: PLAIN (RFC 4616), SCRAM, OAUTHBEARER (RFC 7628) and GSSAPI.

#[cfg(feature = "kerberos")]
pub mod gssapi;
mod scram;

use std::fmt::Display;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::messages::{SaslAuthenticateRequest, SaslHandshakeRequest};

use self::scram::Scram;
use super::channel::Channel;
use super::dial::{Dialler, Nature, Obstacle, Stage};
use super::text;
use crate::cluster::kafka::errors::{Error, Subject};
use crate::config::{Credentials, Tokens};
use crate::host::runtime::unblock;
use crate::model::words::code;

/// Gives the life of the session, if the broker limits it.
pub async fn log_in(channel: &Channel, dialler: &Dialler) -> Result<Option<Duration>, Obstacle> {
    let Some(login) = dialler.connection.login() else {
        return Ok(None);
    };
    let mut dialogue = Dialogue {
        channel,
        dialler,
        mechanism: login.mechanism,
        has_begun: false,
        lifetime: None,
    };
    match &login.credentials {
        Credentials::Password { user, password } if login.mechanism == "PLAIN" => {
            dialogue
                .say(format!("\0{user}\0{}", password.expose()))
                .await?;
        }
        Credentials::Password { user, password } => dialogue.scram(user, password.expose()).await?,
        Credentials::Token(tokens) => dialogue.bearer(tokens).await?,
        #[cfg(feature = "kerberos")]
        Credentials::Kerberos(kerberos) => gssapi::log_in(&mut dialogue, kerberos).await?,
    }
    tracing::info!(
        address = &*dialler.address,
        mechanism = login.mechanism,
        "logged in"
    );
    Ok(dialogue.lifetime)
}

struct Dialogue<'a> {
    channel: &'a Channel,
    dialler: &'a Dialler,
    mechanism: &'static str,
    has_begun: bool,
    lifetime: Option<Duration>,
}

impl Dialogue<'_> {
    async fn scram(&mut self, user: &str, password: &str) -> Result<(), Obstacle> {
        let distrusted = |what: &str| {
            Obstacle::new(
                Stage::Login,
                what,
                "check that this address is the broker's",
            )
        };
        let mut nonce = [0; 24];
        openssl::rand::rand_bytes(&mut nonce).map_err(|_| {
            Obstacle::new(
                Stage::Login,
                "OpenSSL gives no random bytes",
                "check its providers",
            )
        })?;
        let scram = Scram::new(self.mechanism, user, hex::encode(nonce));
        let challenge =
            String::from_utf8_lossy(&self.say(scram.first_message()).await?).into_owned();
        let password = password.to_owned();
        let proofs = unblock(move || scram.answer(&challenge, &password))
            .await
            .ok()
            .flatten();
        let proofs =
            proofs.ok_or_else(|| distrusted("the broker's SCRAM challenge is malformed"))?;
        let verdict = self.say(proofs.ours.clone()).await?;
        let is_genuine = proofs.accepts(&String::from_utf8_lossy(&verdict));
        is_genuine
            .then_some(())
            .ok_or_else(|| distrusted("the broker could not prove that it knows the password"))
    }

    async fn bearer(&mut self, tokens: &Arc<Tokens>) -> Result<(), Obstacle> {
        let no_token = |cause: &dyn Display, remedy| {
            Obstacle::new(
                Stage::Login,
                format!("there is no token for the login: {cause}"),
                remedy,
            )
        };
        let late = no_token(&"none came in time", "check the token's source");
        self.dialler.if_stalled(late.clone());
        let tokens = Arc::clone(tokens);
        let token = unblock(move || tokens.current()).await.map_err(|_| late)?;
        let token = token.map_err(|error| no_token(&error, error.remedy()))?;
        let extensions: String = token
            .extensions
            .iter()
            .map(|(name, value)| format!("{name}={value}\x01"))
            .collect();
        let complaint = self
            .say(format!(
                "n,,\x01auth=Bearer {}\x01{extensions}\x01",
                token.value.expose()
            ))
            .await?;
        complaint
            .is_empty()
            .then_some(())
            .ok_or_else(|| self.refused(&String::from_utf8_lossy(&complaint)))
    }

    /// The handshake waits for the first message, so that a slow token holds no login open.
    async fn say(&mut self, message: impl Into<Bytes>) -> Result<Bytes, Obstacle> {
        let address = &self.dialler.address;
        let silence = format!("{} did not answer the login", code(address));
        self.dialler.if_stalled(Obstacle::new(
            Stage::Login,
            silence,
            "the broker may be frozen or overloaded",
        ));
        if !std::mem::replace(&mut self.has_begun, true) {
            let handshake = SaslHandshakeRequest::default().with_mechanism(text(self.mechanism));
            if self
                .channel
                .shake_hands(handshake)
                .await
                .map_err(|error| self.broken(error))?
                .error_code
                != 0
            {
                let what = format!(
                    "{} does not offer the SASL mechanism {}",
                    code(address),
                    code(self.mechanism)
                );
                return Err(
                    Obstacle::new(Stage::Protocol, what, "check `sasl.mechanism`")
                        .with(Nature::Unclear),
                );
            }
        }
        let request = SaslAuthenticateRequest::default().with_auth_bytes(message.into());
        let answer = self
            .channel
            .shake_hands(request)
            .await
            .map_err(|error| self.broken(error))?;
        if answer.error_code != 0 {
            return Err(self.refused(answer.error_message.as_deref().unwrap_or("no reason given")));
        }
        self.lifetime = u64::try_from(answer.session_lifetime_ms)
            .ok()
            .filter(|ms| *ms > 0)
            .map(Duration::from_millis);
        Ok(answer.auth_bytes)
    }

    fn refused(&self, reason: &str) -> Obstacle {
        let connection = &self.dialler.connection;
        let who = connection
            .principal()
            .map(|name| format!(" of {}", code(name)))
            .unwrap_or_default();
        let what = format!(
            "the broker refused the login{who} ({})",
            code(connection.redact(reason))
        );
        let remedy = match self.mechanism {
            // MSK's words for too many logins in one second.
            _ if reason.contains("Too many connects") => {
                return Obstacle::new(Stage::Login, what, "try again in a moment")
                    .with(Nature::Unclear);
            }
            "OAUTHBEARER" => {
                "check the token's issuer, audience and scope, and this machine's clock"
            }
            "GSSAPI" => "check the Kerberos ticket or keytab",
            _ => "check the user name and the password",
        };
        Obstacle::new(Stage::Login, what, remedy)
    }

    /// A connection that breaks says nothing about the credentials.
    fn broken(&self, error: Error) -> Obstacle {
        match error {
            Error::Fatal(_) => Obstacle::new(
                Stage::Protocol,
                Subject::CLUSTER.fault(error).detail,
                "check `security.protocol`",
            ),
            Error::Malformed => {
                Obstacle::not_kafka(&self.dialler.address, io::ErrorKind::InvalidData)
            }
            _ => {
                let what = format!(
                    "{} closed the connection during the login",
                    code(&self.dialler.address)
                );
                Obstacle::new(Stage::Login, what, "check the login, and the broker's log")
                    .with(Nature::Unclear)
            }
        }
    }
}
