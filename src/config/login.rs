//! The SASL login.

use std::sync::Arc;

use super::keys::{self, TOKEN_COMMAND, USE_TOKEN_COMMAND};
use super::settings::Settings;
use super::token::Tokens;
use crate::host::secret::Secret;
use crate::model::words::code;

const MECHANISMS: [&str; 5] = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "GSSAPI"];
/// Kafka's and Strimzi's handlers, whose client credentials flow lagbook has too.
const KNOWN_HANDLERS: [&str; 2] = ["OAuthBearerLoginCallbackHandler", "JaasClientOauthLoginCallbackHandler"];

#[derive(Clone, Debug)]
pub struct Login {
    pub mechanism: &'static str,
    pub user: Option<String>,
    pub tokens: Option<Arc<Tokens>>,
    /// In librdkafka's names.
    pub settings: Vec<(&'static str, Secret)>,
}

impl Login {
    pub fn from_settings(given: &Settings) -> Result<Self, String> {
        let mechanism = mechanism(given)?;
        let mut login = Self { mechanism, user: None, tokens: None, settings: Vec::new() };
        if mechanism != "OAUTHBEARER" || given.get(TOKEN_COMMAND).is_none() {
            check_handler(given)?;
        }
        match mechanism {
            "OAUTHBEARER" => login.tokens = Some(Arc::new(Tokens::from_settings(given)?)),
            "GSSAPI" => {
                // With no keytab, use the tickets that the user already has.
                let relogin = if given.get("sasl.kerberos.keytab").is_some() { "60000" } else { "0" };
                login.settings.push(("sasl.kerberos.min.time.before.relogin", Secret::new(relogin)));
                login.settings.extend(given.pick(&keys::KERBEROS));
                login.user = given.get("sasl.kerberos.principal").map(str::to_owned);
            }
            _ => {
                login.settings = given.pick(&["sasl.username", "sasl.password"]);
                if login.settings.len() < 2 {
                    return Err(format!(
                        "{mechanism} needs a user name and a password; give `sasl.jaas.config`, or `sasl.username` and \
                         `sasl.password`"
                    ));
                }
                login.user = given.get("sasl.username").map(str::to_owned);
            }
        }
        login.settings.push(("sasl.mechanism", Secret::new(mechanism)));
        Ok(login)
    }
}

fn mechanism(given: &Settings) -> Result<&'static str, String> {
    let choice = "set `sasl.mechanism` to `PLAIN`, `SCRAM-SHA-256`, `SCRAM-SHA-512` or `OAUTHBEARER`";
    let name = match given.get("sasl.mechanism") {
        Some(name) => name.to_ascii_uppercase(),
        // Kafka's default.
        None if !given.pick(&keys::KERBEROS).is_empty() => "GSSAPI".to_owned(),
        None => return Err(format!("the login has no mechanism; {choice}")),
    };
    match name.as_str() {
        // MSK takes the same signed token over OAUTHBEARER, on the same port.
        "AWS_MSK_IAM" if given.get(TOKEN_COMMAND).is_some() => Ok("OAUTHBEARER"),
        "AWS_MSK_IAM" => Err(format!("`AWS_MSK_IAM` needs a token signed by AWS's own library; {USE_TOKEN_COMMAND}")),
        "GSSAPI" if !cfg!(feature = "kerberos") => {
            Err("this lagbook was built without Kerberos (`GSSAPI`); install it with `--features kerberos`".to_owned())
        }
        _ => (MECHANISMS.into_iter().find(|known| *known == name))
            .ok_or_else(|| format!("the SASL mechanism {} is not supported; {choice}", code(&name))),
    }
}

fn check_handler(given: &Settings) -> Result<(), String> {
    match given.get("sasl.login.callback.handler.class") {
        Some(class) if !KNOWN_HANDLERS.contains(&class.rsplit('.').next().unwrap_or_default()) => Err(format!(
            "the callback handler {} is Java code, which lagbook cannot run; for OAUTHBEARER, {USE_TOKEN_COMMAND}; \
             otherwise remove it and give the password",
            code(class)
        )),
        _ => Ok(()),
    }
}
