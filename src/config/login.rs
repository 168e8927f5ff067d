//! The SASL login.

use std::path::PathBuf;
use std::sync::Arc;

use super::error::LoginError;
use super::keys::{self, HANDLER, RETRIEVER, TOKEN_COMMAND};
use super::settings::Settings;
use super::token::Tokens;
use super::{jaas, msk};
use crate::host::secret::Secret;

const MECHANISMS: [&str; 5] = [
    "PLAIN",
    "SCRAM-SHA-256",
    "SCRAM-SHA-512",
    "OAUTHBEARER",
    "GSSAPI",
];
/// Kafka's, Strimzi's and AWS's classes, whose work lagbook does itself.
const KNOWN_CLASSES: [&str; 7] = [
    "OAuthBearerLoginCallbackHandler",
    "ClientCredentialsJwtRetriever",
    "DefaultJwtRetriever",
    "FileJwtRetriever",
    "JaasClientOauthLoginCallbackHandler",
    "IAMClientCallbackHandler",
    "IAMOAuthBearerLoginCallbackHandler",
];

#[derive(Clone, Debug)]
pub struct Login {
    pub mechanism: &'static str,
    pub credentials: Credentials,
}

#[derive(Clone, Debug)]
pub enum Credentials {
    Password {
        user: String,
        password: Secret,
    },
    Token(Arc<Tokens>),
    #[cfg(feature = "kerberos")]
    Kerberos(super::Kerberos),
}

impl Login {
    pub(super) fn from_settings(given: &Settings) -> Result<Self, LoginError> {
        let mechanism = mechanism(given)?;
        if mechanism != "OAUTHBEARER" || given.get(TOKEN_COMMAND).is_none() {
            [HANDLER, RETRIEVER]
                .iter()
                .filter_map(|key| given.get(key))
                .try_for_each(check_class)?;
        }
        let credentials = match (
            mechanism,
            given.get("sasl.username"),
            given.get("sasl.password"),
        ) {
            ("OAUTHBEARER", ..) => Credentials::Token(Arc::new(Tokens::from_settings(given)?)),
            #[cfg(feature = "kerberos")]
            ("GSSAPI", ..) => Credentials::Kerberos(super::Kerberos::from_settings(given)),
            (_, Some(user), Some(password)) => Credentials::Password {
                user: user.to_owned(),
                password: Secret::new(password),
            },
            _ => {
                return Err(LoginError::NoPassword { mechanism });
            }
        };
        Ok(Self {
            mechanism,
            credentials,
        })
    }

    /// Unknown for a token, whose issuer decides.
    pub(super) fn user(&self) -> Option<&str> {
        match &self.credentials {
            Credentials::Password { user, .. } => Some(user),
            Credentials::Token(_) => None,
            #[cfg(feature = "kerberos")]
            Credentials::Kerberos(kerberos) => kerberos.principal.as_deref(),
        }
    }

    pub(super) fn tokens(&self) -> Option<&Tokens> {
        if let Credentials::Token(tokens) = &self.credentials {
            Some(tokens)
        } else {
            None
        }
    }

    /// In librdkafka's names.
    pub(super) fn settings(&self) -> Vec<(&'static str, Secret)> {
        let mut settings = match &self.credentials {
            Credentials::Password { user, password } => {
                vec![
                    ("sasl.username", Secret::new(user)),
                    ("sasl.password", password.clone()),
                ]
            }
            Credentials::Token(_) => Vec::new(),
            #[cfg(feature = "kerberos")]
            Credentials::Kerberos(_) => Vec::new(),
        };
        settings.push(("sasl.mechanism", Secret::new(self.mechanism)));
        settings
    }
}

fn mechanism(given: &Settings) -> Result<&'static str, LoginError> {
    let name = match given.get("sasl.mechanism").or(given.get(jaas::MECHANISM)) {
        Some(name) => name.to_ascii_uppercase(),
        // Kafka's default.
        None if !given.pick(&keys::KERBEROS).is_empty() => "GSSAPI".to_owned(),
        None => return Err(LoginError::NoMechanism),
    };
    match name.as_str() {
        // MSK takes the same signature over OAUTHBEARER, on the same port.
        msk::MECHANISM => Ok("OAUTHBEARER"),
        "GSSAPI" if !cfg!(feature = "kerberos") => Err(LoginError::NoKerberos),
        _ => (MECHANISMS.into_iter().find(|known| *known == name))
            .ok_or(LoginError::UnknownMechanism { name }),
    }
}

fn check_class(class: &str) -> Result<(), LoginError> {
    if KNOWN_CLASSES.contains(&class.rsplit('.').next().unwrap_or_default()) {
        return Ok(());
    }
    Err(LoginError::JavaClass {
        class: class.into(),
    })
}

/// The JAAS file that Kafka's scripts would take the login from, if the settings ask for a login
/// and hold none.
pub(super) fn jaas_file_in(kafka_opts: &str, given: &Settings) -> Option<PathBuf> {
    let wants_login = given
        .get("security.protocol")?
        .to_ascii_uppercase()
        .contains("SASL");
    let logins = [
        jaas::MODULE,
        "sasl.password",
        "sasl.kerberos.keytab",
        "sasl.oauthbearer.client.secret",
        TOKEN_COMMAND,
    ];
    let mut files = kafka_opts
        .split_whitespace()
        .filter_map(|it| it.strip_prefix("-Djava.security.auth.login.config="));
    // A second `=` tells Java to read no other file.
    let file = files
        .next_back()?
        .trim_start_matches('=')
        .trim_matches(['"', '\'']);
    (wants_login && given.pick(&logins).is_empty())
        .then(|| file.strip_prefix("file:").unwrap_or(file).into())
}
