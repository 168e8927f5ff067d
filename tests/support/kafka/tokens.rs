//! An OAUTHBEARER login that every Kafka has: tokens without a signature.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use super::{Builder, Kafka};

const LISTENER: &str = "TOKENS";

pub fn unsigned_token(claims: &Value) -> String {
    let [head, claims] = [&json!({ "alg": "none" }), claims]
        .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
    format!("{head}.{claims}.")
}

impl Builder {
    pub fn unsigned_tokens(self) -> Self {
        let module = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule";
        self.listener(LISTENER, "SASL_PLAINTEXT")
            .set(
                "listener.name.tokens.sasl.enabled.mechanisms",
                "OAUTHBEARER",
            )
            .set(
                "listener.name.tokens.oauthbearer.sasl.jaas.config",
                format!("{module} required unsecuredLoginStringClaim_sub=\"broker\";"),
            )
    }
}

impl Kafka {
    /// The settings of a user who may do anything.
    pub fn token_login(&self) -> [(&'static str, String); 4] {
        let now = chrono::Utc::now().timestamp();
        let token = unsigned_token(&json!({ "sub": "ANONYMOUS", "iat": now, "exp": now + 3600 }));
        [
            ("bootstrap.servers", self.address(LISTENER)),
            ("security.protocol", "SASL_PLAINTEXT".to_owned()),
            ("sasl.mechanism", "OAUTHBEARER".to_owned()),
            ("sasl.oauthbearer.token.command", format!("echo {token}")),
        ]
    }
}
