//! One broker with TLS, mutual TLS, every SASL mechanism and ACLs, and the files that a client
//! needs for it.

mod connections;
mod doctor;
#[cfg(feature = "kerberos")]
mod kerberos;
mod logins;
mod oauth;
mod secrets;

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use self::oauth::TokenServer;
use crate::certificates::Identity;
use crate::kafka::{Kafka, major, succeed, unique};

// Every secret starts with `marker-`, so that one search finds any of them.
const PASSWORD: &str = "marker-password";
const STORE_PASSWORD: &str = "marker-störe";
const ASCII_STORE_PASSWORD: &str = "marker-store";
const KEY_PASSWORD: &str = "marker-key";
const MODULES: &str = "org.apache.kafka.common.security";

struct Secured {
    kafka: Kafka,
    client: Identity,
    broker: Identity,
    authority: Identity,
    tokens: TokenServer,
}

/// Kafka 2 checks no signature, and takes only tokens that have none.
fn signs_tokens() -> bool {
    major() > 2
}

fn secured() -> &'static Secured {
    static SECURED: OnceLock<Secured> = OnceLock::new();
    SECURED.get_or_init(|| {
        let (authority, tokens) = (Identity::new("ca", None), TokenServer::start());
        let client = Identity::new("on-call", Some(&Identity::new("team-ca", Some(&authority))));
        let broker = Identity::new("broker", Some(&authority));
        let inline = |pem: String| pem.replace('\n', "\\n");
        let jwks = Path::new(env!("CARGO_TARGET_TMPDIR"))
            .join(format!("jwks-{}.json", std::process::id()));
        fs::write(&jwks, tokens.jwks()).unwrap();
        let jwks = format!("file:{}", jwks.display());
        let on_secure = |key: &str| format!("listener.name.secure.{key}");
        let scram = format!("{MODULES}.scram.ScramLoginModule required;");
        let plain =
            format!("{MODULES}.plain.PlainLoginModule required user_on-call=\"{PASSWORD}\";");
        let unsigned =
            r#"unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka""#;
        let unsigned = if signs_tokens() { "" } else { unsigned };
        let mut shape = (Kafka::builder().acls().misadvertised())
            .listener("TLS", "SSL")
            .listener("MUTUAL", "SSL")
            .listener("SECURE", "SASL_SSL")
            .set(
                "super.users",
                "User:ANONYMOUS;User:CN=on-call,O=example;User:on-call",
            )
            .set("ssl.keystore.type", "PEM")
            .set("ssl.keystore.key", inline(broker.key_pem(None)))
            .set("ssl.keystore.certificate.chain", inline(broker.chain_pem()))
            .set("ssl.truststore.type", "PEM")
            .set("ssl.truststore.certificates", inline(authority.chain_pem()))
            .set("listener.name.mutual.ssl.client.auth", "required")
            .set(
                &on_secure("sasl.enabled.mechanisms"),
                "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
            )
            .set(&on_secure("plain.sasl.jaas.config"), &plain)
            .set(&on_secure("scram-sha-256.sasl.jaas.config"), &scram)
            .set(&on_secure("scram-sha-512.sasl.jaas.config"), &scram)
            .set(
                &on_secure("oauthbearer.sasl.jaas.config"),
                format!("{MODULES}.oauthbearer.OAuthBearerLoginModule required {unsigned};"),
            )
            .listener("PROXIED", "SASL_PLAINTEXT")
            .set(
                "listener.name.proxied.sasl.enabled.mechanisms",
                "PLAIN,SCRAM-SHA-256",
            )
            .set("listener.name.proxied.plain.sasl.jaas.config", &plain)
            .set(
                "listener.name.proxied.scram-sha-256.sasl.jaas.config",
                &scram,
            )
            .set(
                "listener.name.proxied.scram-sha-256.connections.max.reauth.ms",
                3000,
            )
            .set("sasl.oauthbearer.jwks.endpoint.url", &jwks)
            .set("sasl.oauthbearer.expected.audience", "kafka")
            .set("sasl.oauthbearer.expected.issuer", "lagbook-tests")
            .java_option(format!(
                "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={jwks},{}",
                tokens.url
            ));
        if signs_tokens() {
            let validator = format!("{MODULES}.oauthbearer.OAuthBearerValidatorCallbackHandler");
            shape = shape.set(
                &on_secure("oauthbearer.sasl.server.callback.handler.class"),
                validator,
            );
        }
        let secured = Secured {
            kafka: shape.start(),
            client,
            broker,
            authority,
            tokens,
        };
        std::thread::scope(|scope| {
            scope.spawn(|| secured.add_scram_user());
            secured.make_stores();
        });
        secured
    })
}

impl Secured {
    fn add_scram_user(&self) {
        for mechanism in ["SCRAM-SHA-256", "SCRAM-SHA-512"] {
            let credential = format!("{mechanism}=[password={PASSWORD}]");
            let user = ["--entity-type", "users", "--entity-name", "on-call"];
            self.kafka.tool(
                "configs",
                &[&["--alter", "--add-config", &credential], &user[..]].concat(),
            );
        }
    }

    fn make_stores(&self) {
        let (folder, stranger) = (self.kafka.folder(), Identity::new("stranger", None));
        fs::write(folder.join("ca.pem"), self.authority.chain_pem()).unwrap();
        fs::write(
            folder.join("client.pem"),
            self.client.key_pem(None) + &self.client.chain_pem(),
        )
        .unwrap();
        fs::write(
            folder.join("stranger.pem"),
            stranger.key_pem(None) + &stranger.chain_pem(),
        )
        .unwrap();
        fs::write(folder.join("source.p12"), self.client.pkcs12("source")).unwrap();
        let trust = "-importcert -noprompt -file ca.pem";
        let copy = "-importkeystore -srckeystore source.p12 -srcstorepass source -srcalias key";
        for arguments in [
            format!("{trust} -keystore trust.jks -storetype JKS -storepass {STORE_PASSWORD}"),
            format!(
                "{trust} -keystore trust.p12 -storetype PKCS12 -storepass {ASCII_STORE_PASSWORD}"
            ),
            format!(
                "{copy} -destkeystore client.jks -deststoretype JKS -deststorepass \
                 {STORE_PASSWORD} -destkeypass {KEY_PASSWORD}"
            ),
            format!("{copy} -destkeystore client.p12 -deststorepass {ASCII_STORE_PASSWORD}"),
            format!(
                "{copy} -destkeystore java-8.p12 -deststorepass {ASCII_STORE_PASSWORD} \
                 -J-Dkeystore.pkcs12.legacy"
            ),
        ] {
            let mut keytool = Command::new("keytool");
            keytool
                .arg("-J-XX:TieredStopAtLevel=1")
                .args(arguments.split(' '))
                .env("LC_ALL", "C.UTF-8");
            succeed(keytool.current_dir(folder));
        }
    }

    fn path(&self, name: &str) -> String {
        self.kafka.folder().join(name).display().to_string()
    }

    /// Writes a properties file as Java would, in which `@` stands for the folder of the stores.
    fn properties(&self, text: &str) -> String {
        let path = self.path(&unique("client.properties"));
        fs::write(
            Path::new(&path),
            text.replace('@', &self.path("")).replace('ö', "\\u00f6"),
        )
        .unwrap();
        path
    }

    /// The flags for a listener, with these properties.
    fn flags(&self, listener: &str, properties: &str) -> String {
        format!(
            "--bootstrap-server {} --command-config {}",
            self.kafka.address(listener),
            self.properties(properties)
        )
    }

    /// A stopped group, two records behind on the one partition of its topic.
    fn lagging_group(&self) -> (String, String) {
        let (group, topic) = (unique("billing"), self.kafka.topic(1));
        self.kafka.produce(&topic, 0, 5);
        self.kafka.commit(&group, &topic, &[(0, 3)]);
        (group, topic)
    }
}

const TRUST_PEM: &str = "ssl.truststore.type=PEM\nssl.truststore.location=@ca.pem\n";

fn password_login(mechanism: &str, password: &str) -> String {
    let module = if mechanism == "PLAIN" {
        "plain.Plain"
    } else {
        "scram.Scram"
    };
    format!(
        "{TRUST_PEM}security.protocol : SASL_SSL\nsasl.mechanism \
         {mechanism}\nsasl.jaas.config={MODULES}.{module}LoginModule required \\\n  \
         username=\"on-call\" \\\n  password='{password}';\n"
    )
}

fn oauth_login(secret: &str) -> String {
    format!(
        "{TRUST_PEM}security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.\
         token.endpoint.url={}\nsasl.login.callback.handler.class={MODULES}.oauthbearer.\
         OAuthBearerLoginCallbackHandler\nsasl.jaas.config={MODULES}.oauthbearer.\
         OAuthBearerLoginModule required clientId=\"on-call\" clientSecret=\"{secret}\" \
         scope=\"kafka\" extension_pool=\"blue\";\n",
        secured().tokens.url
    )
}

/// As a user, by the password grant.
fn strimzi_login(password: &str) -> String {
    format!(
        "{TRUST_PEM}security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\nsasl.login.callback.\
         handler.class=io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler\nsasl.\
         jaas.config={MODULES}.oauthbearer.OAuthBearerLoginModule required \
         oauth.token.endpoint.uri=\"{}\" oauth.client.id=\"desk\" \
         oauth.client.secret=\"marker-desk\" oauth.password.grant.username=\"ann\" \
         oauth.password.grant.password=\"{password}\";\n",
        secured().tokens.url
    )
}

fn jks_login(store_password: &str, key_password: &str) -> String {
    format!(
        "security.protocol=SSL\nssl.truststore.location=@trust.jks\nssl.truststore.\
         password={store_password}\nssl.keystore.location=@client.jks\nssl.keystore.\
         password={store_password}\nssl.key.password={key_password}\n"
    )
}
