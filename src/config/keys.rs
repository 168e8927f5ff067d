//! The client settings that lagbook knows, in Java's and librdkafka's names. A key that is not
//! listed here never reaches the Kafka client, so no file can turn on commits or topic creation.

use super::error::ConfigError;
use crate::model::names::did_you_mean;

pub const BOOTSTRAP: &str = "bootstrap.servers";
pub const JAAS: &str = "sasl.jaas.config";
pub const TOKEN_COMMAND: &str = "sasl.oauthbearer.token.command";
pub const TOKEN_ENDPOINT: &str = "sasl.oauthbearer.token.endpoint.url";
pub const HANDLER: &str = "sasl.login.callback.handler.class";
pub const RETRIEVER: &str = "sasl.oauthbearer.jwt.retriever.class";

const ALIASES: [(&str, &str); 11] = [
    ("https.ca.location", "oauth.ssl.truststore.location"),
    ("https.ca.pem", "oauth.ssl.truststore.certificates"),
    ("metadata.broker.list", BOOTSTRAP),
    ("sasl.mechanisms", "sasl.mechanism"),
    (
        "sasl.oauthbearer.client.credentials.client.id",
        "sasl.oauthbearer.client.id",
    ),
    (
        "sasl.oauthbearer.client.credentials.client.secret",
        "sasl.oauthbearer.client.secret",
    ),
    ("ssl.ca.location", "ssl.truststore.location"),
    ("ssl.ca.pem", "ssl.truststore.certificates"),
    ("ssl.certificate.pem", "ssl.keystore.certificate.chain"),
    ("ssl.key.pem", "ssl.keystore.key"),
    ("sasl.client.callback.handler.class", HANDLER),
];

const TRANSPORT: [&str; 11] = [
    "client.id",
    "broker.address.family",
    "client.dns.lookup",
    "socket.keepalive.enable",
    "socket.connection.setup.timeout.ms",
    "socket.send.buffer.bytes",
    "socket.receive.buffer.bytes",
    "ssl.crl.location",
    "ssl.curves.list",
    "ssl.sigalgs.list",
    "ssl.providers",
];

pub const KERBEROS: [&str; 6] = [
    "sasl.kerberos.service.name",
    "sasl.kerberos.principal",
    "sasl.kerberos.keytab",
    "sasl.kerberos.kinit.cmd",
    "sasl.kerberos.ticket.cache",
    "sasl.kerberos.min.time.before.relogin",
];

const PLAIN_VALUES: [&str; 22] = [
    BOOTSTRAP,
    "security.protocol",
    "sasl.mechanism",
    "sasl.username",
    HANDLER,
    RETRIEVER,
    "oauth.ssl.truststore.location",
    "sasl.oauthbearer.header.urlencode",
    "sasl.oauthbearer.client.id",
    "sasl.oauthbearer.scope",
    "sasl.oauthbearer.extensions",
    "sasl.oauthbearer.grant.type",
    TOKEN_ENDPOINT,
    "ssl.truststore.location",
    "ssl.truststore.type",
    "ssl.keystore.location",
    "ssl.keystore.type",
    "ssl.certificate.location",
    "ssl.key.location",
    "ssl.cipher.suites",
    "ssl.endpoint.identification.algorithm",
    "enable.ssl.certificate.verification",
];

/// Not secret, but too long for a journal or able to carry a secret as an argument.
const UNKEPT: [&str; 5] = [
    "sasl.kerberos.kinit.cmd",
    "ssl.truststore.certificates",
    "oauth.ssl.truststore.certificates",
    "ssl.keystore.certificate.chain",
    TOKEN_COMMAND,
];

const SECRETS: [&str; 7] = [
    JAAS,
    "sasl.password",
    "sasl.oauthbearer.client.secret",
    "ssl.truststore.password",
    "ssl.keystore.password",
    "ssl.keystore.key",
    "ssl.key.password",
];

/// Starts of security settings that tune a Java client and change nothing about who may connect.
const HARMLESS: [&str; 20] = [
    "ssl.protocol",
    "ssl.enabled.protocols",
    "ssl.provider",
    "ssl.keymanager.",
    "ssl.trustmanager.",
    "ssl.secure.random.",
    "ssl.client.auth",
    "security.providers",
    "sasl.login.refresh.",
    "sasl.login.retry.",
    "sasl.login.connect.",
    "sasl.login.read.",
    "sasl.kerberos.ticket.",
    "sasl.oauthbearer.method",
    "sasl.oauthbearer.clock.skew.seconds",
    "sasl.oauthbearer.expected.",
    "sasl.oauthbearer.jwks.",
    "sasl.oauthbearer.jwt.validator.class",
    "sasl.oauthbearer.sub.claim.name",
    "sasl.oauthbearer.scope.claim.name",
];

pub const USE_TOKEN_COMMAND: &str =
    "name a program that prints the token in `sasl.oauthbearer.token.command`";

/// Starts of settings that lagbook cannot honour, and the way round each.
const REFUSED: [(&str, &str); 6] = [
    (
        "ssl.engine.",
        "export the key and certificates as PEM, PKCS12 or JKS files",
    ),
    (
        "sasl.login.class",
        "use PLAIN, SCRAM or OAUTHBEARER with `sasl.jaas.config`",
    ),
    ("sasl.oauthbearer.assertion.", USE_TOKEN_COMMAND),
    ("sasl.oauthbearer.metadata.", USE_TOKEN_COMMAND),
    ("sasl.oauthbearer.config", USE_TOKEN_COMMAND),
    ("enable.sasl.oauthbearer.unsecure.jwt", USE_TOKEN_COMMAND),
];

fn known() -> impl Iterator<Item = &'static str> {
    TRANSPORT
        .into_iter()
        .chain(KERBEROS)
        .chain(PLAIN_VALUES)
        .chain(UNKEPT)
        .chain(SECRETS)
}

/// The one name by which lagbook knows a setting, if it does.
pub fn canonical(key: &str) -> Option<&'static str> {
    let alias = ALIASES
        .iter()
        .find(|(alias, _)| *alias == key)
        .map(|(_, name)| *name);
    alias.or_else(|| known().find(|name| *name == key))
}

/// Lets an unknown key pass as a consumer or producer setting, unless ignoring it could change how
/// we connect.
pub fn check_ignorable(key: &str) -> Result<(), ConfigError> {
    if let Some((_, way_round)) = REFUSED.iter().find(|(start, _)| key.starts_with(start)) {
        return Err(ConfigError::Unsupported {
            key: key.into(),
            way_round,
        });
    }
    if HARMLESS.iter().any(|start| key.starts_with(start)) {
        return Ok(());
    }
    let names = || known().chain(ALIASES.map(|(alias, _)| alias));
    let is_typo = names().any(|name| strsim::osa_distance(name, &key.to_lowercase()) <= 2);
    let about_security = ["ssl.", "sasl.", "security."]
        .iter()
        .any(|start| key.starts_with(start));
    if !is_typo && !about_security {
        return Ok(());
    }
    Err(ConfigError::UnknownSetting {
        key: key.into(),
        hint: did_you_mean(key, names()),
    })
}

pub fn is_secret(key: &str) -> bool {
    canonical(key).is_some_and(|key| SECRETS.contains(&key))
}

/// Whether a journal may hold this setting.
pub fn is_public(key: &str, value: &str) -> bool {
    canonical(key).is_some_and(|key| {
        let has_credentials =
            [BOOTSTRAP, TOKEN_ENDPOINT].contains(&key) && value.contains(['@', '?']);
        !SECRETS.contains(&key) && !UNKEPT.contains(&key) && !has_credentials
    })
}

/// `ssl.ca.location=probe` is librdkafka's word for the system's certificates.
pub fn is_path(key: &str, value: &str) -> bool {
    (key.ends_with(".location") || key == "sasl.kerberos.keytab") && !["", "probe"].contains(&value)
}
