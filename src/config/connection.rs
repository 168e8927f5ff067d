//! How to reach one cluster and prove who we are.

use openssl::error::ErrorStack;
use openssl::ssl::Ssl;

use super::error::ConfigError;
use super::keys;
use super::login::{Credentials, Login};
use super::settings::Settings;
use super::socket::SocketOptions;
use super::tls::Tls;
use super::token::Tokens;
use crate::host::redact::Redactor;
use crate::host::secret::Secret;

#[derive(Clone, Debug)]
pub struct Connection {
    bootstrap: String,
    client_id: String,
    socket: SocketOptions,
    tls: Option<Tls>,
    login: Option<Login>,
    /// In librdkafka's names.
    settings: Vec<(&'static str, Secret)>,
    librdkafka_lacks: Option<&'static str>,
    ignored: Vec<String>,
}

impl Connection {
    /// `None` when no broker is named.
    pub(super) fn from_settings(given: &Settings) -> Result<Option<Self>, ConfigError> {
        let Some(bootstrap) = given.get(keys::BOOTSTRAP).map(addresses).transpose()? else {
            return Ok(None);
        };
        let protocol = protocol(given)?;
        let tls = protocol
            .ends_with("SSL")
            .then(|| Tls::from_settings(given))
            .transpose()?;
        let login = protocol
            .starts_with("SASL")
            .then(|| Login::from_settings(given))
            .transpose()?;
        let (client_id, socket) = (
            given.get("client.id").unwrap_or("lagbook"),
            SocketOptions::from_settings(given)?,
        );
        let mut settings = vec![
            ("client.id", Secret::new(client_id)),
            ("security.protocol", Secret::new(protocol)),
        ];
        settings.extend(socket.settings());
        settings.extend(tls.iter().flat_map(|tls| tls.settings.clone()));
        settings.extend(login.iter().flat_map(Login::settings));
        let librdkafka_lacks = match login.as_ref().map(|login| &login.credentials) {
            Some(Credentials::Token(_)) if given.get("sasl.oauthbearer.extensions").is_some() => {
                Some("SASL extensions")
            }
            #[cfg(feature = "kerberos")]
            Some(Credentials::Kerberos(_)) => Some("a way to choose Kerberos tickets"),
            _ => tls
                .as_ref()
                .filter(|tls| tls.has_java_suites)
                .map(|_| "Java's cipher suites"),
        };
        let (client_id, ignored) = (
            client_id.to_owned(),
            given.ignored.iter().cloned().collect(),
        );
        Ok(Some(Self {
            bootstrap,
            client_id,
            socket,
            tls,
            login,
            settings,
            librdkafka_lacks,
            ignored,
        }))
    }

    pub fn client_id(&self) -> &str {
        &self.client_id
    }

    pub fn socket(&self) -> &SocketOptions {
        &self.socket
    }

    pub fn login(&self) -> Option<&Login> {
        self.login.as_ref()
    }

    /// What these settings need and rdkafka's safe API does not offer, if anything.
    pub fn librdkafka_lacks(&self) -> Option<&'static str> {
        self.librdkafka_lacks
    }

    /// `host:port` pairs, separated by commas.
    pub fn bootstrap(&self) -> &str {
        &self.bootstrap
    }

    pub fn addresses(&self) -> Vec<String> {
        self.bootstrap.split(',').map(str::to_owned).collect()
    }

    /// Who the brokers take us for, unless they map names. Unknown for a token, whose issuer decides.
    pub fn principal(&self) -> Option<String> {
        let name = match &self.login {
            Some(login) => login.user().map(str::to_owned),
            None => self.tls.as_ref()?.subject(),
        };
        name.map(|name| format!("User:{name}"))
    }

    pub fn settings(&self) -> impl Iterator<Item = (&str, &Secret)> {
        self.settings.iter().map(|(key, value)| (*key, value))
    }

    /// The keys that were given and have no effect.
    pub fn ignored(&self) -> &[String] {
        &self.ignored
    }

    pub fn mechanism(&self) -> Option<&str> {
        self.login.as_ref().map(|login| login.mechanism)
    }

    pub fn tokens(&self) -> Option<&Tokens> {
        self.login.as_ref()?.tokens()
    }

    pub fn uses_tls(&self) -> bool {
        self.tls.is_some()
    }

    pub fn describe_tls(&self) -> String {
        self.tls
            .as_ref()
            .map_or("not used", Tls::describe)
            .to_owned()
    }

    pub fn has_client_certificate(&self) -> bool {
        self.tls.as_ref().is_some_and(|tls| tls.subject().is_some())
    }

    pub fn tls_session(&self, host: &str) -> Result<Ssl, ErrorStack> {
        self.tls.as_ref().ok_or_else(ErrorStack::get)?.session(host)
    }

    /// For text from librdkafka or a broker, which may echo what it was sent.
    pub fn redact(&self, text: &str) -> String {
        let token = self.login.as_ref().and_then(|login| login.tokens()?.last());
        let secrets = self
            .settings
            .iter()
            .filter(|(key, _)| keys::is_secret(key))
            .map(|(_, value)| value);
        Redactor::new(secrets.chain(&token).map(Secret::expose)).text(text)
    }
}

fn protocol(given: &Settings) -> Result<&'static str, ConfigError> {
    let Some(name) = given.get("security.protocol") else {
        return given.foreign_file.as_ref().map_or(Ok("PLAINTEXT"), |file| {
            Err(ConfigError::Foreign(file.clone()))
        });
    };
    // Hortonworks gave this protocol a name of its own.
    let name = if name.eq_ignore_ascii_case("PLAINTEXTSASL") {
        "SASL_PLAINTEXT"
    } else {
        name
    };
    let known = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"]
        .into_iter()
        .find(|it| it.eq_ignore_ascii_case(name));
    known.ok_or(ConfigError::UnknownProtocol)
}

/// Drops the listener names that Java allows in front, which librdkafka would take for security protocols.
pub(super) fn addresses(list: &str) -> Result<String, ConfigError> {
    if list.contains(['@', '?']) {
        return Err(ConfigError::CredentialsInAddress);
    }
    let address = |entry: &str| {
        let address = entry
            .split_once("://")
            .map_or(entry, |(_, address)| address)
            .trim_end_matches('/');
        let (host, port) = address
            .rsplit_once(':')
            .filter(|_| !address.ends_with(']'))
            .unwrap_or((address, "9092"));
        let is_name = !host.is_empty()
            && host
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        let is_ipv6 = host.starts_with('[')
            && host.ends_with(']')
            && host.chars().all(|c| c.is_ascii_graphic());
        match port.parse::<u16>() {
            Ok(port @ 1..) if (is_name || is_ipv6) && host.len() <= 255 => {
                Ok(format!("{host}:{port}"))
            }
            _ => Err(ConfigError::BadAddress {
                entry: entry.into(),
            }),
        }
    };
    let entries = list
        .split(|c: char| c == ',' || c.is_whitespace())
        .filter(|entry| !entry.is_empty());
    let addresses = entries.map(address).collect::<Result<Vec<_>, _>>()?;
    if addresses.is_empty() {
        Err(ConfigError::NoAddress)
    } else {
        Ok(addresses.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn connection(lines: &str) -> Result<Connection, String> {
        let mut settings = Settings::default();
        for (key, value) in ["bootstrap.servers=k:1"]
            .into_iter()
            .chain(lines.lines())
            .filter_map(|it| it.split_once('='))
        {
            settings
                .add(key, value)
                .map_err(|error| error.to_string())?;
        }
        Ok(Connection::from_settings(&settings)
            .map_err(|error| error.to_string())?
            .unwrap())
    }

    #[test]
    fn addresses_are_tidied_or_refused() {
        assert_eq!(
            addresses("SASL_SSL://a:1, b ,[::1]:2,[::1],").unwrap(),
            "a:1,b:9092,[::1]:2,[::1]:9092"
        );
        for list in [
            "a:",
            "a:0",
            "a:65536",
            ":1",
            "a:1;b:2",
            "::1",
            ",",
            "a/b:1",
            "user:hunter2@a:1",
        ] {
            assert!(
                !addresses(list).unwrap_err().to_string().contains("hunter2"),
                "{list}"
            );
        }
    }

    #[test]
    fn consumer_and_producer_settings_never_reach_the_client() {
        let lines = "group.id=billing\nenable.auto.commit=true\nallow.auto.create.topics=true\nacks=0\ndebug=all\n\
                     ssl.protocol=TLSv1.3\nschema.registry.ssl.key.password=x\nclient.id=desk";
        let connection = connection(lines).unwrap();
        let keys = connection
            .settings()
            .map(|(key, _)| key)
            .filter(|key| !key.starts_with("socket."));
        assert_eq!(
            keys.collect::<Vec<_>>(),
            ["client.id", "security.protocol", "broker.address.family"]
        );
        assert!(
            connection
                .ignored()
                .contains(&"enable.auto.commit".to_owned())
        );
    }

    #[test]
    fn only_an_openssl_that_was_linked_in_is_told_where_the_systems_cas_are() {
        let connection = connection("security.protocol=SSL").unwrap();
        assert_eq!(
            connection
                .settings()
                .any(|(key, _)| key == "ssl.ca.location"),
            cfg!(feature = "vendored")
        );
    }

    #[test]
    fn a_later_password_replaces_the_one_in_a_jaas_line() {
        let lines = "security.protocol=sasl_plaintext\nsasl.mechanisms=plain\n\
                     sasl.jaas.config=PlainLoginModule required username=\"bob\" password=\"old\";\nsasl.password=hunter2";
        let connection = connection(lines).unwrap();
        assert_eq!(connection.principal().as_deref(), Some("User:bob"));
        assert_eq!(connection.redact("old hunter2"), "old [secret]");
        assert!(!format!("{connection:?}").contains("hunter2"));
    }

    #[test]
    fn a_later_jaas_line_leaves_nothing_of_an_earlier_one() {
        let lines = "security.protocol=SASL_PLAINTEXT\nsasl.jaas.config=PlainLoginModule required username=a password=b;\n\
                     sasl.jaas.config=PlainLoginModule required username=bob;";
        assert!(
            connection(lines)
                .unwrap_err()
                .to_string()
                .contains("needs a user name and a password")
        );
    }

    #[test]
    fn spellings_of_older_and_other_clients_are_understood() {
        let plain = "sasl.jaas.config=PlainLoginModule required username=bob password=x;";
        let hortonworks = connection(&format!(
            "security.protocol=PLAINTEXTSASL\nclient.dns.lookup=default\n{plain}"
        ));
        assert_eq!(
            hortonworks.map(|it| (it.uses_tls(), it.mechanism() == Some("PLAIN"))),
            Ok((false, true))
        );
        let kerberos = connection(
            "security.protocol=SASL_SSL\nsasl.jaas.config=Krb5LoginModule required debug=true;",
        );
        match kerberos {
            Ok(connection) => assert_eq!(connection.mechanism(), Some("GSSAPI")),
            Err(error) => assert!(
                !cfg!(feature = "kerberos") && error.contains("built without Kerberos"),
                "{error}"
            ),
        }
    }

    #[test]
    fn what_cannot_be_done_is_refused_by_name_with_the_way_round() {
        const SASL: &str = "security.protocol=SASL_PLAINTEXT\n";
        for (start, lines, expected) in [
            (
                "",
                "securty.protocol=SSL",
                "did you mean `security.protocol`",
            ),
            ("", "security.protocol=TLS", "must be `PLAINTEXT`, `SSL`"),
            (
                "",
                "ssl.engine.factory.class=a.B",
                "`ssl.engine.factory.class` is not supported; remove it and export",
            ),
            (
                "",
                "sasl.jaas.config=a.LdapLoginModule required password=hunter2;",
                "`a.LdapLoginModule` is not supported",
            ),
            (
                "",
                "sasl.jaas.config=ScramLoginModule required tokenauth=true password=hunter2;",
                "delegation tokens",
            ),
            (
                "",
                "security.protocol=SSL\nssl.keystore.type=PKCS11",
                "`ssl.keystore.type=PKCS11` is not supported",
            ),
            (
                SASL,
                "sasl.jaas.config=IAMLoginModule required awsRoleArn=a;",
                "`role_arn`",
            ),
            (
                SASL,
                "sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.jwt.retriever.class=a.Mine",
                "`a.Mine` is Java code",
            ),
            (
                SASL,
                "sasl.mechanism=SCRAM-SHA-1",
                "`SCRAM-SHA-1` is not supported",
            ),
            (
                SASL,
                "sasl.mechanism=PLAIN\nsasl.username=bob",
                "`sasl.password`",
            ),
            (
                SASL,
                "sasl.username=bob\nsasl.password=hunter2",
                "set `sasl.mechanism`",
            ),
            (
                SASL,
                "sasl.mechanism=OAUTHBEARER\nsasl.login.callback.handler.class=a.Mine",
                "`a.Mine` is Java code",
            ),
            (
                SASL,
                "sasl.mechanism=OAUTHBEARER",
                "`sasl.oauthbearer.token.endpoint.url`",
            ),
        ] {
            let error = connection(&format!("{start}{lines}"))
                .unwrap_err()
                .to_string();
            assert!(
                error.contains(expected) && !error.contains("hunter2"),
                "{lines}: {error}"
            );
        }
    }

    #[test]
    fn a_token_command_comes_before_lagbooks_own_signing_for_msk() {
        let lines = "security.protocol=SASL_SSL\nsasl.mechanism=AWS_MSK_IAM\n\
                     sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required;\n\
                     sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMClientCallbackHandler\n\
                     sasl.oauthbearer.token.command=echo 'abc'";
        let connection = connection(lines).unwrap();
        assert_eq!(connection.mechanism(), Some("OAUTHBEARER"));
        assert_eq!(
            connection
                .tokens()
                .unwrap()
                .current()
                .unwrap()
                .value
                .expose(),
            "abc"
        );
    }
}
