//! How to reach one cluster and prove who we are.

use openssl::error::ErrorStack;
use openssl::ssl::ConnectConfiguration;

use super::keys;
use super::login::Login;
use super::settings::Settings;
use super::tls::Tls;
use super::token::Token;
use crate::host::secret::Secret;
use crate::model::words::code;

#[derive(Clone, Debug)]
pub struct Connection {
    bootstrap: String,
    tls: Option<Tls>,
    login: Option<Login>,
    /// In librdkafka's names.
    settings: Vec<(&'static str, Secret)>,
    ignored: Vec<String>,
}

impl Connection {
    /// `None` when no broker is named.
    pub(super) fn from_settings(given: &Settings) -> Result<Option<Self>, String> {
        let Some(bootstrap) = given.get(keys::BOOTSTRAP).map(addresses).transpose()? else { return Ok(None) };
        let protocol = given.get("security.protocol").unwrap_or("PLAINTEXT").to_ascii_uppercase();
        if !["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"].contains(&protocol.as_str()) {
            return Err("`security.protocol` must be `PLAINTEXT`, `SSL`, `SASL_PLAINTEXT` or `SASL_SSL`".to_owned());
        }
        let tls = protocol.ends_with("SSL").then(|| Tls::from_settings(given)).transpose()?;
        let login = protocol.starts_with("SASL").then(|| Login::from_settings(given)).transpose()?;
        let mut settings = given.pick(&keys::PASSED_ON);
        settings.push(("security.protocol", Secret::new(protocol)));
        settings.extend(tls.iter().flat_map(|tls| tls.settings.clone()));
        settings.extend(login.iter().flat_map(|login| login.settings.clone()));
        Ok(Some(Self { bootstrap, tls, login, settings, ignored: given.ignored.iter().cloned().collect() }))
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
            Some(login) => login.user.clone(),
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

    /// Fetched when first needed, and again as it nears its end.
    pub fn token(&self) -> Result<Token, String> {
        self.login.as_ref().and_then(|login| login.tokens.as_ref()).ok_or("the login takes no token")?.current()
    }

    pub fn uses_tls(&self) -> bool {
        self.tls.is_some()
    }

    pub fn describe_tls(&self) -> String {
        self.tls.as_ref().map_or("not used", Tls::describe).to_owned()
    }

    pub fn has_client_certificate(&self) -> bool {
        self.tls.as_ref().is_some_and(|tls| tls.subject().is_some())
    }

    /// A TLS client that trusts and presents what the Kafka client does.
    pub fn tls_session(&self) -> Result<ConnectConfiguration, ErrorStack> {
        self.tls.as_ref().ok_or_else(ErrorStack::get)?.session()
    }

    /// For text from librdkafka or a broker, which may echo what it was sent.
    pub fn redact(&self, text: &str) -> String {
        let token = self.login.as_ref().and_then(|login| login.tokens.as_ref()?.last());
        let secrets = self.settings.iter().filter(|(key, _)| keys::is_secret(key)).map(|(_, value)| value);
        secrets.chain(&token).fold(text.to_owned(), |text, secret| text.replace(secret.expose(), "[secret]"))
    }
}

/// Drops the listener names that Java allows in front, which librdkafka would take for security protocols.
pub(super) fn addresses(list: &str) -> Result<String, String> {
    if list.contains(['@', '?']) {
        return Err(
            "a bootstrap server is `host:port`; credentials belong in `--command-config` or a profile".to_owned()
        );
    }
    let address = |entry: &str| {
        let address = entry.split_once("://").map_or(entry, |(_, address)| address).trim_end_matches('/');
        let (host, port) = address.rsplit_once(':').filter(|_| !address.ends_with(']')).unwrap_or((address, "9092"));
        let is_name = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        let is_ipv6 = host.starts_with('[') && host.ends_with(']') && host.chars().all(|c| c.is_ascii_graphic());
        match port.parse::<u16>() {
            Ok(port @ 1..) if (is_name || is_ipv6) && host.len() <= 255 => Ok(format!("{host}:{port}")),
            _ => Err(format!("the bootstrap server {} is not `host:port`, such as `kafka-1:9092`", code(entry))),
        }
    };
    let entries = list.split(|c: char| c == ',' || c.is_whitespace()).filter(|entry| !entry.is_empty());
    let addresses = entries.map(address).collect::<Result<Vec<_>, _>>()?;
    if addresses.is_empty() {
        Err("the list of bootstrap servers is empty".to_owned())
    } else {
        Ok(addresses.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn connection(lines: &str) -> Result<Connection, String> {
        let mut settings = Settings::default();
        for (key, value) in
            ["bootstrap.servers=k:1"].into_iter().chain(lines.lines()).filter_map(|it| it.split_once('='))
        {
            settings.add(key, value)?;
        }
        Ok(Connection::from_settings(&settings)?.unwrap())
    }

    #[test]
    fn addresses_are_tidied_or_refused() {
        assert_eq!(addresses("SASL_SSL://a:1, b ,[::1]:2,[::1],").unwrap(), "a:1,b:9092,[::1]:2,[::1]:9092");
        for list in ["a:", "a:0", "a:65536", ":1", "a:1;b:2", "::1", ",", "a/b:1", "user:hunter2@a:1"] {
            assert!(!addresses(list).unwrap_err().contains("hunter2"), "{list}");
        }
    }

    #[test]
    fn consumer_and_producer_settings_never_reach_the_client() {
        let lines = "group.id=billing\nenable.auto.commit=true\nallow.auto.create.topics=true\nacks=0\ndebug=all\n\
                     ssl.protocol=TLSv1.3\nschema.registry.ssl.key.password=x\nclient.id=desk";
        let connection = connection(lines).unwrap();
        assert_eq!(connection.settings().map(|(key, _)| key).collect::<Vec<_>>(), ["client.id", "security.protocol"]);
        assert!(connection.ignored().contains(&"enable.auto.commit".to_owned()));
    }

    #[test]
    fn only_an_openssl_that_was_linked_in_is_told_where_the_systems_cas_are() {
        let connection = connection("security.protocol=SSL").unwrap();
        assert_eq!(connection.settings().any(|(key, _)| key == "ssl.ca.location"), cfg!(feature = "vendored"));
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
    fn what_cannot_be_done_is_refused_by_name_with_the_way_round() {
        const SASL: &str = "security.protocol=SASL_PLAINTEXT\n";
        for (start, lines, expected) in [
            ("", "securty.protocol=SSL", "did you mean `security.protocol`"),
            ("", "security.protocol=TLS", "must be `PLAINTEXT`, `SSL`"),
            ("", "ssl.engine.factory.class=a.B", "`ssl.engine.factory.class` is not supported; remove it and export"),
            (
                "",
                "sasl.jaas.config=a.LdapLoginModule required password=hunter2;",
                "`a.LdapLoginModule` is not supported",
            ),
            ("", "sasl.jaas.config=ScramLoginModule required tokenauth=true password=hunter2;", "delegation tokens"),
            ("", "security.protocol=SSL\nssl.keystore.type=PKCS11", "`ssl.keystore.type=PKCS11` is not supported"),
            (SASL, "sasl.mechanism=AWS_MSK_IAM", "`sasl.oauthbearer.token.command`"),
            (SASL, "sasl.mechanism=SCRAM-SHA-1", "`SCRAM-SHA-1` is not supported"),
            (SASL, "sasl.mechanism=PLAIN\nsasl.username=bob", "`sasl.password`"),
            (SASL, "sasl.username=bob\nsasl.password=hunter2", "set `sasl.mechanism`"),
            (SASL, "sasl.mechanism=OAUTHBEARER\nsasl.login.callback.handler.class=a.Mine", "`a.Mine` is Java code"),
            (SASL, "sasl.mechanism=OAUTHBEARER", "`sasl.oauthbearer.token.endpoint.url`"),
        ] {
            let error = connection(&format!("{start}{lines}")).unwrap_err();
            assert!(error.contains(expected) && !error.contains("hunter2"), "{lines}: {error}");
        }
    }

    #[test]
    fn an_msk_iam_file_works_once_it_has_a_token_command() {
        let lines = "security.protocol=SASL_SSL\nsasl.mechanism=AWS_MSK_IAM\n\
                     sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required;\n\
                     sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMClientCallbackHandler\n\
                     sasl.oauthbearer.token.command=echo 'abc'";
        let connection = connection(lines).unwrap();
        assert_eq!(connection.mechanism(), Some("OAUTHBEARER"));
        assert_eq!(connection.token().unwrap().value.expose(), "abc");
    }
}
